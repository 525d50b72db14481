"""A picture's layers: its lines and its flats."""

import cv2
import numpy as np
from torch import Tensor

from ..drawing import edges, labelmap, regions, segments
from ..drawing.colour import dark_on_white
from ..drawing.reading import WORKING_SIDE
from ..drawing.sizes import at_most, resize, resize_nearest, size_of
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, MaskInput
from ..samplers.callbacks import Callback, no_callback

PALETTE_STYLES = ("flats", "blurred")
FLATS = 24
# Of the side: enough to hide the edges, which the sketch is there to give.
_BLUR = 1 / 36


def _with_objects(labels: np.ndarray, objects: MaskInput) -> np.ndarray:
    """Each mask becomes one flat. Where masks overlap, the smaller lies on top."""
    own = labels.max()
    for index in objects.masks.sum((1, 2)).argsort(descending=True).tolist():
        labels = np.where(objects.at(index, "image", size_of(labels)) > 127, own + 1 + index, labels)
    parts = labelmap.connected(labels)
    # Our own borders lie close to the masks' but not on them, which leaves slivers.
    kept = (labels > own) | labelmap.touched(parts, cv2.erode((labels <= own).view(np.uint8), None, iterations=3) > 0)
    return labelmap.relabel(labelmap.fill_nearest(labels * kept))


def _flats(picture: np.ndarray, count: int, objects: MaskInput | None) -> np.ndarray:
    small = resize(picture, at_most(size_of(picture), WORKING_SIDE))
    labels = regions.follow(segments.segment(small, [count])[0], small)
    labels = _with_objects(labels, objects) if objects else labels
    return resize_nearest(labelmap.flatten(small, labels), size_of(picture))


def _blurred(picture: np.ndarray) -> np.ndarray:
    small = resize(picture, at_most(size_of(picture), 128))
    return resize(cv2.GaussianBlur(small, (0, 0), (small.size / 3) ** 0.5 * _BLUR), size_of(picture))


def extract(
    image: Tensor,
    *,
    intensity: float = edges.INTENSITY,
    flats: int = FLATS,
    palette_style: str = "flats",
    segment_masks: Tensor | None = None,
    watch: Callback = no_callback,
) -> tuple[Tensor, Tensor]:
    """The sketch and the palette. `segment_masks` holds one mask for each object of a single picture."""
    layer, objects = ImageInput("image", image), MaskInput.unless_empty("segment_masks", segment_masks)
    if palette_style not in PALETTE_STYLES:
        raise ValueError(f"A palette's style is one of {PALETTE_STYLES}, not {palette_style!r}.")
    if objects and layer.count > 1:
        raise ValueError(
            f"segment_masks are the objects of one picture, but image has {layer.count}. Send one at a time."
        )

    def make(index: int, callback: Callback) -> tuple[np.ndarray, np.ndarray]:
        picture = layer.picture(index)
        palette = _flats(picture, flats, objects) if palette_style == "flats" else _blurred(picture)
        return dark_on_white(edges.trace(picture, intensity, layer.size)), palette

    sketch, palette = map_batch(layer.count, watch, make)
    return sketch, palette
