"""What a drawing's lines stand for, however open they are: a small network tells paper from land and figures."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..unet import UNet
from .line_networks import load
from .sizes import Size, resize, scaled, size_of, with_area

WEIGHTS = Path(__file__).parents[1] / "weights" / "lines" / "silhouettes.safetensors"
DEPTHS = PAPER, LAND, NEAR_LAND, FIGURE = range(4)
"""From back to front. Land lies below a horizon, and near land below a second."""
SIDE = 128
"""A page is seen with the area of a square of this side."""
# A strip that is longer than this, for its breadth, is squeezed.
_LONGEST = 4
_WIDTHS = 16, 32, 56, 64


class SilhouetteNetwork(nn.Module):
    """From what `seen` gives, the logit that each pixel is at least as near as land, as near land, and as a figure."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet(4, len(DEPTHS) - 1, 1, _WIDTHS, attention=True)

    def forward(self, seen: Tensor) -> Tensor:
        axes = (torch.linspace(-1, 1, side, device=seen.device) for side in seen.shape[1:3])
        places = torch.stack(torch.meshgrid(*axes, indexing="ij"))
        inputs = torch.cat([seen.movedim(-1, 1) / 127.5, places.expand(len(seen), -1, -1, -1)], 1)
        return self.unet(inputs, inputs.new_ones(len(seen), 1))


def working_size(size: Size) -> Size:
    """The size of the masks that `seen` takes, for a page of `size`."""
    height, width = (min(side, _LONGEST * min(size)) for side in size)
    return with_area((height, width), 2 * SIDE, 2 ** (len(_WIDTHS) + 1))


def seen(lines: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """At half their size: the lines, and all that is not `bare`: what they enclose once their gaps are continued."""
    return resize(np.dstack([lines, ~bare]) * np.uint8(255), scaled(size_of(lines), 0.5))


def nearness(lines: np.ndarray, bare: np.ndarray) -> np.ndarray:
    """(H, W, 3), at half size: the network's logits."""
    with torch.inference_mode():
        logits = load(SilhouetteNetwork, WEIGHTS)(torch.from_numpy(seen(lines, bare))[None])
        return logits[0].permute(1, 2, 0).contiguous().numpy()
