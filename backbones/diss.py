"""A released DiSS checkpoint as a backbone."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..drawing.sizes import Size, with_area
from ..formats.tensors import to_tensor
from ..networks.device import Placement
from ..networks.diss import WIDTHS, DissNetwork, load_diss
from ..samplers.guidance import around_null, blend
from ..samplers.levels import Sampling
from .base import Brief, Model, Result, Work

SIGMAS = np.sqrt(1 / np.cumprod(1 - np.linspace(1e-4, 0.02, 1000)) - 1)
"""The noise level of each of its timesteps."""


class DissModel(Model):
    drafts = True
    limits = float(SIGMAS[0]), float(SIGMAS[-1])
    starts = 0.5, limits[1]
    multiple = 2 ** (len(WIDTHS) - 1)
    least_context = 256

    def __init__(self, network: DissNetwork, stage: str, place: Placement) -> None:
        self.network, self.place = network, place
        self.sampling = Sampling(20 if stage == "image" else 10, second_order=True)
        self.last_sigma = 0.03 if stage == "image" else 0.3

    def working_size(self, canvas: Size) -> Size:
        return with_area(canvas, 512, self.multiple)

    def run(self, brief: Brief, origin: Tensor, sigmas: list[float], work: Work[Result]) -> Result:
        weights = around_null(
            brief.sketch_strength * bool(brief.ink.any()), brief.stroke_strength * bool(brief.painted.any())
        )
        device = self.place(self.network, 5000 * len(weights) * brief.ink.size)
        sketch = 1 - 2 * brief.coverage()
        strokes = to_tensor(np.where(brief.painted[..., None], brief.palette, np.uint8(255)))
        given = torch.cat([torch.cat([sketch * lines, strokes * paint], 1) for lines, paint in weights]).to(device)

        def denoise(u: Tensor, sigma: float, done: float) -> Tensor:
            timestep = u.new_full((len(given),), float(np.interp(np.log(sigma), np.log(SIGMAS), np.arange(1000))))
            x = (u / (1 + sigma**2) ** 0.5).expand(len(given), -1, -1, -1)
            return (u - sigma * blend(self.network(torch.cat([x, given], 1), timestep), weights)).clamp(-1, 1)

        return work(denoise, device)


class Diss:
    def __init__(self, path: Path | str, place: Placement | None = None) -> None:
        self.network, self.place = load_diss(Path(path)), place or Placement()

    def model(self, stage: str) -> DissModel:
        return DissModel(self.network, stage, self.place)
