"""Between a model's own sigmas and our noise levels.

A model's state is a x0 + b eps, where a and b follow from sigma. Ours is that divided by a, at the level b / a.
"""

from typing import Any

import numpy as np
import torch
from comfy.model_sampling import EPS, ModelSamplingDiscrete

# A flow model's highest sigma leaves nothing of x0, so its level would be infinite.
_HIGHEST = 1000.0


class DiffusionSampling(ModelSamplingDiscrete, EPS):
    """SD-v1.5's, whose sigmas are our levels."""


_SD15_LEVELS = DiffusionSampling().sigmas.numpy()
_LOG_LEVELS, _PERCENTS = np.log(_SD15_LEVELS), np.linspace(1, 0, len(_SD15_LEVELS))
SD15_RANGE = float(_SD15_LEVELS[0]), float(_SD15_LEVELS[-1])


class NoiseLevels:
    def __init__(self, model_sampling: Any) -> None:
        self.model_sampling = model_sampling
        # Both are linear in sigma: a = 1 - fade sigma, and b = gain sigma.
        a, b = (float(model_sampling.noise_scaling(torch.tensor(0.5), *pair)) for pair in torch.eye(2).flip(0))
        self._fade, self._gain = 2 * (1 - a), 2 * b
        if not b:
            raise ValueError("The model is set to sample from image to image, with no noise. Remove that setting.")
        self.range = self.level(float(model_sampling.sigma_min)), self.level(float(model_sampling.sigma_max))

    def level(self, sigma: float) -> float:
        return self._gain * sigma / max(1 - self._fade * sigma, self._fade * self._gain * sigma / _HIGHEST)

    def sigma(self, level: float) -> float:
        return level / (self._gain + self._fade * level)

    def scale(self, level: float) -> float:
        """a, by which our state is multiplied to give the model's."""
        return 1 - self._fade * self.sigma(level)

    def like_sd15(self, level: float) -> float:
        """The level that this model has at the time at which SD-v1.5 has `level`, so at the same img2img denoise."""
        percent = np.interp(np.log(level), _LOG_LEVELS, _PERCENTS)
        return float(np.clip(self.level(self.model_sampling.percent_to_sigma(float(percent))), *self.range))
