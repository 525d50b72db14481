"""The sampling loop."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor

from . import bridge
from .levels import Sampling
from .noise import AddNoise

type Denoiser = Callable[[Tensor, float], Tensor]
"""(u, sigma) -> x0"""


def sample(denoise: Denoiser, u: Tensor, sigmas: Sequence[float], sampling: Sampling, add_noise: AddNoise) -> Tensor:
    """Walk u = x0 + sigma eps down the levels. In this form a bridge has a = 0 and v = sigma^2."""
    previous = None
    for index, (sigma, after) in enumerate(pairwise(sigmas)):
        x0 = estimate = denoise(u, sigma)
        if sampling.second_order and previous is not None and after > 0:
            # DPM-Solver++(2M): carry the estimate forward to the middle of the step, in log sigma.
            estimate = x0 + (x0 - previous) * (math.log(sigma / after) / (2 * math.log(sigmas[index - 1] / sigma)))
        step = bridge.step(0, sigma**2, 0, after**2, sampling.eta)
        u = add_noise(index, step.state * u + step.estimate * estimate, math.sqrt(step.variance))
        previous = x0
    return u
