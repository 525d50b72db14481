"""A backbone's rough colouring of drawings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..backbones.base import Backbone, Model
from ..backbones.guided import Strengths, sample_items
from ..drawing import labelmap
from ..drawing.layers import Layers
from ..drawing.sizes import Size, resize_nearest
from ..networks.conditioning import Conditioning
from ..samplers.callbacks import Callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise


def _known(model: Model, layers: Layers) -> Conditioning:
    size = model.settings.sizing.working_size(layers.drawing.size)
    small = replace(layers, labels=resize_nearest(layers.labels, size))
    palette = np.where(small.painted_labels[..., None] > 0, labelmap.paint(small.colours, small.labels), np.uint8(128))
    return model.condition(replace(small, pixels=palette))


@dataclass(frozen=True)
class Proposer:
    backbone: Backbone
    canvas: Size
    seed: int
    sampling: Sampling | None
    steps: int = 0
    """For a sampler that has no steps of its own."""

    @cached_property
    def model(self) -> Model:
        return self.backbone.model("palette")

    def __call__(self, items: Mapping[int, Layers], callback: Callback) -> dict[int, np.ndarray]:
        """For each item, by its number: the regions that are not settled, coloured round those that are."""
        if not items:
            return {}
        model = self.model
        given = {item: _known(model, layers) for item, layers in items.items()}
        sampling = self.sampling and model.settings.levels.resolve(self.sampling, self.steps)
        strengths, noise = Strengths(sketch=model.settings.guidance.proposal_strength), Noise(self.seed, "palette")
        return sample_items(model, given, self.canvas, noise, sampling, strengths=strengths, callback=callback)
