"""Centre lines, and ink drawn along them. Ink is uint8: 0 is paper and 255 is a full line."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from .sizes import Size, resize, size_of

# Intensity is the share of pixels that a sketch inks on a grid of this many pixels a side.
INTENSITY_GRID = 64

_NEIGHBOUR_BITS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)


def _keep_table(odd: bool) -> np.ndarray:
    """Guo and Hall's (1989) rule for one half-pass, for each of the 256 neighbourhoods."""
    n, ne, e, se, s, sw, w, nw = ((np.arange(256) >> bit) & 1 for bit in range(8))
    crossings = (1 - n) * (ne | e) + (1 - e) * (se | s) + (1 - s) * (sw | w) + (1 - w) * (nw | n)
    pairs = np.minimum((nw | n) + (ne | e) + (se | s) + (sw | w), (n | ne) + (e | se) + (s | sw) + (w | nw))
    side = (n | ne | (1 - se)) & e if odd else (s | sw | (1 - nw)) & w
    return (~((crossings == 1) & (pairs >= 2) & (pairs <= 3) & (side == 0))).astype(np.uint8)


_KEEP = _keep_table(False), _keep_table(True)


def skeletonize(mask: np.ndarray) -> np.ndarray:
    """Centre lines one pixel wide. OpenCV's own thinning is missing from two of its four wheels."""
    lines = mask.astype(np.uint8)
    count = -1
    while count != (count := cv2.countNonZero(lines)):
        for table in _KEEP:
            lines &= cv2.LUT(cv2.filter2D(lines, -1, _NEIGHBOUR_BITS, borderType=cv2.BORDER_CONSTANT), table)
    return lines.view(bool)


def drop_specks(mask: np.ndarray, area: float) -> np.ndarray:
    """`mask` without its connected pieces of fewer than `area` pixels."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    keep = stats[:, cv2.CC_STAT_AREA] >= area
    keep[0] = False
    return keep[pieces]


def pen_width(size: Size) -> float:
    return max(1.0, (size[0] * size[1]) ** 0.5 / 128)


def draw(centres: np.ndarray, size: Size, width: float | None = None) -> np.ndarray:
    """Smooth, antialiased ink along centre lines, at any size."""
    width = width or pen_width(size)
    # OpenCV's pen has whole-pixel widths, so fine lines are drawn larger and then shrunk.
    zoom = int(np.ceil(8 / width))
    ink = np.zeros((size[0] * zoom, size[1] * zoom), np.uint8)
    stretch = np.array(ink.shape[::-1]) / centres.shape[::-1]
    contours, _ = cv2.findContours(centres.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    paths = [gaussian_filter1d(contour[:, 0].astype(float), 1.3, axis=0, mode="wrap") for contour in contours]
    points = [np.rint(((path + 0.5) * stretch - 0.5) * 16).astype(np.int32) for path in paths]
    cv2.polylines(ink, points, True, (255,), round(width * zoom) - 2, cv2.LINE_AA, 4)
    return cv2.resize(ink, size[::-1], interpolation=cv2.INTER_AREA)


def coarse(ink: np.ndarray, size: Size) -> np.ndarray:
    """Ink of the usual pen on the grid of the first two stages, where a line is one pixel wide."""
    soft = cv2.GaussianBlur(ink, (0, 0), pen_width(size_of(ink)) / 2)
    return cv2.convertScaleAbs(resize(soft, size), alpha=2)
