"""The small UNet behind all three stages, and the silhouettes.

It has no normalisation over space, so a network trained on crops behaves alike on any canvas, and a
tile or an edit's crop is drawn as it would be within the whole picture.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn import functional as F

EMBEDDING = 128


def _zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Conv2d(width, 3 * width, 1)
        self.out = _zeroed(nn.Conv2d(width, width, 1))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = rearrange(self.qkv(x), "b (three n d) h w -> three b n (h w) d", three=3, d=32)
        q, k = (F.normalize(part, dim=-1) * 32**0.5 for part in (q, k))
        mixed = F.scaled_dot_product_attention(q.to(v.dtype), k.to(v.dtype), v)
        return x + self.out(rearrange(mixed, "b n (h w) d -> b (n d) h w", h=x.shape[2]))


class Block(nn.Module):
    def __init__(self, width: int, attention: bool = False) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.modulation = nn.Linear(EMBEDDING, 2 * width)
        self.second = _zeroed(nn.Conv2d(width, width, 3, padding=1, bias=False))
        self.attention = Attention(width) if attention else nn.Identity()

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        scale, shift = self.modulation(embedding)[..., None, None].chunk(2, 1)
        return self.attention(x + self.second(F.silu(torch.addcmul(shift, self.first(F.silu(x)), 1 + scale))))


class UNet(nn.Module):
    """Works on 2x2 pixel patches, and halves the size once for each further width."""

    def __init__(self, inputs: int, outputs: int, labels: int, widths: Sequence[int], attention: bool) -> None:
        super().__init__()
        self.multiple = 2 ** len(widths)
        self.embed = nn.Sequential(nn.Linear(labels, EMBEDDING), nn.SiLU(), nn.Linear(EMBEDDING, EMBEDDING), nn.SiLU())
        self.enter = nn.Conv2d(4 * inputs, widths[0], 3, padding=1)
        self.encoder = nn.ModuleList(Block(width) for width in widths[:-1])
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in pairwise(widths))
        self.middle = nn.ModuleList(Block(widths[-1], attention) for _ in range(2))
        self.up = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.decoder = nn.ModuleList(Block(width) for width in widths[:-1])
        self.leave = _zeroed(nn.Conv2d(widths[0], 4 * outputs, 3, padding=1))

    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        """The sides of `x` are multiples of `multiple`. Padding would put noise at its edge that is not white."""
        embedding = self.embed(labels)
        x = self.enter(F.pixel_unshuffle(x, 2).contiguous(memory_format=torch.channels_last))
        skips = []
        for block, down in zip(self.encoder, self.down, strict=True):
            skips.append(block(x, embedding))
            x = down(skips[-1])
        for block in self.middle:
            x = block(x, embedding)
        for block, up in zip(self.decoder[::-1], self.up[::-1], strict=True):
            x = block(skips.pop() + F.interpolate(up(x), scale_factor=2.0), embedding)
        return F.pixel_shuffle(self.leave(x), 2)
