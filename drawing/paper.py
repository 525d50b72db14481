"""The paper under a drawing: its polarity, its colour under uneven light, and the desk round it."""

from dataclasses import dataclass

import cv2
import numpy as np

from . import labelmap
from .colour import channel_max, difference, to_lab
from .morphology import blur_known, close, erode, gradient, square
from .sizes import at_most, resize, rim, side_of, size_of

# Light changes slowly, so the paper is measured at this side. Hatching is still strokes at the finer one.
_SIDE, _FINE_SIDE = 192, 768
# Paper changes by fewer levels than this from one pixel to the next, and grain lifts a closing by less.
_EVEN, _GRAIN = 10, 16
# Areas apart from the main one are paper if they are within this many levels of it, and this far in CIELAB's a and b.
_SAME_SHADE, _SAME_TINT = 6, 12
# Paper is measured where at least this share of it shows between the marks.
_SEEN = 0.25
# In choosing the paper, a unit of chroma counts against an area as this much lightness counts for it.
_CHROMA_COST = 0.7
# A page on a desk takes at least this share of the picture and of its own bounding rectangle; the desk is this dark.
_SMALLEST_PAGE, _RECTANGULAR, _DESK_LIGHT = 0.15, 0.85, 0.75


@dataclass(frozen=True)
class Paper:
    """At a small size."""

    colour: np.ndarray
    """Everywhere, under the marks too."""
    bare: float
    """The share of the picture that is paper with at most lines on it."""
    desk: np.ndarray | None

    @property
    def tint(self) -> float:
        """How far apart its channels lie."""
        return float(np.ptp(np.median(self.colour, axis=(0, 1))))


def has_light_lines(picture: np.ndarray) -> bool:
    """Beside a line, the even pixels are the paper's. The edge of a solid or a desk has even pixels of both tones."""
    small = resize(picture, at_most(size_of(picture), 2 * _SIDE))
    grey = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    window = square(max(3, side_of(size_of(grey)) / 8))
    lightest, darkest = cv2.dilate(grey, window).astype(np.int32), cv2.erode(grey, window).astype(np.int32)
    even = 4 * gradient(grey).astype(np.int32) < lightest - darkest
    lighter = (2 * grey.astype(np.int32) - lightest - darkest)[even].sum()
    return bool(lighter < 0 if lighter else np.median(grey) < 128)


def _extend(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Continue the known colours smoothly over the rest."""
    return blur_known(colours, known, {1: 1, 9: 1e-2}, 1e-4)


def _desk(ground: np.ndarray, bare: np.ndarray) -> np.ndarray | None:
    """What surrounds the paper, if that is a rectangle on something darker."""
    if rim(bare).mean() > 0.5 or bare.mean() < _SMALLEST_PAGE:
        return None
    hull, page = cv2.convexHull(cv2.findNonZero(bare.view(np.uint8))), np.zeros(bare.shape, np.uint8)
    desk = cv2.fillConvexPoly(page, hull, (1,)) == 0
    rectangular = cv2.contourArea(hull) > _RECTANGULAR * np.prod(cv2.minAreaRect(hull)[1])
    lightness = to_lab(ground)[..., 0]
    surrounds = rim(desk).mean() > 0.75
    return desk if rectangular and surrounds and lightness[desk].mean() < _DESK_LIGHT * lightness[bare].mean() else None


def find_paper(page: np.ndarray) -> Paper:
    """Light changes gradually and paint does not, so the paper is the main pale area that no sharp edge cuts."""
    fine = resize(page, at_most(size_of(page), _FINE_SIDE))
    size = at_most(size_of(fine), _SIDE)
    # Lines go before the page is shrunk, or hatching would turn to grey.
    ground = resize(close(fine, max(3, side_of(size_of(fine)) / 100)), size)
    lift = np.clip(np.quantile(channel_max(cv2.subtract(ground, resize(fine, size))), 0.25), 0, _GRAIN)
    ground = close(cv2.medianBlur(cv2.subtract(ground, np.full_like(ground, lift)), 3), max(3, side_of(size) / 17))
    even = channel_max(gradient(ground)) < _EVEN
    if not even.any():
        return Paper(np.full_like(ground, 255), 0.0, None)
    colours, parts = to_lab(ground), labelmap.components(even)
    paleness = np.maximum(colours[..., 0] - _CHROMA_COST * np.linalg.norm(colours[..., 1:], axis=-1), 5) ** 3
    main = parts == np.bincount(parts[even], paleness[even]).argmax()
    untinted = np.linalg.norm(colours[..., 1:] - np.median(colours[main][:, 1:], axis=0), axis=-1) < _SAME_TINT
    main &= untinted | ~untinted[main].any()
    alike = np.abs(ground - _extend(ground, main)).max(-1) < _SAME_SHADE
    bare = main | labelmap.touched(parts, alike & even) & untinted
    desk = _desk(ground, bare)
    # A closing has each channel's lightest, which no pixel need have, so the colour is that of the pixels near it.
    seen = cv2.inRange(difference(fine, resize(ground, size_of(fine))), 0, _GRAIN)
    sums, shares = (resize(one.astype(np.float32), size) for one in (cv2.copyTo(fine, seen), seen))
    # The last pixels before an edge are a little mixed with what lies beyond it.
    if (known := erode(bare, 1) & (shares > 255 * _SEEN)).any():
        ground = 255 * sums / np.maximum(shares, 1)[..., None]
    return Paper(cv2.convertScaleAbs(_extend(ground, known if known.any() else bare)), float(bare.mean()), desk)
