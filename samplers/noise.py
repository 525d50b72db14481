"""Noise that depends on seed, stage, item and step, and on nothing else."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Noise:
    seed: int
    stage: str
    item: int = 0

    def __call__(self, step: int, like: Tensor) -> Tensor:
        """Drawn on the CPU, so every device gets the same. Row n of a batch is item `item + n`."""
        key = (self.seed % 2**32, (self.seed >> 32) % 2**32, zlib.crc32(self.stage.encode()), step)
        randoms = (np.random.default_rng((*key, self.item + row)) for row in range(len(like)))
        return torch.from_numpy(np.stack([r.standard_normal(like.shape[1:], np.float32) for r in randoms])).to(like)

    def disturb(self, step: int, mean: Tensor, deviation: float) -> Tensor:
        """Fresh noise for the sampling loop. Step 0 of the key is kept for the start."""
        return mean + deviation * self(step + 1, mean) if deviation else mean
