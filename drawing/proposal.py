"""Colours for the regions that have no dab."""

import numpy as np

from . import graph, labelmap
from .colour import from_lab, to_lab
from .morphology import erode
from .sizes import at_most, resize, resize_nearest, side_of, size_of

# A proposal is rough, so it is read at this side, and this share of the side clear of the borders.
_SIDE, _MARGIN = 256, 0.01
# Ink shows on a flat that is this far from it in CIELAB.
_INK_CONTRAST = 28
# Steps by the golden angle never return to a hue, and keep the first few far apart.
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def proposed_colours(labels: np.ndarray, proposal: np.ndarray) -> np.ndarray:
    """Each region's median colour in the proposal, taken away from its borders where it has room."""
    count, small = labels.max() + 1, resize_nearest(labels, at_most(size_of(labels), _SIDE))
    rough, inner = resize(proposal, size_of(small)), erode(~labelmap.borders(small), _MARGIN * side_of(size_of(small)))
    colours = labelmap.median_colours(rough, small * (inner | ~labelmap.touched(small, inner)), count)
    if (missed := np.bincount(small.ravel(), minlength=count) == 0)[1:].any():
        pixels = np.flatnonzero(missed[labels])
        rows, columns = np.unravel_index(pixels, labels.shape)
        colours[labels.ravel()[pixels]] = rough[
            rows * len(rough) // len(labels), columns * small.shape[1] // labels.shape[1]
        ]
    return colours


def legible(colours: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """The colours, with none that would hide the ink."""
    given = to_lab(colours[None])[0]
    tones, ink_tone = given.copy(), to_lab(ink[None, None])[0, 0]
    hiding = np.linalg.norm(tones - ink_tone, axis=1) < _INK_CONTRAST
    tones[hiding, 0] = ink_tone[0] + _INK_CONTRAST * (1 if ink_tone[0] + _INK_CONTRAST < 100 else -1)
    return np.where((tones == given).all(1, keepdims=True), colours, from_lab(tones[None])[0])


def distinct_colours(labels: np.ndarray) -> np.ndarray:
    """Stand-in colours for a colourist to replace. Neighbours differ plainly, so a bucket tool fills one region."""
    count = labels.max() + 1
    first, second = labels.ravel()[labelmap.border_pairs(labels)]
    first, second, _ = graph.distinct_pairs(np.maximum(first, second), np.minimum(first, second))
    earlier, choices = np.split(second, np.searchsorted(first, np.arange(1, count))), np.zeros(count, int)
    for label in range(1, count):
        taken = set(choices[earlier[label]].tolist())
        choices[label] = next(choice for choice in range(len(taken) + 1) if choice not in taken)
    hue = choices * _GOLDEN_ANGLE
    return from_lab(np.dstack([78 - 7 * (choices % 3), 35 * np.cos(hue), 35 * np.sin(hue)]).astype(np.float32))[0]
