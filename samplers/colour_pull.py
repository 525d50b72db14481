"""The pull of each region's mean colour toward its flat's. It leaves texture as it is."""

import math
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

# Regions are measured on a grid of at most this many cells, each with up to this many samples along a side.
_MAX_CELLS, _MAX_SAMPLES = 192 * 192, 4
# A thin region shares its cells with its neighbours, so errors are told apart by least squares. Only this far, as
# regions that share all their cells have no one answer.
_UNMIXED = 0.85


def colour_strength(realism: float) -> float:
    """What realism means for colour, in every node: the share of a region's colour error that is taken back."""
    return 1 - realism**3


class ColourSpace:
    """How colour shows in a state. This one serves pixels. Colours are RGB from -1 to 1, on the second axis."""

    doubt = 1e-3
    """A region of this many cells is pulled half as hard, since its colour cannot be read well."""
    biased = False
    """Whether a reading errs so much that only its difference from another can be trusted."""

    def read(self, state: Tensor) -> Tensor:
        """Each cell's colour."""
        return state

    def write(self, colours: Tensor) -> Tensor:
        """The mean state of areas with these (N, 3, regions) colours."""
        return colours

    def to(self, device: torch.device) -> Self:
        return self


def _cover(labels: Tensor, grid: tuple[int, int]) -> Tensor:
    """(N, regions, cells): the share of each cell that each region takes."""
    samples, cells = min(max(labels.shape[2] // grid[0], 1), _MAX_SAMPLES), math.prod(grid)
    labels = F.interpolate(labels.float(), [side * samples for side in grid], mode="nearest-exact")
    labels = F.pixel_unshuffle(labels, samples).flatten(2).long()
    cover = torch.zeros(len(labels), int(labels.max()) + 1, cells)
    return cover.scatter_add_(1, labels, torch.full(labels.shape, samples**-2))


class ColourPull:
    """`goal` is what `space` should read in each cell. `strength` says how much a cell counts, and how far it
    is moved. An error within `tolerance` is left. All are (N, C, H, W), and a batch of one serves any batch.
    """

    def __init__(
        self, space: ColourSpace, goal: Tensor, labels: Tensor, strength: Tensor, tolerance: float = 0.0
    ) -> None:
        self.space, self.strength, self.tolerance = space.to(goal.device), strength, tolerance
        self.stride = math.ceil(math.sqrt(goal[0, 0].numel() / _MAX_CELLS))
        self.goal = self._pooled(goal)
        self.cover = _cover(labels, (self.goal.shape[2], self.goal.shape[3])).to(goal)
        self.weight = (self._pooled(strength) / strength.amax((2, 3), keepdim=True).clamp_min(1e-6)).flatten(2)
        areas, overlaps = self.weight @ self.cover.mT, (self.cover * self.weight) @ self.cover.mT
        self.colours = self._sums(self.goal) / areas.clamp_min(1e-3)
        mixing = _UNMIXED * overlaps + torch.diag_embed((1 - _UNMIXED) * areas[:, 0] + space.doubt)
        self.unmixing = torch.linalg.inv(mixing.cpu()).to(goal)

    def _pooled(self, layer: Tensor) -> Tensor:
        return F.avg_pool2d(layer, self.stride, ceil_mode=True) if self.stride > 1 else layer

    def _sums(self, layer: Tensor) -> Tensor:
        return (layer.flatten(2) * self.weight) @ self.cover.mT

    def __call__(self, x0: Tensor) -> Tensor:
        error = self._sums(self.goal - self._pooled(self.space.read(x0))) @ self.unmixing
        error = error * (1 - self.tolerance / error.norm(dim=1, keepdim=True).clamp_min(1e-9)).clamp_min(0)
        shifts = self.space.write(self.colours) - self.space.write(self.colours - error)
        shift = (shifts @ self.cover).unflatten(2, self.goal.shape[2:])
        return x0.addcmul(
            self.strength, F.interpolate(shift, x0.shape[2:], mode="bilinear") if self.stride > 1 else shift
        )
