"""Between uint8 arrays and tensors."""

import numpy as np
import torch
from torch import Tensor


def to_tensor(picture: np.ndarray) -> Tensor:
    """uint8 (H, W, C) to the models' (1, C, H, W) in [-1, 1]."""
    return torch.from_numpy(np.atleast_3d(picture) / np.float32(127.5) - 1).permute(2, 0, 1)[None]


def to_array(pixels: Tensor) -> np.ndarray:
    return ((pixels[0].permute(1, 2, 0).float().cpu() + 1) * 127.5).round().clamp(0, 255).byte().contiguous().numpy()
