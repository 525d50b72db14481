"""Bringing a picture's regions to their colours, in pixels."""

import cv2
import numpy as np

from . import labelmap

# Soft corrections print no borders into smooth areas, and can be made at half the size. Later rounds mend what blur
# and clipping lost.
_HALF_SIZE_BLURS, _LAST_BLUR = (1.3, 0.5), 0.5


def match_colours(picture: np.ndarray, target: np.ndarray, labels: np.ndarray, strength: float) -> np.ndarray:
    """Move each region's mean colour that share of the way to the target's, and leave its texture as it is."""
    goal = labelmap.region_means(cv2.addWeighted(picture, 1 - strength, target, strength, 0), labels)

    def shift(values: np.ndarray, labels: np.ndarray, blur: float) -> np.ndarray:
        means = labelmap.region_means(values, labels)
        return cv2.GaussianBlur(labelmap.paint(goal[: len(means)] - means, labels), (0, 0), blur)

    half = start = picture[::2, ::2].astype(np.float32)
    for blur in _HALF_SIZE_BLURS:
        half = (half + shift(half, labels[::2, ::2], blur)).clip(0, 255)
    values = cv2.resize(half - start, labels.shape[::-1])
    values += picture
    values.clip(0, 255, out=values)
    return cv2.add(values, shift(values, labels, _LAST_BLUR), dtype=cv2.CV_8U)
