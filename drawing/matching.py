"""Bringing a picture's regions to their colours, in pixels."""

import cv2
import numpy as np

from . import labelmap

_MAX_SAMPLES = 128 * 128
# Soft corrections print no borders into smooth areas, and can be made at half the size. Later rounds mend what blur
# and clipping lost.
_HALF_SIZE_BLURS, _LAST_BLUR = (1.3, 0.5), 0.6


def region_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A table, indexed by label, of the mean of (H, W, C) values. It is taken on a grid, and is 0 off the grid."""
    stride, count = int(np.ceil((labels.size / _MAX_SAMPLES) ** 0.5)), labels.max() + 1
    sampled = labels[::stride, ::stride].ravel()
    sums = [np.bincount(sampled, channel, count) for channel in values[::stride, ::stride].reshape(len(sampled), -1).T]
    return (np.stack(sums, 1) / np.maximum(np.bincount(sampled, minlength=count), 1)[:, None]).astype(np.float32)


def match_colours(picture: np.ndarray, target: np.ndarray, labels: np.ndarray, strength: float) -> np.ndarray:
    """Move each region's mean colour that share of the way to the target's, and leave its texture as it is."""
    goal = cv2.addWeighted(picture, 1 - strength, target, strength, 0)

    def shift(values: np.ndarray, goal: np.ndarray, labels: np.ndarray, blur: float) -> np.ndarray:
        errors = region_means(goal, labels) - region_means(values, labels)
        return cv2.GaussianBlur(labelmap.paint(errors, labels), (0, 0), blur)

    half = start = picture[::2, ::2].astype(np.float32)
    for blur in _HALF_SIZE_BLURS:
        half = (half + shift(half, goal[::2, ::2], labels[::2, ::2], blur)).clip(0, 255)
    values = cv2.resize(half - start, labels.shape[::-1])
    values += picture
    values.clip(0, 255, out=values)
    return cv2.add(values, shift(values, goal, labels, _LAST_BLUR), dtype=cv2.CV_8U)
