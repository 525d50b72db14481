"""Redrawing part of a picture on its own noise, which keeps its texture."""

from collections import deque
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.guided import GuidedSampler, Strengths
from ..drawing import labelmap
from ..drawing.changes import Box
from ..drawing.layers import Layers
from ..drawing.matching import match_colours
from ..drawing.sizes import Size, resize, resize_mask, resize_picture, scaled, size_of
from ..formats.recent import Identity
from ..formats.tensors import to_tensor
from ..samplers.callbacks import Callback, subtask
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from .editor import Change, Editor


class Redraw(Editor):
    def __init__(
        self,
        backbone: Backbone,
        canvas: Size,
        steps: int,
        sampling: Sampling | None,
        realism: float,
        strengths: Strengths,
    ) -> None:
        model = backbone.model("image")
        super().__init__(model, canvas, Identity(backbone), steps, sampling, realism, strengths)
        self.realism, self.strengths = realism, strengths
        self.sampling = model.settings.levels.resolve(sampling, steps)
        if sampling is None:
            # Steps that add noise forget their start sooner, which lets a change take hold.
            self.sampling = replace(self.sampling, eta=1.0, second_order=False)

    def draw(
        self, picture: np.ndarray, change: Change, mask: np.ndarray, noise: Noise, callback: Callback
    ) -> np.ndarray:
        crop, model, fresh = size_of(picture), self.model, self.freshness(change)
        size = scaled(crop, self.scale, model.settings.sizing.multiple)
        small, new, before = resize(picture, size), change.after.resized(size), None
        if (change.affected & (fresh == 0)).any():
            before = self._sampler(change.before.resized(size), change.box, noise, subtask(callback, 0, 2))
            callback = subtask(callback, 1, 2)
        after = self._sampler(new, change.box, noise, callback)
        state = model.codec.encode(to_tensor(small)).to(model.device)
        edited = _replay(before, after, state, mask, fresh, noise)
        drawn = _restore_detail(after.decode(edited)[0], small, after.decode(state)[0], fresh)
        coloured, inside = resize_mask(change.coloured, size), resize_mask(mask, size)
        target = np.where(coloured[..., None], new.palette, small)
        drawn = match_colours(drawn, target, labelmap.relabel(4 * new.labels + 2 * coloured + inside), 1.0)
        drawn = _restore_detail(resize_picture(drawn, crop), picture, resize_picture(small, crop), fresh)
        return self.blended(picture, drawn, change)

    def _sampler(self, layers: Layers, box: Box, noise: Noise, callback: Callback) -> GuidedSampler:
        given = self.model.condition(layers).placed(noise.items(1)[0], self.canvas, box)
        return GuidedSampler(self.model, given, self.sampling, self.realism, self.strengths, callback)


def _restore_detail(drawn: np.ndarray, true: np.ndarray, lossy: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """Put back what a round trip lost, or each edit of an area would wear it down further."""
    lost = (true.astype(np.float32) - lossy) * (1 - resize(fresh, size_of(true)))[..., None]
    return np.rint(drawn + lost).clip(0, 255).astype(np.uint8)


def _replay(
    before: GuidedSampler | None, after: GuidedSampler, state: Tensor, mask: np.ndarray, fresh: np.ndarray, noise: Noise
) -> Tensor:
    """Find what the model's estimates lack of `state` under the old layers, and add that under the new.

    Both runs take the same noise, so with no change they are one run, under any solver. With no `before`, no
    texture is to be kept. Only what is fresh is drawn then, at half the cost.
    """
    inside, anew = (
        torch.from_numpy(resize(area.astype(np.float32), (state.shape[2], state.shape[3]))).to(state.device) > 0.25
        for area in (mask, fresh)
    )
    origin, residuals = state, deque[tuple[float, Tensor]]()

    def known(u: Tensor, sigma: float) -> Tensor:
        residuals.append((sigma, state - denoise(u, sigma)))
        return state

    def edited(u: Tensor, sigma: float) -> Tensor:
        x0, kept = denoise(u, sigma), state
        if before:
            if not residuals or residuals[0][0] != sigma:
                raise ValueError("This sampler chooses its own steps, so an edit cannot repeat them. Choose another.")
            kept = torch.where(inside, x0 + residuals.popleft()[1], state)
        return torch.where(anew, x0, kept)

    if before:
        with before.denoiser() as denoise:
            before.solve(known, state, noise)
        origin = torch.where(inside, state + (after.origin - before.origin).to(state), state)
    with after.denoiser() as denoise:
        return after.solve(edited, torch.where(anew, after.origin.to(state), origin), noise)
