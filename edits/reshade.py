"""Edits in the illustration look: the picture gains the difference between its old shading and its new."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..drawing.changes import Box
from ..drawing.layers import Layers
from ..drawing.sizes import Size, resize_nearest
from ..formats.recent import Identity, digest, once
from ..samplers.callbacks import Callback, subtask
from ..samplers.noise import Noise
from ..stages.shading import Shader
from .editor import Change, Editor
from .overview import Overview, shrunk


class Reshade(Editor):
    """Shading follows whole shapes, so it is drawn on an `overview` of the page, where its layers are known."""

    def __init__(self, shader: Shader, canvas: Size, overview: Overview | None = None) -> None:
        page = overview and (Identity(overview.drawing), digest(overview.sampled(overview.palette, shader.model)))
        super().__init__(
            shader.model,
            canvas,
            Identity(shader.model),
            shader.sampling,
            shader.realism,
            shader.strengths,
            shader.light,
            page,
        )
        self.shader, self.overview = shader, overview

    def draw(
        self, picture: np.ndarray, change: Change, mask: np.ndarray, noise: Noise, callback: Callback
    ) -> np.ndarray:
        unedited = self.overview and (change.seen is None or not change.seen.any())
        before = self._shading(None if unedited else change.before, change.box, noise, subtask(callback, 0, 2))
        after = self._shading(change.after, change.box, noise, subtask(callback, 1, 2))
        old, new = self._enlarged(change.before, change, *before), self._enlarged(change.after, change, *after)
        kept = 1 - self.freshness(change)
        if change.ink:
            # The ink goes on again, and what lay under it is lost. Erased ink is among what is fresh.
            kept *= change.ink[0] == 0
        drawn = np.rint(new + kept[..., None] * (picture.astype(np.float32) - old)).clip(0, 255).astype(np.uint8)
        # With the picture's own layers, its light is known and is in the shading already.
        return drawn if self.overview else self.blended(picture, drawn, change)

    def _shading(self, crop: Layers | None, box: Box, noise: Noise, callback: Callback) -> tuple[Layers, np.ndarray]:
        """The small layers of the page with `crop` in it, and their shading."""
        if self.overview:
            small = self.overview.layers(self.model, crop, box)
        else:
            assert crop is not None
            size = self.model.settings.sizing.working_size(crop.size)
            small = Layers.from_palette(crop.drawing, resize_nearest(crop.palette, size))
        # One piece's result is often the next one's start. The page's own drawing is among the settings already.
        ink = None if self.overview and small.drawing is self.overview.drawing else small.drawing.ink
        work = partial(self.shader.shading, small, small.palette, noise, callback)
        return small, once(work, self.settings, noise, small.palette, ink)

    def _enlarged(self, crop: Layers, change: Change, small: Layers, shading: np.ndarray) -> np.ndarray:
        part = shrunk(change.box, self.canvas, small.size) if self.overview else np.s_[:, :]
        small = replace(small, labels=small.labels[part])
        return self.shader.enlarged(crop.palette, small, shading[part], change.ink is not None)
