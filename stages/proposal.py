"""A backbone's rough colouring of a drawing."""

import numpy as np

from ..backbones.base import Model
from ..backbones.guided import GuidedSampler, Strengths
from ..drawing import labelmap
from ..drawing.layers import Layers
from ..drawing.reading import Drawing
from ..drawing.sizes import resize_nearest
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise


def propose(
    model: Model,
    drawing: Drawing,
    settled: np.ndarray,
    colours: np.ndarray,
    noise: Noise,
    sampling: Sampling | None = None,
    callback: Callback = no_callback,
) -> np.ndarray:
    """The model's rough colouring of a drawing, round the regions in `settled`, whose `colours` stand."""
    small = resize_nearest(settled, model.settings.sizing.working_size(drawing.size))
    palette = np.where(small[..., None] > 0, labelmap.paint(colours, small), np.uint8(128))
    given = model.condition(Layers(drawing, small, colours, palette))
    strengths = Strengths(sketch=model.settings.guidance.proposal_strength)
    return GuidedSampler(model, given, sampling, strengths=strengths, callback=callback).sample(noise)[0]
