"""One guided run of a model, the same for every stage and backbone."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing.sizes import resize, resize_nearest
from ..formats.tensors import to_array, to_tensor
from ..samplers.callbacks import Callback, no_callback
from ..samplers.guidance import Pull, colour_projection, low_pass, region_means
from ..samplers.levels import Sampling
from ..samplers.loop import Denoiser, sample
from ..samplers.noise import Noise
from .base import Brief, Model, Result, Work

_LINES_UNTIL = 0.6


def colour_hold(realism: float) -> float:
    """The share of a region's colour error that is taken back."""
    return 1 - realism**3


@dataclass
class Run:
    model: Model
    brief: Brief
    sampling: Sampling
    regions: np.ndarray | None = None
    """The palette's regions, at the brief's size. Without them, colour is free."""
    realism: float = 1.0
    hold: float = 1.0
    watch: Callback = no_callback
    sigmas: list[float] = field(init=False)
    origin: Tensor = field(init=False)

    def __post_init__(self) -> None:
        self.sigmas = self.sampling.levels(self.model.start_at(self.realism), self.model.last_sigma, self.model.limits)
        self.origin = self.model.origin(self.brief)
        self.hold = min(1.0, self.hold * self.brief.stroke_strength)

    def _pulls(self, device: torch.device) -> list[Pull]:
        model, brief, pulls = self.model, self.brief, []
        size = self.origin.shape[2], self.origin.shape[3]

        def at_state_size(layer: np.ndarray) -> Tensor:
            return torch.from_numpy(resize(layer.astype(np.float32), size)).to(device)

        if model.line_pull and brief.ink.any():
            near = (at_state_size(brief.ink) / 64).clamp(max=1)
            smooth = low_pass([max(1, side // 4) for side in size], torch.ones_like(near))
            strength = near * min(1.0, model.line_pull * brief.sketch_strength)
            pulls.append(Pull(self.origin.to(device), lambda x: x - smooth(x), strength, until=_LINES_UNTIL))
        if self.regions is not None and model.colour_until and brief.painted.any():
            painted = at_state_size(brief.painted)
            # The origin is darker on the lines than the palette is, so those cells count for little.
            weight = painted * (1 - at_state_size(brief.ink) / 64).clamp(min=0.02)
            means = region_means(torch.from_numpy(resize_nearest(self.regions, size)).long(), weight)
            reference = model.colour_reference(brief, self.origin).to(device)
            projection = colour_projection(model.colour_axes).to(device)
            pulls.append(Pull(reference, means, painted * self.hold, projection, model.colour_until))
        return pulls

    def with_denoiser(self, work: Work[Result]) -> Result:
        """Hand `work` the model's denoiser, guided and watched."""

        def guide(denoise: Denoiser, device: torch.device) -> Result:
            pulls = self._pulls(device)

            def guided(u: Tensor, sigma: float, done: float) -> Tensor:
                x0 = denoise(u, sigma, done)
                for pull in pulls:
                    x0 = pull(x0) if done < pull.until else x0
                self.watch(done + 1 / (len(self.sigmas) - 1), lambda: self.model.preview(x0))
                return x0

            return work(guided, device)

        with torch.no_grad():
            return self.model.run(self.brief, self.origin, self.sigmas, guide)

    def draw(self, noise: Noise) -> np.ndarray:
        def work(denoise: Denoiser, device: torch.device) -> Tensor:
            start = (self.origin + self.sigmas[0] * noise(0, self.origin)).to(device)
            return sample(
                denoise, start, self.sigmas, self.sampling, noise.ahead(start, self.sigmas, self.sampling.eta)
            )

        return self.decoded(self.with_denoiser(work))

    def decoded(self, state: Tensor) -> np.ndarray:
        pixels = self.model.decode(state)
        if not (state.isfinite().all() and pixels.isfinite().all()):
            raise FloatingPointError(
                "The model gave NaN. Its file is damaged, or half precision overflowed: try --force-fp32."
            )
        return to_array(pixels)


def close_colours(picture: np.ndarray, target: np.ndarray, regions: np.ndarray, hold: float) -> np.ndarray:
    """Move each region's mean colour toward the target's, in pixels, and leave its texture as it is."""
    means = region_means(torch.from_numpy(regions).long(), torch.ones(regions.shape))
    pixels = to_tensor(picture)
    goal = torch.lerp(pixels, to_tensor(target), hold)
    # Soft corrections print no borders into smooth areas. Later rounds mend what blur and clipping lost.
    for softness in (3.0, 1.5, 0.7):
        change = means(goal - pixels)[0].permute(1, 2, 0).contiguous().numpy()
        pixels = (pixels + torch.from_numpy(cv2.GaussianBlur(change, (0, 0), softness)).permute(2, 0, 1)).clamp(-1, 1)
    return to_array(pixels)
