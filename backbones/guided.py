"""One guided run of a model, the same for every stage and backbone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..drawing.sizes import Size
from ..formats.tensors import to_array
from ..networks.conditioning import Conditioning
from ..samplers.callbacks import Callback, no_callback, subtask
from ..samplers.colour_pull import ColourPull
from ..samplers.guidance import Filter, Pull, blend, low_pass, merged
from ..samplers.levels import Sampling
from ..samplers.loop import Denoiser, sample
from ..samplers.noise import Noise
from .base import Model

_LINES_UNTIL = 0.6
# A cell of the state counts as a line once ink covers this much of it.
_INKED_CELL = 64 / 255


@dataclass(frozen=True)
class Strengths:
    sketch: float = 1.0
    stroke: float = 1.0
    colour: float = 1.0
    """The share of a region's colour error that is taken back, at a stroke strength of 1."""
    concat_until: float = 1.0

    @property
    def colour_pull(self) -> float:
        return min(1.0, self.colour * self.stroke)


_FULL_STRENGTH = Strengths()


class GuidedSampler:
    """`realism` sets the noise level at which the run starts."""

    def __init__(
        self,
        model: Model,
        conditioning: Conditioning,
        sampling: Sampling | None = None,
        realism: float = 1.0,
        strengths: Strengths = _FULL_STRENGTH,
        callback: Callback = no_callback,
    ) -> None:
        self.model, self.strengths, self.callback = model, strengths, callback
        self.sampling = sampling or model.settings.levels.sampling
        self.sigmas = model.levels(self.sampling, realism)
        self.origin = model.origin(conditioning, strengths.sketch)
        self.conditioning = replace(conditioning, origin=self.origin)

    def sample(self, noise: Noise) -> list[np.ndarray]:
        """Each item's picture."""
        return self.decode(self.final_state(noise))

    def final_state(self, noise: Noise) -> Tensor:
        with self.denoiser() as denoise:
            return self.solve(denoise, self.origin, noise)

    def solve(self, denoise: Denoiser, origin: Tensor, noise: Noise) -> Tensor:
        """From `origin` with noise on it, down this run's levels. It runs inside `denoiser`."""
        origin, sigmas, sampling = origin.to(self.model.device), self.sigmas, self.sampling
        if sampling.solver:
            return sampling.solver(self.model, denoise, origin, sigmas, noise)
        start = origin + sigmas[0] * noise(0, origin)
        return sample(denoise, start, sigmas, sampling, noise.predrawn(start, sigmas, sampling.eta))

    @contextmanager
    def denoiser(self) -> Iterator[Denoiser]:
        """The model's denoiser, with its passes blended and its estimates pulled toward the layers."""
        model, strengths, items = self.model, self.strengths, self.conditioning
        passes = model.settings.guidance.passes(strengths.sketch, strengths.stroke)
        weights = merged(passes, bool(items.has_ink.any()), bool(items.has_palette.any()))
        with torch.no_grad(), model.loaded(items.for_passes(list(weights)), self.sigmas) as shown:
            hidden, pulls = replace(shown, concatenated=torch.zeros_like(shown.concatenated)), self._pulls()

            def denoise(u: Tensor, sigma: float) -> Tensor:
                # Another solver may ask between the levels, and rounds them.
                step, steps = sum(level > sigma * 1.001 for level in self.sigmas[:-2]), len(self.sigmas) - 1
                given = shown if step / steps < strengths.concat_until else hidden
                x0 = model.codec.clip(blend(model.denoise(u.repeat(len(weights), 1, 1, 1), sigma, given), weights))
                for pull, until in pulls:
                    x0 = pull(x0) if step / steps < until else x0
                self.callback((step + 1) / steps, lambda: model.codec.preview(x0))
                return x0

            yield denoise

    def decode(self, state: Tensor) -> list[np.ndarray]:
        return [to_array(item) for item in self.pixels(state).split(1)]

    def pixels(self, state: Tensor) -> Tensor:
        pixels = self.model.codec.decode(state)
        if not (state.sum().isfinite() and pixels.sum().isfinite()):
            raise FloatingPointError(
                "The model gave NaN. Its file is damaged, or half precision overflowed: try --force-fp32."
            )
        return pixels

    def _pulls(self) -> list[tuple[Filter, float]]:
        """Each pull, and the share of the steps in which it acts."""
        model, given = self.model, self.conditioning
        pulls: list[tuple[Filter, float]] = []
        guidance, size = model.settings.guidance, self.origin.shape[2:]

        def at_state_size(layer: Tensor) -> Tensor:
            return F.interpolate(layer.float(), size, mode="area").to(model.device)

        if guidance.line_pull and given.has_ink.any():
            on_lines = (at_state_size(given.ink) / _INKED_CELL).clamp(max=1)
            smooth = low_pass([max(1, side // 4) for side in size], torch.ones_like(on_lines))
            strength = on_lines * min(1.0, guidance.line_pull * self.strengths.sketch)
            pulls.append((Pull(self.origin.to(model.device), lambda x: x - smooth(x), strength), _LINES_UNTIL))
        if guidance.colour_until and given.labels is not None and given.labels.any():
            painted = at_state_size(given.labels > 0)
            goal = model.colour_goal(given, self.strengths.sketch).to(model.device)
            pull = ColourPull(model.codec.colours, goal, given.labels, painted * self.strengths.colour_pull)
            pulls.append((pull, guidance.colour_until))
        return pulls


def sample_items(
    model: Model,
    items: Mapping[int, Conditioning],
    canvas: Size,
    noise: Noise,
    sampling: Sampling | None = None,
    realism: float = 1.0,
    strengths: Strengths = _FULL_STRENGTH,
    callback: Callback = no_callback,
) -> dict[int, np.ndarray]:
    """A picture for each item, by its number. Items with the same kinds of layers take the same passes, together."""
    groups: dict[tuple[bool, bool], list[int]] = defaultdict(list)
    for item, given in items.items():
        groups[bool(given.has_ink), bool(given.has_palette)].append(item)
    pictures: dict[int, np.ndarray] = {}
    for done, group in enumerate(groups.values()):
        batch = Conditioning.cat([items[item].placed(item, canvas) for item in group])
        run = GuidedSampler(model, batch, sampling, realism, strengths, subtask(callback, done, len(groups)))
        pictures.update(zip(group, run.sample(replace(noise, item=tuple(group))), strict=True))
    return pictures
