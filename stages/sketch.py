"""Stage 1: a sketch from nothing."""

from collections.abc import Iterator

import cv2
import numpy as np
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.guided import sample_items
from ..backbones.small import bundled
from ..drawing import edges, labelmap, pen, reading
from ..drawing.colour import dark_on_white
from ..drawing.layers import Layers
from ..drawing.sizes import Size
from ..formats.batches import check_limits, map_chunks
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise

INTENSITY = 0.115


def _inked(lines: np.ndarray, canvas: Size) -> np.ndarray:
    """The network's coarse square of lines, as clean ink in the middle of the canvas."""
    fine = cv2.resize(lines, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    # Close lines merge into grey on the coarse grid; their ridges still stand above it.
    marks = (fine > 60) & (fine >= cv2.GaussianBlur(fine, (0, 0), 4) * 0.95)
    gaps = labelmap.components(~marks)
    centres = pen.drop_specks(pen.skeletonize(marks | (labelmap.areas(gaps) < 16)[gaps]), 24)
    side = min(canvas)
    top, left = (canvas[0] - side) // 2, (canvas[1] - side) // 2
    ink = np.zeros(canvas, np.uint8)
    ink[top : top + side, left : left + side] = pen.draw(centres, (side, side))
    return ink


def _lines_of(draft: np.ndarray, intensity: float, canvas: Size) -> np.ndarray:
    """A draft that is already line art is read, as tracing it would double every line."""
    if np.mean(draft.min(-1) > 200) > 0.6 and np.mean(np.ptp(draft, axis=-1) > 40) < 0.02:
        return reading.read(draft).redrawn(canvas)
    return edges.trace(draft, intensity, canvas)


def draw_sketch(
    width: int = 512,
    height: int = 512,
    seed: int = 0,
    *,
    steps: int = 0,
    intensity: float = INTENSITY,
    batch_size: int = 1,
    first_item: int = 0,
    backbone: Backbone | None = None,
    sampling: Sampling | None = None,
    watch: Callback = no_callback,
) -> Tensor:
    """Dark lines on white. `intensity` is the share of a 64-pixel grid that they cover; 0 steps is the default."""
    canvas = height, width
    check_limits("The sketch", batch_size, canvas)
    model = (backbone or bundled()).model("sketch")
    sampling = model.settings.levels.resolve(sampling, steps)
    blank = model.condition(Layers.blank(model.settings.sizing.working_size(canvas)), intensity)

    def make(chunk: range, callback: Callback) -> Iterator[tuple[np.ndarray]]:
        items = {first_item + index: blank for index in chunk}
        for drawn in sample_items(model, items, canvas, Noise(seed, "sketch"), sampling, callback=callback).values():
            ink = _lines_of(drawn, intensity, canvas) if model.settings.drafts else _inked(drawn, canvas)
            yield (dark_on_white(ink),)

    return map_chunks(batch_size, watch, make, model.capacity(canvas))[0]
