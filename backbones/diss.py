"""A released DiSS checkpoint as a backbone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..drawing.sizes import with_area
from ..networks.conditioning import Conditioning, per_item
from ..networks.device import Placement
from ..networks.diss import WIDTHS, DissNetwork, load_diss
from ..networks.stage_table import STAGES
from ..samplers.guidance import around_null
from .base import Guidance, Model, Settings, Sizing

SIGMAS = np.sqrt(1 / np.cumprod(1 - np.linspace(1e-4, 0.02, 1000)) - 1)
"""The noise level of each of its timesteps."""
_BYTES_PER_PIXEL = 5000


class DissModel(Model):
    def __init__(self, network: DissNetwork, stage: str, place: Placement) -> None:
        self.network, self.place, self.device = network, place, place.device
        self.settings = Settings(
            STAGES[stage].diss,
            (float(SIGMAS[0]), float(SIGMAS[-1])),
            Sizing(with_area, 512, multiple=2 ** (len(WIDTHS) - 1), min_crop=256),
            Guidance(around_null),
            drafts=True,
        )

    @contextmanager
    def loaded(self, conditioning: Conditioning, sigmas: Sequence[float]) -> Iterator[Conditioning]:
        yield conditioning.to(self.place(self.network, _BYTES_PER_PIXEL * conditioning.ink.numel()))

    def denoise(self, state: Tensor, sigma: float, conditioning: Conditioning) -> Tensor:
        """Its sketch is black on white, and its strokes are white where they are unpainted."""
        assert conditioning.labels is not None
        sketch = (1 - 2 * conditioning.ink) * per_item(conditioning.has_ink)
        strokes = conditioning.palette.masked_fill(conditioning.labels == 0, 1) * per_item(conditioning.has_palette)
        timestep = state.new_full((len(state),), float(np.interp(np.log(sigma), np.log(SIGMAS), np.arange(1000))))
        return state - sigma * self.network(torch.cat([state / (1 + sigma**2) ** 0.5, sketch, strokes], 1), timestep)


class Diss:
    """It stays in float32: it predicts noise, whose rounding error the highest levels multiply by over 100."""

    def __init__(self, path: Path | str, place: Placement | None = None) -> None:
        self.network, self.place = load_diss(Path(path)), place or Placement()

    def model(self, stage: str) -> DissModel:
        return DissModel(self.network, stage, self.place)
