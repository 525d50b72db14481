"""Where lines would have gone: a small network that continues them across their gaps."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .line_networks import load
from .sizes import resize, scaled, side_of, size_of

WEIGHTS = Path(__file__).parents[1] / "weights" / "lines" / "gaps.safetensors"
# The network bridges up to about 36 pixels, which is over 5% of this side.
_SIDE = 640
# It knows lines of these widths, so a drawing in a thicker pen is shrunk further, down to this side.
_THINNEST, _WIDEST, _SMALLEST_SIDE = 1.5, 7, 192
_STRIDE = 8


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 2 + stride, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class GapNetwork(nn.Module):
    """A U-Net from ink coverage to the logit that an unbroken drawing has a line at each pixel."""

    def __init__(self) -> None:
        super().__init__()
        self.to_half = _layer(1, 16, 2)
        self.to_quarter = nn.Sequential(_layer(16, 32, 2), _layer(32, 32))
        self.to_eighth = _layer(32, 48, 2)
        self.middle = nn.ModuleList(_layer(48, 48, dilation=dilation) for dilation in (1, 2, 1))
        self.from_eighth = nn.Sequential(nn.Conv2d(48, 4 * 32, 1), nn.PixelShuffle(2))
        self.from_quarter = nn.Sequential(_layer(32, 32), _layer(32, 32), nn.Conv2d(32, 4 * 16, 1), nn.PixelShuffle(2))
        self.from_half = nn.Sequential(_layer(16, 16), nn.Conv2d(16, 4, 1), nn.PixelShuffle(2))

    def forward(self, ink: Tensor) -> Tensor:
        half = self.to_half(ink)
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        for layer in self.middle:
            eighth = eighth + layer(eighth)
        return self.from_half(half + self.from_quarter(quarter + self.from_eighth(eighth)))


def continued(ink: np.ndarray, line_width: float) -> np.ndarray:
    """For each pixel, the chance from 0 to 255 that a line runs there or would have.

    It runs on the CPU, where it takes less time than moving it would, and gives the same flats on any GPU.
    """
    size = size_of(ink)
    scale = min(1, _SIDE / side_of(size), _WIDEST / line_width)
    height, width = scaled(size, max(scale, min(1, _SMALLEST_SIDE / side_of(size))))
    # Shrinking pales a hairline, which the network would take for no line.
    gain = max(1, _THINNEST * size[0] / (line_width * height)) / 255
    small = torch.from_numpy(resize(ink, (height, width)) * np.float32(gain)).clamp(max=1)[None, None]
    with torch.inference_mode():
        logits = load(GapNetwork, WEIGHTS)(functional.pad(small, (0, -width % _STRIDE, 0, -height % _STRIDE)))
    return resize((255 * logits[0, 0, :height, :width].sigmoid()).byte().numpy(), size_of(ink))
