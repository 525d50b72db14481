"""What the stages need of a model: a denoiser, and a codec between pixels and its state."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..drawing.reading import Drawing
from ..drawing.sizes import Size
from ..formats.tensors import to_tensor
from ..networks.stage import overlay
from ..samplers.levels import Sampling
from ..samplers.loop import Denoiser

Result = TypeVar("Result")
Work = Callable[[Denoiser, torch.device], Result]


@dataclass(frozen=True)
class Brief:
    """The layers that a model draws from, at its working size."""

    ink: np.ndarray
    palette: np.ndarray
    painted: np.ndarray
    """Where the palette counts."""
    intensity: float = 0.0
    sketch_strength: float = 1.0
    stroke_strength: float = 1.0
    concat_until: float = 1.0

    @classmethod
    def blank(cls, size: Size, intensity: float = 0.0) -> "Brief":
        return cls(np.zeros(size, np.uint8), np.full((*size, 3), 128, np.uint8), np.zeros(size, bool), intensity)

    def coverage(self) -> Tensor:
        return (to_tensor(self.ink) + 1) / 2

    def overlay(self) -> Tensor:
        return overlay(self.coverage() * min(self.sketch_strength, 2), to_tensor(self.palette))


class Model(ABC):
    """A backbone at one stage. The defaults suit a model that works on pixels."""

    sampling: Sampling
    limits: tuple[float, float]
    """The lowest and highest noise levels that it knows."""
    last_sigma: float
    starts: tuple[float, float]
    """Where a run starts at realism 0 and at realism 1."""
    drafts = False
    """Whether it draws finished pictures even for the first two stages, which then trace or flatten them."""
    line_pull = 0.0
    """How hard lines are pulled into its estimates. A model trained on lines needs none."""
    colour_until = 0.6
    """The share of the steps in which colour is pulled. The last steps heal the borders."""
    loosening = 0.0
    """The share of its colour guidance that it gives up at realism 1. Told its colours, it has no other freedom."""
    proposal_strength = 1.0
    """The sketch strength with which it proposes flats."""
    colour_axes = torch.eye(3)
    pen_width = 2.0
    multiple = 1
    """Of which the sides of a working size are."""
    least_context = 80
    """The smallest crop that it draws well, in working pixels."""

    @abstractmethod
    def working_size(self, canvas: Size) -> Size: ...

    @abstractmethod
    def run(self, brief: Brief, origin: Tensor, sigmas: list[float], work: Work[Result]) -> Result:
        """Load the model and hand its denoiser to `work`, which will visit `sigmas`."""

    def start_at(self, realism: float) -> float:
        if not 0 <= realism <= 1:
            raise ValueError(f"Realism runs from 0 to 1, not {realism}.")
        return self.starts[0] * (self.starts[1] / self.starts[0]) ** realism

    def with_steps(self, steps: int) -> Sampling:
        """The model's own sampling, with its own number of steps if `steps` is 0."""
        return replace(self.sampling, steps=steps or self.sampling.steps)

    def ink(self, drawing: Drawing, size: Size) -> np.ndarray:
        """A drawing's lines, as this model knows lines."""
        return drawing.redrawn(size, self.pen_width)

    def origin(self, brief: Brief) -> Tensor:
        """The state y that a run starts from, before noise."""
        return self.encode(brief.overlay())

    def colour_reference(self, brief: Brief, origin: Tensor) -> Tensor:
        """A state with the palette's colours."""
        return to_tensor(brief.palette)

    def encode(self, pixels: Tensor) -> Tensor:
        return pixels

    def decode(self, state: Tensor) -> Tensor:
        return state

    def preview(self, state: Tensor) -> Tensor:
        """A quick look at a state, as pixels."""
        return torch.einsum("bchw,cd->bdhw", state, self.colour_axes.to(state))


class Backbone(Protocol):
    def model(self, stage: str) -> Model: ...
