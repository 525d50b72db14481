"""Centre lines, and ink drawn along them. Ink is uint8: 0 is paper and 255 is a full line."""

import cv2
import numpy as np
from scipy.ndimage import correlate1d
from skimage import morphology

from .sizes import Size, resize, size_of

# Intensity is the share of pixels that a sketch inks on a grid of this many pixels a side.
INTENSITY_GRID = 64
_SMOOTHING = cv2.getGaussianKernel(11, 1.3).ravel()


def skeletonize(mask: np.ndarray) -> np.ndarray:
    """Centre lines one pixel wide. OpenCV's own thinning is missing from two of its four wheels."""
    return morphology.skeletonize(mask)


def drop_specks(mask: np.ndarray, area: float) -> np.ndarray:
    """`mask` without its connected pieces of fewer than `area` pixels."""
    # scikit-image's `remove_small_objects` changed the name and meaning of its size in 0.26.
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
    paths = [correlate1d(contour[:, 0], _SMOOTHING, 0, float, "wrap") for contour in contours]
    points = [np.rint(((path + 0.5) * stretch - 0.5) * 16).astype(np.int32) for path in paths]
    # Each joint takes as long as a long stretch, so those that move the line by under half a pixel are left out.
    points = [cv2.approxPolyDP(path, 8, True) for path in points]
    cv2.polylines(ink, points, True, (255,), round(width * zoom) - 2, cv2.LINE_AA, 4)
    return cv2.resize(ink, size[::-1], interpolation=cv2.INTER_AREA)


def coarse(ink: np.ndarray, size: Size) -> np.ndarray:
    """Ink of the usual pen on the grid of the first two stages, where a line is one pixel wide."""
    soft = cv2.GaussianBlur(ink, (0, 0), pen_width(size_of(ink)) / 2)
    return cv2.convertScaleAbs(resize(soft, size), alpha=2)
