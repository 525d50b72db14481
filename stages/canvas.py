"""The canvas: a page and its strokes become a sketch and paint."""

import logging
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing import brush
from ..drawing.page import Page
from ..formats.batches import check_limits
from ..formats.inputs import ImageInput
from ..formats.strokes import Pages, key_of
from ..samplers.callbacks import Callback, no_callback

log = logging.getLogger(__name__)

MAX_COST = 2_000_000_000
"""The pixels that all of a page's strokes may visit."""


class Drawn(NamedTuple):
    sketch: Tensor
    """The page with the pen's lines, less what was erased. RGBA if the page is partly transparent."""
    paint: Tensor
    """The dabs, as RGBA."""
    picture: Tensor
    """The page as it came."""
    marks: Tensor
    """The pen's lines over the dabs, as RGBA."""


def blank_page(width: int, height: int) -> Page:
    check_limits("The blank page", 1, (height, width))
    return Page.white((height, width))


def page_of(image: Tensor, mask: Tensor | None = None, mask_meaning: str = "auto") -> Page:
    given = ImageInput("image", image, mask, mask_meaning)
    if given.count != 1:
        raise ValueError(f"A canvas holds one picture, but image has {given.count}. Pick one with Image From Batch.")
    return Page(given.rgba(0))


def _image(layer: np.ndarray, opaque: bool = False) -> Tensor:
    levels = cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB) if opaque else layer
    return torch.from_numpy(np.divide(levels, 255, dtype=np.float32))[None]


def draw_strokes(page: Page, pages: Pages, watch: Callback = no_callback) -> Drawn:
    """Draws the strokes that were made on this page. Those of other pictures are left out."""
    strokes = pages.get(key_of(page, pages), [])
    if aside := sum(map(len, pages.values())) - len(strokes):
        log.info("Sketchbridge set aside %d strokes that were made on another picture.", aside)
    if sum(stroke.cost(page.size) for stroke in strokes) > MAX_COST:
        raise ValueError(
            f"The canvas's strokes sweep over the limit of {MAX_COST // 10**6:,} megapixels. "
            "Undo some, or scale the picture down."
        )
    sketch, paint, lines = page.pixels.copy(), np.zeros_like(page.pixels), np.zeros_like(page.pixels)
    for done, stroke in enumerate(strokes):
        covered = stroke.covered(page.size)
        if stroke.tool == brush.ERASER:
            for layer in (paint, lines) if page.is_opaque else (paint, lines, sketch):
                brush.rub_out(layer, covered)
            if page.is_opaque:
                brush.lay(sketch, covered, page.bare[covered[0]])
        else:
            for layer in (paint,) if stroke.tool == brush.DAB else (lines, sketch):
                brush.lay(layer, covered, stroke.colour)
        watch(done / len(strokes), None)
    picture, dabs = _image(page.pixels, page.is_opaque), _image(paint)
    if all(stroke.tool == brush.DAB for stroke in strokes):
        return Drawn(picture, dabs, picture, dabs)
    inked = np.nonzero(lines[..., 3] > 0)
    brush.lay(paint, (inked, lines[..., 3][inked] / np.float32(255)), lines[inked][:, :3])
    return Drawn(_image(sketch, page.is_opaque), dabs, picture, _image(paint))
