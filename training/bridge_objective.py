"""Algorithm 1 for SD-v1.5 (paper, B.5 to B.7): what one step of bridge tuning computes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ..networks import adapter
from ..networks.stage_table import STAGES
from ..samplers.bridge import truncate
from .examples import choose, noise_like, roughen
from .loop import Objective

_RATE = 2e-4
_DROPOUT = 0.1


@dataclass(frozen=True)
class Base:
    """The frozen model. It is no part of the objective, so checkpoints do not hold it."""

    unet: nn.Module
    denoise: Callable[[Tensor, Tensor, Tensor, Any], Tensor]
    """(u, sigma, text, a patch for the UNet's input blocks) -> x0"""
    sigmas: Sequence[float]
    no_text: Tensor


class BridgeObjective(Objective):
    def __init__(self, base: Base, tuning: adapter.Tuning, folders: Sequence[Sequence[Path]]) -> None:
        """`folders` hold the files that `latents.prepare` wrote."""
        super().__init__()
        self.base, self.stage, self.folders = base, STAGES[tuning.stage], folders
        self.student = self.adapter = adapter.Adapter(base.unet.requires_grad_(False), tuning.rank)
        for block in base.unet.modules():
            if type(block).__name__ in ("ResBlock", "BasicTransformerBlock"):
                block.forward = partial(checkpoint, block.forward, use_reentrant=False)

    def optimisers(self) -> list[torch.optim.Optimizer]:
        lora = [parameter for name, parameter in self.adapter.named_parameters() if name != adapter.ENTRY]
        # The entry starts from nothing, and must grow to the size of the UNet's own first layer.
        groups: list[dict[str, Any]] = [{"params": lora}, {"params": [self.adapter.entry.weight], "lr": 5 * _RATE}]
        return [torch.optim.AdamW(groups, _RATE)]

    def example(self, random: np.random.Generator) -> dict[str, Tensor]:
        cached = load_file(choose(self.folders, random))
        target = cached["target"].float()
        ink = torch.from_numpy(roughen(cached["ink"].numpy(), random) / np.float32(255))[None, None]
        palette = cached["palette"].float()
        if random.random() < _DROPOUT:
            palette = truncate(palette, 0.5 * random.random() ** 2, noise_like(palette, random))
        has_palette, has_ink, has_text = (random.random(3) > _DROPOUT).tolist()
        given = adapter.condition(
            palette * (has_palette and self.stage.takes_palette), ink * (has_ink and self.stage.takes_ink)
        )
        sigma = float(random.choice(self.base.sigmas))
        item = {
            "target": target,
            "u": target + sigma * noise_like(target, random),
            "sigma": torch.tensor([sigma]),
            "text": (cached["text"] if has_text else self.base.no_text).float(),
            "given": given,
        }
        return {name: batch_of_one[0] for name, batch_of_one in item.items()}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        entry = self.adapter.entry.weight
        drawn = self.base.denoise(batch["u"], batch["sigma"], batch["text"], adapter.entry_patch(batch["given"], entry))
        # The error in v. That in eps all but ignores the high levels, where only the condition tells what to draw.
        return {
            "squared error": ((drawn - batch["target"]).square().mean((1, 2, 3)) * (1 + batch["sigma"] ** -2)).mean()
        }
