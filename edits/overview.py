"""The whole page made small, so that a model sees each piece of an edit in its place at a fixed cost."""

from dataclasses import dataclass, field

import numpy as np

from ..backbones.base import Model
from ..drawing.changes import Box
from ..drawing.layers import Layers
from ..drawing.reading import Drawing
from ..drawing.sizes import Size, at_most, resize_nearest, size_of

# A drawing's centre lines are found at no more than this side.
_LINES_SIDE = 512


def shrunk(box: Box, canvas: Size, size: Size) -> Box:
    """Where a box lies on the page at another size. It is never empty."""

    def span(axis: slice, old: int, new: int) -> slice:
        start = min(round(axis.start * new / old), new - 1)
        return slice(start, max(round(axis.stop * new / old), start + 1))

    return span(box[0], canvas[0], size[0]), span(box[1], canvas[1], size[1])


def bare(ink: np.ndarray) -> Drawing:
    """A drawing that is only its ink's coverage."""
    return Drawing(np.broadcast_to(np.uint8(255), (*ink.shape, 3)), ink, np.broadcast_to(False, ink.shape))


@dataclass
class Overview:
    drawing: Drawing
    palette: np.ndarray
    _lines: np.ndarray | None = field(default=None, init=False)

    def layers(self, model: Model, crop: Layers | None, box: Box) -> Layers:
        """The page's layers at the model's working size, with `crop` in place of what lay in `box`."""
        palette = self.sampled(self.palette, model, None if crop is None else crop.palette, box)
        if crop is None or np.array_equal(crop.drawing.ink, self.drawing.ink[box]):
            return Layers.from_palette(self.drawing, palette)
        if self._lines is None:
            self._lines = self.drawing.lines_at(at_most(self.drawing.size, _LINES_SIDE))
        lines = self._lines.copy()
        part = lines[shrunk(box, self.drawing.size, size_of(lines))]
        part[:] = crop.drawing.lines_at(size_of(part))
        return Layers.from_palette(bare(lines * np.uint8(255)), palette)

    def sampled(
        self, page: np.ndarray | None, model: Model, crop: np.ndarray | None = None, box: Box = np.s_[:, :]
    ) -> np.ndarray:
        """`page`, or zeros, at the working size and unmixed, with `crop` in `box`."""
        size = model.settings.sizing.working_size(self.drawing.size)
        small = np.zeros(size, np.int32) if page is None else resize_nearest(page, size)
        if crop is not None:
            places = (
                (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(size, self.drawing.size, strict=True)
            )
            rows, columns = (place - axis.start for place, axis in zip(places, box, strict=True))
            down, across = (rows >= 0) & (rows < len(crop)), (columns >= 0) & (columns < crop.shape[1])
            small[np.ix_(down, across)] = crop[np.ix_(rows[down], columns[across])]
        return small
