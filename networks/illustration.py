"""The networks of the illustration look, which also see a drawing's form and the light."""

import numpy as np
import torch
from torch import Tensor

from ..drawing.form import FORM_CHANNELS, POSITION_CHANNELS, Light, form_of, positions_of
from .conditioning import Conditioning, per_item
from .stage import StageNetwork
from .stage_table import Architecture


class IllustrationNetwork(StageNetwork):
    """A bridge from the palette alone: the ink stays a layer of its own, so no result holds it."""

    def widths_in(self) -> tuple[int, int]:
        return 3 + 1 + 4 + FORM_CHANNELS + POSITION_CHANNELS * self.architecture.positions, 16

    def features(self, ink: np.ndarray, labels: np.ndarray, ground: np.ndarray, light: Light = (0, 0)) -> np.ndarray:
        """(H, W, C): what it is shown of a drawing's form."""
        form = form_of(ink, labels, ground, light)
        return np.dstack([form, positions_of(labels, ground, light)]) if self.architecture.positions else form

    def origin(self, given: Conditioning) -> Tensor:
        if not self.stage.takes_palette:
            return torch.zeros_like(given.palette)
        return given.palette * per_item(given.has_palette)

    def _inputs(self, given: Conditioning, shown: Tensor) -> list[Tensor]:
        assert given.labels is not None and given.features is not None
        painted = (given.labels > 0) * per_item(given.has_palette)
        layers = [2 * given.ink * per_item(given.has_ink), 2 * given.palette * painted, painted, given.features]
        return [layer * shown for layer in layers]

    def _style(self, given: Conditioning) -> Tensor:
        assert given.designed is not None
        return given.designed

    def _labels(self, sigma: Tensor, given: Conditioning) -> Tensor:
        assert given.light is not None
        return torch.cat([super()._labels(sigma, given), 2 * given.light], 1)


def network_for(architecture: Architecture) -> StageNetwork:
    return {"photo": StageNetwork, "illustration": IllustrationNetwork}[architecture.look](architecture)
