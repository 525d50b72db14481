"""Marks drawn on a picture become part of it: DiSS's local editing (Algorithm 2), with no mask to draw."""

import logging
from functools import partial

import cv2
import numpy as np
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.guided import Strengths
from ..backbones.small import FLOWERS, bundled
from ..drawing import changes, edges, labelmap, pen, segments
from ..drawing.cells import find_cells
from ..drawing.changes import Box, Pieces
from ..drawing.colour import channel_max
from ..drawing.copies import Marks
from ..drawing.dabs import find_dabs
from ..drawing.flatting import flat
from ..drawing.layers import Layers
from ..drawing.morphology import dilate, opening, widen
from ..drawing.regions import GAP
from ..drawing.sizes import Size, resize_nearest, side_of, size_of
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, broadcast
from ..formats.recent import once
from ..samplers.callbacks import Callback, no_callback, subtask
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from ..stages.shading import LIGHT, REALISM, Shader
from .editor import SOFT_EDGE, Change, Editor, Retouching
from .overview import bare
from .redraw import Redraw
from .reshade import Reshade

log = logging.getLogger(__name__)

# A line has no channel above this, and is no more than this many of the usual pen's widths in radius.
_DARK, _LINE_RADIUS = 72, 1.5
# A crop is cut into this many flats, at no less than this side.
_FLATS, _SMALLEST_SIDE = 16, 16


def _lines(colours: np.ndarray, painted: np.ndarray, canvas: Size) -> np.ndarray:
    """The thin dark marks."""
    width, dark = pen.pen_width(canvas), painted & (channel_max(colours) < _DARK)
    return pen.drop_specks(dark & ~opening(dark, _LINE_RADIUS * width), 2 * width) if dark.any() else dark


def _pieces(marked: np.ndarray, lines: np.ndarray) -> Pieces:
    """Marks that touch; and lines with no more than a gap between them, with whatever they enclose."""
    near = widen(lines, max(3, GAP * min(lines.shape))).view(np.uint8)
    outlines, _ = cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return Pieces.of(cv2.drawContours(near, outlines, -1, (1,), cv2.FILLED).view(bool) | marked)


def _layers_of(picture: np.ndarray, canvas: Size) -> Layers:
    """A crop's lines and flats, at the scale of the whole picture's."""
    size = size_of(picture)
    side = max(_SMALLEST_SIDE, round(segments.SIDE * side_of(size) / side_of(canvas)))
    flats = resize_nearest(segments.segment(picture, [_FLATS], side)[0], size)
    drawing = bare(edges.trace(picture, edges.INTENSITY / 2, size))
    return Layers(drawing, flats, labelmap.median_colours(picture, flats))


def _paint(
    colours: np.ndarray, painted: np.ndarray, lines: np.ndarray, canvas: Size
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat colours, where they go, and the outlines that they fill. In the open, paint keeps its own shape."""
    size, paint = size_of(painted), painted & ~lines
    if lines.any():
        # A line's soft edge is not paint.
        paint = labelmap.touched(labelmap.components(paint), paint & ~dilate(lines, 1.5))
    if not (dabs := find_dabs(colours, paint)):
        return colours, paint, np.zeros(size, bool)
    flats, outlines = labelmap.paint(dabs.colours, resize_nearest(dabs.labels, size)), np.zeros(size, bool)
    if lines.any():
        cells = find_cells(lines, GAP * min(canvas) / min(size))
        enclosed = changes.enclosed_by(flat(cells, one_ground=False).labels, lines, 0.5)
        filled = flat(cells, [dabs])
        inside = filled.settled[filled.labels] & enclosed
        spill = paint & ~enclosed & labelmap.touched(labelmap.components(painted), paint & enclosed)
        flats[inside], paint = filled.colours[filled.labels[inside]], (paint & ~spill) | inside
        outlines = labelmap.touched(labelmap.components(lines), widen(inside, 3) & lines)
    return flats, paint, outlines


def _change(box: Box, picture: np.ndarray, marks: Marks, lines: np.ndarray, canvas: Size, keep_ink: bool) -> Change:
    """The crop's layers without its marks and with them."""
    before = once(partial(_layers_of, picture, canvas), _layers_of, picture, canvas)
    paint = marks.colours * marks.painted[..., None], marks.painted, lines, canvas
    flats, coloured, outlines = once(partial(_paint, *paint), _paint, *paint)
    new = np.where(coloured[..., None], flats, before.palette)
    hidden = dilate(coloured, pen.pen_width(canvas))
    after = before.repainted(bare(np.maximum(before.drawing.ink * ~hidden, lines * np.uint8(255))), new, coloured)
    fresh = coloured | lines if marks.masked is None else coloured | lines | marks.masked
    # An outline round paint is the edge of a thing. Any other line is meant to be seen.
    shown = cv2.GaussianBlur((lines & ~outlines) * np.uint8(255), (0, 0), SOFT_EDGE)
    ink = (lines * np.uint8(255) if keep_ink else shown, labelmap.extend(marks.colours, lines)) if lines.any() else None
    return Change(box, before, after, coloured, fresh, fresh | marks.painted, ink)


def paint_over(
    image: Tensor,
    painted: Tensor,
    seed: int = 0,
    *,
    painted_mask: Tensor | None = None,
    realism: float = REALISM,
    steps: int = 0,
    sketch_strength: float = 1.0,
    stroke_strength: float = 1.0,
    mask_meaning: str = "auto",
    backbone: Backbone | None = None,
    sampling: Sampling | None = None,
    watch: Callback = no_callback,
) -> tuple[Tensor, Tensor]:
    """The edited picture, and a mask that is 1 where it changed. `painted` is a marked copy, or the marks alone."""
    photo, layer = ImageInput("image", image), ImageInput("painted", painted, painted_mask, mask_meaning)
    count, canvas = broadcast(photo, layer)
    source, strengths = backbone or bundled(FLOWERS), Strengths(sketch_strength, stroke_strength)
    model = source.model("image")
    editor: Editor = Redraw(source, canvas, steps, sampling, realism, strengths)
    if model.settings.shades:
        editor = Reshade(
            Shader(model, model.settings.levels.resolve(sampling, steps), realism, strengths, LIGHT), canvas
        )

    def make(index: int, callback: Callback) -> tuple[np.ndarray, np.ndarray]:
        picture = photo.picture(index)
        marks = layer.marks_on(index, [picture]).resized(canvas)
        retouching = Retouching(editor, photo.values(index), picture, Noise(seed, "edit", index))
        marked = marks.painted if marks.masked is None else marks.painted | marks.masked
        lines = _lines(marks.colours, marks.painted, canvas)
        pieces = _pieces(marked, lines)
        if not pieces.boxes:
            log.warning("Sketchbridge found no marks in painted, and leaves the picture as it is.")
        for done, (label, bounds) in enumerate(pieces.boxes.items()):
            box, progress = editor.crop(bounds), subtask(callback, done, len(pieces.boxes))
            progress(0, None)
            own = pieces.labels[box] == label
            part = Marks(marks.colours[box], own & marks.painted[box], own & marked[box] & ~marks.painted[box])
            retouching.add(_change(box, picture[box], part, own & lines[box], canvas, model.settings.shades), progress)
        return retouching.result, retouching.changed

    edited, changed = map_batch(count, watch, make)
    return edited, changed
