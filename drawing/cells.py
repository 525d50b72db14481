"""A drawing cut into cells, along its lines and at every neck between them. Colours are not known yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from . import graph, labelmap
from .morphology import distance_to, square
from .sizes import resize_nearest, rim, side_of, size_of

# The chance, of 255, from which a line's continuation counts as a line when room is measured.
LIKELY_LINE = 96
# Below this chance nothing suggests a line, and a neck is only the waist of one shape.
NO_LINE = 8
# What other shapes bound for more than this share of its outline may be a bay between them, as between legs.
BAY = 2 / 3
# A passage narrower than this share of the room on both sides of it is a neck.
_NECK = 0.7
# The watershed's 256 levels: room on a log scale up to here, continuations above it, and ink last.
_OPEN_LEVELS = 200
# A cell that ink parts from the page's edge, as a desk does, is still background if it lines this share of the edge.
_FRAMED_SHARE = 0.25
# A line under this share of the side is only the tip of a figure.
_SHORT_LINE = 0.15


@dataclass(frozen=True)
class Borders:
    """Pairs of pixels that lie side by side in different cells."""

    sides: np.ndarray
    """(2, N): the two cells."""
    room: np.ndarray
    """The distance to the nearest line or continuation."""
    chance: np.ndarray
    """That a line runs here or would have, from 0 to 255."""
    inked: np.ndarray


@dataclass(frozen=True)
class Cells:
    """Cells make up regions, which lines and their continuations enclose. Regions make up spaces, which ink does."""

    labels: np.ndarray
    """Each pixel's cell, from 1. Cells meet in the middle of the lines."""
    lines: np.ndarray
    room: np.ndarray
    """Each pixel's distance to the nearest line or continuation, up to 255."""
    chance: np.ndarray
    peak: np.ndarray
    """By cell, the radius of the largest disc that fits."""
    region: np.ndarray
    space: np.ndarray
    is_paper: np.ndarray
    """By cell, whether its region looks like the paper round the figures."""

    def divided(self, labels: np.ndarray, parents: Sequence[int]) -> Self:
        """With finer labels, each part of the cell that `parents` names for it."""
        tables = {name: getattr(self, name)[list(parents)] for name in ("peak", "region", "space", "is_paper")}
        return replace(self, labels=labels, **tables)

    @cached_property
    def borders(self) -> Borders:
        return _borders(self.labels, self.lines, self.room, self.chance)

    @cached_property
    def boxes(self) -> list[tuple[slice, slice]]:
        """By cell, from 1."""
        return ndimage.find_objects(self.labels)

    @cached_property
    def area(self) -> np.ndarray:
        return labelmap.areas(self.labels, len(self.peak))

    @cached_property
    def on_rim(self) -> np.ndarray:
        """By cell, the length of the page's edge that it lies open to."""
        edge, count = rim(self.labels), len(self.peak)
        bare, reached = np.bincount(edge[~rim(self.lines)], minlength=count), np.bincount(edge, minlength=count)
        return np.where(reached > _FRAMED_SHARE * len(edge), reached, bare)

    @cached_property
    def stands_out(self) -> np.ndarray:
        """By cell, whether its region is a shape with an outline against the paper, which a bay lacks."""
        sides = self.borders.sides[:, self.borders.inked]
        regions, count = self.region[sides].ravel(), len(self.peak)
        on_shapes = np.bincount(regions, ~self.is_paper[sides[::-1]].ravel(), count)
        return ~self.is_paper & (on_shapes < BAY * np.bincount(regions, minlength=count))[self.region]


def _peaks(lines: np.ndarray, room: np.ndarray, chance: np.ndarray, scratch: np.ndarray) -> np.ndarray:
    # A narrow shape may lie wholly within a continuation, where the least sure pixels are its middle.
    doubt = cv2.bitwise_not(chance) * ~lines
    height = cv2.addWeighted(room, 256, doubt * (room == 0), 1, 0, scratch, cv2.CV_32F)
    return (height >= cv2.dilate(height, square(3))) & ~lines


def _relief(room: np.ndarray, chance: np.ndarray, scratch: np.ndarray) -> np.ndarray:
    logarithm = cv2.log(np.add(room, 1, out=scratch), scratch)
    depth = cv2.convertScaleAbs(logarithm, alpha=_OPEN_LEVELS / np.log(max(room.shape) + 2))
    return _OPEN_LEVELS - depth + cv2.convertScaleAbs(chance, alpha=(254 - _OPEN_LEVELS) / 255) * (depth == 0)


