"""The optimisers of the small UNet."""

from typing import Any

import torch
from torch import nn

from ..unet import UNet

if not hasattr(torch.optim, "Muon"):
    raise ImportError(f"Training needs torch 2.9 or later, but this is torch {torch.__version__}. Update it.")


def unet_optimisers(unet: UNet, rate: float, critic: nn.Module | None = None) -> list[torch.optim.Optimizer]:
    """Muon for the inner convolutions, which it trains several times faster here; AdamW for the rest."""
    inner = [p for p in unet.parameters() if p.ndim == 4 and p is not unet.enter.weight and p is not unet.leave.weight]
    groups = [{"params": [p for p in unet.parameters() if not any(p is q for q in inner)], "lr": rate}]
    if critic is not None:
        groups.append({"params": list(critic.parameters()), "lr": 6e-4, "betas": (0.3, 0.99)})
    return [
        _ConvolutionMuon(inner, rate, momentum=0.95 if critic is None else 0.8),
        torch.optim.AdamW(groups, betas=(0.8, 0.99), weight_decay=0, fused=True),
    ]


class _ConvolutionMuon(torch.optim.Muon):
    """torch's Muon takes only matrices, so it is given views of the channels-last kernels."""

    def __init__(self, kernels: list[nn.Parameter], rate: float, momentum: float) -> None:
        self.kernels = kernels
        self.matrices = [kernel.detach().permute(0, 2, 3, 1).view(len(kernel), -1) for kernel in kernels]
        super().__init__(self.matrices, rate, weight_decay=0.03, momentum=momentum, adjust_lr_fn="match_rms_adamw")

    def step(self, closure: Any = None) -> Any:
        for kernel, matrix in zip(self.kernels, self.matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).flatten(1)
        super().step()
