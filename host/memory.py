"""Our own networks under ComfyUI's memory management."""

from functools import cache
from typing import Any

import torch
from comfy import model_management
from comfy.model_patcher import ModelPatcher
from torch import Tensor, nn

from ..backbones.small import DefaultNetworks
from ..networks.device import Placement

# float16 is left out, as the networks are trained with bfloat16's range. `--fp16-unet` still asks for it.
_DTYPES = [torch.bfloat16, torch.float32]


def _chosen_dtype(device: torch.device) -> torch.dtype:
    """What ComfyUI would run a diffusion model in. Its 8-bit formats only store weights, and MPS has no float64."""
    chosen = model_management.unet_dtype(device, supported_dtypes=_DTYPES)
    if chosen in (torch.float16, *_DTYPES):
        return chosen
    return model_management.unet_manual_cast(chosen, device, _DTYPES) or torch.float32


class ManagedPlacement(Placement):
    def __init__(self) -> None:
        device = model_management.get_torch_device()
        super().__init__(device, _chosen_dtype(device))
        self._patchers: dict[nn.Module, ModelPatcher] = {}

    def __call__(self, network: nn.Module, memory: int) -> torch.device:
        if network not in self._patchers:
            self._patchers[network] = ModelPatcher(network, self.device, model_management.unet_offload_device())
        model_management.load_models_gpu([self._patchers[network]], memory_required=memory, force_full_load=True)
        # Plain torch layers cannot be streamed to the device in parts, as ComfyUI's own are, and `--novram`
        # leaves them behind even when a full load is asked for.
        return super().__call__(network, memory)


def handed_on(result: Any) -> Any:
    """A node's result, where ComfyUI keeps what passes between nodes."""
    return result.to(model_management.intermediate_device()) if isinstance(result, Tensor) else result


@cache
def managed_bundled(subject: str = "") -> DefaultNetworks:
    return DefaultNetworks(subject=subject, place=ManagedPlacement())
