"""Which pixels of a layer are marks, given a mask that may be LoadImage's or Painter's."""

import cv2
import numpy as np

from .colour import on_paper
from .sizes import at_most, resize_nearest, size_of

MASK_MEANINGS = ("auto", "1 is transparent", "1 is painted")
# LoadImage's decoder can leave an opaque pixel's mask a level or two above 0.
ROUNDING = 3


def _sides(picture: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Samples of the colours where the mask is wholly 0, and wholly 1."""
    size = at_most(size_of(mask), 512)
    picture, mask = resize_nearest(picture, size), resize_nearest(mask, size)
    return picture[mask <= ROUNDING], picture[mask >= 255 - ROUNDING]


def _is_empty(colours: np.ndarray) -> bool:
    """Black or white throughout, as transparent pixels and Painter's background are."""
    return len(colours) > 0 and bool(np.mean(colours < 8) > 0.99 or np.mean(colours > 247) > 0.99)


def _is_colourful(colours: np.ndarray) -> bool:
    return len(colours) > 0 and bool(np.mean(np.ptp(colours, axis=1) > 24) > 0.2)


def is_painters(picture: np.ndarray, mask: np.ndarray, meaning: str) -> bool:
    """Whether 1 marks the paint. Colour against emptiness decides; failing that, the marks are the smaller side."""
    if meaning not in MASK_MEANINGS:
        raise ValueError(f"A mask's meaning is one of {MASK_MEANINGS}, not {meaning!r}.")
    if meaning != "auto":
        return meaning == "1 is painted"
    zeros, ones = _sides(picture, mask)
    on_white = _is_empty(zeros) and zeros.mean() > 128 and len(ones) > 0 and not _is_empty(ones)
    if on_white or (_is_empty(zeros) and _is_colourful(ones)):
        return True
    if _is_empty(ones) and _is_colourful(zeros):
        return False
    return bool(mask.mean() < 127.5)


def opacity(picture: np.ndarray, mask: np.ndarray, meaning: str) -> np.ndarray:
    return mask if is_painters(picture, mask, meaning) else 255 - mask


def as_page(picture: np.ndarray, mask: np.ndarray, meaning: str) -> np.ndarray:
    """A masked sketch as an opaque drawing, on paper that its lines show against."""
    painters = is_painters(picture, mask, meaning)
    alpha = mask if painters else 255 - mask
    below = _sides(picture, mask)[0]
    if painters and len(below) and np.ptp(below, axis=0).max() > 32:
        # Painter drew on top of another picture, and has already merged the two.
        return picture
    marks = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[alpha > alpha.max() // 2]
    return on_paper(picture, alpha, 0 if marks.size and np.mean(marks > 200) > 0.97 else 255)
