"""Redrawing part of a picture on its own noise, and keeping every other pixel."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..backbones.base import Brief, Model
from ..backbones.guided import Run, close_colours
from ..drawing import labelmap, segments
from ..drawing.changes import Box, boxes_round
from ..drawing.morphology import dilate, distance_to
from ..drawing.reading import Drawing
from ..drawing.sizes import Size, resize, resize_mask, resize_nearest, resize_picture, scaled, size_of
from ..formats.tensors import to_tensor
from ..samplers.callbacks import Callback, subtask
from ..samplers.levels import Sampling
from ..samplers.loop import Denoiser, invert, sample
from ..samplers.noise import Noise


@dataclass(frozen=True)
class Change:
    """An edit within one crop."""

    drawings: tuple[Drawing, Drawing]
    """Before and after, as are the palettes."""
    palettes: tuple[np.ndarray, np.ndarray]
    coloured: np.ndarray
    """Where the picture must take the new palette's colours."""
    fresh: np.ndarray
    """Where it is drawn anew. Elsewhere it keeps its texture."""
    affected: np.ndarray


@dataclass
class Redraw:
    model: Model
    canvas: Size
    steps: int
    chosen: Sampling | None
    """The user's own sampling, in place of `steps`."""
    realism: float
    sketch_strength: float
    stroke_strength: float

    def __post_init__(self) -> None:
        # A crop is drawn at the scale of the whole picture, so that its texture matches.
        self.scale = float(np.prod(self.model.working_size(self.canvas)) / np.prod(self.canvas)) ** 0.5
        self.feather = max(3.0, self.model.least_context / 28 / self.scale)
        # Inversion needs steps that add noise, and its states are too far apart for a second-order solver.
        self.sampling = self.chosen or replace(self.model.with_steps(self.steps), eta=1.0, second_order=False)

    def apply(
        self,
        values: Tensor,
        picture: np.ndarray,
        suspect: np.ndarray,
        override: np.ndarray | None,
        find: Callable[[Box], Change],
        noise: Noise,
        watch: Callback,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The edited `values`, and where they changed. `find` examines each crop that holds `suspect` pixels."""
        result, changed = values.numpy().copy(), np.zeros(self.canvas, bool)
        context = self.model.least_context / self.scale
        boxes = boxes_round(suspect if override is None else override, round(context / 4), round(context))
        for index, box in enumerate(boxes):
            change = find(box)
            mask = dilate(change.affected, 1.5 * self.feather) if override is None else override[box]
            if override is not None and not (change.affected & mask).any():
                change = replace(change, fresh=mask)
            if mask.any():
                drawn = self._draw(picture[box], change, mask, noise, subtask(watch, index, len(boxes)))
                depth = np.minimum(distance_to(~mask), self.feather)
                cover = (depth / depth.max())[..., None]
                result[box] += cover * (drawn / np.float32(255) - result[box])
                changed[box] = mask
        return result, changed

    def _draw(self, picture: np.ndarray, change: Change, mask: np.ndarray, noise: Noise, watch: Callback) -> np.ndarray:
        crop, model = size_of(picture), self.model
        size = scaled(crop, self.scale, model.multiple)
        small, everywhere = resize(picture, size), np.ones(size, bool)
        regions = [segments.regions_of(resize_nearest(palette, size)) for palette in change.palettes]
        before, after = (
            Run(
                model,
                Brief(
                    model.ink(drawing, size),
                    resize(palette, size),
                    everywhere,
                    0,
                    self.sketch_strength,
                    self.stroke_strength,
                ),
                self.sampling,
                labels,
                self.realism,
                watch=subtask(watch, index, 2),
            )
            for index, (drawing, palette, labels) in enumerate(
                zip(change.drawings, change.palettes, regions, strict=True)
            )
        )
        fresh = np.clip(1.5 - distance_to(change.fresh) / (self.feather / 2), 0, 1)
        state = model.encode(to_tensor(small))
        edited = _replay(before, after, state, mask, fresh, noise)

        def with_detail(drawn: np.ndarray, true: np.ndarray, lossy: np.ndarray) -> np.ndarray:
            """Put back what a round trip lost, or each edit of an area would wear it down further."""
            lost = (true.astype(np.float32) - lossy) * (1 - resize(fresh, size_of(true)))[..., None]
            return np.rint(drawn + lost).clip(0, 255).astype(np.uint8)

        drawn = with_detail(after.decoded(edited), small, before.decoded(state))
        coloured, inside = resize_mask(change.coloured, size), resize_mask(mask, size)
        target = np.where(coloured[..., None], after.brief.palette, small)
        drawn = close_colours(drawn, target, labelmap.relabel(4 * regions[1] + 2 * coloured + inside), 1.0)
        return with_detail(resize_picture(drawn, crop), picture, resize_picture(small, crop))


def _replay(before: Run, after: Run, state: Tensor, mask: np.ndarray, fresh: np.ndarray, noise: Noise) -> Tensor:
    """Find the noise that gives `state` from the old layers, and run it again with the new."""
    sigmas, sampling, own = before.sigmas, before.sampling, replace(noise, stage="inversion")
    found = before.with_denoiser(lambda denoise, device: invert(denoise, state.to(device), sigmas, sampling, own))

    def work(denoise: Denoiser, device: torch.device) -> Tensor:
        inside, anew = (
            torch.from_numpy(resize(area.astype(np.float32), (state.shape[2], state.shape[3]))).to(device) > 0.25
            for area in (mask, fresh)
        )
        moved = found.states[0] + (after.origin - before.origin).to(device)
        blank = (after.origin + sigmas[0] * noise(0, state)).to(device)
        new_noise = noise.ahead(blank, sigmas, sampling.eta)

        def disturb(step: int, mean: Tensor, deviation: float) -> Tensor:
            free = torch.where(anew, new_noise(step, mean, deviation), found.disturb(step, mean, deviation))
            return torch.where(inside, free, found.states[step + 1])

        return sample(
            denoise, torch.where(inside, torch.where(anew, blank, moved), found.states[0]), sigmas, sampling, disturb
        )

    return after.with_denoiser(work)
