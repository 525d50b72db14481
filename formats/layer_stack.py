"""A picture as a colourist would stack it: the ground, the flats, their shading, and the ink on top."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage

from ..drawing import labelmap, segments
from ..drawing.colour import channel_max
from ..drawing.sizes import size_of
from .document import Group, Layer
from .unblending import Shading, lift_ink, shading_of

MAX_COLOURS = 500
"""Layers of one colour. Paint programs slow down beyond this, so the smallest flats share a layer."""
_SHADING = ("shadows", "multiply", 255), ("highlights", "screen", 0), ("tints", "add", 0), ("shades", "difference", 0)
"""Each layer's name, its blend mode, and the level that changes nothing. OpenRaster subtracts only by difference."""


def _codes(picture: np.ndarray) -> np.ndarray:
    """Each pixel's colour as one number below 2**24."""
    return cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA).view("<i4")[..., 0] & 0xFFFFFF


def _by_colour(picture: np.ndarray, counted: np.ndarray | bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Labels for the colours that `counted` pixels have, with 0 for any other, and each label's colour."""
    codes = _codes(picture)
    starts = np.ones(codes.shape, bool)
    wanted = np.where(counted, codes, -1)
    starts[:, 1:] = wanted[:, 1:] != wanted[:, :-1]
    found = np.unique(codes[starts & counted])
    table = np.zeros(2**24, np.int32)
    table[found] = np.arange(1, len(found) + 1)
    return table[codes], np.r_[0, found].astype("<i4")[:, None].view(np.uint8)[:, :3]


def flat_colours(palette: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A label for each flat colour, and those colours. The mixed pixels of a soft edge join the nearest flat.

    A palette that has no true flats, being blurred, noised or a JPEG, gives its main areas.
    """
    steps = channel_max(cv2.morphologyEx(palette, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    labels, colours = _by_colour(palette, steps == 0)
    unlabelled, faint = labels.size - np.count_nonzero(labels), np.count_nonzero(cv2.inRange(steps, 1, 2))
    if unlabelled > 0.1 * labels.size or faint > 0.01 * labels.size:
        return _by_colour(labelmap.flatten(palette, segments.regions_of(palette)))
    return labelmap.fill_nearest(labels) if unlabelled else labels, colours


def _ground(labels: np.ndarray) -> tuple[int, np.ndarray]:
    """The label that holds most of the picture's edge, and its parts that reach that edge."""
    edge = np.ones(labels.shape, bool)
    edge[1:-1, 1:-1] = False
    label = int(np.bincount(labels[edge]).argmax())
    return label, labelmap.touched(labelmap.components(labels == label), edge)


def _alpha(mask: np.ndarray) -> np.ndarray:
    return mask.view(np.uint8) * np.uint8(255)


def _name(colour: np.ndarray) -> str:
    return f"#{colour.tobytes().hex()}"


def _flats(labels: np.ndarray, colours: np.ndarray, flats: np.ndarray) -> Iterator[Layer]:
    """A layer for each label, with the largest at the bottom."""
    boxes, areas = ndimage.find_objects(labels), labelmap.areas(labels)[1:]
    order = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)] + 1
    for label in order[:MAX_COLOURS].tolist():
        rows, columns = box = boxes[label - 1]
        yield Layer(_name(colours[label]), colours[label], _alpha(labels[box] == label), rows.start, columns.start)
    if len(order) > MAX_COLOURS:
        yield Layer("Other colours", flats, _alpha(np.isin(labels, order[MAX_COLOURS:])))


def _shading(shading: Shading, area: np.ndarray, owner: str = "") -> Iterator[Layer]:
    """The layers over an area, each only if it changes something there."""
    alpha = _alpha(area)
    left, top, width, height = cv2.boundingRect(alpha)
    box = np.s_[top : top + height, left : left + width]
    for (name, blend, neutral), colour in zip(_SHADING, shading, strict=True):
        own = np.full((height, width, 3), neutral, np.uint8)
        if own.size and (cv2.copyTo(colour[box], alpha[box], own) != neutral).any():
            yield Layer(f"{owner} {name}".strip().capitalize(), own, alpha[box], top, left, blend)


def stack(picture: np.ndarray, palette: np.ndarray, ink_colour: np.ndarray, ink: np.ndarray) -> list[Layer | Group]:
    """Layers that composite to `picture`. If it does not show the ink, the ink's layer is there but hidden."""
    labels, colours = flat_colours(palette)
    flats = labelmap.paint(colours, labels)
    lifted = lift_ink(picture, flats, ink_colour, ink)
    under, ink_colour = lifted or (picture, ink_colour)
    shading = shading_of(flats, under)
    label, ground = _ground(labels)
    # The ground has shading of its own, so that hiding its group leaves a clean cut-out.
    paper = Layer(f"Ground {_name(colours[label])}", colours[label], np.full(size_of(picture), 255, np.uint8))
    return [
        Group("Ground", [paper, *_shading(shading, ground, "ground")]),
        Group("Flats", _flats(labels * ~ground, colours, flats)),
        *_shading(shading, ~ground),
        Layer("Ink", cv2.copyTo(ink_colour, ink), ink, visible=lifted is not None),
    ]
