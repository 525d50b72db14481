"""Stage 3: the finished picture, from a sketch, a palette or both."""

from dataclasses import replace

import cv2
import numpy as np
from torch import Tensor

from ..backbones.base import Backbone, Model
from ..backbones.guided import GuidedSampler, Strengths
from ..backbones.small import bundled
from ..drawing.layers import Layers
from ..drawing.matching import match_colours
from ..drawing.reading import Drawing
from ..drawing.shading import with_ink
from ..drawing.sizes import resize_nearest, resize_picture
from ..formats.batches import map_batch
from ..formats.inputs import broadcast, optional_input
from ..formats.tensors import to_array
from ..networks.conditioning import overlay
from ..samplers.callbacks import Callback, no_callback, subtask
from ..samplers.guidance import colour_strength
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from .palette import complete_strokes
from .shading import LIGHT, REALISM, Shader, check_look


def _draw(
    model: Model,
    layers: Layers,
    sampling: Sampling,
    realism: float,
    strengths: Strengths,
    noise: Noise,
    callback: Callback,
) -> np.ndarray:
    """The picture at the model's working size, which `layers` have."""
    above_default = max(0.0, realism - REALISM) / (1 - REALISM)
    stroke = strengths.stroke * (1 - model.settings.guidance.stroke_falloff * above_default)
    strengths, given = replace(strengths, stroke=stroke, colour=colour_strength(realism)), model.condition(layers)
    (picture,) = GuidedSampler(model, given, sampling, realism, strengths, callback).sample(noise)
    if (shown := 0.3 + 1.4 * realism) < 1:
        # Even from the lowest noise a model adds grain, so the low end of the slider fades to the layers.
        flat = to_array(overlay(given.ink * min(strengths.sketch, 2), given.palette))
        picture = cv2.addWeighted(picture, shown, flat, 1 - shown, 0)
    return match_colours(picture, layers.palette, layers.labels, strengths.colour_pull)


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
    model = backbone.model("image")
    sampling = sampling or model.settings.levels.with_steps(steps)
    size = model.settings.sizing.working_size(canvas)
    strengths = Strengths(sketch_strength, stroke_strength, concat_until=concat_until)

    def make(index: int, callback: Callback) -> tuple[np.ndarray]:
        drawing = lines.drawing(index) if lines else Drawing.empty(size)
        paint = colours.paint(index, sparse=False) if colours else None
        if paint and paint[1].all():
            full = paint[0]
            layers = Layers.from_palette(drawing, full, size)
        else:
            noise = Noise(seed, "palette", first_item + index)
            flats = complete_strokes(backbone.model("palette"), drawing, paint, noise, subtask(callback, 0, 2))
            full, layers, callback = flats.palette, flats.resized(size), subtask(callback, 1, 2)
        noise = Noise(seed, "image", first_item + index)
        if model.settings.shades:
            shader = Shader(model, sampling, realism, strengths, light)
            picture = shader(layers, resize_nearest(full, canvas), noise, callback)
        else:
            picture = resize_picture(_draw(model, layers, sampling, realism, strengths, noise, callback), canvas)
        # Lines that were traced from a painting or a photo are nobody's ink.
        inked = lines and (keep_ink == "on" or (keep_ink == "auto" and model.settings.shades and not drawing.is_traced))
        return (with_ink(picture, drawing.ink, drawing.ink_colour) if inked else picture,)

    return map_batch(count, watch, make)[0]
