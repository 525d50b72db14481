"""The paper under a drawing: its polarity, and its colour under uneven light."""

import cv2
import numpy as np

from . import labelmap
from .colour import channel_max, to_lab
from .sizes import at_most, resize, size_of

_SIDE = 192


def square(side: float) -> np.ndarray:
    return np.ones((int(side) | 1,) * 2, np.uint8)


def close(picture: np.ndarray, side: float) -> np.ndarray:
    """The picture without dark marks narrower than `side`."""
    return cv2.morphologyEx(picture, cv2.MORPH_CLOSE, square(side), borderType=cv2.BORDER_REPLICATE)


def has_light_lines(picture: np.ndarray) -> bool:
    """Lines are rare and far from their surroundings, so they set the sign of the skew."""
    small = resize(picture, at_most(size_of(picture), 2 * _SIDE))
    window = max(3, int(small.size**0.5 / 10) | 1)
    skew = np.mean((small - cv2.medianBlur(small, window).astype(np.float32)) ** 3)
    return bool(skew > 0 if abs(skew) > 1e-3 else np.median(small) < 128)


def _extend(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Continue the known colours smoothly over the rest."""
    weighted = np.dstack([colours * known[..., None], known]).astype(np.float32)
    blurred = cv2.GaussianBlur(weighted, (0, 0), 1) + 1e-2 * cv2.blur(weighted, (31, 31))
    blurred += 1e-4 * weighted.mean((0, 1))
    return blurred[..., :3] / blurred[..., 3:]


def find_paper(picture: np.ndarray) -> tuple[np.ndarray, float]:
    """The paper's colour everywhere, at a small size, and the share of the picture that is bare paper.

    Light changes gradually and paint does not, so the paper is the main area that no sharp edge cuts.
    """
    small = resize(picture, at_most(size_of(picture), _SIDE))
    ground = close(cv2.medianBlur(small, 3), max(3, small.size**0.5 / 30))
    even = channel_max(cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, square(3))) < 10
    if not even.any():
        return np.full_like(small, 255), 0.0
    colours, parts = to_lab(ground), labelmap.components(even)
    paleness = np.maximum(colours[..., 0] - 0.7 * np.linalg.norm(colours[..., 1:], axis=-1), 5) ** 3
    main = parts == np.bincount(parts[even], paleness[even]).argmax()
    untinted = np.linalg.norm(colours[..., 1:] - np.median(colours[main][:, 1:], axis=0), axis=-1) < 12
    main &= untinted | ~untinted[main].any()
    alike = np.abs(ground - _extend(ground, main)).max(-1) < 6
    bare = main | labelmap.touched(parts, alike & even) & untinted
    return np.rint(_extend(ground, bare)).astype(np.uint8), float(bare.mean())
