"""Condition truncation (paper, A.7): noise on a layer between two stages."""

import numpy as np
from torch import Tensor

from ..formats.batches import map_batch
from ..formats.inputs import ImageInput
from ..samplers.bridge import truncate
from ..samplers.callbacks import Callback, no_callback
from ..samplers.noise import Noise


def truncate_condition(image: Tensor, level: float, seed: int = 0, *, watch: Callback = no_callback) -> Tensor:
    if not 0 <= level <= 1:
        raise ValueError(f"The truncation level runs from 0 to 1, not {level}.")
    layer = ImageInput("image", image)

    def make(index: int, callback: Callback) -> tuple[np.ndarray]:
        values = layer.values(index)
        noised = truncate(2 * values - 1, level, Noise(seed, "truncation", index)(0, values[None])[0]).clamp(-1, 1)
        return (((noised + 1) / 2 if level else values).numpy(),)

    return map_batch(layer.count, watch, make)[0]
