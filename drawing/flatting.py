"""Flatting: the dabs decide which colour each cell of a drawing takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from operator import itemgetter
from typing import Self

import numpy as np

from . import graph, labelmap
from .cells import LIKELY_LINE, Cells
from .changes import Box
from .colour import PAPER
from .dabs import Dabs
from .sizes import resize_nearest, side_of, size_of

# A stroke enters a region when its centre line gets this far in, as a share of how far it could get or gets elsewhere.
_PLAINLY = 0.5
# No region asks for more depth than this share of the side, however roomy it is.
_DEEP = 0.08
# People dab the middle of what they mean. So a dab within this share of the side from the lines, in a cell with
# several times more room elsewhere, means a nook that a gap has opened: up to where there is more room, or this long.
_NOOK, _CORNERED, _ROOMIER, _NOOK_LENGTH = 0.02, 2.0, 1.5, 12
# A region with less room than this share of the side lies between strokes of hatching, or is a speck.
_SPECK = 0.006
# Paint over this share of a cell is a finished flat, and not a hint.
_FILLED = 0.7
# Colour flows across no continuation that is surer than this, of 255, before the neighbours have been asked.
# Between the paper and a shape that stands out from it, a likely one is enough.
_SURE_LINE = 240
# A steep power, so that one doubtful pixel of a continuation lets through more than many sure ones.
_DOUBT_POWER = 8
# What a line encloses is seldom background, so the background's ties across ink count for little.
_BACKGROUND_TIE = 0.05


@dataclass(frozen=True)
class Flats:
    """Regions, and the colours that are settled so far. The tables are indexed by label."""

    labels: np.ndarray
    colours: np.ndarray
    """Paper's where none is settled."""
    settled: np.ndarray
    background: np.ndarray
    """Whether it is open background with no dab."""

    def with_patches(self, patches: np.ndarray, colours: np.ndarray) -> Self:
        """With further regions laid on top in their own shapes: those of the label map `patches`."""
        labels = labelmap.overlaid(self.labels, patches, len(self.colours))
        used, new = np.r_[True, labelmap.areas(labels)[1:] > 0], np.ones(len(colours) - 1, bool)
        tables = np.r_[self.colours, colours[1:]], np.r_[self.settled, new], np.r_[self.background, ~new]
        return type(self)(
            labels if used.all() else labelmap.relabel(labels), *(table[: len(used)][used] for table in tables)
        )


def _entered(cells: Cells, dabs: Dabs) -> tuple[np.ndarray, ...]:
    """Pairs of a cell and a dab that is meant for it, with its most room and its area there. A spill is not meant."""
    size = size_of(cells.labels)
    pixels = dabs.pixels_at(size)
    cell, dab, places = graph.distinct_pairs(cells.labels.ravel()[pixels], dabs.labels.ravel()[dabs.pixels])
    reach = graph.maxima(places, (cells.room.ravel()[pixels] + np.float32(1)) * dabs.core, len(cell))
    covered = np.bincount(places) * (cells.labels.size / dabs.labels.size)
    region, of_dab, visits = graph.distinct_pairs(cells.region[cell], dab)
    deepest = graph.maxima(dab, reach, len(dabs.colours))[of_dab]
    possible = np.minimum(graph.maxima(cells.region, cells.peak, len(cells.peak))[region] + 1, _DEEP * side_of(size))
    plainly = graph.maxima(visits, reach, len(region)) >= _PLAINLY * np.minimum(possible, deepest)
    plainly |= 2 * np.bincount(visits, covered) >= np.bincount(cells.region, cells.area)[region]
    meant = plainly[visits] & ((reach > 0) | (2 * covered >= cells.area[cell]))
    return cell[meant], dab[meant], reach[meant], covered[meant]


def _nearest_within(seeds: np.ndarray, space: np.ndarray) -> np.ndarray:
    """Each pixel goes to the nearest seed. A part that a line cuts off from it goes to one that can reach it."""
    nearest = labelmap.fill_nearest(seeds)
    reached = labelmap.touched(labelmap.connected(nearest * space), seeds > 0) & space
    if np.array_equal(reached, space):
        return nearest
    return labelmap.fill_nearest(labelmap.spread(nearest * reached, space) | seeds)


