"""The lines of a picture, ranked from the most telling to the least."""

import cv2
import numpy as np

from . import pen
from .colour import to_lab
from .segments import SIDE, smoothed
from .sizes import Size, resize, size_of, with_area

# A shorter line, in pixels, is texture.
SHORTEST = 12
INTENSITY = 0.14
# Canny's thresholds, on Sobel slopes of CIELAB held as integers in sixteenths. A line goes on down to this share.
_THRESHOLDS, _HYSTERESIS, _FIXED_POINT = (800, 500, 300, 160), 0.55, 16


def line_ranks(picture: np.ndarray) -> np.ndarray:
    """Centre lines at a working size. Each holds the intensity from which it is drawn; paper holds inf."""
    colours = cv2.GaussianBlur(to_lab(smoothed(resize(picture, with_area(size_of(picture), SIDE)))), (0, 0), 1.1)
    across, down = (cv2.Sobel(colours, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    slope = np.sqrt((across**2 + down**2).sum(-1))
    slopes = (across * _FIXED_POINT).astype(np.int16), (down * _FIXED_POINT).astype(np.int16)
    # Lines are traced at falling thresholds, so that a strong outline is ranked apart from faint detail.
    ranks, drawn = np.full(slope.shape, np.inf, np.float32), 0.0
    for threshold in _THRESHOLDS:
        edges = cv2.Canny(*slopes, threshold * _HYSTERESIS, threshold, L2gradient=True)
        found = pen.drop_specks(pen.skeletonize(edges > 0), SHORTEST) & np.isinf(ranks)
        _, lines = cv2.connectedComponents(found.view(np.uint8))
        length = np.bincount(lines[found], minlength=1)
        weight = np.bincount(lines[found], slope[found], minlength=1) / np.sqrt(np.maximum(length, 1))
        order = np.argsort(-weight)
        before = np.empty(len(length))
        before[order] = np.cumsum(length[order]) - length[order] / 2
        ranks[found] = (drawn + before[lines[found]]) / (pen.INTENSITY_GRID * SIDE)
        drawn += length.sum()
    return ranks


def lines_at(ranks: np.ndarray, intensity: float) -> np.ndarray:
    return pen.drop_specks(ranks <= intensity, SHORTEST)


def trace(picture: np.ndarray, intensity: float, size: Size) -> np.ndarray:
    """A picture's main lines, as ink."""
    return pen.draw(lines_at(line_ranks(picture), intensity), size)
