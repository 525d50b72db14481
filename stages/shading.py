"""Stage 3 in the illustration look: shading that is drawn small, on flats that keep their size."""

from dataclasses import dataclass, replace

import numpy as np

from ..backbones.base import Model
from ..backbones.guided import GuidedSampler, Strengths
from ..drawing import labelmap
from ..drawing.form import GROUND, LIGHTS
from ..drawing.layers import Layers
from ..drawing.matching import region_means
from ..drawing.shading import shade
from ..drawing.sizes import resize_nearest
from ..samplers.callbacks import Callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise

KEEP_INK = ("auto", "on", "off")
LIGHT = next(iter(LIGHTS))
REALISM = 0.6
# The network gives the mean of all the shadings that would suit a drawing, which is fainter than any of them.
_GAIN = 1.85
# A channel within this many levels of its end has less room for a correction.
_ROOM = 48


def check_look(keep_ink: str, light: str) -> None:
    if keep_ink not in KEEP_INK:
        raise ValueError(f"keep_ink is one of {KEEP_INK}, not {keep_ink!r}.")
    if light not in LIGHTS:
        raise ValueError(f"The light is one of {tuple(LIGHTS)}, not {light!r}.")


@dataclass(frozen=True)
class Shader:
    """Realism sets the depth of the shading: there is none at 0."""

    model: Model
    sampling: Sampling
    realism: float
    strengths: Strengths
    light: str

    def __call__(self, small: Layers, palette: np.ndarray, noise: Noise, callback: Callback) -> np.ndarray:
        """The shaded `palette`, with no ink. `small` holds its layers at the model's working size."""
        return shade(palette, small, self.shading(small, palette, noise, callback))

    def shading(self, small: Layers, palette: np.ndarray, noise: Noise, callback: Callback) -> np.ndarray:
        """What is added to the flats, at the working size."""
        # Colours mixed at the borders would be flats of their own to the network.
        small = replace(small, pixels=resize_nearest(palette, small.size), light=LIGHTS[self.light])
        given = self.model.condition(small)
        assert given.features is not None
        sampler = GuidedSampler(self.model, given, self.sampling, self.realism, callback=callback)
        # Not rounded to levels yet, as the gain would turn their steps into bands.
        drawn = sampler.pixels(sampler.final_state(noise)).cpu()
        labels = small.labels * (given.features[0, GROUND] == 0).numpy()
        shading = (127.5 * (drawn - given.palette))[0].permute(1, 2, 0).contiguous().numpy()
        drift = region_means(shading, labels)
        # A channel at the end of its range can be shaded one way only. Centring it fully would clip the shading away.
        room = np.where(drift < 0, 255 - small.colours[: len(drift)], small.colours[: len(drift)]) / np.float32(_ROOM)
        shading -= labelmap.paint(min(1.0, self.strengths.stroke) * drift * room.clip(0.5, 1), labels)
        shading *= (labels > 0)[..., None] * np.float32(_GAIN * self.realism / REALISM)
        return shading
