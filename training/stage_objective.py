"""Algorithm 1 for one of the small networks: what one training step computes."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from einops import rearrange
from torch import Tensor

from ..networks.conditioning import Conditioning
from ..networks.stage import StageNetwork
from ..networks.stage_table import Architecture
from ..samplers.bridge import truncate
from .critic import Critic
from .examples import Example, choose, example, noise_like
from .folder import Picture
from .loop import Objective
from .optimisers import unet_optimisers


class StageObjective(Objective):
    def __init__(
        self, architecture: Architecture, folders: Sequence[Sequence[Picture]], spin: bool, features: Path | None
    ) -> None:
        super().__init__()
        self.student = self.network = StageNetwork(architecture)
        self.folders, self.spin, self.modal_sigma = folders, spin, self.network.stage.modal_sigma
        self.critic = Critic(features) if self.network.stage.takes_palette else None

    def optimisers(self) -> list[torch.optim.Optimizer]:
        if self.critic:
            return unet_optimisers(self.network.unet, 8e-4, self.critic.judges)
        return unet_optimisers(self.network.unet, 1.5e-3)

    def on(self, device: torch.device) -> Self:
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def view(self, picture: Picture, random: np.random.Generator) -> Example:
        return example(picture, self.network.architecture, self.spin, random)

    def example(self, random: np.random.Generator) -> dict[str, Tensor]:
        architecture, stage = self.network.architecture, self.network.stage
        picture = choose(self.folders, random)
        layers = self.view(picture, random)
        target, ink, palette = (torch.tensor(rearrange(layer, "h w c -> c h w").copy()) / 127.5 - 1 for layer in layers)

        if stage.takes_ink and random.random() < 0.12:
            level = 0.5 * random.random() ** 2
            palette = truncate(palette, level, noise_like(palette, random)).clamp(-1, 1)
            ink = truncate(ink, level, noise_like(ink, random)).clamp(-1, 1) if random.random() < 0.5 else ink
        levels = (architecture.sigma_min, self.modal_sigma, architecture.sigma_max)
        sigma = math.exp(random.triangular(*np.log(levels)))
        named = picture.subject in architecture.subjects and random.random() < 0.5
        share = float(target.mean() + 1) / 2 + random.normal(0, 0.004)
        numbers: dict[str, Any] = {
            "sigma": sigma,
            "a": self.network.schedule.weight(sigma),
            "has_ink": stage.takes_ink and random.random() > 0.1,
            "has_palette": stage.takes_palette and random.random() > 0.06,
            "concatenated": not stage.takes_ink or random.random() > 0.06,
            "intensity": 0 if stage.takes_ink else share,
        }
        return {
            "target": target,
            "u": target + sigma * noise_like(target, random),
            "ink": (ink + 1) / 2,
            "palette": palette,
            "subject": torch.tensor(1 + architecture.subjects.index(picture.subject) if named else 0),
            **{name: torch.tensor(float(value)) for name, value in numbers.items()},
        }

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        target = batch.pop("target")
        drawn, error = self.network.estimate(batch.pop("u"), batch.pop("sigma"), batch.pop("a"), Conditioning(**batch))
        squared = ((drawn - target) / error).square().mean()
        if self.critic:
            return {"squared error": 0.5 * squared, **self.critic(drawn, target)}
        return {"squared error": squared}
