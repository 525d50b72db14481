"""A small model of each family: ComfyUI's own classes, with random weights."""

from dataclasses import replace
from functools import cache

import comfy.sd
import torch
from analytic import Denoiser, with_analytic_vae
from comfy import supported_models
from comfy.model_patcher import ModelPatcher
from comfy.model_sampling import CONST
from comfy_extras.nodes_model_advanced import ModelSamplingSD3

from sketchbridge.host.checkpoint import Checkpoint

UNET = {"image_size": 32, "in_channels": 4, "out_channels": 4, "model_channels": 64, "num_res_blocks": [1]}
UNET |= {"channel_mult": [1], "transformer_depth": [1], "transformer_depth_output": [0, 0], "legacy": False}
UNET |= {"transformer_depth_middle": -1, "use_spatial_transformer": True, "context_dim": 32}
MMDIT = {"in_channels": 16, "depth": 1, "adm_in_channels": 16, "num_patches": 96**2, "pos_embed_max_size": 96}
MMDIT |= {"context_embedder_config": {"target": "torch.nn.Linear", "params": {"in_features": 32, "out_features": 64}}}
FLUX = {"in_channels": 16, "out_channels": 16, "vec_in_dim": 16, "context_in_dim": 32, "hidden_size": 32, "depth": 1}
FLUX |= {"mlp_ratio": 1, "num_heads": 2, "depth_single_blocks": 1, "axes_dim": [4, 6, 6], "theta": 10000}
FLUX |= {"patch_size": 2, "qkv_bias": True, "guidance_embed": True, "txt_ids_dims": []}
QWEN = {"num_layers": 1, "attention_head_dim": 16, "num_attention_heads": 2, "joint_attention_dim": 32}
# Zero123 alone reads tensors as it is built.
PROJECTION = {"cc_projection.weight": torch.zeros(4, 4), "cc_projection.bias": torch.zeros(4)}
# Each one's class, its shape, and the width of its pooled text.
SHAPES = {
    "SD-v1.5": ("SD15", UNET, 16),
    "SD-v1.5 patched to flow": ("SD15", UNET, 16),
    "SDXL": ("SDXL", UNET | {"adm_in_channels": 2816, "num_classes": "sequential"}, 1280),
    "SD3": ("SD3", MMDIT, 16),
    "Flux": ("Flux", FLUX, 16),
    "Qwen-Image": ("QwenImage", QWEN | {"axes_dims_rope": (4, 6, 6)}, 16),
}


def patcher_of(kind, shape):
    model = getattr(supported_models, kind)(shape | {"dtype": torch.float32}).get_model(PROJECTION)
    generator = torch.Generator().manual_seed(0)
    for name, tensor in model.diffusion_model.state_dict().items():
        if tensor.ndim > 1:
            tensor.copy_(torch.randn(tensor.shape, generator=generator) * 0.7 / tensor[0].numel() ** 0.5)
        else:
            tensor.fill_(float(name.endswith("weight")))
    return ModelPatcher(model, torch.device("cpu"), torch.device("cpu"))


def vae_for(latents):
    """ComfyUI tells a VAE's kind by a few of its tensors."""
    if latents.latent_dimensions == 2:
        marks = {"taesd_decoder.1.weight": (64, latents.latent_channels, 3, 3)}
    else:
        marks = {"decoder.middle.0.residual.0.gamma": (16, 1, 1, 1), "decoder.head.0.gamma": (4, 1, 1, 1)}
        marks |= {"encoder.conv1.weight": (4, 3, 3, 3, 3), "decoder.head.2.weight": (3, 4, 3, 3, 3)}
    return with_analytic_vae(comfy.sd.VAE({name: torch.zeros(shape) for name, shape in marks.items()}), latents)


@cache
def random_backbone(family):
    kind, shape, pooled = SHAPES[family]
    patcher = patcher_of(kind, shape)
    if "flow" in family:
        (patcher,) = ModelSamplingSD3().patch(patcher, 3.0)
    positive, negative = ([[torch.randn(1, 7, 32), {"pooled_output": torch.randn(1, pooled)}]] for _ in range(2))
    return Checkpoint(patcher, vae_for(patcher.model.latent_format), positive, negative, cfg=3.0)


def analytic_backbone(family):
    backbone = random_backbone(family)
    patcher = backbone.patcher.clone()
    patcher.set_model_unet_function_wrapper(Denoiser(isinstance(patcher.get_model_object("model_sampling"), CONST)))
    return replace(backbone, patcher=patcher)
