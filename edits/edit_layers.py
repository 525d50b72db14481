"""Edits made on a picture's layers: lines added, erased or moved, and flats recoloured."""

from functools import cache, partial

import numpy as np
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.small import bundled
from ..drawing import changes, labelmap, reading
from ..drawing.changes import Box
from ..drawing.colour import difference
from ..drawing.morphology import dilate
from ..drawing.regions import GAP, find_regions
from ..drawing.sizes import resize, resize_mask, resize_nearest
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, MaskInput, broadcast, optional_input
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from ..stages.image import REALISM
from .redraw import Change, Redraw
from .reflat import colour_moved, colour_new, fill_from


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
    source = backbone or bundled()
    model = source.model("image")
    redraw = Redraw(model, canvas, steps, sampling, realism, sketch_strength, stroke_strength)

    def make(index: int, watch: Callback) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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

        whole_before = cache(partial(reading.read, page, polarity))

        def find(box: Box) -> Change:
            before = reading.read(page[box], polarity)
            after = before if np.array_equal(page[box], new_page[box]) else reading.read(new_page[box], polarity)
            recoloured, patches = changes.repainted(old[box], new[box])
            added, erased = changes.only_in(after.lines, before.lines), changes.only_in(before.lines, after.lines)
            born, gone, touched = np.zeros((3, *added.shape), bool)
            if added.any() or erased.any():
                gap = GAP * min(canvas) / min(added.shape)
                was, now = find_regions(before.lines, gap), find_regions(after.lines, gap)
                born, gone = changes.enclosed_by(now, added, 0.5), changes.enclosed_by(was, erased, 0.5)
                touched = changes.enclosed_by(now, added, 0.1) | changes.enclosed_by(was, erased, 0.1)
                painted = recoloured | patches
                # A shape that lost its outline takes the colours round it, and paint in a new shape fills it.
                emptied = dilate(gone & ~labelmap.touched(was, painted), 2)
                fill_from(new[box], emptied, now, ~dilate(emptied, 2) & ~after.lines)
                gone |= emptied
                fill_from(new[box], born & ~painted, now, painted)
                if new_lines and (bare := born & ~labelmap.touched(now, painted)).any():
                    drawing, noise = new_lines.drawing(index), Noise(seed, "palette", index)
                    bare &= ~colour_moved(new[box], now * bare, whole_before(), drawing, old)
                    if bare.any():
                        colour_new(new, box, now * bare, source.model("palette"), drawing, noise)
            coloured, fresh = recoloured | patches | born | gone, patches | born | gone | added | erased
            return Change((before, after), (old[box], new[box]), coloured, fresh, coloured | fresh | touched)

        forced = override.at(index, "image", canvas) > 127 if override else None
        noise = Noise(seed, "edit", index)
        return *redraw.apply(photo.values(index), photo.picture(index), suspect, forced, find, noise, watch), new

    edited, changed, now = map_batch(count, watch, make)
    return edited, changed, now
