"""Bringing a picture's regions to their colours, in pixels."""

import cv2
import numpy as np

from . import labelmap

_MAX_SAMPLES = 128 * 128
# Soft corrections print no borders into smooth areas. The second round mends what blur and clipping lost.
_BLURS = (3.0, 1.0)
# Shifts are held in bytes, which are twice as quick as floats.
_NO_SHIFT = 128


def region_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A table, indexed by label, of the mean of (H, W, C) values. It is taken on a grid, and is 0 off the grid."""
    stride, count = int(np.ceil((labels.size / _MAX_SAMPLES) ** 0.5)), labels.max() + 1
    sampled = labels[::stride, ::stride].ravel()
    sums = [np.bincount(sampled, channel, count) for channel in values[::stride, ::stride].reshape(len(sampled), -1).T]
    return (np.stack(sums, 1) / np.maximum(np.bincount(sampled, minlength=count), 1)[:, None]).astype(np.float32)


def match_colours(picture: np.ndarray, target: np.ndarray, labels: np.ndarray, strength: float) -> np.ndarray:
    """Move each region's mean colour that share of the way to the target's, and leave its texture as it is."""
    goal = (1 - strength) * region_means(picture, labels) + strength * region_means(target, labels)
    for blur in _BLURS:
        shifts = np.rint(goal - region_means(picture, labels) + _NO_SHIFT).clip(0, 255).astype(np.uint8)
        picture = cv2.addWeighted(
            picture, 1, cv2.GaussianBlur(labelmap.paint(shifts, labels), (0, 0), blur), 1, -_NO_SHIFT
        )
    return picture
