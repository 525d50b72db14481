"""An SD-v1.5 checkpoint and a ControlNet of seeded random weights. They prove plumbing and speed, never quality.

python -m sketchbridge.tools.random_checkpoint COMFYUI MODELS [full]
"""

import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from ..host.boot import import_comfyui


def _random(module: nn.Module, prefix: str) -> dict[str, Tensor]:
    """Scaled so that signals neither die nor overflow on their way through."""
    tensors = {}
    for name, tensor in module.state_dict().items():
        if tensor.ndim > 1:
            tensors[prefix + name] = (torch.randn(tensor.shape) * 0.7 / tensor[0].numel() ** 0.5).half()
        else:
            tensors[prefix + name] = torch.full(tensor.shape, float(name.endswith("weight"))).half()
    return tensors


def write(models: Path, full: bool) -> None:
    """The small form keeps only what ComfyUI detects SD-v1.5 by. Its VAE has the shape of TAESD."""
    import comfy.ops
    from comfy.cldm.cldm import ControlNet
    from comfy.ldm.modules.diffusionmodules.openaimodel import UNetModel
    from comfy.sd1_clip import SD1ClipModel

    shape: dict[str, Any] = {
        "image_size": 32,
        "in_channels": 4,
        "model_channels": 320,
        "num_res_blocks": [2] * 4 if full else [1],
        "channel_mult": [1, 2, 4, 4] if full else [1],
        "transformer_depth": [1] * 6 + [0] * 2 if full else [1],
        "transformer_depth_output": [1] * 9 + [0] * 3 if full else [0, 0],
        "transformer_depth_middle": 1 if full else -1,
        "context_dim": 768,
        "num_heads": 8,
        "use_spatial_transformer": True,
        "legacy": False,
        "operations": comfy.ops.disable_weight_init,
    }
    torch.manual_seed(0)
    tensors = _random(UNetModel(out_channels=4, **shape), "model.diffusion_model.")
    tensors |= {
        f"first_stage_model.{name}": one.half() for name, one in (_full_vae() if full else _small_vae()).items()
    }
    tensors |= _random(SD1ClipModel().clip_l.transformer, "cond_stage_model.transformer.")
    control = _random(ControlNet(hint_channels=3, **shape), "control_model.")
    for folder, content in ("checkpoints", tensors), ("controlnet", control):
        (models / folder).mkdir(parents=True, exist_ok=True)
        save_file(content, models / folder / "random.safetensors")


@torch.no_grad()
def _small_vae() -> dict[str, Tensor]:
    """Its last layers are scaled on a sample, so that latents and pictures have their usual spread."""
    from comfy.taesd.taesd import TAESD

    vae, x = TAESD(), nn.functional.interpolate(torch.rand(4, 3, 4, 4), scale_factor=16)
    vae.load_state_dict(_random(vae, "") | {"vae_scale": torch.tensor(0.18215)})
    for half, mean, spread in (vae.taesd_encoder, 0, 1), (vae.taesd_decoder, 0.5, 0.2):
        half[-1].weight *= (spread / half(x).std((0, 2, 3))).view(-1, 1, 1, 1)
        half[-1].bias += mean - half(x).mean((0, 2, 3))
        x = half(x)
    return vae.state_dict()


def _full_vae() -> dict[str, Tensor]:
    from comfy.ldm.models.autoencoder import AutoencoderKL

    shape: dict[str, Any] = {
        "double_z": True,
        "z_channels": 4,
        "resolution": 256,
        "in_channels": 3,
        "out_ch": 3,
        "ch": 128,
    }
    shape |= {"ch_mult": [1, 2, 4, 4], "num_res_blocks": 2, "attn_resolutions": []}
    return _random(AutoencoderKL(ddconfig=shape, embed_dim=4), "")


if __name__ == "__main__":
    import_comfyui(Path(sys.argv[1]), ["--cpu"])
    write(Path(sys.argv[2]), full=sys.argv[3:] == ["full"])
