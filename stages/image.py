"""Stage 3: the finished picture, from a sketch, a palette or both."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import cv2
import numpy as np
from torch import Tensor

from ..backbones.base import Backbone, Model
from ..backbones.guided import Strengths, sample_items
from ..backbones.small import bundled
from ..drawing.layers import Layers
from ..drawing.matching import match_colours
from ..drawing.reading import Drawing
from ..drawing.shading import with_ink
from ..drawing.sizes import Size, resize_nearest, resize_picture
from ..formats.batches import map_chunks
from ..formats.inputs import broadcast, optional_input
from ..formats.tensors import to_array
from ..samplers.callbacks import Callback, no_callback, subtask
from ..samplers.colour_pull import colour_strength
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from .palette import completed, with_strokes
from .proposal import Proposer
from .shading import LIGHT, REALISM, Shader, check_look


def _draw(
    model: Model,
    items: Mapping[int, Layers],
    canvas: Size,
    sampling: Sampling,
    realism: float,
    strengths: Strengths,
    noise: Noise,
    callback: Callback,
) -> Iterator[np.ndarray]:
    """Each item's picture. Its layers have the model's working size."""
    above_default = max(0.0, realism - REALISM) / (1 - REALISM)
    stroke = strengths.stroke * (1 - model.settings.guidance.stroke_falloff * above_default)
    strengths = replace(strengths, stroke=stroke, colour=colour_strength(realism))
    given = {item: model.condition(layers) for item, layers in items.items()}
    pictures = sample_items(model, given, canvas, noise, sampling, realism, strengths, callback)
    for item, layers in items.items():
        picture = pictures[item]
        if (shown := 0.3 + 1.4 * realism) < 1:
            # Even from the lowest noise a model adds grain, so the low end of the slider fades to the layers.
            flat = to_array(given[item].overlaid(strengths.sketch))
            picture = cv2.addWeighted(picture, shown, flat, 1 - shown, 0)
        yield resize_picture(match_colours(picture, layers.palette, layers.labels, strengths.colour_pull), canvas)


def render(
    sketch: Tensor | None = None,
    palette: Tensor | None = None,
    seed: int = 0,
    *,
    realism: float = REALISM,
    steps: int = 0,
    sketch_mask: Tensor | None = None,
    palette_mask: Tensor | None = None,
    sketch_strength: float = 1.0,
    stroke_strength: float = 1.0,
    concat_until: float = 1.0,
    polarity: str = "auto",
    mask_meaning: str = "auto",
    first_item: int = 0,
    keep_ink: str = "auto",
    light: str = LIGHT,
    backbone: Backbone | None = None,
    sampling: Sampling | None = None,
    watch: Callback = no_callback,
) -> Tensor:
    """A picture of the sketch's size, or of the palette's without one. Stage 2 fills whatever is unpainted."""
    lines = optional_input("sketch", sketch, sketch_mask, mask_meaning, polarity)
    colours = optional_input("palette", palette, palette_mask, mask_meaning)
    if not lines and not colours:
        raise ValueError("There is nothing to render. Connect a sketch, a palette or both.")
    check_look(keep_ink, light)
    count, canvas = broadcast(lines, colours)
    backbone = backbone or bundled()
    model, propose = backbone.model("image"), Proposer(backbone, canvas, seed, sampling, steps)
    own_sampling, size = model.settings.levels.resolve(sampling, steps), model.settings.sizing.working_size(canvas)
    strengths = Strengths(sketch_strength, stroke_strength, concat_until=concat_until)

    def inked(layers: Layers) -> bool:
        # Lines that were traced from a painting or a photo are nobody's ink.
        by_default = model.settings.shades and not layers.drawing.is_traced
        return lines is not None and (keep_ink == "on" or (keep_ink == "auto" and by_default))

    def make(chunk: range, callback: Callback) -> Iterator[tuple[np.ndarray]]:
        small, full, unpainted = {}, {}, {}
        for item, index in enumerate(chunk, first_item + chunk.start):
            drawing = lines.drawing(index) if lines else Drawing.empty(size)
            paint = colours.paint(index, sparse=False) if colours else None
            if paint and paint[1].all():
                small[item], full[item] = Layers.from_palette(drawing, paint[0], size), paint[0]
            else:
                unpainted[item] = with_strokes(drawing, paint)
        for item, flats in completed(propose, unpainted, {}, subtask(callback, 0, 2)).items():
            small[item], full[item] = flats.resized(size), flats.palette
        small, callback = dict(sorted(small.items())), subtask(callback, 1, 2) if unpainted else callback
        if model.settings.shades:
            shader = Shader(model, own_sampling, realism, strengths, light)
            pictures: Iterator[np.ndarray] = (
                shader(layers, resize_nearest(full[item], canvas), inked(layers), Noise(seed, "image", item), callback)
                for item, layers in small.items()
            )
        else:
            pictures = _draw(model, small, canvas, own_sampling, realism, strengths, Noise(seed, "image"), callback)
        for layers, picture in zip(small.values(), pictures, strict=True):
            yield (with_ink(picture, layers.drawing.ink, layers.drawing.ink_colour) if inked(layers) else picture,)

    return map_chunks(count, watch, make, model.capacity(canvas))[0]
