"""Between uint8 arrays and tensors."""

import cv2
import numpy as np
import torch
from torch import Tensor


def to_tensor(picture: np.ndarray) -> Tensor:
    """uint8 (H, W, C) to the models' (1, C, H, W) in [-1, 1]."""
    return torch.from_numpy(np.atleast_3d(picture) / np.float32(127.5)).sub_(1).permute(2, 0, 1)[None]


def to_array(pixels: Tensor) -> np.ndarray:
    """The reverse of `to_tensor`."""
    return to_levels(pixels[0].permute(1, 2, 0), -1)


def to_levels(values: Tensor, lowest: float = 0) -> np.ndarray:
    """Values from `lowest` to 1 as uint8 of the same shape, rounded and clipped in one pass."""
    rows = values.detach().to("cpu", torch.float32).numpy().reshape(len(values), -1)
    gain = 255 / (1 - lowest)
    return cv2.addWeighted(rows, gain, rows, 0, -lowest * gain, dtype=cv2.CV_8U).reshape(values.shape)
