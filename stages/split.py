"""One flat drawing as two layers: its lines, and its paint (DiSS, 1.3)."""

import cv2
import numpy as np
from torch import Tensor

from ..drawing import labelmap, pen
from ..drawing.colour import dark_on_white
from ..drawing.morphology import dilate, erode
from ..drawing.reading import WORKING_SIDE, Drawing
from ..drawing.sizes import at_most, resize, resize_mask, resize_nearest, size_of
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput
from ..samplers.callbacks import Callback, no_callback

# GrabCut is slow, and an outline drawn with our pen needs no more than this side.
_GRABCUT_SIDE = 256


def _subject(picture: np.ndarray) -> np.ndarray:
    """GrabCut's foreground, taking the picture's rim as background."""
    small = resize(picture, at_most(size_of(picture), _GRABCUT_SIDE))
    if min(size_of(small)) < 8:
        return np.ones(size_of(picture), bool)
    classes, inside = np.zeros(size_of(small), np.uint8), (2, 2, small.shape[1] - 4, small.shape[0] - 4)
    cv2.setRNGSeed(0)
    cv2.grabCut(small, classes, inside, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_RECT)
    return resize_mask(classes % 2 == 1, size_of(picture))


def _layers(drawing: Drawing, grabcut: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = at_most(drawing.size, WORKING_SIDE)
    width = pen.pen_width(size)
    picture, ink = resize_nearest(drawing.picture, size), drawing.ink
    lines, painted = dilate(drawing.lines_at(size), 1.5), resize_mask(drawing.painted, size)
    solids = resize_mask(drawing.solids, size)
    clear_paint = (painted & ~lines) | erode(solids, 1)
    painted |= solids | (lines & erode(dilate(clear_paint, 2 * width), 2 * width))
    if solids.any():
        ink = ink * ~resize_mask(erode(solids, width / 2), drawing.size)
    if grabcut:
        subject = _subject(picture)
        outline = pen.draw(pen.skeletonize(labelmap.borders(subject) & ~dilate(lines, width)), drawing.size)
        ink, painted = np.maximum(ink * resize_mask(dilate(subject, width), drawing.size), outline), painted & subject
    under_lines = resize_nearest(labelmap.extend(picture, clear_paint), drawing.size)
    painted = resize_mask(painted, drawing.size)
    colours = np.where(resize_mask(clear_paint, drawing.size)[..., None], drawing.picture, under_lines)
    return dark_on_white(ink), np.where(painted[..., None], colours, np.uint8(255)), painted


def split(
    drawing: Tensor,
    *,
    drawing_mask: Tensor | None = None,
    grabcut: bool = False,
    polarity: str = "auto",
    mask_meaning: str = "auto",
    watch: Callback = no_callback,
) -> tuple[Tensor, Tensor, Tensor]:
    """The sketch, the strokes on white, and a mask that is 1 where they are painted. A dark fill counts as paint."""
    layer = ImageInput("drawing", drawing, drawing_mask, mask_meaning, polarity)
    sketch, strokes, mask = map_batch(layer.count, watch, lambda index, _: _layers(layer.drawing(index), grabcut))
    return sketch, strokes, mask
