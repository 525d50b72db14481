"""The stages' sampling loop as one of ComfyUI's SAMPLERs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from comfy import model_sampling
from comfy.model_patcher import ModelPatcher
from comfy.samplers import KSAMPLER
from torch import Tensor

from ..samplers.levels import Sampling
from ..samplers.loop import sample
from ..samplers.noise import Noise


def _limits(levels: Any) -> tuple[float, float]:
    if isinstance(levels, model_sampling.CONST):
        raise ValueError("This is a flow model, but BridgeSampler needs a diffusion model such as SD-v1.5 or SDXL.")
    return float(levels.sigma_min), float(levels.sigma_max)


def sigmas_for(sampling: Sampling, model: ModelPatcher | None) -> Tensor:
    """ComfyUI's default noise levels are SD-v1.5's."""
    limits = _limits(model.get_model_object("model_sampling") if model else model_sampling.ModelSamplingDiscrete())
    return torch.tensor(sampling.levels(limits[1], limits[0], limits))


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
        callback: Callable[..., None],
        **unused: Any,
    ) -> Tensor:
        levels = list(dict.fromkeys(sigmas.tolist()))
        low, high = _limits(model.inner_model.inner_model.model_sampling)
        if outside := [sigma for sigma in levels[:-1] if not 0.999 * low <= sigma <= 1.001 * high]:
            raise ValueError(
                f"The sigmas reach {outside[0]:.3g}, but the model knows only {low:.3g} to {high:.3g}. "
                "Connect the model to BridgeSampler, and use its sigmas."
            )

        def denoise(u: Tensor, sigma: float) -> Tensor:
            x0 = model(u, u.new_full((len(u),), sigma), **extra_args)
            callback({"i": levels.index(sigma), "denoised": x0, "x": u})
            return x0

        noise = Noise(extra_args.get("seed") or 0, "sampler")
        return sample(denoise, x, levels, self.sampling, noise.predrawn(x, levels, self.sampling.eta))


def sampling_from(sampler: Any, sigmas: Tensor | None) -> Sampling | None:
    """What a stage's `sampler` and `sigmas` inputs ask for."""
    if sampler is not None and not isinstance(sampler, BridgeKSampler):
        raise ValueError("A stage takes its sampler from BridgeSampler only. Connect that, or leave the input empty.")
    if sigmas is None:
        return sampler and sampler.sampling
    return replace(sampler.sampling if sampler else Sampling(len(sigmas)), sigmas=sigmas.tolist())