def _nook(cells: Cells, cell: int, pixels: np.ndarray, reach: float) -> tuple[Box, np.ndarray]:
    """The narrow end of a cell in which a dab's `pixels` lie: what is nearer to them than to any roomier place."""
    places, margin = np.unravel_index(pixels, cells.labels.shape), int(_NOOK_LENGTH * reach)
    rows, columns = (slice(max(0, place.min() - margin), place.max() + margin + 1) for place in places)
    inside = cells.labels[rows, columns] == cell
    seeds = np.pad(cells.room[rows, columns][1:-1, 1:-1] > _ROOMIER * reach, 1, constant_values=True).astype(np.int32)
    seeds[places[0] - rows.start, places[1] - columns.start] = 2
    return (rows, columns), inside & (_nearest_within(seeds * inside, inside & ~cells.lines[rows, columns]) == 2)


def _seeded(cells: Cells, layers: Sequence[Dabs]) -> tuple[Cells, np.ndarray, np.ndarray, np.ndarray]:
    """The cells, divided where one holds several colours, and the colours.

    Then by cell: its colour's number or 0, and whether it came filled, as by a bucket tool.
    """
    colours, numbers = np.unique(np.vstack([PAPER, *(dabs.colours for dabs in layers)]), axis=0, return_inverse=True)
    numbers, size = numbers.ravel()[1:] + 1, size_of(cells.labels)
    labels, parents, owners = cells.labels.copy(), list(range(len(cells.peak))), [0] * len(cells.peak)
    paint_area = np.zeros(len(cells.peak))
    for dabs in layers:
        number, numbers = np.split(numbers, [len(dabs.colours)])
        cell, dab, reach, covered = _entered(cells, dabs)
        paint_area += np.bincount(cell, covered, len(paint_area))
        free = ~np.isin(cells.region[cell], cells.region[parents][np.array(owners) > 0])
        cornered = reach < np.minimum(_NOOK * side_of(size), cells.peak[cell] / _CORNERED)
        cornered &= (reach > 0) & (reach == graph.maxima(dab, reach, len(number))[dab])
        claims = free & ~cornered
        painted = cache(partial(resize_nearest, dabs.labels, size))
        for one, group in groupby(zip(cell[claims].tolist(), dab[claims].tolist(), strict=True), itemgetter(0)):
            rivals = [rival for _, rival in group]
            rival_colours = sorted(set(number[rivals].tolist()))
            owners[one] = rival_colours[0]
            if len(rival_colours) > 1:
                box, part = cells.boxes[one - 1], np.zeros(len(number), np.int32)
                inside = cells.labels[box] == one
                part[rivals] = np.searchsorted(rival_colours, number[rivals]) + len(parents)
                if (seeds := part[painted()[box]] * inside).any():
                    np.copyto(labels[box], _nearest_within(seeds, inside & ~cells.lines[box]), where=inside)
                    parents += [one] * len(rival_colours)
                    owners += rival_colours
        for index in np.flatnonzero(free & cornered):
            box, nook = _nook(cells, cell[index], dabs.pixels_at(size, dab[index]), reach[index])
            labels[box][nook] = len(parents)
            parents.append(cell[index])
            owners.append(number[dab[index]])
    divided = cells.divided(labels, parents) if len(parents) > len(cells.peak) else cells
    filled = (paint_area > _FILLED * cells.area) & (cells.peak > _SPECK * side_of(size))
    return divided, np.vstack([PAPER, colours]), np.array(owners), filled[parents]


