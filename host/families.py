"""Which of ComfyUI's models can draw, and at what size."""

from typing import Any

import comfy.sd
from comfy import supported_models as families
from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel
from comfy.model_patcher import ModelPatcher

_NEED_ANOTHER_INPUT = (
    families.Stable_Cascade_C,
    families.SD_X4Upscaler,
    families.SVD_img2vid,
    families.Stable_Zero123,
)


def family_of(model: ModelPatcher) -> str:
    return type(model.model.model_config).__name__


def check_draws(model: ModelPatcher, vae: comfy.sd.VAE) -> None:
    latents, name = model.get_model_object("latent_format"), family_of(model)
    if latents.latent_dimensions == 1 or isinstance(model.model.model_config, _NEED_ANOTHER_INPUT):
        raise ValueError(f"The model is {name}, which does not draw a picture from a prompt alone. Load one that does.")
    if vae.latent_channels != latents.latent_channels:
        raise ValueError(
            f"The VAE has {vae.latent_channels} latent channels, but {name}'s has {latents.latent_channels}. "
            "Connect that."
        )


def check_prompt(model: ModelPatcher, name: str, prompt: list[Any]) -> None:
    """A UNet takes its text as it is. Other networks may have layers that adapt it."""
    if isinstance(model.model.diffusion_model, UNetModel):
        width = model.model.model_config.unet_config["context_dim"]
        if other := {part[0].shape[-1] for part in prompt} - {width}:
            raise ValueError(
                f"{name} is {other.pop()} wide, but {family_of(model)}'s text is {width}. "
                "Encode it with this model's CLIP."
            )


def check_tunable(model: ModelPatcher) -> None:
    if type(model.model.model_config) is not families.SD15:
        raise ValueError(f"The model is {family_of(model)}, but a tuned bridge needs SD-v1.5. Load that.")
    if model.model.concat_keys:
        raise ValueError("This is an inpainting checkpoint, but a tuned bridge needs a plain SD-v1.5 one. Load that.")


def native_side(model: ModelPatcher) -> int:
    """The side of the squares that it was trained on. No file says so, and all since SDXL have the same."""
    return {families.SD15: 512, families.SD15_instructpix2pix: 512, families.SD20: 768}.get(
        type(model.model.model_config), 1024
    )
