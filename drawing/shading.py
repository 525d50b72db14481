"""Shading that was drawn small, laid on flats of any size; and ink laid over that."""

import cv2
import numpy as np
from scipy import ndimage

from .colour import channel_max
from .layers import Layers
from .morphology import square, widen
from .sizes import resize, size_of

_NEUTRAL = 128
# A flat's pixels are within this many levels of its colour, even in a palette that was saved as JPEG.
_SAME_FLAT = 8
# How far past its region, in small pixels, shading is continued to meet the region's true edge.
_REACH = 2


def shade(palette: np.ndarray, small: Layers, shading: np.ndarray) -> np.ndarray:
    """`palette` plus `shading`, which has the size of the palette's `small` layers and is in levels of 255.

    Each region's shading is enlarged apart, so that it ends on the full-size edge and none crosses a border.
    """
    size, offset = size_of(palette), cv2.add(shading, (_NEUTRAL,) * 3, dtype=cv2.CV_8U)
    large = resize(offset, size).copy()
    zoom = np.divide(size, small.size)
    for label, box in enumerate(ndimage.find_objects(small.labels), 1):
        if box is None:
            continue
        start = np.maximum([axis.start - _REACH for axis in box], 0)
        stop = np.minimum([axis.stop + _REACH for axis in box], small.size)
        near, far = tuple(map(slice, start, stop)), tuple(map(slice, *np.rint([start * zoom, stop * zoom]).astype(int)))
        if not large[far].size:
            continue
        continued, reached = _continued(offset[near], small.labels[near] == label)
        crop, colour = size_of(large[far]), small.colours[label].astype(float)
        own = cv2.inRange(palette[far], colour - _SAME_FLAT, colour + _SAME_FLAT)
        cv2.copyTo(resize(continued, crop), own & resize(reached, crop), large[far])
    return cv2.addWeighted(palette, 1, large, 1, -_NEUTRAL)


def _continued(values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The known values, carried a little way outward; and 255 as far as they can be trusted."""
    mask, window = known.view(np.uint8), (2 * _REACH + 1,) * 2
    sums, counts = (cv2.boxFilter(one, cv2.CV_32F, window, normalize=False) for one in (cv2.copyTo(values, mask), mask))
    continued = cv2.divide(sums, cv2.merge([np.maximum(counts, 1)] * 3), dtype=cv2.CV_8U)
    return cv2.copyTo(values, mask, continued), cv2.dilate(mask * np.uint8(255), np.ones((3, 3), np.uint8))


def antialiased(picture: np.ndarray, palette: np.ndarray, sigma: float) -> np.ndarray:
    """A picture with the stair steps of its flats' borders smoothed. An edge that is soft already stays as it is."""
    lowest, highest = cv2.erode(palette, square(3)), widen(palette, 3)
    between = channel_max(cv2.min(palette - lowest, highest - palette))
    stepped = (widen(between, 3) == 0) & (channel_max(highest - lowest) > _SAME_FLAT)
    return cv2.copyTo(cv2.GaussianBlur(picture, (3, 3), sigma), stepped.view(np.uint8), picture.copy())


def with_ink(picture: np.ndarray, ink: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """A drawing's ink, in its own colour, over a picture."""
    cover = cv2.cvtColor(ink, cv2.COLOR_GRAY2RGB)
    under, over = (cv2.multiply(*pair, scale=1 / 255) for pair in ((picture, ~cover), (colour, cover)))
    return cv2.add(under, over)
