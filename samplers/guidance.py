"""Guidance on the estimate x0. Filters are matrix products, which every device runs, and runs repeatably.

States, labels and weights are all (N, C, H, W), and a batch of one serves any batch.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

type Filter = Callable[[Tensor], Tensor]


def _axis_filter(length: int, kept: int) -> Tensor:
    small = F.interpolate(torch.eye(length)[None, None], (length, kept), mode="bilinear", antialias=True)
    return F.interpolate(small, (length, length), mode="bilinear")[0, 0]


def low_pass(kept: Sequence[int], weight: Tensor) -> Filter:
    """DiSS's LP_N: shrink to `kept` cells and enlarge again. Unlike the authors', it keeps a constant whole."""
    rows, columns = (_axis_filter(*axis).to(weight) for axis in zip(weight.shape[-2:], kept, strict=True))
    total = (rows.T @ weight @ columns).clamp_min(1e-3)
    return lambda x: rows.T @ (x * weight) @ columns / total


def kept_cells(cells: int, realism: float, offset: int = 0) -> int:
    """DiSS's N for an axis of `cells` = m / 8 latent pixels.

    The paper adds the scene offset k everywhere, which passes the latent's size and leaves the low end
    of the slider dead. Here k grows with realism, to the paper's N at realism 1.
    """
    return math.floor(cells - realism * (cells - 1 - min(offset, cells // 2)) + 1e-9)


@dataclass(frozen=True)
class Pull:
    """x0 + strength * filter(reference - x0): what the filter keeps comes from the reference, and the rest is free."""

    reference: Tensor
    filter: Filter
    strength: Tensor

    def __call__(self, x0: Tensor) -> Tensor:
        return x0 + self.strength * self.filter(self.reference - x0)


type PassWeights = dict[tuple[float, float], float]
"""For each pass of a step, named by how much of the sketch and of the strokes it sees: its weight."""


def single_pass(sketch: float, stroke: float) -> PassWeights:
    """For a model that was not trained with its layers dropped. The strengths scale what it is given."""
    return {(sketch, stroke): 1.0}


def around_joint(sketch: float, stroke: float) -> PassWeights:
    """For a bridge: the joint pass, moved away from each pass that lacks a layer."""
    return _needed({(1, 1): sketch + stroke - 1, (0, 1): 1 - sketch, (1, 0): 1 - stroke})


def around_null(sketch: float, stroke: float) -> PassWeights:
    """DiSS's own weights: e(0, 0) + s_sketch (e(sketch, 0) - e(0, 0)) + s_stroke (e(0, stroke) - e(0, 0))."""
    return _needed({(0, 0): 1 - sketch - stroke, (1, 0): sketch, (0, 1): stroke})


def _needed(weights: PassWeights) -> PassWeights:
    return {layers: weight for layers, weight in weights.items() if abs(weight) > 1e-9}


def merged(weights: PassWeights, has_sketch: bool, has_strokes: bool) -> PassWeights:
    """Passes that differ only in a layer that is absent are one pass."""
    distinct: PassWeights = {}
    for (sketch, strokes), weight in weights.items():
        layers = sketch * has_sketch, strokes * has_strokes
        distinct[layers] = distinct.get(layers, 0) + weight
    return _needed(distinct)


def blend(passes: Tensor, weights: PassWeights) -> Tensor:
    """For each item, the weighted sum of its passes."""
    parts = zip(weights.values(), passes.chunk(len(weights)), strict=True)
    return torch.stack([weight * part for weight, part in parts]).sum(0)
