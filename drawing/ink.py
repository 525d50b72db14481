"""Ink: how much of each pixel it covers, how wide its lines are, and its own colour."""

import cv2
import numpy as np

from . import graph
from .colour import channel_max
from .morphology import broad_parts, distance_to, widen

# A mark that takes fewer levels than this from the paper cannot be seen on it.
FAINTEST = 12
# Darkness is a share of the ground's light, but of no less than this, or noise on dark paint would be a large share.
_DARKEST_GROUND = np.uint8(64)
# Grain stays within this many of its spreads of the paper's usual darkness, and is never darker than this.
_GRAIN_SPREADS, _DARKEST_GRAIN = 4.5, 120
# Where grain reaches this share of the ink's darkness, lines are found in a blurred copy.
_NOISY = 0.4
# JPEG rings for this many pixels round a line, at up to this share of its darkness.
_RINGING_WINDOW, _RINGING = 15, 0.2
# A line's edge is where it has half the darkness of its middle, which lies within this window.
_EDGE_WINDOW = 5
# A clean file has few barely visible pixels: at most this many for each pixel of its marks' outline.
_CLEAN = 0.5
# On such paper a mark passes the grain by this share somewhere, and holds as much ink as this many full pixels.
_PLAINLY, _SMALLEST_DOT = 0.5, 2
_HALF = 128


def darkness_on(page: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """By channel, the share of the ground's light that is missing, from 0 to 255."""
    return cv2.divide(cv2.subtract(ground, page), np.maximum(ground, _DARKEST_GROUND), scale=255)


def _histogram(values: np.ndarray) -> np.ndarray:
    return cv2.calcHist([values], [0], None, [256], [0, 256]).ravel().astype(float)


def _quantile(counts: np.ndarray, share: float) -> float:
    return float(np.searchsorted(counts.cumsum(), share * counts.sum()))


def is_noisy(darkness: np.ndarray) -> bool:
    """Whether there is grain, compression or a soft brush in it."""
    plain = cv2.inRange(darkness, FAINTEST + 1, 255)
    outline = cv2.countNonZero(plain) - cv2.countNonZero(cv2.erode(plain, None))
    return bool(cv2.countNonZero(darkness) - cv2.countNonZero(plain) > _CLEAN * outline)


def levels(darkness: np.ndarray) -> tuple[float, float]:
    """The darkness that the paper's grain reaches, and that of full ink."""
    counts = _histogram(darkness)
    # However dense the hatching, the lightest quarter of a page is paper.
    low, usual = _quantile(counts, 0.05), _quantile(counts, 0.25)
    # Paper lighter than its mean has no darkness, so the spread is also taken on the dark side, short of the marks.
    bare = counts[: int(usual) + 2 * FAINTEST]
    spread = max(usual - low, (_quantile(bare, 0.84) - _quantile(bare, 0.5)) * is_noisy(darkness))
    grain = min(_quantile(bare, 0.5) + _GRAIN_SPREADS * spread, _DARKEST_GRAIN)
    counts[: int(min(max(grain, FAINTEST), _quantile(counts, 0.999) - 1)) + 1] = 0
    return grain, _quantile(counts, 0.9)


def ridges(darkness: np.ndarray, floor: float | np.uint8 | np.ndarray) -> np.ndarray:
    """Marks out to half of their own darkness, so that faint and bold lines are found alike."""
    return darkness > np.maximum(widen(darkness, _EDGE_WINDOW) // 2, np.uint8(floor))


def _without_dust(lines: np.ndarray, darkness: np.ndarray, floor: float, full: float) -> np.ndarray:
    """Grain barely passes the floor, and dust is small and pale. Stippling is dark, and a faint line is long."""
    count, marks = cv2.connectedComponents(lines.view(np.uint8))
    mark, above = marks[lines], darkness[lines] - np.float32(floor)
    plain = graph.maxima(mark, above, count) > _PLAINLY * floor
    kept = lines.copy()
    kept[lines] = (plain & (np.bincount(mark, above, count) >= _SMALLEST_DOT * (full - floor)))[mark]
    return kept


def coverage(darkness: np.ndarray, broad: float | None = None) -> np.ndarray:
    """Ink's coverage from 0 to 255, in proportion to its darkness, but over half on every line however faint.

    Pale marks wider than `broad`, such as smudged shading, are ink but not lines.
    """
    grain, full = levels(darkness)
    sharp, noisy = darkness, is_noisy(darkness)
    if grain > _NOISY * full:
        darkness = cv2.GaussianBlur(darkness, (0, 0), 0.9)
        grain, full = levels(darkness)
        if full < min(2 * grain, 3 * FAINTEST):
            return np.zeros_like(sharp)
    floor = max(grain, FAINTEST)
    tone = np.zeros_like(darkness) if broad is None else broad_parts(darkness, broad)
    tone *= tone > floor
    ringing = cv2.convertScaleAbs(widen(darkness, _RINGING_WINDOW), alpha=_RINGING) if noisy else 0
    lines = ridges(darkness - tone, np.maximum(ringing, np.uint8(floor))) | (darkness > max(full / 2, floor))
    if noisy:
        lines = _without_dust(lines, darkness, floor, full)
    ink = cv2.convertScaleAbs(darkness, alpha=255 / max(full, floor)) * (widen(lines, 3 if noisy else 5) | (tone > 0))
    return np.where(lines, np.maximum(ink, _HALF), np.minimum(ink, _HALF - 1))


def spines(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points along the middle of the lines, as flat indices, and the width at each. A blob has few."""
    depth = distance_to(~lines)
    spine = np.flatnonzero(lines & (depth + 0.5 >= cv2.dilate(depth, None)))
    return spine, 2 * np.minimum(depth.ravel()[spine], max(lines.shape))


def line_width(lines: np.ndarray) -> float:
    widths = spines(lines)[1]
    return float(np.median(widths)) if len(widths) else 1.0


def unmixed(page: np.ndarray, ground: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """The colour that gives `page` when laid on `ground` at the coverage `ink`. Off the ink, its usual colour."""
    colour = cv2.subtract(ground, cv2.divide(cv2.subtract(ground, page), cv2.merge([ink] * 3), scale=255))
    usual = cv2.mean(colour, (ink >= _HALF).view(np.uint8))
    return cv2.copyTo(colour, ink, cv2.add(np.zeros_like(colour), usual))


def darkest_channel(page: np.ndarray, ground: np.ndarray) -> np.ndarray:
    return channel_max(darkness_on(page, ground))
