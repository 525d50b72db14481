"""The stages' sampling loop as one of ComfyUI's SAMPLERs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from comfy.model_patcher import ModelPatcher
from comfy.samplers import KSAMPLER
from torch import Tensor

from ..samplers.levels import Sampling
from ..samplers.loop import sample
from ..samplers.noise import Noise
from .core_samplers import CoreSolver
from .noise_levels import DiffusionSampling, NoiseLevels


def sigmas_for(sampling: Sampling, model: ModelPatcher | None) -> Tensor:
    """The model's own sigmas, or SD-v1.5's with none."""
    own = NoiseLevels(model.get_model_object("model_sampling") if model else DiffusionSampling())
    return torch.tensor([own.sigma(level) for level in sampling.levels(*own.range[::-1], own.range)])


class BridgeKSampler(KSAMPLER):
    def __init__(self, sampling: Sampling) -> None:
        super().__init__(self._run)
        self.sampling = sampling

    def _run(
        self,
        model: Any,
        x: Tensor,
        sigmas: Tensor,
        extra_args: dict[str, Any],
        callback: Callable[..., None] | None,
        **unused: Any,
    ) -> Tensor:
        own = NoiseLevels(model.inner_model.inner_model.model_sampling)
        levels, (low, high) = list(dict.fromkeys(map(own.level, sigmas.tolist()))), own.range
        if outside := [level for level in levels[:-1] if not 0.999 * low <= level <= 1.001 * high]:
            raise ValueError(
                f"The sigmas reach {own.sigma(outside[0]):.3g}, but the model knows only {own.sigma(low):.3g} to "
                f"{own.sigma(high):.3g}. Connect the model to BridgeSampler, and use its sigmas."
            )

        def denoise(u: Tensor, level: float) -> Tensor:
            x0 = model(x := u * own.scale(level), u.new_full((len(u),), own.sigma(level)), **extra_args)
            if callback:
                callback({"i": levels.index(level), "denoised": x0, "x": x})
            return x0

        add_noise = Noise(extra_args.get("seed") or 0, "sampler").predrawn(x, levels, self.sampling.eta)
        return sample(denoise, x / own.scale(levels[0]), levels, self.sampling, add_noise) * own.scale(levels[-1])


def sampling_from(sampler: Any, sigmas: Tensor | None) -> Sampling | None:
    """What a stage's `sampler` and `sigmas` inputs ask for."""
    if isinstance(sampler, BridgeKSampler):
        asked = sampler.sampling
    elif sampler is not None or sigmas is not None:
        asked = Sampling(0, solver=None if sampler is None else CoreSolver(sampler))
    else:
        return None
    if sigmas is not None and not (sigmas > 0).any():
        raise ValueError("The sigmas hold no noise level above 0. Raise the scheduler's denoise.")
    return asked if sigmas is None else replace(asked, steps=len(sigmas), sigmas=sigmas.tolist())