def _basins(lines: np.ndarray, room: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The watershed of the room from its peaks; and by basin, its peak and its space."""
    scratch = np.empty_like(room)
    spaces, peaks = labelmap.components(~lines), _peaks(lines, room, chance, scratch)
    lacking = np.ones(spaces.max() + 1, bool)
    lacking[spaces[peaks]] = lacking[0] = False
    if lacking.any():
        peaks |= lacking[spaces]
    seeds, tops = labelmap.components(peaks), np.flatnonzero(peaks)
    basin = seeds.ravel()[tops]
    peak, space = (graph.maxima(basin, values.ravel()[tops], basin.max() + 1) for values in (room, spaces))
    basins = labelmap.watershed(seeds, _relief(room, chance, scratch), lines)
    # A pixel that seams cut off from its own space is reached through the ink, perhaps from another.
    strays = (labelmap.paint(space, basins, scratch.view(np.int32)) != spaces) & ~lines
    basins[strays] = graph.maxima(space, np.arange(len(space)), len(lacking))[spaces[strays]]
    return basins, peak, space


def _borders(labels: np.ndarray, lines: np.ndarray, room: np.ndarray, chance: np.ndarray) -> Borders:
    pixels = labelmap.border_pairs(labels)
    narrowest = room.ravel()[pixels].min(0).astype(np.float32)
    return Borders(labels.ravel()[pixels], narrowest, chance.ravel()[pixels].max(0), lines.ravel()[pixels].any(0))


def _merge_without_neck(sides: np.ndarray, room: np.ndarray, peak: np.ndarray) -> np.ndarray:
    """By basin, its cell. Basins join from the widest passage down, unless it is a neck to the lesser of them."""
    first, second, places = graph.distinct_pairs(*np.sort(sides[:, room > 0], axis=0))
    widest = graph.maxima(places, room[room > 0], len(first))
    order = np.argsort(-widest, kind="stable")
    order = order[(widest >= _NECK * np.minimum(peak[first], peak[second]))[order]]
    cells, highest, joins = DisjointSet(np.r_[first[order], second[order]].tolist()), peak.tolist(), []
    for edge, a, b, width in zip(
        *(part.tolist() for part in (order, first[order], second[order], widest[order])), strict=True
    ):
        a, b = cells[a], cells[b]
        if width >= _NECK * min(highest[a], highest[b]) and cells.merge(a, b):
            highest[a] = highest[b] = max(highest[a], highest[b])
            joins.append(edge)
    return graph.components(len(peak), first[joins], second[joins])


def _round_the_figure(
    region: np.ndarray, sides: np.ndarray, inked: np.ndarray, outside: np.ndarray, side: float
) -> np.ndarray:
    """Join the parts of the background that a figure pinches off at the page's edge.

    Unlike sky and ground, or a cropped shape and its background, they have next to no line between them.
    """
    first, second, places = graph.distinct_pairs(*np.sort(region[sides], axis=0))
    lined, count = np.bincount(places, inked) >= _SHORT_LINE * side, region.max() + 1
    pinched = np.isin(first, region[outside]) & np.isin(second, region[outside]) & (np.bincount(places, ~inked) > 0)
    pinched &= ~lined
    # Scraps of a continuation lie between the parts, so a line counts against the whole chain that would pass it.
    chain = graph.components(count, first[pinched], second[pinched])
    passed = lined & (chain[first] == chain[second]) & (first != second)
    pinched &= ~np.isin(chain[first], chain[first[passed]])
    return graph.components(count, first[pinched], second[pinched])[region]


def find_cells(
    lines: np.ndarray, gap: float, chance: np.ndarray | None = None, paper: np.ndarray | None = None
) -> Cells:
    """A neck up to `gap` wide, as a share of the short side, parts two regions, as does a likely continuation.

    `chance` is `gaps.continued`'s. Without it, every neck is taken for a gap in a line. `paper` is a mask of any
    size. Without it, the region that lines most of the page's edge is taken for paper.
    """
    if lines.all():
        lines = ~lines
    if chance is None:
        chance = np.full(lines.shape, NO_LINE, np.uint8)
    room = distance_to(lines | (chance >= LIKELY_LINE))
    np.minimum(room, max(lines.shape), out=room)
    basins, peak, space = _basins(lines, room, chance)
    borders = _borders(basins, lines, room, chance)
    cell = _merge_without_neck(borders.sides, borders.room, peak)
    labels, count = labelmap.paint(cell, basins, out=basins), cell.max() + 1
    passable = ~borders.inked & (
        (2 * borders.room > gap * min(lines.shape) + 2 * (gap > 0)) | (borders.chance < NO_LINE)
    )
    region = graph.components(count, *cell[borders.sides[:, passable]])
    region = _round_the_figure(
        region, cell[borders.sides], borders.inked, rim(labels)[~rim(lines)], side_of(size_of(lines))
    )
    peak, space = graph.maxima(cell, peak, count), graph.maxima(cell, space, count)
    if paper is None:
        is_paper = region == np.bincount(region[rim(labels)]).argmax()
    else:
        is_paper = labelmap.share_of(region[resize_nearest(labels, size_of(paper))], paper, count)[region] > 0.5
    return Cells(labels, lines, cv2.convertScaleAbs(room), chance, peak, region, space, is_paper)
