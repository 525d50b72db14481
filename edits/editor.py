"""Putting redrawn crops into a picture, and keeping every other pixel."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from ..backbones.base import Model
from ..drawing.changes import Box, boxes_round
from ..drawing.layers import Layers
from ..drawing.morphology import dilate, distance_to
from ..drawing.shading import with_ink
from ..drawing.sizes import Size, size_of
from ..samplers.callbacks import Callback, subtask
from ..samplers.noise import Noise


@dataclass(frozen=True)
class Change:
    """An edit within one crop."""

    box: Box
    before: Layers
    after: Layers
    coloured: np.ndarray
    """Where the picture must take the new palette's colours."""
    fresh: np.ndarray
    """Where it is drawn anew. Elsewhere it keeps its texture."""
    affected: np.ndarray
    ink: tuple[np.ndarray, np.ndarray] | None = None
    """The coverage and colour of the ink that goes over what is drawn."""


class Editor(ABC):
    def __init__(self, model: Model, canvas: Size) -> None:
        self.model, sizing = model, model.settings.sizing
        # A crop is drawn at the scale of the whole picture, so that its texture matches.
        self.scale = float(np.prod(sizing.working_size(canvas)) / np.prod(canvas)) ** 0.5
        self.context = sizing.min_crop / self.scale
        self.feather = max(3.0, self.context / 28)

    def crops(self, changed: np.ndarray) -> list[Box]:
        return boxes_round(changed, round(self.context / 4), round(self.context))

    def apply(
        self,
        values: Tensor,
        picture: np.ndarray,
        changes: Sequence[Change],
        override: np.ndarray | None,
        noise: Noise,
        callback: Callback,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The edited `values`, of which `picture` is the 8-bit form, and where they changed."""
        result, changed = values.numpy().copy(), np.zeros(size_of(picture), bool)
        for index, change in enumerate(changes):
            box = change.box
            mask = dilate(change.affected, 1.5 * self.feather) if override is None else override[box]
            if override is not None and not (change.affected & mask).any():
                change = replace(change, fresh=mask)
            if mask.any():
                drawn = self.draw(picture[box], change, mask, noise, subtask(callback, index, len(changes)))
                drawn = with_ink(drawn, *change.ink) if change.ink else drawn
                depth = np.minimum(distance_to(~mask), self.feather)
                result[box] += (depth / depth.max())[..., None] * (drawn / np.float32(255) - result[box])
                changed[box] = mask
        return result, changed

    def freshness(self, change: Change) -> np.ndarray:
        """1 where the picture is drawn anew, fading to 0 where it keeps its texture."""
        return np.clip(1.5 - distance_to(change.fresh) / (self.feather / 2), 0, 1)

    @abstractmethod
    def draw(
        self, picture: np.ndarray, change: Change, mask: np.ndarray, noise: Noise, callback: Callback
    ) -> np.ndarray:
        """The crop `picture` with the change made in it. Only what is in `mask` is used."""
