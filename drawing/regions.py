"""The regions that lines enclose, with gaps closed, reaching to the middle of the lines."""

import cv2
import numpy as np

from . import labelmap
from .morphology import distance_to
from .sizes import resize_nearest, size_of

GAP = 0.025
# An opening narrower than this share of the space behind it is a gap, not part of the shape.
_NECK = 0.7


def find_regions(lines: np.ndarray, gap: float = GAP) -> np.ndarray:
    """Label the regions. Colour passes no opening up to `gap`, as a share of the short side.

    Regions start wherever a ball of that width fits, and grow as the ball shrinks. A narrower space
    becomes a region only if a neck cuts it off, so the tip of a petal stays with its petal.
    """
    room = distance_to(np.pad(lines, 1, constant_values=True))[1:-1, 1:-1]
    radius = gap * min(lines.shape) / 2 + 1
    speck = max(4, lines.size / 20000)
    labels = labelmap.components(room > radius)
    while radius > 0:
        wider, radius = radius, radius * _NECK if radius > 1.5 else 0
        space = room > radius
        labels = labelmap.spread(labels, space)
        rooms = labelmap.components(space)
        fresh = labelmap.touched(rooms, room > wider) & ~labelmap.touched(rooms, labels > 0)
        fresh &= (labelmap.areas(rooms) >= speck * (radius == 0))[rooms]
        labels = np.where(fresh, rooms + labels.max(), labels)
    return labelmap.relabel(labelmap.fill_nearest(labels))


def enlarge(labels: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """Labels at the size of the full drawing, with their borders moved under its lines."""
    size = size_of(lines)
    if size == size_of(labels):
        return labels
    cores = _cores(labels, size)
    return labelmap.fill_nearest(np.where(lines, 0, labelmap.spread(cores, ~lines)))


def follow(labels: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Labels at the size of a picture, with their borders moved onto its edges."""
    size = size_of(picture)
    if size[0] * size[1] < 2 * labels.size:
        return resize_nearest(labels, size)
    return labelmap.fill_nearest(labelmap.flood(_cores(labels, size), cv2.GaussianBlur(picture, (5, 5), 0)))


def _cores(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Enlarged labels, less the band along borders where the small map cannot be trusted."""
    band = labelmap.borders(labels)
    cores = labels * ~band
    return resize_nearest(np.where(labelmap.touched(labels, ~band), cores, labels), size)
