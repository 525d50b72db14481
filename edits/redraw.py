"""Redrawing part of a picture on its own noise, which keeps its texture."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.guided import GuidedSampler, Strengths
from ..drawing import labelmap
from ..drawing.layers import Layers
from ..drawing.matching import match_colours
from ..drawing.sizes import Size, resize, resize_mask, resize_picture, scaled, size_of
from ..formats.recent import Identity
from ..formats.tensors import to_tensor
from ..samplers.callbacks import Callback, subtask
from ..samplers.levels import Sampling
from ..samplers.loop import invert, sample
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
        super().__init__(model, canvas, Identity(backbone), steps, repr(sampling), realism, strengths)
        self.realism, self.strengths = realism, strengths
        # Inversion needs steps that add noise, and its states are too far apart for a second-order solver.
        self.sampling = sampling or replace(model.settings.levels.with_steps(steps), eta=1.0, second_order=False)

    def draw(
        self, picture: np.ndarray, change: Change, mask: np.ndarray, noise: Noise, callback: Callback
    ) -> np.ndarray:
        crop, model, fresh = size_of(picture), self.model, self.freshness(change)
        size = scaled(crop, self.scale, model.settings.sizing.multiple)
        small, new, before = resize(picture, size), change.after.resized(size), None
        if (change.affected & (fresh == 0)).any():
            before = self._sampler(change.before.resized(size), subtask(callback, 0, 2))
            callback = subtask(callback, 1, 2)
        after = self._sampler(new, callback)
        state = model.codec.encode(to_tensor(small))
        edited = _replay(before, after, state, mask, fresh, noise)
        drawn = _restore_detail(after.decode(edited)[0], small, after.decode(state)[0], fresh)
        coloured, inside = resize_mask(change.coloured, size), resize_mask(mask, size)
        target = np.where(coloured[..., None], new.palette, small)
        drawn = match_colours(drawn, target, labelmap.relabel(4 * new.labels + 2 * coloured + inside), 1.0)
        drawn = _restore_detail(resize_picture(drawn, crop), picture, resize_picture(small, crop), fresh)
        return self.blended(picture, drawn, change)

    def _sampler(self, layers: Layers, callback: Callback) -> GuidedSampler:
        given = self.model.condition(layers)
        return GuidedSampler(self.model, given, self.sampling, self.realism, self.strengths, callback)


def _restore_detail(drawn: np.ndarray, true: np.ndarray, lossy: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """Put back what a round trip lost, or each edit of an area would wear it down further."""
    lost = (true.astype(np.float32) - lossy) * (1 - resize(fresh, size_of(true)))[..., None]
    return np.rint(drawn + lost).clip(0, 255).astype(np.uint8)


def _replay(
    before: GuidedSampler | None, after: GuidedSampler, state: Tensor, mask: np.ndarray, fresh: np.ndarray, noise: Noise
) -> Tensor:
    """Find the noise that gives `state` from the old layers, and run it again with the new.

    With no `before`, no texture is to be kept. Only what is fresh is drawn then, at half the cost.
    """
    sigmas, sampling, device = after.sigmas, after.sampling, after.model.device
    inside, anew = (
        torch.from_numpy(resize(area.astype(np.float32), (state.shape[2], state.shape[3]))).to(device) > 0.25
        for area in (mask, fresh)
    )
    own_noise, found = replace(noise, stage="inversion"), None
    if before:
        with before.denoiser() as denoise:
            found = invert(denoise, state.to(device), sigmas, sampling, own_noise)
        states = found.states
        start = torch.where(inside, states[0] + (after.origin - before.origin).to(device), states[0])
    else:
        states = [(state + sigma * own_noise(step, state)).to(device) for step, sigma in enumerate(sigmas)]
        start = states[0]
    blank = (after.origin + sigmas[0] * noise(0, state)).to(device)
    add_new_noise = noise.predrawn(blank, sigmas, sampling.eta)

    def add_noise(step: int, mean: Tensor, deviation: float) -> Tensor:
        kept = states[step + 1]
        if found:
            kept = torch.where(inside, found.add_noise(step, mean, deviation), kept)
        return torch.where(anew, add_new_noise(step, mean, deviation), kept)

    with after.denoiser() as denoise:
        return sample(denoise, torch.where(anew, blank, start), sigmas, sampling, add_noise)
