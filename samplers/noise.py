"""Noise that depends on seed, stage, item and step, and on nothing else."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

type AddNoise = Callable[[int, Tensor, float], Tensor]
"""(step, the next state's mean, its standard deviation) -> the next state"""
_MAX_PREDRAWN = 2**25


@dataclass(frozen=True)
class Noise:
    seed: int
    stage: str
    item: int | tuple[int, ...] = 0
    """The item of each row of a batch, or the first row's if the others follow it."""

    def items(self, rows: int) -> Sequence[int]:
        return self.item if isinstance(self.item, tuple) else range(self.item, self.item + rows)

    def __call__(self, step: int, like: Tensor) -> Tensor:
        """Drawn on the CPU, so every device gets the same."""
        key = (self.seed % 2**32, (self.seed >> 32) % 2**32, zlib.crc32(self.stage.encode()), step)
        randoms = (np.random.default_rng((*key, item)) for item in self.items(len(like)))
        return torch.from_numpy(np.stack([r.standard_normal(like.shape[1:], np.float32) for r in randoms])).to(like)

    def predrawn(self, like: Tensor, sigmas: Sequence[float], eta: float) -> AddNoise:
        """Fresh noise for a run. Step 0 of the key is kept for its start.

        A copy to the device waits for the device, so the noise is sent before the loop, as far as memory allows.
        """
        count = min(len(sigmas) - 2, _MAX_PREDRAWN // like.numel()) if eta else 0
        drawn = [self(step + 1, like) for step in range(count)]

        def add_noise(step: int, mean: Tensor, deviation: float) -> Tensor:
            if not deviation:
                return mean
            return mean + deviation * (drawn[step] if step < count else self(step + 1, mean))

        return add_noise
