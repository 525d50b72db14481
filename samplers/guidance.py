"""Guidance on the estimate x0. Filters are matrix products, which every device runs, and runs repeatably."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

Filter = Callable[[Tensor], Tensor]
_SAMPLES = 128 * 128


def region_means(labels: Tensor, weight: Tensor) -> Filter:
    """Replaces each pixel with its region's weighted mean. `labels` and `weight` are (H, W)."""
    stride = math.ceil(math.sqrt(labels.numel() / _SAMPLES))
    members = F.one_hot(labels[::stride, ::stride].flatten(), int(labels.max()) + 1).to(weight)
    members = members * weight[::stride, ::stride].reshape(-1, 1)
    members = members / members.sum(0).clamp_min(1e-3)
    index = labels.to(weight.device)
    return lambda x: (x[..., ::stride, ::stride].flatten(2) @ members)[..., index]


def _axis_filter(length: int, kept: int) -> Tensor:
    small = F.interpolate(torch.eye(length)[None, None], (length, kept), mode="bilinear", antialias=True)
    return F.interpolate(small, (length, length), mode="bilinear")[0, 0]


def low_pass(kept: Sequence[int], weight: Tensor) -> Filter:
    """DiSS's LP_N: shrink to `kept` cells and enlarge again. Unlike the authors', it keeps a constant whole."""
    rows, columns = (_axis_filter(length, cells).to(weight) for length, cells in zip(weight.shape, kept, strict=True))
    total = (rows.T @ weight @ columns).clamp_min(1e-3)
    return lambda x: rows.T @ (x * weight) @ columns / total


def kept_cells(cells: int, realism: float, offset: int = 0) -> int:
    """DiSS's N for an axis of `cells` = m / 8 latent pixels.

    The paper adds the scene offset k everywhere, which passes the latent's size and leaves the low end
    of the slider dead. Here k grows with realism, to the paper's N at realism 1.
    """
    return math.floor(cells - realism * (cells - 1 - min(offset, cells // 2)) + 1e-9)


def colour_projection(axes: Tensor) -> Tensor:
    """The (C, C) projection on the directions of a state that its (C, 3) colour axes can see."""
    return axes @ torch.linalg.pinv(axes)


@dataclass(frozen=True)
class Pull:
    """x0 + strength * filter(reference - x0): what the filter keeps comes from the reference, and the rest is free."""

    reference: Tensor
    filter: Filter
    strength: Tensor
    projection: Tensor | None = None
    until: float = 1.0

    def __call__(self, x0: Tensor) -> Tensor:
        change = self.filter(self.reference - x0)
        if self.projection is not None:
            change = torch.einsum("bchw,cd->bdhw", change, self.projection)
        return x0 + self.strength * change


Layers = tuple[bool, bool]
"""Whether a pass sees the sketch, and whether it sees the strokes."""


def around_joint(sketch: float, stroke: float) -> dict[Layers, float]:
    """Weights of the passes for a bridge: the joint pass, moved away from each pass that lacks a layer."""
    return _needed({(True, True): sketch + stroke - 1, (False, True): 1 - sketch, (True, False): 1 - stroke})


def around_null(sketch: float, stroke: float) -> dict[Layers, float]:
    """DiSS's own weights: e(0, 0) + s_sketch (e(sketch, 0) - e(0, 0)) + s_stroke (e(0, stroke) - e(0, 0))."""
    return _needed({(False, False): 1 - sketch - stroke, (True, False): sketch, (False, True): stroke})


def _needed(weights: dict[Layers, float]) -> dict[Layers, float]:
    return {layers: weight for layers, weight in weights.items() if abs(weight) > 1e-9}


def blend(passes: Tensor, weights: dict[Layers, float]) -> Tensor:
    """The weighted sum of a batch of passes."""
    return torch.stack([weight * one for weight, one in zip(weights.values(), passes, strict=True)]).sum(0)[None]
