"""What differs between two versions of a layer, and which regions that affects."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import ndimage

from . import labelmap, pen
from .morphology import dilate
from .sizes import Size, rim

type Box = tuple[slice, slice]


def grown(box: Box, margin: int, least: int, size: Size) -> Box:
    """A box with a margin, and at least `least` a side where a page of `size` allows."""

    def span(axis: slice, limit: int) -> slice:
        length = min(max(axis.stop - axis.start + 2 * margin, least), limit)
        first = min(max((axis.start + axis.stop - length) // 2, 0), limit - length)
        return slice(first, first + length)

    return span(box[0], size[0]), span(box[1], size[1])


def bounds(mask: np.ndarray) -> Box:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


@dataclass(frozen=True)
class Pieces:
    """The separate parts of an edit. A further stroke that touches none of them leaves each as it is."""

    labels: np.ndarray
    boxes: dict[int, Box]
    """By label, the largest first, so that a shape comes before what is drawn in it."""

    @classmethod
    def numbered(cls, labels: np.ndarray) -> Self:
        boxes = {label: box for label, box in enumerate(ndimage.find_objects(labels), 1) if box}
        return cls(labels, dict(sorted(boxes.items(), key=lambda item: -labels[item[1]].size)))

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        """The connected parts of a mask."""
        labels, box = np.zeros(mask.shape, np.int32), bounds(mask)
        if not labels[box].size:
            return cls(labels, {})
        _, labels[box], stats, _ = cv2.connectedComponentsWithStats(mask[box].view(np.uint8))
        stats[:, :2] += box[1].start, box[0].start
        order = sorted(enumerate(stats[1:, :4].tolist(), 1), key=lambda item: -item[1][2] * item[1][3])
        return cls(labels, {label: (slice(y, y + h), slice(x, x + w)) for label, (x, y, w, h) in order})


def only_in(lines: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The lines that `other` lacks. Saving a file again moves their edges by a pixel, which is no edit."""
    found = lines & ~other
    if found.any():
        box = grown(bounds(found), 4, 0, (len(found), found.shape[1]))
        found[box] = dilate(pen.drop_specks(lines[box] & ~dilate(other[box], 1.5), 4), 1.5) & lines[box]
    return found


def enclosed_by(labels: np.ndarray, lines: np.ndarray, share: float) -> np.ndarray:
    """The regions that are clear of the crop's edge and have at least `share` of their border on `lines`."""
    bordered = labelmap.share_of(labels * labelmap.borders(labels), dilate(lines, 2)) >= share
    bordered = np.pad(bordered, (0, labels.max() + 1 - len(bordered)))
    bordered[rim(labels)] = False
    return bordered[labels]
