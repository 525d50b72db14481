"""Paint among the lines of a drawing. Width tells them apart, so a coloured line is ink and a grey dab is paint."""

from dataclasses import dataclass

import cv2
import numpy as np

from . import ink, labelmap
from .colour import channel_max
from .morphology import broad_parts, close, square, widen
from .sizes import at_most, resize, resize_nearest, side_of, size_of

# Lines are measured at this side, and none is wider than this share of it.
_SIDE, _WIDEST_LINE = 768, 0.1
# Paint is wider than the usual line by this factor, and never under this many pixels.
_BROADER, _NARROWEST = 1.5, 7
# A mark has the ink's hue if it is off it by less than this many levels, or this share of its darkness.
_HUE_LEVELS, _HUE_SHARE = 8, 0.08
# If this share of the lines is black or grey, that is the pen, and coloured strokes do not set its width.
_NEUTRAL_SHARE = 0.25
# Grey with less than this share of the darkest lines' darkness does not set it either.
_PALEST_LINE = 0.6
# A broad mark of the ink's hue and this share of its darkness is solid ink.
_SOLID = 0.85
# Half of a grey dab is within this many levels of one shade. Pencil shading and smudges vary more.
# A grey spot could be a fleck of pencil, so it must not vary at all.
_FLAT = 4
# A page that is mostly paint would pass for a very grainy one, so no grain counts as darker than this.
_MOST_GRAIN = 36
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


def find_pen(page: np.ndarray, sheet: np.ndarray) -> Pen:
    """The width and darkness of the usual line."""
    # Averaging would pale a thin line, and mix it with the paint beside it.
    size = at_most(size_of(page), _SIDE)
    small = resize_nearest(page, size)
    narrow = ink.darkest_channel(small, close(small, max(3, _WIDEST_LINE * side_of(size))))
    grain, full = ink.levels(narrow)
    marks = ink.ridges(narrow, max(grain, ink.FAINTEST, full / 5))
    darkness = ink.darkness_on(small, resize(sheet, size))
    neutral = marks & ~_off_hue(darkness, np.ones(3))
    if neutral.any():
        darkest = channel_max(darkness)
        neutral &= darkest >= _PALEST_LINE * np.quantile(darkest[neutral], 0.9)
    (spine, widths), (neutral_spine, neutral_widths) = ink.spines(marks), ink.spines(neutral)
    if not len(spine):
        return Pen(1, np.full(3, 255.0))
    if is_neutral := len(neutral_spine) >= _NEUTRAL_SHARE * len(spine):
        spine, widths = neutral_spine, neutral_widths
    loss = np.quantile(darkness.reshape(-1, 3)[spine], 0.75 if is_neutral else 0.5, axis=0).clip(1)
    return Pen(float(np.median(widths)) * len(page) / size[0], np.full(3, loss.max()) if is_neutral else loss)


def _blots(marks: np.ndarray, broad: np.ndarray, pen: Pen, darkest: np.ndarray | None = None) -> np.ndarray:
    """The marks that are paint: mostly broad, or else spots. Where lines meet they are broad too, but not mostly.

    Marks of the ink's hue come with their `darkest` channel, and must also be flat.
    """
    if not marks.any():
        return marks
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(marks.view(np.uint8))
    mark, area = labels[marks], boxes[:, cv2.CC_STAT_AREA]
    paint = 2 * np.bincount(mark, broad[marks], count) >= area
    short, long = np.sort(boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]], axis=1).T
    spots = (short >= _SMALLEST_SPOT) & (long <= _SPOT_LENGTH * short) & (2 * area > short * long) & ~paint
    # Beside lines of their kind, spots are the dots of those.
    paint |= spots & (area[1:][spots[1:]].sum() > area[1:][~(spots | paint)[1:]].sum())
    if darkest is not None:
        shades, number = darkest[marks], labelmap.relabel(mark * paint[mark])
        usual = labelmap.median_colours(shades[:, None], number)[number, 0]
        paint &= 2 * np.bincount(mark, cv2.absdiff(shades, usual).ravel() <= _FLAT * ~spots[mark], count) >= area
    found = np.zeros_like(marks)
    found[marks] = paint[mark]
    # A dab that touches a line of its own kind is still far broader than it.
    return found if darkest is not None else found | broad_parts(marks, 2 * pen.broad)


def find_paint(page: np.ndarray, sheet: np.ndarray, pen: Pen) -> tuple[np.ndarray, np.ndarray]:
    """Where the page is painted, and the ground that its ink lies on: the paper, or that paint."""
    darkness = ink.darkness_on(page, sheet)
    darkest = channel_max(darkness)
    grain = ink.levels(darkest)[0] if ink.is_noisy(darkest) else 0
    floor = np.clip(grain, ink.FAINTEST, _MOST_GRAIN)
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
    # Paper beside paint that is lighter in some channel is not a mark on it, and a solid is no ground.
    beneath = cv2.copyTo(beneath, painted.view(np.uint8), np.minimum(beneath, sheet))
    return painted, cv2.copyTo(beneath, (rimmed & ~solid).view(np.uint8), sheet.copy())
