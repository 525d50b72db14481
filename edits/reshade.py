"""Edits in the illustration look: the picture gains the difference between its old shading and its new."""

from collections.abc import Callable

import numpy as np

from ..drawing.layers import Layers
from ..drawing.reading import Drawing
from ..drawing.sizes import Size, size_of
from ..samplers.callbacks import Callback, subtask
from ..samplers.noise import Noise
from ..stages.shading import Shader
from .editor import Change, Editor

Page = tuple[Drawing, np.ndarray]
"""A drawing and its palette."""


class Reshade(Editor):
    """Shading follows whole shapes, so it is drawn from the whole `pages`, before and after, where they are known."""

    def __init__(self, shader: Shader, canvas: Size, pages: Callable[[], tuple[Page, Page]] | None = None) -> None:
        super().__init__(shader.model, canvas)
        self.shader, self.pages = shader, pages
        self._shaded_pages: list[np.ndarray] = []

    def draw(
        self, picture: np.ndarray, change: Change, mask: np.ndarray, noise: Noise, callback: Callback
    ) -> np.ndarray:
        if self.pages:
            self._shaded_pages = self._shaded_pages or self._shade(self.pages(), noise, callback)
            old, new = (shaded[change.box] for shaded in self._shaded_pages)
        else:
            crops = ((layers.drawing, layers.palette) for layers in (change.before, change.after))
            old, new = self._shade(tuple(crops), noise, callback)
        kept = 1 - self.freshness(change)
        if change.ink:
            # The ink goes on again, and what lay under it is lost. Erased ink is among what is fresh.
            kept *= change.ink[0] == 0
        return np.rint(new + kept[..., None] * (picture.astype(np.float32) - old)).clip(0, 255).astype(np.uint8)

    def _shade(self, pages: tuple[Page, ...], noise: Noise, callback: Callback) -> list[np.ndarray]:
        size = self.model.settings.sizing.working_size(size_of(pages[0][1]))
        return [
            self.shader(Layers.from_palette(drawing, palette, size), palette, noise, subtask(callback, index, 2))
            for index, (drawing, palette) in enumerate(pages)
        ]
