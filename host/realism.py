"""Realism control as a patch on any image model."""

from typing import Any

import comfy.sd
import torch
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from ..backbones.realism import Realism
from .sd15 import encode


def with_realism(
    model: ModelPatcher,
    vae: comfy.sd.VAE,
    reference: Tensor,
    realism: float,
    mask: Tensor | None = None,
    mode: str = "edge-aware",
    start_percent: float = 0.0,
    end_percent: float = 0.8,
    scene_offset: int = 0,
) -> ModelPatcher:
    latents = model.get_model_object("latent_format")
    if latents.latent_dimensions != 2:
        raise ValueError(
            f"RealismControl needs a model with flat image latents, such as SD-v1.5, not {type(latents).__name__}."
        )
    if vae.latent_channels != latents.latent_channels:
        raise ValueError(
            f"The VAE has {vae.latent_channels} channels and the model {latents.latent_channels}. Use its own VAE."
        )
    if start_percent > end_percent:
        raise ValueError(f"start_percent is {start_percent}, which is after end_percent, {end_percent}. Swap them.")
    axes = latents.latent_rgb_factors and torch.tensor(latents.latent_rgb_factors)
    axes = axes if axes is not None and len(axes) == latents.latent_channels else None
    hold = Realism(
        reference, mask, realism, mode, scene_offset, lambda pixels: latents.process_in(encode(vae, pixels)), axes
    )
    high, low = map(model.get_model_object("model_sampling").percent_to_sigma, (start_percent, end_percent))

    def after_cfg(args: dict[str, Any]) -> Tensor:
        # Compared on the device: an `if` would make the host wait for it.
        x0, sigma = args["denoised"], args["sigma"].view(-1, 1, 1, 1)
        return torch.where((sigma <= high) & (sigma >= low), hold(x0), x0)

    patched = model.clone()
    patched.set_model_sampler_post_cfg_function(after_cfg)
    return patched
