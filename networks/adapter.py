"""What turns SD-v1.5 into a bridge: LoRA on its layers, and an entry for the condition's channels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ENTRY = "entry.weight"
# The palette's latent, then the 8x8 pixels of ink in each latent cell. The VAE would blur thin lines.
CONDITION_CHANNELS = 4 + 64


@dataclass(frozen=True)
class Tuning:
    stage: str
    side: int
    rank: int


def condition(palette: Tensor, ink: Tensor) -> Tensor:
    """A layer that is absent, or dropped, is zeros."""
    return torch.cat([palette, F.pixel_unshuffle(ink, 8)], 1)


def entry_patch(given: Tensor, weight: Tensor) -> Callable[[Tensor, Mapping[str, Any]], Tensor]:
    """Adds the condition after the UNet's first convolution, which equals widening that convolution.

    Widened in fact, the UNet would be taken by ComfyUI for an inpainting model.
    """
    features = F.conv2d(given, weight, padding=1)

    def patch(h: Tensor, options: Mapping[str, Any]) -> Tensor:
        return h + features.to(h).repeat(len(h) // len(features), 1, 1, 1) if options["block"] == ("input", 0) else h

    return patch


class _LowRank(nn.Module):
    def __init__(self, layer: nn.Linear | nn.Conv2d, rank: int) -> None:
        super().__init__()
        if isinstance(layer, nn.Linear):
            self.lora_down: nn.Module = nn.Linear(layer.in_features, rank, bias=False)
            self.lora_up: nn.Linear | nn.Conv2d = nn.Linear(rank, layer.out_features, bias=False)
        else:
            self.lora_down = nn.Conv2d(layer.in_channels, rank, 3, padding=1, bias=False)
            self.lora_up = nn.Conv2d(rank, layer.out_channels, 1, bias=False)
        nn.init.zeros_(self.lora_up.weight)
        layer.register_forward_hook(lambda _, inputs, output: output + self.lora_up(self.lora_down(inputs[0])))


class Adapter(nn.Module):
    """Hooks itself into `unet`, and starts as no change at all. Its tensors have the names of a ComfyUI LoRA."""

    def __init__(self, unet: nn.Module, rank: int) -> None:
        super().__init__()
        self.entry = nn.Conv2d(CONDITION_CHANNELS, 320, 3, bias=False)
        nn.init.zeros_(self.entry.weight)
        for name, layer in unet.named_modules(prefix="diffusion_model"):
            attends = isinstance(layer, nn.Linear) and "transformer_blocks" in name
            convolves = isinstance(layer, nn.Conv2d) and "_layers" in name
            if attends or convolves:
                self._nest(name.split("."), _LowRank(layer, rank))

    def _nest(self, path: list[str], module: nn.Module) -> None:
        parent: nn.Module = self
        for name in path[:-1]:
            if not hasattr(parent, name):
                parent.add_module(name, nn.Module())
            parent = parent.get_submodule(name)
        parent.add_module(path[-1], module)
