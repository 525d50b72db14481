"""Reading and writing colour in a VAE's latents, fitted to the VAE in hand.

A flat's latent is not that of a textured area of the same colour, so one linear map reads either wrongly. A small
network of fixed random features is fitted to both instead, on photos and their flats, by ridge regression.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import torch
from torch import Tensor
from torch.nn import functional as F

from ..samplers.colour_pull import ColourSpace
from . import calibration

VERSION = 1
"""Of the fit. A stored one of another version is made anew."""
_FEATURES, _RIDGE = 192, 1e-4
# A pull reads a picture's difference from its flats, so that counts this much more than either's own colour.
# With much more, the fit learns to read too little difference, and the pull overshoots.
_DIFFERENCES = 3.0
_WRITABLE = 1.2


def _blurred(layer: Tensor) -> Tensor:
    return F.avg_pool2d(layer, 3, 1, 1, count_include_pad=False)


def _features(state: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
    """The linear ones and the random ones, each (N, features, cells)."""
    inputs = torch.cat([torch.ones_like(state[:, :1]), state, _blurred(state)], 1).flatten(2)
    return inputs, (hidden @ inputs).relu_()


def _quadratic(colours: Tensor) -> Tensor:
    terms = [torch.ones_like(colours[:, 0]), *colours.unbind(1)]
    return torch.stack([first * second for first, second in combinations_with_replacement(terms, 2)], 1)


class LatentColours(ColourSpace):
    writing: Tensor

    def write(self, colours: Tensor) -> Tensor:
        # Far outside the gamut, a quadratic would run away.
        return self.writing @ _quadratic(colours.clamp(-_WRITABLE, _WRITABLE))


@dataclass(frozen=True)
class FittedColours(LatentColours):
    hidden: Tensor
    reading: Tensor
    writing: Tensor
    doubt, biased = 2.0, True

    def read(self, state: Tensor) -> Tensor:
        linear, random = _features(state, self.hidden)
        first, second = self.reading.tensor_split([linear.shape[1]], 1)
        return (first @ linear + second @ random).unflatten(2, state.shape[2:])

    def to(self, device: torch.device) -> "FittedColours":
        return FittedColours(*(tensor.to(device) for tensor in vars(self).values()))


def _regressed(*parts: tuple[Tensor, Tensor, float]) -> Tensor:
    """The matrix from inputs to outputs. Each part is (N, C, H, W) of both, and its weight."""
    moments = torch.zeros((), dtype=torch.float64)
    for inputs, outputs, weight in parts:
        rows = torch.cat([inputs, outputs], 1).transpose(0, 1).flatten(1).double()
        moments = moments + weight * rows[: inputs.shape[1]] @ rows.T / rows.shape[1]
    gram, mixed = moments.tensor_split([len(moments)], 1)
    return torch.linalg.solve(gram + _RIDGE * torch.eye(len(gram)), mixed).T.float().contiguous()


def fit_writing(states: Tensor, colours: Tensor) -> Tensor:
    """From the states of photos, and the colours of their cells."""
    return _regressed((_quadratic(_blurred(colours)), _blurred(states), 1.0))


def fit_colours(encode: Callable[[Tensor], Tensor]) -> FittedColours:
    """`encode` turns pixels from -1 to 1 into states."""
    tiles = list(calibration.tiles())
    states = torch.cat([encode(pair) for pair in tiles])
    colours = F.adaptive_avg_pool2d(torch.cat(tiles), (states.shape[2], states.shape[3]))
    width = 2 * states.shape[1]
    hidden = torch.randn(_FEATURES, 1 + width, generator=torch.Generator().manual_seed(0))
    hidden *= torch.tensor([0.7, *[width**-0.5 / float(states.std())] * width])
    features = torch.cat(_features(states, hidden), 1).unflatten(2, states.shape[2:])
    apart = (_blurred(one[::2] - one[1::2]) for one in (features, colours))
    reading = _regressed((_blurred(features), _blurred(colours), 1.0), (next(apart), next(apart), _DIFFERENCES))
    return FittedColours(hidden, reading, fit_writing(states[::2], colours[::2]))
