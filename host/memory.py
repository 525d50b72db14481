"""Our own networks under ComfyUI's memory management."""

from functools import cache

import torch
from comfy import model_management
from comfy.model_patcher import ModelPatcher
from torch import nn

from ..backbones.small import SmallNetworks
from ..networks.device import Placement


class ManagedPlacement(Placement):
    def __init__(self) -> None:
        super().__init__(model_management.get_torch_device())
        self._patchers: dict[nn.Module, ModelPatcher] = {}

    def __call__(self, network: nn.Module, memory: int) -> torch.device:
        if network not in self._patchers:
            self._patchers[network] = ModelPatcher(network, self.device, model_management.unet_offload_device())
        # Plain torch layers cannot be streamed to the device in parts, as ComfyUI's own are.
        model_management.load_models_gpu([self._patchers[network]], memory_required=memory, force_full_load=True)
        return self.device


@cache
def managed_bundled() -> SmallNetworks:
    return SmallNetworks(place=ManagedPlacement())
