"""Distances from a mask, and morphology with discs of any radius."""

import cv2
import numpy as np


def distance_to(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest true pixel."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def dilate(mask: np.ndarray, radius: float) -> np.ndarray:
    return distance_to(mask) <= radius


def erode(mask: np.ndarray, radius: float) -> np.ndarray:
    return distance_to(~mask) > radius


def opening(mask: np.ndarray, radius: float) -> np.ndarray:
    """The parts of a mask in which a disc of this radius fits."""
    return dilate(erode(mask, radius), radius * 1.45) & mask
