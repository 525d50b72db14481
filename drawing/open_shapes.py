"""Shapes that a doodle only suggests: land below a horizon, and what an open outline nearly encloses."""

import cv2
import numpy as np
from scipy import ndimage

from . import labelmap
from .flatting import Flats
from .morphology import distance_to, widen
from .reading import WORKING_SIDE, Drawing
from .sizes import at_most, resize, resize_mask, resize_nearest, side_of, size_of

# Strokes that come within this share of the side of each other are one line.
_JOINED = 0.04
# A horizon crosses this share of the page's width, and closed shapes sit on at most this share of its length.
_LONG, _CLOSED = 0.55, 0.36
# Less than this share of the page is a sliver between two strokes.
_LEAST_AREA = 0.012
# A point is inside a shape if this share of the rays from it meet a line, and outside below the second share.
_INSIDE, _OUTSIDE = 0.85, 0.6
_RAYS, _RAY_SIDE = 24, 192


def _is_line_end(lines: np.ndarray, point: tuple[int, int], radius: int) -> bool:
    """A ring round it is crossed on one side only."""
    ring = cv2.circle(np.zeros(lines.shape, np.uint8), point, radius, (1,), 2) > 0
    return bool(np.ptp(np.argwhere(ring & lines), axis=0).max() < 1.3 * radius) if (ring & lines).any() else False


def _land(lines: np.ndarray, shapes: np.ndarray) -> np.ndarray | None:
    """A label for each stretch of land. Each horizon goes on level from its two ends to the page's sides."""
    width, reach = lines.shape[1], _JOINED * side_of(size_of(lines))
    walls, continued = widen(lines, reach), np.zeros(lines.shape, np.uint8)
    strokes = labelmap.components(walls | shapes)
    for label, box in enumerate(ndimage.find_objects(strokes), 1):
        own = strokes[box] == label
        if own.shape[1] - reach < _LONG * width or (shapes[box] & own).any(0).mean() > _CLOSED:
            continue
        points = np.argwhere(lines[box] & own)[:, ::-1] + (box[1].start, box[0].start)
        ends = [tuple(points[pick(points[:, 0])].tolist()) for pick in (np.argmin, np.argmax)]
        if all(_is_line_end(lines, end, round(reach)) for end in ends):
            for end, side in zip(ends, (0, width - 1), strict=True):
                cv2.line(continued, end, (side, end[1]), (1,))
    if not continued.any():
        return None
    parts = labelmap.components(~walls & ~widen(continued > 0, reach))
    parts *= np.isin(parts, parts[:, [0, -1]]) & (labelmap.areas(parts) > _LEAST_AREA * parts.size)[parts]
    parts = labelmap.fill_nearest(labelmap.spread(parts, ~lines & (continued == 0)))
    return parts * ~np.isin(parts, parts[0])


def _enclosure(walls: np.ndarray) -> np.ndarray:
    """The share of the rays from each pixel that meet a wall."""
    small = resize_mask(walls, at_most(size_of(walls), _RAY_SIDE), 0).view(np.uint8)
    side, (height, width) = int(np.hypot(*small.shape)) + 2, small.shape
    hits = np.zeros(small.shape, np.float32)
    for ray in range(_RAYS // 2):
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), 360 * ray / _RAYS, 1)
        turn[:, 2] += (side - width) / 2, (side - height) / 2
        turned = cv2.warpAffine(small, turn, (side, side))
        both_ways = np.maximum.accumulate(turned) + np.maximum.accumulate(turned[::-1])[::-1]
        hits += cv2.warpAffine(both_ways, turn, (width, height), flags=cv2.WARP_INVERSE_MAP)
    return resize(hits / _RAYS, size_of(walls))


def _pockets(lines: np.ndarray, shapes: np.ndarray, open_lines: np.ndarray) -> np.ndarray:
    """A label for each roomy pocket that open lines bound. One between closed shapes, such as legs, is background."""
    walls = lines | shapes
    enclosure, room = _enclosure(walls), distance_to(walls)
    reach = _JOINED * side_of(size_of(lines))
    clear = room > reach / 2
    seeds = (labelmap.components(clear & (enclosure >= _INSIDE)) + 1) * (
        clear & ((enclosure >= _INSIDE) | (enclosure < _OUTSIDE))
    )
    seeds[0, 0] = 1
    pockets = labelmap.watershed(seeds, 255 - cv2.convertScaleAbs(room), walls) - 1
    edge = labelmap.borders(pockets)
    drawn, closed = (
        np.bincount(pockets[edge & widen(beside, 3)], minlength=pockets.max() + 1) for beside in (open_lines, shapes)
    )
    meant = (drawn > closed) & (labelmap.areas(pockets) > _LEAST_AREA * pockets.size)
    pockets = labelmap.relabel(pockets * meant[pockets])
    # Where no line bounds a pocket, its edge is as ragged as the rays left it.
    rounded = cv2.medianBlur(pockets.astype(np.uint8), 2 * round(reach) + 1)
    return np.where(room > reach / 4, rounded, pockets)


def with_open_shapes(flats: Flats, drawing: Drawing) -> Flats:
    """The flats, with a region for each shape that open lines suggest in the background."""
    size = at_most(drawing.size, WORKING_SIDE)
    lines, figure = drawing.lines_at(size), ~flats.background[resize_nearest(flats.labels, size)]
    open_lines = lines & ~widen(figure, 2 * drawing.width * size[0] / drawing.size[0] + 3)
    if np.count_nonzero(open_lines) < 0.25 * np.count_nonzero(lines) or min(size) < 1 / _JOINED:
        return flats
    found = _land(lines, figure)
    found = _pockets(lines, figure, open_lines) if found is None else found
    found = labelmap.relabel(resize_nearest(found, drawing.size) * flats.background[flats.labels])
    labels, more = labelmap.overlaid(flats.labels, found, len(flats.colours)), (0, found.max())
    colours = np.pad(flats.colours, (more, (0, 0)), "edge")
    return Flats(labels, colours, np.pad(flats.settled, more), np.pad(flats.background, more))