def _spread(cells: Cells, owner: np.ndarray, filled: np.ndarray, paper: int, to_neighbours: bool) -> np.ndarray:
    """Carry the dabs' colours, and the open background's `paper`, to the cells that have none."""
    borders, outside = cells.borders, cells.on_rim > 0
    first, second = borders.sides
    dabbed = owner > 0
    owner = np.where(outside & ~np.isin(cells.region, cells.region[outside & dabbed]), paper, owner)
    # A dab's own region comes first, then whatever it can reach with no line in the way.
    doubt = 1 - borders.chance / 255
    flow = ~borders.inked * (borders.room + 1) ** 2 * doubt**_DOUBT_POWER
    owner = graph.propagate(owner, first, second, flow * (cells.region[first] == cells.region[second]))
    highest = graph.maxima(cells.space, owner, cells.space.max() + 1)
    mixed = np.isin(cells.space, cells.space[outside | (dabbed & (owner != highest[cells.space]))])
    owner = np.where(mixed, owner, highest[cells.space])
    if not to_neighbours:
        return owner
    outline = cells.is_paper[borders.sides].any(0) & cells.stands_out[borders.sides].any(0)
    holds = np.where(outline, LIKELY_LINE, _SURE_LINE)
    owner = graph.propagate(owner, first, second, flow * (borders.chance < holds))
    backdrop = (owner == paper) | np.isin(cells.region, cells.region[cells.on_rim.argmax()])
    # Whoever filled a region to its lines meant the white beside it too.
    ties = _ties(cells, backdrop) * ~(filled[first] | filled[second])
    # A shape in the ground's colour would vanish, so the ground passes on only paper.
    passed = np.where(backdrop & cells.is_paper & (owner > 0), paper, owner)
    return np.where(owner > 0, owner, graph.propagate(passed, first, second, ties))


def _without_false_shapes(cells: Cells, owner: np.ndarray) -> np.ndarray:
    """By cell, the one that it goes with: itself, or the background if it is paper that no ink parts from that.

    Such a region, as between two whiskers, is a shape only if a dab says so.
    """
    numbers, sides = np.arange(len(owner)), cells.borders.sides
    outside = cells.is_paper & np.isin(cells.region, cells.region[cells.on_rim > 0])
    paper = outside | (cells.is_paper & (owner == 0))
    passable = paper[sides].all(0) & ~cells.borders.inked
    hosts = graph.propagate(numbers * outside, sides[0], sides[1], passable.astype(float))
    return np.where(hosts > 0, hosts, numbers)


def _ties(cells: Cells, backdrop: np.ndarray) -> np.ndarray:
    """For each pair of border pixels, how much it says that its two cells have one colour."""
    sides = cells.borders.sides
    # Things of a size are alike: the cells of hatching, the panes of a window, a row of stripes.
    room = cells.peak[sides] + 2
    return (room.min(0) / room.max(0)) ** 2 * np.where(backdrop[sides].any(0), _BACKGROUND_TIE, 1)


def flat(cells: Cells, layers: Sequence[Dabs] = (), to_neighbours: bool = False, one_ground: bool = True) -> Flats:
    """Fill the cells from layers of dabs. Where two layers paint one region, the earlier has it.

    With `to_neighbours`, a region with no dab takes a likely neighbour's colour. Open background stays unsettled,
    and with `one_ground` it is one region, even where the figure cuts it in two.
    """
    cells, colours, owner, filled = _seeded(cells, layers)
    paper, colours = len(colours), np.vstack([colours, PAPER])
    owner = _spread(cells, owner, filled, paper, to_neighbours)
    alike = _without_false_shapes(cells, owner)
    owner = owner[alike]
    # Specks join a region beside them, so that colour runs under hatching.
    flats = graph.distinct_pairs(cells.region[alike], owner)[2]
    peak = graph.maxima(flats, cells.peak, len(flats))
    speck = peak[flats] < min(peak.max(), _SPECK * side_of(size_of(cells.labels)))
    first, second = cells.borders.sides
    yields = speck & ((owner == 0) | (owner == paper))
    allowed = (owner[first] == owner[second]) | yields[first] | yields[second]
    hosts = graph.propagate(flats * ~speck, first, second, _ties(cells, (owner == paper) & ~speck) * allowed)
    owner_of = graph.maxima(flats, owner, len(flats))
    flats = np.where((hosts > 0) & (yields | (owner_of[hosts] == owner)), hosts, flats)
    # The page's ground holds an upper corner or looks like paper. Other regions at its edge are land or cropped shapes.
    ground = flats[np.r_[cells.labels[0, [0, -1]], np.flatnonzero(cells.is_paper & (cells.on_rim > 0))]]
    if len(ground := ground[owner_of[ground] == paper]) and one_ground:
        flats[np.isin(flats, ground)] = ground[0]
    # A cell that was divided has no pixels left.
    present = cells.area > 0
    kept, numbers = np.unique(np.r_[0, flats * present], return_inverse=True)
    owner = owner_of[kept]
    labels = labelmap.paint(numbers[1:].astype(np.int32), cells.labels)
    return Flats(labels, colours[owner], (owner > 0) & (owner != paper), np.isin(kept, ground))
