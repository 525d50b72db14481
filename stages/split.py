"""One flat drawing as two layers: its lines, and its paint (DiSS, 1.3)."""

import cv2
import numpy as np
from torch import Tensor

from ..drawing import labels as lab
from ..drawing import pen
from ..drawing.canvas import at_most, broad, grow, resize, resize_mask, resize_nearest, shrink, size_of
from ..drawing.reading import WORKING_SIDE, Drawing
from .layers import Layer, dark_on_white, stacked
from .watch import Watch, unwatched


def _subject(picture: np.ndarray) -> np.ndarray:
    """GrabCut's foreground, taking the picture's rim as background."""
    small = resize(picture, at_most(size_of(picture), 256))
    if min(size_of(small)) < 8:
        return np.ones(size_of(picture), bool)
    classes, inside = np.zeros(size_of(small), np.uint8), (2, 2, small.shape[1] - 4, small.shape[0] - 4)
    cv2.setRNGSeed(0)
    cv2.grabCut(small, classes, inside, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_RECT)
    return resize_mask(classes % 2 == 1, size_of(picture))


def _layers(drawing: Drawing, opaque: np.ndarray, grabcut: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = at_most(drawing.size, WORKING_SIDE)
    width = pen.pen_width(size)
    picture, ink = resize_nearest(drawing.picture, size), drawing.ink
    lines, painted = grow(drawing.lines_at(size), 1.5), resize_mask(drawing.painted, size)
    if not opaque.all():
        # White paint shows only in the layer's opacity.
        painted |= broad(resize_mask(opaque, size) & ~lines, 2)
    fills = resize_mask(drawing.solids, size)
    pure = (painted & ~lines) | shrink(fills, 1)
    painted |= fills | (lines & shrink(grow(pure, 2 * width), 2 * width))
    if fills.any():
        ink = ink * ~resize_mask(shrink(fills, width / 2), drawing.size)
    if grabcut:
        subject = _subject(picture)
        outline = pen.draw(pen.thin(lab.borders(subject) & ~grow(lines, width)), drawing.size)
        ink, painted = np.maximum(ink * resize_mask(grow(subject, width), drawing.size), outline), painted & subject
    under_lines = resize_nearest(lab.extend(picture, pure), drawing.size)
    painted = resize_mask(painted, drawing.size)
    colours = np.where(resize_mask(pure, drawing.size)[..., None], drawing.picture, under_lines)
    return dark_on_white(ink), np.where(painted[..., None], colours, np.uint8(255)), painted


def split(
    drawing: Tensor,
    *,
    drawing_mask: Tensor | None = None,
    grabcut: bool = False,
    polarity: str = "auto",
    mask_meaning: str = "auto",
    watch: Watch = unwatched,
) -> tuple[Tensor, Tensor, Tensor]:
    """The sketch, the strokes on white, and a mask that is 1 where they are painted. A dark fill counts as paint."""
    layer = Layer("drawing", drawing, drawing_mask, mask_meaning, polarity)
    sketch, strokes, mask = stacked(
        layer.count, watch, lambda index, _: _layers(layer.drawing(index), layer.paint(index, sparse=False)[1], grabcut)
    )
    return sketch, strokes, mask
