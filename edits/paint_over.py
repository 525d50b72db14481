"""Marks drawn on a picture become part of it: DiSS's local editing (Algorithm 2), with no mask to draw."""

import logging
from dataclasses import replace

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
from ..drawing.dabs import find_dabs
from ..drawing.flatting import flat
from ..drawing.layers import Layers
from ..drawing.morphology import dilate, opening, widen
from ..drawing.reading import Drawing
from ..drawing.regions import GAP
from ..drawing.sizes import Size, resize_nearest, size_of
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, broadcast
from ..samplers.callbacks import Callback, no_callback, subtask
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from ..stages.shading import LIGHT, REALISM, Shader
from .editor import Change, Editor, Retouching
from .redraw import Redraw
from .reshade import Reshade

log = logging.getLogger(__name__)


def _pieces(marks: np.ndarray) -> Pieces:
    """Marks that touch or nearly close an outline together, with whatever that outline holds."""
    near = widen(marks, max(3, GAP * min(marks.shape))).view(np.uint8)
    outlines, _ = cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return Pieces.of(cv2.drawContours(near, outlines, -1, (1,), cv2.FILLED).view(bool))


def _change(
    box: Box, picture: np.ndarray, colours: np.ndarray, marks: np.ndarray, canvas: Size, keep_ink: bool
) -> Change:
    """The crop's layers without the marks and with them. Thin dark marks are lines, and all others are paint."""
    size, width = size_of(picture), pen.pen_width(canvas)
    dark = marks & (channel_max(colours) < 72)
    lines = pen.drop_specks(dark & ~opening(dark, 1.5 * width), 2 * width)
    paint = opening(marks & ~dilate(lines, 1.5), 1)
    own = edges.lines_at(edges.line_ranks(picture), edges.INTENSITY / 2)
    drawing = Drawing(picture, pen.draw(own, size), np.zeros(size, bool))
    side = round(segments.SIDE * (marks.size / np.prod(canvas)) ** 0.5)
    flats = resize_nearest(segments.segment(picture, [16], side)[0], size)
    before = Layers(drawing, flats, labelmap.median_colours(picture, flats))
    cells = find_cells(lines, GAP * min(canvas) / min(size))
    enclosed = changes.enclosed_by(flat(cells, one_ground=False).labels, lines, 0.5)
    new, coloured = before.palette.copy(), paint
    if dabs := find_dabs(colours, paint):
        # Paint inside a drawn outline fills it. In the open it keeps its own shape.
        spill = paint & ~enclosed & labelmap.touched(labelmap.components(marks), paint & enclosed)
        coloured = paint & ~spill
        new[coloured] = dabs.colours[resize_nearest(dabs.labels, size)[coloured]]
        filled = flat(cells, [dabs])
        inside = filled.settled[filled.labels] & enclosed
        new[inside], coloured = filled.colours[filled.labels[inside]], coloured | inside
    drawn = lines | (labelmap.borders(coloured) & ~dilate(lines, width))
    redrawn = replace(drawing, ink=np.maximum(drawing.ink * ~dilate(coloured, width / 2), drawn * np.uint8(255)))
    after, ink = before.repainted(redrawn, new, coloured), (lines * np.uint8(255), colours) if keep_ink else None
    return Change(box, before, after, coloured, coloured | lines, marks | enclosed, ink)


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
    model, strengths = (backbone or bundled(FLOWERS)).model("image"), Strengths(sketch_strength, stroke_strength)
    editor: Editor = Redraw(model, canvas, steps, sampling, realism, strengths)
    if model.settings.shades:
        sampling = sampling or model.settings.levels.with_steps(steps)
        editor = Reshade(Shader(model, sampling, realism, strengths, LIGHT), canvas)

    def make(index: int, callback: Callback) -> tuple[np.ndarray, np.ndarray]:
        picture = photo.picture(index)
        marks = layer.marks_on(index, [picture]).resized(canvas)
        retouching = Retouching(editor, photo.values(index), picture, Noise(seed, "edit", index))
        marked = marks.painted if marks.masked is None else marks.painted | marks.masked
        pieces = _pieces(marked)
        if not pieces.boxes:
            log.warning("Sketchbridge found no marks in painted, and leaves the picture as it is.")
        for done, (label, bounds) in enumerate(pieces.boxes.items()):
            box, progress = editor.crop(bounds), subtask(callback, done, len(pieces.boxes))
            progress(0, None)
            own = (pieces.labels[box] == label) & marked[box]
            change = _change(
                box, picture[box], marks.colours[box], own & marks.painted[box], canvas, model.settings.shades
            )
            masked = own & ~marks.painted[box]
            retouching.add(replace(change, fresh=change.fresh | masked, affected=change.affected | masked), progress)
        return retouching.result, retouching.changed

    edited, changed = map_batch(count, watch, make)
    return edited, changed
