"""Paint laid on finished flats: a dab recolours its region, and a larger patch keeps its own shape."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from . import graph, labelmap, regions, segments
from .changes import Pieces, bounds, grown
from .colour import difference
from .copies import Marks
from .dabs import Dabs, find_dabs
from .flatting import flat
from .marks import ROUNDING
from .morphology import distance_to, widen
from .reading import Drawing
from .sizes import resize_nearest, side_of, size_of

# As shares of the side: a spot of this radius is a dab in any region, and paint of more than this radius is in none.
_SPOT, _BROADEST_DAB = 0.025, 0.04
# Between the two, a dab covers at most this share of the regions that it lies in.
_SMALL_FOR_REGION = 0.1


@dataclass(frozen=True)
class Coat:
    """Paint of one kind. `colours` has the page's size, and counts in the pieces."""

    pieces: Pieces
    colours: np.ndarray
    keeps_shape: bool


def _only(dabs: Dabs, chosen: np.ndarray) -> Dabs:
    kept = chosen[dabs.labels.ravel()[dabs.pixels]]
    return replace(dabs, labels=dabs.labels * chosen[dabs.labels], pixels=dabs.pixels[kept], core=dabs.core[kept])


def _filled(
    dabs: Dabs, drawing: Drawing, flats: np.ndarray, heed_cancel: Callable[[], None]
) -> tuple[np.ndarray, np.ndarray]:
    """The regions that dabs fill, numbered, and their colours. Each ends at the lines, or where its flat does."""
    heed_cancel()
    cells = regions.cells_of(drawing)
    heed_cancel()
    found = flat(cells, [dabs], one_ground=False)
    colours, number = np.unique(found.colours, axis=0, return_inverse=True)
    fill = labelmap.paint(((number.ravel() + 1) * found.settled).astype(np.int32), found.labels)
    # Dabs that share a closed space share all of it.
    closed = labelmap.paint(cells.space * ~np.isin(cells.space, cells.space[cells.on_rim > 0]), cells.labels)
    shared = labelmap.touched(closed, (fill > 0) & ~cells.lines)
    if (left := shared & (fill == 0)).any():
        fill[left] = labelmap.fill_nearest(labelmap.spread(fill, shared & ~cells.lines))[left]
    # Cells meet where a flood of the whole page ends, which a line added far away can move by a pixel.
    fill = labelmap.fill_nearest((fill + 1) * ~cells.lines) - 1
    heed_cancel()
    parts = labelmap.connected(fill * np.int32(flats.max() + 1) + flats)
    centres, dab = dabs.pixels_at(drawing.size)[dabs.core], dabs.labels.ravel()[dabs.pixels][dabs.core]
    own = fill.ravel()[centres] > 0
    own &= (colours[fill.ravel()[centres] - 1] == dabs.colours[dab]).all(1)
    table = np.zeros((parts.max() + 1, 3), np.uint8)
    meant = np.zeros(len(table), bool)
    table[parts.ravel()[centres[own]]], meant[parts.ravel()[centres[own]]] = dabs.colours[dab[own]], True
    filled = parts * meant[parts]
    # Flats that were made elsewhere meet a pixel off the middle of a line, which would leave a sliver.
    rest = labelmap.connected(flats * (filled == 0))
    slivers = ~labelmap.touched(rest, ~widen(drawing.ink > 0, 5)) & labelmap.touched(flats, filled > 0)
    if (slivers := slivers & (filled == 0)).any():
        filled = np.where(slivers, labelmap.fill_nearest(filled), filled)
    return filled, table


def _dabs_filling(
    dabs: Dabs, possible: np.ndarray, palette: np.ndarray, drawing: Drawing, heed_cancel: Callable[[], None]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which of the `possible` dabs are small for their regions, and what `_filled` gives for those."""
    flats, count = segments.regions_of(palette), len(possible)
    filled, colours = _filled(_only(dabs, possible), drawing, flats, heed_cancel)
    dab = dabs.labels.ravel()[dabs.pixels]
    owner, region, _ = graph.distinct_pairs(dab[dabs.core], filled.ravel()[dabs.pixels_at(drawing.size)][dabs.core])
    room = np.bincount(owner, labelmap.areas(filled)[region] * (region > 0), count) / filled.size
    share = np.bincount(dab, minlength=count) / dabs.labels.size
    small = possible & (room > 0) & (share <= np.maximum(_SMALL_FOR_REGION * room, np.pi * _SPOT**2))
    if not small.any():
        filled[:] = 0
    elif (small != possible).any():
        filled, colours = _filled(_only(dabs, small), drawing, flats, heed_cancel)
    return small, filled, colours


def coats_of(marks: Marks, palette: np.ndarray, drawing: Drawing, heed_cancel: Callable[[], None]) -> list[Coat]:
    """The regions that dabs fill and then the patches on top, if there are any. All have the drawing's size."""
    size, coats = size_of(palette), []
    if not marks.painted.any() or not (dabs := find_dabs(marks.colours, marks.painted)):
        return []
    box = grown(bounds(marks.painted), 2, 0, size)
    painted = marks.painted[box]
    dab = resize_nearest(dabs.labels, size)[box] * painted
    depth = graph.maxima(dab[painted], distance_to(~painted)[painted], len(dabs.colours))
    small, paint = (depth > 0) & (depth <= _BROADEST_DAB * side_of(size)), labelmap.paint(dabs.colours, dab)
    small[0] = False
    if marks.base is palette:
        # On the flats themselves, paint that joins a flat of its own colour only moves that flat's border.
        beside = labelmap.fill_nearest(dab)
        joined = widen(painted, 3) & ~painted & (difference(dabs.colours[beside], palette[box]) <= ROUNDING)
        small[beside[joined]] = False
        paint = marks.colours[box] if marks.exact else paint
    if small.any():
        small, filled, colours = _dabs_filling(dabs, small, palette, drawing, heed_cancel)
        coats.append(Coat(Pieces.numbered(filled), labelmap.paint(colours, filled), False))
    patches, colours = np.zeros(size, bool), np.zeros_like(palette)
    patches[box], colours[box] = (dab > 0) & ~small[dab], paint
    return [*coats, Coat(Pieces.of(patches), colours, True)] if patches.any() else coats
