"""Lines laid over a picture."""

import cv2
import numpy as np
from torch import Tensor

from ..drawing.sizes import resize, size_of
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, broadcast
from ..samplers.callbacks import Callback, no_callback

OVERLAY_STYLES = ("original ink", "half black")


def overlay(
    image: Tensor,
    sketch: Tensor,
    *,
    style: str = "original ink",
    opacity: float = 1.0,
    sketch_mask: Tensor | None = None,
    polarity: str = "auto",
    mask_meaning: str = "auto",
    watch: Callback = no_callback,
) -> Tensor:
    """The artist's own ink over a render, or the paper's overlay: half and half with black on the lines."""
    if style not in OVERLAY_STYLES:
        raise ValueError(f"An overlay's style is one of {OVERLAY_STYLES}, not {style!r}.")
    below, lines = ImageInput("image", image), ImageInput("sketch", sketch, sketch_mask, mask_meaning, polarity)

    def make(index: int, callback: Callback) -> tuple[np.ndarray]:
        picture, drawing = below.picture(index), lines.drawing(index)
        size = size_of(picture)
        alpha = drawing.ink * np.float32(opacity / 255)
        cover = resize(alpha, size)[..., None]
        original = style == "original ink"
        inked = resize(drawing.ink_colour * alpha[..., None], size) if original else cover * (picture // 2)
        return (cv2.convertScaleAbs(inked + picture * (1 - cover)),)

    return map_batch(broadcast(below, lines)[0], watch, make)[0]
