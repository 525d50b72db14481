"""The diffusion bridge x_t = (1 - a) x0 + a y + sqrt(v) eps, where a is the weight on the condition y.

With u = (x_t - a y) / (1 - a) = x0 + sigma eps and sigma = sqrt(v) / (1 - a), this is the form that
ComfyUI's samplers use, so states are kept as u and noise levels as sigma.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

SCHEDULES = ("bridge", "linear", "log")
A_MIN, A_MAX = 0.001, 0.999


@dataclass(frozen=True)
class Schedule:
    """How the noise variance v depends on a. `scale` is the paper's c."""

    kind: str = "bridge"
    scale: float = 2.0

    def __post_init__(self) -> None:
        if self.kind not in SCHEDULES or not self.scale > 0:
            raise ValueError(f"A schedule is one of {SCHEDULES} with a scale above 0, not {self.kind}, {self.scale}.")

    def variance(self, a: ArrayLike) -> np.ndarray:
        a = np.asarray(a, float)
        if self.kind == "log":
            return self.scale * np.log(np.maximum(a, A_MIN) / A_MIN) / math.log(999)
        return self.scale * a * (1 - a if self.kind == "bridge" else 1)

    def sigma(self, a: ArrayLike) -> np.ndarray:
        return np.sqrt(self.variance(a)) / (1 - np.asarray(a, float))

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        a = 1 / (1 + np.geomspace(1e6, 1e-6, 2048))
        return self.sigma(a), a

    def weight(self, sigma: ArrayLike) -> np.ndarray:
        """The a at which the noise level is `sigma`. The log schedule has no closed form for it."""
        return np.interp(np.asarray(sigma, float), *self._table)


class Step(NamedTuple):
    """x_s = state * x_t + estimate * x0_hat + condition * y + sqrt(variance) * z"""

    state: float
    estimate: float
    condition: float
    variance: float


def step(a_t: float, v_t: float, a_s: float, v_s: float, eta: float) -> Step:
    """The step from t to s < t. eta is 0 for DDIM and 1 for the Markov posterior."""
    if not 0 <= eta <= 1:
        raise ValueError(f"eta runs from 0 to 1, not {eta}.")
    if v_t == 0:
        return Step(0.0, 1 - a_s, a_s, v_s)
    retained = v_s / v_t * ((1 - a_t) / (1 - a_s)) ** 2
    variance = eta**2 * v_s * (1 - retained)
    state = math.sqrt(max(v_s - variance, 0) / v_t)
    return Step(state, 1 - a_s - state * (1 - a_t), a_s - state * a_t, variance)


def truncate(condition: Tensor, level: float, noise: Tensor) -> Tensor:
    """Condition truncation (A.7): the linear bridge from a condition to 0, which is mid-grey, at a = `level`."""
    return (1 - level) * condition + math.sqrt(level) * noise
