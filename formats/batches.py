"""Batches: their limits, how their sizes must agree, and making one in parts."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from ..drawing.sizes import MAX_PIXELS, Size
from ..samplers.callbacks import Callback, subtask

MAX_BATCH = 256
MAX_BATCH_PIXELS = 512_000_000


def check_limits(name: str, count: int, size: Size) -> None:
    described = f"{name} is {count} of {size[1]}×{size[0]} pixels"
    if min(count, *size) < 1:
        raise ValueError(f"{described}, which is empty.")
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"{described}, over the limit of 64 megapixels. Scale it down first.")
    if count > MAX_BATCH or count * size[0] * size[1] > MAX_BATCH_PIXELS:
        raise ValueError(f"{described}, over a batch's limit of {MAX_BATCH} pictures or 512 megapixels. Split it up.")


def check_aspect(name: str, size: Size, other: str, canvas: Size) -> None:
    # One per cent, and a pixel for rounding, covers the crop to a multiple of 8 that a VAE makes.
    if abs(size[0] * canvas[1] - size[1] * canvas[0]) > 0.015 * size[0] * canvas[1] + max(*size, *canvas):
        raise ValueError(
            f"{name} is {size[1]}×{size[0]} and {other} is {canvas[1]}×{canvas[0]}. "
            "Their shapes differ: crop or pad one to match the other."
        )


def batch_of(counts: dict[str, int]) -> int:
    """Batches of 1 are repeated and equal batches are paired; anything else has no one meaning."""
    several = {name: count for name, count in counts.items() if count != 1}
    if len(set(several.values())) > 1:
        listed = " and ".join(f"{name} has {count}" for name, count in several.items())
        raise ValueError(f"Batch sizes differ: {listed}. Each must be 1 or match the others.")
    return max(counts.values())


type Arrays = tuple[np.ndarray, ...]


def map_chunks(
    count: int, callback: Callback, make: Callable[[range, Callback], Iterable[Arrays]], together: int
) -> tuple[Tensor, ...]:
    """Make a batch `together` items at a time, so that memory is bounded."""
    outputs: list[Tensor] = []
    chunks = [range(start, min(start + together, count)) for start in range(0, count, together)]
    for done, chunk in enumerate(chunks):
        for index, arrays in zip(chunk, make(chunk, subtask(callback, done, len(chunks))), strict=True):
            outputs = outputs or [torch.empty(count, *array.shape) for array in arrays]
            for output, array in zip(outputs, arrays, strict=True):
                np.divide(array, 255 if array.dtype == np.uint8 else 1, out=output[index].numpy(), dtype=np.float32)
        callback((done + 1) / len(chunks), None)
    return tuple(outputs)


def map_batch(count: int, callback: Callback, make: Callable[[int, Callback], Arrays]) -> tuple[Tensor, ...]:
    """Make a batch one item at a time."""
    return map_chunks(count, callback, lambda chunk, progress: [make(chunk[0], progress)], 1)
