"""Stage 3: the finished picture, from a sketch, a palette or both."""

import cv2
import numpy as np
from torch import Tensor

from ..backbones.base import Backbone, Brief
from ..backbones.guided import Run, close_colours, colour_hold
from ..backbones.small import bundled
from ..drawing import segments
from ..drawing.reading import Drawing
from ..drawing.sizes import resize, resize_nearest, resize_picture
from ..formats.batches import map_batch
from ..formats.inputs import broadcast, optional_input
from ..formats.tensors import to_array
from ..samplers.callbacks import Callback, no_callback, subtask
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from .palette import complete_strokes

REALISM = 0.6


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
    backbone: Backbone | None = None,
    sampling: Sampling | None = None,
    watch: Callback = no_callback,
) -> Tensor:
    """A picture of the sketch's size, or of the palette's without one. Stage 2 fills whatever is unpainted."""
    lines = optional_input("sketch", sketch, sketch_mask, mask_meaning, polarity)
    colours = optional_input("palette", palette, palette_mask, mask_meaning)
    if not lines and not colours:
        raise ValueError("There is nothing to render. Connect a sketch, a palette or both.")
    count, canvas = broadcast(lines, colours)
    backbone = backbone or bundled()
    model = backbone.model("image")
    sampling = sampling or model.with_steps(steps)
    size, beyond = model.working_size(canvas), max(0.0, realism - REALISM) / (1 - REALISM)

    def make(index: int, watch: Callback) -> tuple[np.ndarray]:
        drawing = lines.drawing(index) if lines else Drawing.empty(size)
        paint = colours.paint(index, sparse=False) if colours else (drawing.picture, np.zeros(drawing.size, bool))
        filled = paint[0]
        if not paint[1].all():
            noise = Noise(seed, "palette", first_item + index)
            filled = complete_strokes(backbone.model("palette"), drawing, paint, noise, subtask(watch, 0, 2)).palette
            watch = subtask(watch, 1, 2)
        layers = model.ink(drawing, size), resize(filled, size), np.ones(size, bool)
        brief = Brief(*layers, 0.0, sketch_strength, stroke_strength * (1 - model.loosening * beyond), concat_until)
        regions = segments.regions_of(resize_nearest(filled, size))
        run = Run(model, brief, sampling, regions, realism, colour_hold(realism), watch)
        picture = run.draw(Noise(seed, "image", first_item + index))
        if (shown := 0.3 + 1.4 * realism) < 1:
            # Even from the lowest noise a model adds grain, so the low end of the slider fades to the layers.
            picture = cv2.addWeighted(picture, shown, to_array(brief.overlay()), 1 - shown, 0)
        return (resize_picture(close_colours(picture, brief.palette, regions, run.hold), canvas),)

    return map_batch(count, watch, make)[0]
