"""Any of ComfyUI's samplers, driving one of our guided denoisers."""

import copy
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import torch
from comfy.model_patcher import ModelPatcher
from comfy.samplers import KSAMPLER, CFGGuider, cfg_function
from torch import Tensor, nn

from ..backbones.base import Model
from ..samplers.loop import Denoiser
from ..samplers.noise import Noise
from .checkpoint import CheckpointModel
from .latents import as_latent, as_state
from .noise_levels import DiffusionSampling, NoiseLevels


def _plain_guider() -> CFGGuider:
    """A sampler asks its guider what kind of noise the model takes. Our own networks take SD-v1.5's kind."""
    model = nn.ModuleDict({"model_sampling": DiffusionSampling()})
    guider = CFGGuider(ModelPatcher(model, torch.device("cpu"), torch.device("cpu")))
    guider.inner_model = model
    return guider


class _Guider:
    """To a sampler this is the model's guider, but its estimates are our denoiser's."""

    def __init__(self, model: Model, denoise: Denoiser) -> None:
        self._checkpoint, self._denoise = model if isinstance(model, CheckpointModel) else None, denoise
        self._guider = self._checkpoint.guider if self._checkpoint else _plain_guider()
        self.noise_levels = NoiseLevels(self._guider.inner_model.model_sampling)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._guider, name)

    def shaped(self, state: Tensor) -> Tensor:
        return as_latent(state, self._checkpoint.codec.format) if self._checkpoint else state

    def __call__(self, x: Tensor, sigma: Tensor, model_options: dict[str, Any], **unused: Any) -> Tensor:
        checkpoint, level = self._checkpoint, self.noise_levels.level(float(sigma[0]))
        if checkpoint:
            checkpoint.sampler_options = model_options
        x0 = self._denoise(as_state(x) / self.noise_levels.scale(level), level)
        # The options hold only the sampler's own hooks. Those of CFG++ read the negative prompt's estimate.
        negative = x0 + checkpoint.toward_negative if checkpoint else x0
        return cfg_function(self.inner_model, self.shaped(x0), self.shaped(negative), 1.0, x, sigma, model_options)


@dataclass(frozen=True)
class CoreSolver:
    sampler: Any

    def __call__(
        self, model: Model, denoise: Denoiser, origin: Tensor, levels: Sequence[float], noise: Noise
    ) -> Tensor:
        guider, sampler, steps = _Guider(model, denoise), copy.copy(self.sampler), count()
        latent = guider.shaped(origin)

        def fresh_noise(*unused: Any) -> Tensor:
            return noise(next(steps), latent)

        if isinstance(sampler, KSAMPLER) and "noise_sampler" in inspect.signature(sampler.sampler_function).parameters:
            # Core draws a whole batch's noise from one seed, so an item's would depend on its batch.
            sampler.extra_options = sampler.extra_options | {"noise_sampler": fresh_noise}
        sigmas = origin.new_tensor([guider.noise_levels.sigma(level) for level in levels])
        arguments = {"model_options": {}, "seed": noise.seed}
        return as_state(sampler.sample(guider, sigmas, arguments, None, fresh_noise(), latent, None, True))
