"""Edits made on a picture's layers: lines added, erased or moved, and flats recoloured."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.guided import Strengths
from ..backbones.small import bundled
from ..drawing.colour import difference
from ..drawing.reading import Drawing
from ..drawing.sizes import resize, resize_mask, resize_nearest
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, MaskInput, broadcast, optional_input
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from ..stages.shading import LIGHT, REALISM, Shader, check_look
from .editor import Editor
from .redraw import Redraw
from .reflat import LayerEdit
from .reshade import Reshade

# The ink's colour shows in a picture if half its solid pixels are within this many levels of it.
_SAME_INK = 40


def _shows_ink(picture: np.ndarray, drawing: Drawing) -> bool:
    solid = drawing.ink > 0.9 * drawing.ink.max()
    return not solid.any() or bool(np.median(difference(picture, drawing.ink_colour)[solid]) < _SAME_INK)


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
    lines = ImageInput("sketch", sketch, sketch_mask, mask_meaning)
    new_lines = optional_input("new_sketch", new_sketch, new_sketch_mask, mask_meaning, polarity)
    new_colours = optional_input("new_palette", new_palette, new_palette_mask, mask_meaning)
    override = MaskInput.unless_empty("mask", mask)
    count, canvas = broadcast(photo, lines, colours, new_lines, new_colours, mask=override.count if override else 1)
    check_look(keep_ink, light)
    source, strengths = backbone or bundled(), Strengths(sketch_strength, stroke_strength)
    model = source.model("image")

    def editor_for(edit: LayerEdit) -> Editor:
        if not model.settings.shades:
            return Redraw(model, canvas, steps, sampling, realism, strengths)
        shader = Shader(model, sampling or model.settings.levels.with_steps(steps), realism, strengths, light)
        return Reshade(shader, canvas, edit.pages)

    def make(index: int, callback: Callback) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        page, old = resize(lines.page(index), canvas), resize_nearest(colours.picture(index), canvas)
        new_page, new, suspect = page, old.copy(), np.zeros(canvas, bool)
        if new_lines:
            new_page = resize(new_lines.page(index), canvas)
            suspect |= difference(page, new_page) > 12
        if new_colours:
            paint, painted = new_colours.paint_on(index, old)
            paint = resize_nearest(paint, canvas)
            new = paint if painted.all() else np.where(resize_mask(painted, canvas)[..., None], paint, old)
            suspect |= difference(old, new) > 3
        edit = LayerEdit(page, new_page, old, new, polarity, source, Noise(seed, "palette", index))
        forced = override.at(index, "image", canvas) > 127 if override else None
        editor, picture = editor_for(edit), photo.picture(index)
        changes = [edit.change(box) for box in editor.crops(suspect if forced is None else forced)]
        if changes and (
            keep_ink == "on" or (keep_ink == "auto" and model.settings.shades and _shows_ink(picture, edit.drawing))
        ):
            ink, colour = edit.new_drawing.ink, edit.new_drawing.ink_colour
            changes = [replace(change, ink=(ink[change.box], colour[change.box])) for change in changes]
        return *editor.apply(photo.values(index), picture, changes, forced, Noise(seed, "edit", index), callback), new

    edited, changed, now = map_batch(count, watch, make)
    return edited, changed, now
