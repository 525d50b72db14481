"""Realism control as a patch on any image model."""

from typing import Any

import comfy.sd
import torch
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from ..backbones.realism import Realism
from ..networks.conditioning import per_item
from .families import check_draws
from .latents import LatentCodec, as_state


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
    check_draws(model, vae)
    if start_percent > end_percent:
        raise ValueError(f"start_percent is {start_percent}, which is after end_percent, {end_percent}. Swap them.")
    codec = LatentCodec(vae, model.get_model_object("latent_format"))
    hold = Realism(
        reference, mask, realism, mode, scene_offset, codec.with_colours() if mode == "edge-aware" else codec
    )
    high, low = map(model.get_model_object("model_sampling").percent_to_sigma, (start_percent, end_percent))

    def after_cfg(args: dict[str, Any]) -> Tensor:
        x0, sigma = as_state(args["denoised"]), per_item(args["sigma"])
        if x0.ndim != 4:
            raise ValueError(f"RealismControl holds one picture, but the latent has {x0.shape[2]} frames. Use one.")
        # Compared on the device: an `if` would make the host wait for it.
        shift = torch.where((sigma <= high) & (sigma >= low), hold(x0) - x0, 0).view_as(args["denoised"])
        # CFG++ samplers take their noise from the negative prompt's estimate. Were that left behind, they would
        # take the pull again at every step. No hook can replace it, so it is moved in place.
        args["uncond_denoised"].add_(shift)
        return args["denoised"] + shift

    patched = model.clone()
    patched.set_model_sampler_post_cfg_function(after_cfg)
    return patched
