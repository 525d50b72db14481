"""Paint among the lines of a drawing. Width tells them apart, so a coloured line is ink and a grey dab is paint."""

from dataclasses import dataclass

import cv2
import numpy as np

from . import ink, labelmap
from .colour import channel_max
from .morphology import broad_parts, close, square, widen
from .sizes import at_most, resize, side_of, size_of

# Lines are measured at this side, and none is wider than this share of it.
_SIDE, _WIDEST_LINE = 768, 0.1
# Paint is wider than the usual line by this factor, and never under this many pixels.
_BROADER, _NARROWEST = 1.5, 7
# A mark has the ink's hue if it is off it by less than this many levels, or this share of its darkness.
_HUE_LEVELS, _HUE_SHARE = 8, 0.08
# If this share of the lines is black or grey, that is the pen, and coloured strokes do not set its width.
_NEUTRAL_SHARE = 0.25
# A broad mark of the ink's hue and this share of its darkness is solid ink.
_SOLID = 0.85
# Half of a grey dab is within this many levels of one shade. Pencil shading and smudges vary more.
_FLAT = 4
# A spot is at most this many times as long as it is wide, and at least this many pixels wide.
_SPOT_LENGTH, _SMALLEST_SPOT = 2, 5


@dataclass(frozen=True)
class Pen:
    width: float
    darkness: np.ndarray
    """By channel."""

    @property
    def broad(self) -> int:
        """The width from which a mark is not a line."""
        return max(_NARROWEST, round(_BROADER * self.width) + 1) | 1


def _off_hue(darkness: np.ndarray, hue: np.ndarray) -> np.ndarray:
    """Where a darkness by channel is no lighter or darker shade of `hue`."""
    rest = np.eye(3) - np.outer(hue, hue) / (hue @ hue)
    off = channel_max(cv2.max(cv2.transform(darkness, rest), cv2.transform(darkness, -rest)))
    return off > np.maximum(cv2.convertScaleAbs(channel_max(darkness), alpha=_HUE_SHARE), _HUE_LEVELS)


def find_pen(page: np.ndarray) -> Pen:
    """The width and darkness of the usual line."""
    small = resize(page, at_most(size_of(page), _SIDE))
    darkness = ink.darkness_on(small, close(small, max(3, _WIDEST_LINE * side_of(size_of(small)))))
    darkest = channel_max(darkness)
    grain, full = ink.levels(darkest)
    spine, widths = ink.spines(ink.ridges(darkest, max(grain, ink.FAINTEST, full / 5)))
    if not len(spine):
        return Pen(1, np.full(3, 255.0))
    along = darkness.reshape(-1, 1, 3)[spine]
    neutral = ~_off_hue(along, np.ones(3))[:, 0]
    own = neutral if neutral.mean() >= _NEUTRAL_SHARE else np.ones_like(neutral)
    # Shrinking pales a thin line, so its darkness is read at full size.
    places = np.unravel_index(spine[own], size_of(small))
    scale = len(page) / len(small)
    cores = cv2.erode(page, square(scale + 2))[
        tuple(
            ((place + 0.5) * scale).astype(int).clip(max=side - 1)
            for place, side in zip(places, page.shape, strict=False)
        )
    ]
    ground = close(small, max(3, _WIDEST_LINE * side_of(size_of(small))))[places]
    loss = np.median(ink.darkness_on(cores[:, None], ground[:, None])[:, 0], axis=0)
    return Pen(float(np.median(widths[own])) * scale, np.full(3, loss.max() + 1) if own is neutral else loss + 1)


def _blots(marks: np.ndarray, broad: np.ndarray, pen: Pen, darkest: np.ndarray | None = None) -> np.ndarray:
    """The marks that are paint: mostly broad, or else spots. Where lines meet they are broad too, but not mostly.

    Marks of the ink's hue come with their `darkest` channel, and must also be flat.
    """
    if not marks.any() or (darkest is not None and not (marks & broad).any()):
        return np.zeros_like(marks)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    mark, area = labels[marks], boxes[:, cv2.CC_STAT_AREA]
    paint = 2 * np.bincount(mark, broad[marks], count) >= area
    if darkest is None:
        short, long = np.sort(boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]], axis=1).T
        spots = (short >= _SMALLEST_SPOT) & (long <= _SPOT_LENGTH * short) & (2 * area > short * long) & ~paint
        # Beside coloured lines, spots are their dots.
        paint |= spots & (area[1:][spots[1:]].sum() > area[1:][~(spots | paint)[1:]].sum())
    else:
        shades, number = darkest[marks], labelmap.relabel(mark * paint[mark])
        usual = labelmap.median_colours(shades[:, None], number)[number, 0]
        paint &= 2 * np.bincount(mark, cv2.absdiff(shades, usual).ravel() <= _FLAT, count) >= area
    found = np.zeros_like(marks)
    found[marks] = paint[mark]
    # A dab that touches a line of its own kind is still far broader than it.
    return found if darkest is not None else found | broad_parts(marks, 2 * pen.broad)


def find_paint(page: np.ndarray, sheet: np.ndarray, pen: Pen) -> tuple[np.ndarray, np.ndarray]:
    """Where the page is painted, and the ground that its ink lies on: the paper, or that paint."""
    darkness = ink.darkness_on(page, sheet)
    darkest = channel_max(darkness)
    floor = max(ink.levels(cv2.min(darkest, 4 * ink.FAINTEST))[0] if ink.is_noisy(darkest) else 0, ink.FAINTEST)
    floor = min(floor, 3 * ink.FAINTEST)
    marked = darkest > floor
    coloured = broad_parts(marked & _off_hue(darkness, pen.darkness), 3)
    solid = ~coloured & (darkest >= _SOLID * pen.darkness.max())
    grey = broad_parts(marked & ~widen(coloured | solid, 3), 3)
    # Lines lie on the paint, so the two together are measured for breadth.
    broad = widen(broad_parts(marked, pen.broad) & ~widen(broad_parts(solid, 3), 3), pen.broad // 2)
    broad &= widen(broad_parts(coloured | grey, pen.broad), pen.broad)
    light = broad_parts(channel_max(cv2.subtract(page, sheet)) > 2 * floor, pen.broad)
    painted = _blots(coloured, broad, pen) | _blots(grey, broad, pen, darkest) | light
    if not painted.any():
        return painted, sheet
    # A rim is paler than its dab, so the ground there is the dab's own colour, and it is not left over as ink.
    rimmed = widen(painted, 5)
    beneath = cv2.erode(close(page, pen.broad), square(5))
    narrow = widen(painted & ~broad_parts(widen(painted, 3), pen.broad + 2), 5) & ~solid
    beneath = cv2.copyTo(page, narrow.view(np.uint8), beneath)
    return painted, cv2.copyTo(beneath, rimmed.view(np.uint8), sheet.copy())
