"""What differs between two versions of a layer, and which regions that affects."""

import cv2
import numpy as np

from . import labelmap, pen
from .colour import difference
from .layers import Layers
from .morphology import dilate, opening

Box = tuple[slice, slice]


def boxes_round(changed: np.ndarray, margin: int, least: int) -> list[Box]:
    """Separate crops that hold every change with a margin, each at least `least` a side where the canvas allows."""

    def span(start: int, length: int, limit: int) -> tuple[int, int]:
        size = min(max(length + 2 * margin, least), limit)
        first = min(max(start - (size - length) // 2, 0), limit - size)
        return first, first + size

    height, width = changed.shape
    outlines, _ = cv2.findContours(changed.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    waiting = [(*span(y, h, height), *span(x, w, width)) for x, y, w, h in map(cv2.boundingRect, outlines)]
    apart: list[tuple[int, int, int, int]] = []
    while waiting:
        box = top, bottom, left, right = waiting.pop()
        met = next((o for o in apart if o[0] < bottom and top < o[1] and o[2] < right and left < o[3]), None)
        if met:
            apart.remove(met)
            waiting.append((min(top, met[0]), max(bottom, met[1]), min(left, met[2]), max(right, met[3])))
        else:
            apart.append(box)
    return [(slice(top, bottom), slice(left, right)) for top, bottom, left, right in sorted(apart)]


def only_in(lines: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The lines that `other` lacks. Saving a file again moves their edges by a pixel, which is no edit."""
    return dilate(pen.drop_specks(lines & ~dilate(other, 1.5), 4), 1.5) & lines


def repainted(before: Layers, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flats that were recoloured whole, and the patches painted within flats. JPEG's ringing is neither."""
    old, flats = before.palette, before.labels
    apart = difference(old, new)
    if apart.max() <= 3:
        return apart > 3, apart > 3
    shifted = np.ptp([labelmap.median_colours(layer, flats) for layer in (old, new)], axis=0).max(1) > 3
    whole = (shifted & (share_of(flats, apart > 3) > 0.9))[flats]
    # Where most differences are large, no compression made them, and the finest stroke counts.
    lossless = np.count_nonzero((apart > 24) & ~whole) > 0.5 * np.count_nonzero(apart * ~whole)
    patches = apart > 3 if lossless else opening(apart > 32, 3) | opening(apart > 6, 9)
    return whole, patches & ~whole


def share_of(labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """By label, the share of the region that `mask` covers."""
    return np.bincount(labels[mask], minlength=labels.max() + 1) / np.maximum(labelmap.areas(labels), 1)


def enclosed_by(labels: np.ndarray, lines: np.ndarray, share: float) -> np.ndarray:
    """The regions that are clear of the crop's edge and have at least `share` of their border on `lines`."""
    rim = np.ones(labels.shape, bool)
    rim[1:-1, 1:-1] = False
    bordered = share_of(labels * labelmap.borders(labels), dilate(lines, 2)) >= share
    return np.pad(bordered, (0, labels.max() + 1 - len(bordered)))[labels] & ~labelmap.touched(labels, rim)
