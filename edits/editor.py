"""Putting redrawn crops into a picture, and keeping every other pixel."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from torch import Tensor

from ..backbones.base import Model
from ..drawing import labelmap
from ..drawing.blending import blend
from ..drawing.changes import Box, grown
from ..drawing.layers import Layers
from ..drawing.morphology import distance_to, square, widen
from ..drawing.shading import with_ink
from ..drawing.sizes import Size, size_of
from ..formats.recent import once
from ..samplers.callbacks import Callback
from ..samplers.noise import Noise

# In pixels. No lens gives an edge as hard as a brush does.
SOFT_EDGE = 0.6


@dataclass(frozen=True)
class Change:
    """One piece of an edit, within its crop."""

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
    seen: np.ndarray | None = None
    """Where it builds on other pieces. Elsewhere it starts from the picture as it came."""


class Editor(ABC):
    def __init__(self, model: Model, canvas: Size, *settings: Hashable) -> None:
        """`settings` are all that a drawn crop depends on, beside the crop itself and the noise."""
        self.settings = (type(self), canvas, *settings)
        self.model, self.canvas, sizing = model, canvas, model.settings.sizing
        # A crop is drawn at the scale of the whole picture, so that its texture matches.
        self.scale = float(np.prod(sizing.working_size(canvas)) / np.prod(canvas)) ** 0.5
        self.context = sizing.min_crop / self.scale
        self.feather = max(3.0, self.context / 28)
        self.reach = 1.5 * self.feather

    def crop(self, box: Box) -> Box:
        return grown(box, round(max(self.context / 4, self.reach + 1)), round(self.context), self.canvas)

    def freshness(self, change: Change) -> np.ndarray:
        """1 where the picture is drawn anew, fading to 0 where it keeps its texture."""
        return np.clip(1.5 - distance_to(change.fresh) / (self.feather / 2), 0, 1)

    def blended(self, picture: np.ndarray, drawn: np.ndarray, change: Change) -> np.ndarray:
        """`drawn`, with its new paint in the light and the texture of `picture`.

        A model outlines paint, and loses what is thin. So it has no say along the paint's edge.
        """
        paint = change.coloured & change.fresh
        if not paint.any():
            return drawn
        grain, flats = self.feather / 2, change.after.palette.astype(np.float32)
        look = blend(picture, change.after, paint, grain)
        say = np.clip(distance_to(~paint) / self.feather - 0.5, 0, 1)
        modelled, flat = drawn - flats, change.after.labels * (say > 0)
        weighted, weights = (labelmap.region_means(one * say[..., None], flat) for one in (modelled, 1))
        modelled -= (weighted / weights.clip(1e-3))[flat]
        fine = modelled - cv2.GaussianBlur(modelled, (0, 0), grain)

        def energy(detail: np.ndarray) -> float:
            return float(np.square(detail * say[..., None])[paint].mean()) + 1e-6

        # More of the same takes only as much of the model's detail as fits in.
        fine *= min(1, energy(look.texture) / energy(fine)) ** 0.5
        modelled = np.where(look.continues[..., None], fine, modelled)
        # Texture is added as far as the model drew none that is as fine. Its blotches do not stand for a photo's grain.
        given, wanted = (energy(np.atleast_3d(cv2.Laplacian(one, -1))) for one in (modelled, look.texture))
        lacking = max(0, 1 - given / wanted) ** 0.5
        painted = look.colours + look.texture + say[..., None] * (modelled - (1 - lacking) * look.texture)
        rest = self.freshness(replace(change, fresh=change.fresh & ~widen(paint, 3)))
        rest = np.maximum(rest, change.coloured & ~paint)[..., None]
        ground = picture + rest * (drawn - picture.astype(np.float32))
        soft = cv2.GaussianBlur(paint.astype(np.float32), (0, 0), SOFT_EDGE)
        # The edge is softened, but a hairline keeps its strength and nothing that was painted out shows at the edge.
        cover = np.maximum(soft / cv2.dilate(soft, square(3)).clip(0.3), look.continues * np.minimum(2 * soft, 1))
        return np.rint(ground + cover[..., None] * (painted - ground)).clip(0, 255).astype(np.uint8)

    @abstractmethod
    def draw(
        self, picture: np.ndarray, change: Change, mask: np.ndarray, noise: Noise, callback: Callback
    ) -> np.ndarray:
        """The crop `picture` with the change made in it. Only what is in `mask` is used."""


class Retouching:
    """A picture as the pieces of an edit go into it.

    Each is drawn from the picture as it came and the pieces that it lies on, so no other piece can alter it.
    """

    def __init__(
        self, editor: Editor, values: Tensor, picture: np.ndarray, noise: Noise, allowed: np.ndarray | None = None
    ) -> None:
        """`picture` is the 8-bit form of `values`. No pixel changes outside `allowed`."""
        self.editor, self.values, self.picture, self.noise = editor, values.numpy(), picture, noise
        self.result, self.changed = self.values.copy(), np.zeros(size_of(picture), bool)
        self._room = None if allowed is None else distance_to(~allowed)
        self._owner, self._count = np.zeros(size_of(picture), np.int32), 0

    def under(self, box: Box, area: np.ndarray) -> np.ndarray:
        """Within a crop, the whole of each earlier piece that `area` lies on."""
        return labelmap.touched(self._owner[box], area)

    def add(self, change: Change, callback: Callback) -> None:
        callback(0, None)
        box, editor = change.box, self.editor
        mask = distance_to(change.affected) <= editor.reach
        depth = distance_to(~mask) if self._room is None else np.minimum(distance_to(~mask), self._room[box])
        if not (change.affected & (depth > 0)).any():
            return
        source, picture, foreign = self.values[box], self.picture[box], self._owner[box] > 0
        if change.seen is not None and change.seen.any():
            source = np.where(change.seen[..., None], self.result[box], source)
            picture = np.where(change.seen[..., None], cv2.convertScaleAbs(source, alpha=255), picture)
            foreign &= ~change.seen
        layers = (array for one in (change.before, change.after) for array in (one.palette, one.drawing.ink))
        areas = change.coloured, change.fresh, change.affected, change.seen, change.ink[0] if change.ink else None
        draw = partial(editor.draw, picture, change, mask, self.noise, callback)
        drawn = once(draw, editor.settings, self.noise, box[0].start, box[1].start, picture, *layers, *areas)
        callback(1, None)
        drawn = with_ink(drawn, *change.ink) if change.ink else drawn
        weight = np.minimum(depth / min(editor.feather, depth.max()), 1) * (change.affected | ~foreign)
        # A piece has its own area to itself. Round it, what the pieces add is summed.
        own, result = change.affected & (depth > 0), self.result[box]
        np.copyto(result, source, where=own[..., None])
        result += weight[..., None] * (drawn / np.float32(255) - source)
        np.copyto(result, result.clip(0, 1), where=weight[..., None] > 0)
        self._count += 1
        self._owner[box][own] = self._count
        self.changed[box] |= depth > 0
