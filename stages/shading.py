"""Stage 3 in the illustration look: shading that is drawn small, on flats that keep their size."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..backbones.base import Model
from ..backbones.guided import GuidedSampler, Strengths
from ..drawing import labelmap
from ..drawing.colour import to_lab
from ..drawing.form import GROUND, LIGHTS
from ..drawing.layers import Layers
from ..drawing.morphology import widen
from ..drawing.shading import antialiased, shade
from ..drawing.sizes import resize_nearest
from ..samplers.callbacks import Callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise

KEEP_INK = ("auto", "on", "off")
LIGHT = next(iter(LIGHTS))
REALISM = 0.6
# The network gives the mean of all the shadings that would suit a drawing, which is fainter the less sure it is.
# So a faint one is deepened, at most this many times, toward this spread of L* within its regions.
_MOST_GAIN, _DEPTH = 2.8, 3.9
# In working pixels: only what is broader is deepened. Finer shading would turn to grain and halos.
_BROAD = 2.5
# In pixels: how soft a border is where no ink covers it.
SOFT_BORDER = 0.7
# A channel within this many levels of its end has less room for a correction.
_ROOM = 48


def check_look(keep_ink: str, light: str) -> None:
    if keep_ink not in KEEP_INK:
        raise ValueError(f"keep_ink is one of {KEEP_INK}, not {keep_ink!r}.")
    if light not in LIGHTS:
        raise ValueError(f"The light is one of {tuple(LIGHTS)}, not {light!r}.")


def _gain(small: Layers, shading: np.ndarray, figure: np.ndarray) -> float:
    """Only what shows counts: not what lies under the ink, nor what the end of a channel's range cuts off."""
    labels = figure * ~widen(small.drawing.lines_at(small.size), 3)
    lightness = to_lab((small.palette + shading).clip(0, 255))[..., :1]
    spreads = labelmap.region_spreads(lightness, labels)[1:, 0]
    areas = labelmap.areas(labels)[1:]
    return float(np.clip(_DEPTH * areas.sum() / (spreads @ areas + 1e-6), 1, _MOST_GAIN))


def _deepened(small: Layers, shading: np.ndarray, figure: np.ndarray) -> np.ndarray:
    broad = labelmap.centred(cv2.GaussianBlur(shading, (0, 0), _BROAD), figure) * (figure > 0)[..., None]
    return shading + np.float32(_gain(small, shading, figure) - 1) * broad


@dataclass(frozen=True)
class Shader:
    """Realism sets the depth of the shading: there is none at 0."""

    model: Model
    sampling: Sampling
    realism: float
    strengths: Strengths
    light: str

    def __call__(self, small: Layers, palette: np.ndarray, inked: bool, noise: Noise, callback: Callback) -> np.ndarray:
        """The shaded `palette`, with no ink yet. `small` holds its layers at the model's working size."""
        return self.enlarged(palette, small, self.shading(small, palette, noise, callback), inked)

    def enlarged(self, palette: np.ndarray, small: Layers, shading: np.ndarray, inked: bool) -> np.ndarray:
        """Borders that ink will cover stay hard, so that a flat can be refilled with no fringe."""
        picture = shade(palette, small, shading)
        if inked or not self.realism:
            return picture
        return antialiased(picture, palette, SOFT_BORDER * min(1, self.realism / REALISM))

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
        drift = labelmap.region_means(shading, labels)
        # A channel at the end of its range can be shaded one way only. Centring it fully would clip the shading away.
        room = np.where(drift < 0, 255 - small.colours[: len(drift)], small.colours[: len(drift)]) / np.float32(_ROOM)
        shading -= labelmap.paint(min(1.0, self.strengths.stroke) * drift * room.clip(0.5, 1), labels)
        return _deepened(small, shading * (labels > 0)[..., None], labels) * np.float32(self.realism / REALISM)
