"""What the stages need of a backbone: a batched denoiser, a codec, and a few settings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ..drawing.layers import Layers
from ..drawing.reading import Drawing
from ..drawing.sizes import Size
from ..formats.tensors import to_tensor
from ..networks.conditioning import Conditioning
from ..samplers.colour_pull import ColourSpace
from ..samplers.guidance import PassWeights, around_joint
from ..samplers.levels import Levels, Sampling


class Codec:
    """Between pixels, from -1 to 1, and a denoiser's state. This one serves models that work on pixels."""

    colours = ColourSpace()

    def encode(self, pixels: Tensor) -> Tensor:
        return pixels

    def decode(self, state: Tensor) -> Tensor:
        return state

    def clip(self, state: Tensor) -> Tensor:
        return state.clamp(-1, 1)

    def preview(self, state: Tensor) -> Tensor:
        """A quick look at a state, as pixels."""
        return self.colours.to(state.device).read(state)


@dataclass(frozen=True)
class Sizing:
    fit: Callable[[Size, int, int], Size]
    """(the canvas, `side`, `multiple`) -> the size at which the model draws it"""
    side: int
    multiple: int = 1
    min_crop: int = 80
    """The smallest crop that the model draws well, in working pixels."""
    pen_width: float = 2.0

    def working_size(self, canvas: Size) -> Size:
        return self.fit(canvas, self.side, self.multiple)


@dataclass(frozen=True)
class Guidance:
    passes: Callable[[float, float], PassWeights] = around_joint
    """(sketch strength, stroke strength) -> the passes of a step"""
    line_pull: float = 0.0
    """How hard lines are pulled into the estimates. A model trained on lines needs none."""
    colour_until: float = 0.6
    """The share of the steps in which colour is pulled. The last steps heal the borders."""
    stroke_falloff: float = 0.0
    """The share of the stroke strength that is given up at realism 1. Told its colours, it has no other freedom."""
    proposal_strength: float = 1.0
    """The sketch strength with which the model proposes flats."""


@dataclass(frozen=True)
class Settings:
    levels: Levels
    sigma_range: tuple[float, float]
    """The lowest and highest noise levels that the model knows."""
    sizing: Sizing
    guidance: Guidance
    drafts: bool = False
    """Whether it draws finished pictures even for the first two stages, which then trace or flatten them."""
    shades: bool = False
    """Whether it only shades the flats, so that its result can be laid on them at any size."""
    scenery: bool = False
    """Whether it learnt its flats from photos, whose grounds have several colours, and whose darks hide no ink."""

    def start(self, realism: float) -> float:
        """The noise level at which a run starts."""
        if not 0 <= realism <= 1:
            raise ValueError(f"Realism runs from 0 to 1, not {realism}.")
        low, high = (min(level, self.sigma_range[1]) for level in self.levels.first)
        return low * (high / low) ** realism


class Model(ABC):
    """A backbone at one stage."""

    settings: Settings
    device: torch.device
    codec = Codec()

    @abstractmethod
    def denoise(self, state: Tensor, sigma: float, conditioning: Conditioning) -> Tensor:
        """The estimate of x0 from a batch of states x0 + sigma eps. It runs inside `loaded`."""

    @abstractmethod
    def loaded(self, conditioning: Conditioning, sigmas: Sequence[float]) -> AbstractContextManager[Conditioning]:
        """Keep the model on its device for a run down `sigmas`. Gives the conditioning as `denoise` takes it."""

    def levels(self, sampling: Sampling, realism: float) -> list[float]:
        """The falling noise levels of a run, which end at 0."""
        settings = self.settings
        return sampling.levels(*settings.levels.span(settings.start(realism), sampling.steps), settings.sigma_range)

    def capacity(self, canvas: Size) -> int:
        """How many pictures of a batch go through the model together."""
        return 1

    def condition(self, layers: Layers, intensity: float = 0.0) -> Conditioning:
        """One picture's layers, already at the working size, as a batch of one."""
        return conditioning_of(self.ink(layers.drawing, layers.size), layers.palette, layers.painted_labels, intensity)

    def ink(self, drawing: Drawing, size: Size) -> np.ndarray:
        """A drawing's lines, as this model knows lines."""
        return drawing.redrawn(size, self.settings.sizing.pen_width)

    def origin(self, conditioning: Conditioning, sketch_strength: float = 1.0) -> Tensor:
        """The state y that a run starts from, before noise."""
        return self.codec.encode(self.origin_pixels(conditioning, sketch_strength))

    def origin_pixels(self, conditioning: Conditioning, sketch_strength: float) -> Tensor:
        return conditioning.overlaid(sketch_strength)

    def colour_goal(self, conditioning: Conditioning, sketch_strength: float) -> Tensor:
        """The colours that the codec should read in a state that has the palette's."""
        return conditioning.palette


class Backbone(Protocol):
    def model(self, stage: str) -> Model: ...


def conditioning_of(ink: np.ndarray, palette: np.ndarray, labels: np.ndarray, intensity: float = 0.0) -> Conditioning:
    return Conditioning(
        ink=torch.from_numpy(ink / np.float32(255)).reshape(1, 1, *ink.shape[:2]),
        palette=to_tensor(palette),
        has_ink=torch.tensor([float(ink.any())]),
        has_palette=torch.tensor([float(labels.any())]),
        concatenated=torch.ones(1),
        intensity=torch.tensor([intensity], dtype=torch.float32),
        subject=torch.zeros(1, dtype=torch.long),
        labels=torch.from_numpy(labels)[None, None],
    )
