"""A backbone's rough colouring of a drawing."""

from dataclasses import replace

import numpy as np

from ..backbones.base import Model
from ..backbones.guided import GuidedSampler, Strengths
from ..drawing import labelmap
from ..drawing.layers import Layers
from ..drawing.sizes import resize_nearest
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise


def propose(
    model: Model, layers: Layers, noise: Noise, sampling: Sampling | None = None, callback: Callback = no_callback
) -> np.ndarray:
    """The model's rough colouring of the regions that are not settled, round those that are."""
    size = model.settings.sizing.working_size(layers.drawing.size)
    small = replace(layers, labels=resize_nearest(layers.labels, size))
    palette = np.where(small.painted_labels[..., None] > 0, labelmap.paint(small.colours, small.labels), np.uint8(128))
    given = model.condition(replace(small, pixels=palette))
    strengths = Strengths(sketch=model.settings.guidance.proposal_strength)
    return GuidedSampler(model, given, sampling, strengths=strengths, callback=callback).sample(noise)[0]
