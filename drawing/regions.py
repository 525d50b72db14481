"""The regions that lines enclose, with gaps closed, reaching to the middle of the lines."""

from weakref import WeakKeyDictionary

import cv2
import numpy as np

from . import gaps, labelmap
from .cells import Cells, find_cells
from .flatting import flat
from .open_shapes import closed_cells
from .reading import Drawing
from .sizes import resize_nearest, size_of

GAP = 0.025

_cells: WeakKeyDictionary[Drawing, tuple[float, Cells]] = WeakKeyDictionary()


def cells_of(drawing: Drawing, gap: float = GAP) -> Cells:
    """A drawing's cells, kept for as long as it is. With a `gap` of 0, no line is continued."""
    if drawing not in _cells or _cells[drawing][0] != gap:
        if gap > 0:
            _cells[drawing] = gap, closed_cells(drawing, gap, gaps.continued(drawing.ink, drawing.width))
        else:
            _cells[drawing] = gap, find_cells(drawing.lines, gap, np.zeros_like(drawing.ink))
    return _cells[drawing][1]


def find_regions(lines: np.ndarray, gap: float = GAP) -> np.ndarray:
    """Label the regions of bare lines, which may be a crop. No opening up to `gap` of the short side joins two."""
    return flat(find_cells(lines, gap), one_ground=False).labels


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
