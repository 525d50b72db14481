"""The noise levels that a run visits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from torch import Tensor

from .bridge import A_MAX, A_MIN, Schedule

SPACINGS = ("karras", "geometric", "even")


@dataclass(frozen=True)
class Sampling:
    steps: int
    eta: float = 0.0
    second_order: bool = False
    spacing: str = "karras"
    """The spacing "even" is the paper's grid in a. It loses variance, so it is never a default."""
    schedule: Schedule | None = None
    """Narrows the range of levels to its own, and sets what "even" means."""
    sigmas: Sequence[float] = field(default=())
    """Exact levels, in place of all the above but eta and the order."""
    solver: Callable[..., Tensor] | None = None
    """(model, denoiser, origin, levels, noise) -> the last state, in place of our own loop, eta and order."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "sigmas", tuple(self.sigmas))

    def levels(self, high: float, low: float, limits: tuple[float, float]) -> list[float]:
        """Falling levels that end at 0, from `high` to `low` as far as a model's `limits` allow."""
        if self.sigmas:
            inside = {min(max(sigma, limits[0]), limits[1]) for sigma in self.sigmas if sigma > 0}
            if not inside:
                raise ValueError("The sigmas hold no noise level above 0.")
            return [*sorted(inside, reverse=True), 0.0]
        if self.steps < 1 or self.spacing not in SPACINGS:
            raise ValueError(f"Sampling needs 1 step or more and one of {SPACINGS}, not {self.steps}, {self.spacing}.")
        if self.schedule:
            high, low = min(high, float(self.schedule.sigma(A_MAX))), max(low, float(self.schedule.sigma(A_MIN)))
        high, low = np.clip([high, min(low, high / 2)], *limits)
        if self.spacing == "karras":
            sigmas = np.linspace(high ** (1 / 7), low ** (1 / 7), self.steps) ** 7
        elif self.spacing == "geometric":
            sigmas = np.geomspace(high, low, self.steps)
        else:
            schedule = self.schedule or Schedule()
            sigmas = schedule.sigma(np.linspace(schedule.weight(high), schedule.weight(low), self.steps))
        return [*sorted(set(sigmas.clip(low, high).tolist()), reverse=True), 0.0]


@dataclass(frozen=True)
class Levels:
    """A model's own way down the noise levels."""

    sampling: Sampling
    first: tuple[float, float]
    """Where a run starts at realism 0 and at realism 1."""
    last: float
    focus: float | None = None
    """The level toward which a run of fewer steps narrows, so that it does not stride over where shapes form."""

    def span(self, first: float, steps: int) -> tuple[float, float]:
        """The first and last level of a run."""
        if self.focus is None or steps >= self.sampling.steps:
            return first, self.last
        width = (max(steps - 1, 0) / (self.sampling.steps - 1)) ** 0.5
        return self.focus * (first / self.focus) ** width, self.focus * (self.last / self.focus) ** width

    def resolve(self, asked: Sampling | None, steps: int = 0) -> Sampling:
        """What was `asked`. Where that says nothing of the levels, the model's own, in `steps` steps if not 0."""
        if asked and (asked.sigmas or not asked.solver):
            return asked
        return replace(self.sampling, steps=steps or self.sampling.steps, solver=asked.solver if asked else None)
