"""Dabs of colour, and the regions that they fill."""

import cv2
import numpy as np
from scipy import ndimage

from . import labelmap, paper, segments
from .colour import channel_max, to_lab
from .morphology import distance_to
from .sizes import at_most, resize_nearest, size_of

_MOST_DABS = 200
_SAME_COLOUR = 3.0


def painted_on_plain(picture: np.ndarray) -> np.ndarray:
    """Where a layer with no mask is painted: wherever it is not the black or white ground, if it has one."""
    small = resize_nearest(picture, at_most(size_of(picture), 256)).reshape(-1, 3)
    for plain in (small.min(1) > 200) & (np.ptp(small, axis=1) < 40), small.max(1) < 24:
        if plain.mean() > 0.3:
            ground = np.median(small[plain], axis=0)
            return cv2.inRange(picture, ground - 14, ground + 14) == 0
    return np.ones(size_of(picture), bool)


def find_dabs(picture: np.ndarray, painted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A label for each stretch of one colour, and a table of those colours. Soft rims join their dab."""
    steady = painted & (channel_max(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, paper.square(3))) < 14)
    dabs = labelmap.components(steady)
    dabs *= (labelmap.areas(dabs) >= 4)[dabs]
    marks = labelmap.components(painted)
    dabs = labelmap.relabel(np.where(painted & ~labelmap.touched(marks, dabs > 0), marks + dabs.max(), dabs))
    flat = dabs.max() <= _MOST_DABS and cv2.absdiff(labelmap.flatten(picture, dabs), picture)[dabs > 0].mean() < 8
    if not flat:
        shapes = resize_nearest(segments.segment(picture, [40])[0], size_of(picture))
        dabs = labelmap.relabel(shapes * painted)
    return labelmap.fill_nearest(dabs) * painted, labelmap.median_colours(picture, dabs)


def fill(regions: np.ndarray, dabs: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Fill each region from its dabs. Returns the regions, split where they hold several colours, and their colours.

    A dab counts in a region that holds its middle or that it mostly covers, not where it only spills over a line.
    """
    depth = distance_to(labelmap.borders(dabs) | (dabs == 0)).clip(max=max(dabs.shape)) + 1
    deepest = np.zeros(len(colours), np.float32)
    np.maximum.at(deepest, dabs[dabs > 0], depth[dabs > 0])
    pairs, which, counts = np.unique((regions * len(colours) + dabs)[dabs > 0], return_inverse=True, return_counts=True)
    region_of, dab_of = np.divmod(pairs, len(colours))
    middles = np.bincount(which, (depth >= 0.8 * deepest[dabs])[dabs > 0])
    most = np.zeros(len(colours))
    np.maximum.at(most, dab_of, middles)
    meant = (middles >= 0.2 * most[dab_of]) | (counts >= 0.5 * labelmap.areas(regions)[region_of])
    tones = to_lab(colours[None])[0]
    result, filled, boxes = regions.copy(), {}, ndimage.find_objects(regions)
    spare = int(regions.max()) + 1
    for region in np.unique(region_of[meant]).tolist():
        own = dab_of[meant & (region_of == region)]
        # Dabs of one colour are one hint.
        leaders = own[(np.linalg.norm(tones[own, None] - tones[own], axis=-1) < _SAME_COLOUR).argmax(1)]
        if len(set(leaders)) == 1:
            filled[region] = colours[leaders[0]]
            continue
        box = boxes[region - 1]
        inside, share = regions[box] == region, np.zeros(len(colours), np.int32)
        share[own] = leaders
        seeds = share[dabs[box]] * inside
        result[box][inside] = spare + _shared(seeds, inside)[inside]
        filled |= {spare + leader: colours[leader] for leader in leaders.tolist()}
        spare += len(colours)
    return result, filled


def _shared(seeds: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Each pixel goes to the nearest seed. A part that a line cuts off from it goes to one that can reach it."""
    nearest = labelmap.fill_nearest(seeds) * inside
    return labelmap.fill_nearest(
        labelmap.spread(nearest * labelmap.touched(labelmap.connected(nearest), seeds > 0), inside)
    )
