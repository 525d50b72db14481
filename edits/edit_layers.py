"""Edits made on a picture's layers: lines added, erased or moved, and flats recoloured."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.guided import Strengths
from ..backbones.small import bundled
from ..drawing import labelmap
from ..drawing.changes import Pieces
from ..drawing.colour import difference
from ..drawing.copies import Marks
from ..drawing.marks import without_lines
from ..drawing.reading import Drawing
from ..drawing.recolouring import coats_of
from ..drawing.sizes import resize_nearest
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, MaskInput, broadcast, optional_input
from ..samplers.callbacks import Callback, no_callback, subtask
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from ..stages.proposal import Proposer
from ..stages.shading import LIGHT, REALISM, Shader, check_look
from .editor import Editor, Retouching
from .overview import Overview
from .redraw import Redraw
from .reflat import LayerEdit
from .reshade import Reshade

log = logging.getLogger(__name__)

# The ink's colour shows in a picture if half its solid pixels are within this many levels of it.
_SAME_INK = 40


def _shows_ink(picture: np.ndarray, drawing: Drawing) -> bool:
    solid = drawing.ink > 0.9 * drawing.ink.max()
    return not solid.any() or bool(np.median(difference(picture, drawing.ink_colour)[solid]) < _SAME_INK)


def _paint_among_lines(old: Drawing, new: Drawing) -> Marks:
    """The paint that was added to the sketch itself."""
    if new is old or not new.painted.any():
        return Marks(new.picture, np.zeros(new.size, bool))
    added = new.painted & (difference(old.picture, new.picture) > _SAME_INK) & (new.page is not None)
    return Marks(*without_lines((new.picture, added), new), exact=False)


def _laid_on(below: Marks, marks: Marks, drawing: Drawing, picture: np.ndarray) -> Marks:
    """A layer's marks on top of others. Lines that a copy still shows above its paint are not paint."""
    base, marks = marks.base, marks.resized(drawing.size)
    if base is picture or base is drawing.picture:
        colours, painted = without_lines((marks.colours, marks.painted), drawing)
        marks = replace(marks, colours=colours, painted=painted)
    if not below.painted.any():
        return marks
    return Marks(np.where(marks.painted[..., None], marks.colours, below.colours), marks.painted | below.painted)


def edit_layers(
    image: Tensor,
    sketch: Tensor,
    palette: Tensor,
    seed: int = 0,
    *,
    new_sketch: Tensor | None = None,
    new_palette: Tensor | None = None,
    mask: Tensor | None = None,
    sketch_mask: Tensor | None = None,
    new_sketch_mask: Tensor | None = None,
    new_palette_mask: Tensor | None = None,
    realism: float = REALISM,
    steps: int = 0,
    sketch_strength: float = 1.0,
    stroke_strength: float = 1.0,
    polarity: str = "auto",
    mask_meaning: str = "auto",
    keep_ink: str = "auto",
    light: str = LIGHT,
    backbone: Backbone | None = None,
    sampling: Sampling | None = None,
    watch: Callback = no_callback,
) -> tuple[Tensor, Tensor, Tensor]:
    """The edited picture, a mask that is 1 where it changed, and the palette that it now has."""
    photo, colours = ImageInput("image", image), ImageInput("palette", palette)
    lines = ImageInput("sketch", sketch, sketch_mask, mask_meaning, polarity)
    new_lines = optional_input("new_sketch", new_sketch, new_sketch_mask, mask_meaning, polarity)
    new_colours = optional_input("new_palette", new_palette, new_palette_mask, mask_meaning)
    override = MaskInput.unless_empty("mask", mask)
    count, canvas = broadcast(photo, lines, colours, new_lines, new_colours, mask=override.count if override else 1)
    check_look(keep_ink, light)
    source, strengths = backbone or bundled(), Strengths(sketch_strength, stroke_strength)
    model = source.model("image")

    def editor_for(page: Overview) -> Editor:
        if not model.settings.shades:
            return Redraw(source, canvas, steps, sampling, realism, strengths)
        shader = Shader(model, model.settings.levels.resolve(sampling, steps), realism, strengths, light)
        return Reshade(shader, canvas, page)

    def make(index: int, callback: Callback) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        heed_cancel = partial(callback, 0, None)
        picture, old = photo.picture(index), resize_nearest(colours.picture(index), canvas)
        page = Overview(lines.drawing_at(index, canvas), old)
        heed_cancel()
        drawing = new_lines.lines_on(index, page.drawing, [picture, old]) if new_lines else page.drawing
        heed_cancel()
        marks = _paint_among_lines(page.drawing, drawing)
        if new_colours:
            marks = _laid_on(marks, new_colours.marks_on(index, [old, picture, drawing.picture]), drawing, picture)
        heed_cancel()
        allowed = override.at(index, "image", canvas) > 127 if override else None
        retouching = Retouching(editor_for(page), photo.values(index), picture, Noise(seed, "edit", index), allowed)
        inked = keep_ink == "on" or (keep_ink == "auto" and model.settings.shades and _shows_ink(picture, page.drawing))
        edit = LayerEdit(
            page,
            drawing,
            coats_of(marks, old, drawing, heed_cancel),
            retouching,
            inked,
            Proposer(source, canvas, seed, sampling, steps),
            index,
        )
        edit.apply(callback if allowed is None else subtask(callback, 0, 2))
        if allowed is not None:
            untouched = Pieces.of(allowed & ~labelmap.touched(labelmap.components(allowed), retouching.changed))
            for done, (label, bounds) in enumerate(untouched.boxes.items()):
                box, progress = retouching.editor.crop(bounds), subtask(callback, 1, 2)
                edit.redraw(box, untouched.labels[box] == label, subtask(progress, done, len(untouched.boxes)))
            return retouching.result, allowed, np.where(allowed[..., None], edit.palette, old)
        if (new_lines or new_colours) and not retouching.changed.any():
            log.warning("Sketchbridge found no edit in new_sketch or new_palette, and leaves the picture as it is.")
        return retouching.result, retouching.changed, edit.palette

    edited, changed, now = map_batch(count, watch, make)
    return edited, changed, now
