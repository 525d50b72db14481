"""Distances from a mask, morphology with discs and squares of any size, and blur within a mask."""

import cv2
import numpy as np


def square(side: float) -> np.ndarray:
    """A structuring element, with its side made odd so that it has a middle."""
    return np.ones((int(side) | 1,) * 2, np.uint8)


def distance_to(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest true pixel."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def dilate(mask: np.ndarray, radius: float) -> np.ndarray:
    return distance_to(mask) <= radius if mask.any() else np.zeros_like(mask)


def erode(mask: np.ndarray, radius: float) -> np.ndarray:
    return distance_to(~mask) > radius if mask.any() else np.zeros_like(mask)


def opening(mask: np.ndarray, radius: float) -> np.ndarray:
    """The parts of a mask in which a disc of this radius fits."""
    return dilate(erode(mask, radius), radius * 1.45) & mask


def close(picture: np.ndarray, side: float) -> np.ndarray:
    """The picture without dark marks narrower than `side`."""
    return cv2.morphologyEx(picture, cv2.MORPH_CLOSE, square(side), borderType=cv2.BORDER_REPLICATE)


def broad_parts(picture: np.ndarray, side: float) -> np.ndarray:
    """A picture or mask without light marks narrower than `side`."""
    opened = cv2.morphologyEx(picture.view(np.uint8), cv2.MORPH_OPEN, square(side), borderType=cv2.BORDER_REPLICATE)
    return opened.view(picture.dtype)


def widen(picture: np.ndarray, side: float) -> np.ndarray:
    """The highest value of a picture or mask in a square round each pixel. Far quicker than `dilate`'s disc."""
    return cv2.dilate(picture.view(np.uint8), square(side)).view(picture.dtype)


def gradient(picture: np.ndarray, side: float = 3) -> np.ndarray:
    """The range of values in a square round each pixel."""
    return cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, square(side))


def blur_known(values: np.ndarray, known: np.ndarray, sigmas: dict[float, float], mean_weight: float = 0) -> np.ndarray:
    """Normalised blur of (H, W, C) values, in which only `known` pixels count.

    The kernel is a sum of Gaussians, {sigma: weight}. A faint wide one, or the mean, fills what a narrow one misses.
    """
    weighted = np.dstack([values * known[..., None], known]).astype(np.float32)
    blurred = sum(weight * cv2.GaussianBlur(weighted, (0, 0), sigma) for sigma, weight in sigmas.items())
    blurred = blurred + mean_weight * weighted.mean((0, 1))
    return blurred[..., :-1] / np.maximum(blurred[..., -1:], 1e-12)
