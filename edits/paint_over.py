"""Marks drawn on a picture become part of it: DiSS's local editing (Algorithm 2), with no mask to draw."""

from dataclasses import replace

import cv2
import numpy as np
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.guided import Strengths
from ..backbones.small import FLOWERS, bundled
from ..drawing import changes, edges, labelmap, pen, segments
from ..drawing.cells import find_cells
from ..drawing.changes import Box
from ..drawing.colour import channel_max, difference
from ..drawing.dabs import find_dabs
from ..drawing.flatting import flat
from ..drawing.layers import Layers
from ..drawing.morphology import dilate, erode, opening
from ..drawing.reading import Drawing
from ..drawing.regions import GAP
from ..drawing.sizes import Size, resize, resize_mask, resize_nearest, size_of
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, broadcast
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from ..stages.shading import LIGHT, REALISM, Shader
from .editor import Change, Editor
from .redraw import Redraw
from .reshade import Reshade


def _marks(picture: np.ndarray, painted: np.ndarray) -> np.ndarray:
    """Where a copy of the picture was drawn on. Saving it changes every pixel a little, which is no mark."""
    size = min(size_of(picture), size_of(painted))
    apart = difference(resize(picture, size), resize(painted, size))
    if np.count_nonzero(apart) < 0.5 * apart.size and apart.sum() > 16 * np.count_nonzero(apart):
        found = apart > 0
    else:
        soft = difference(*(cv2.GaussianBlur(resize(one, size), (0, 0), 1.2) for one in (picture, painted)))
        found = labelmap.touched(labelmap.components((apart > 16) & (soft > 12)), soft > 40)
    # Paint that happens to match what lies under it leaves holes.
    return resize_mask(erode(dilate(pen.drop_specks(found, 6), 2), 2), size_of(picture))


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
        colours, opaque = layer.paint_on(index, picture)
        marks = _marks(picture, colours) if opaque.all() else resize_mask(opaque, canvas)
        if opaque.all() and marks.mean() > 0.6:
            # Not a copy of the picture, so marks on a plain ground.
            marks = resize_mask(layer.paint(index, sparse=True)[1], canvas)
        colours = resize_nearest(colours, canvas)
        found = [
            _change(box, picture[box], colours[box], marks[box], canvas, model.settings.shades)
            for box in editor.crops(marks)
        ]
        return editor.apply(photo.values(index), picture, found, None, Noise(seed, "edit", index), callback)

    edited, changed = map_batch(count, watch, make)
    return edited, changed
