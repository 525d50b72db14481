"""The regions of a picture: watershed cells, merged until few are left."""

import heapq
from collections.abc import Sequence

import cv2
import numpy as np

from . import graph, labelmap
from .colour import to_lab
from .sizes import resize, resize_nearest, size_of, with_area

SIDE = 288
MAX_FLATS = 256
# Shading changes lightness within one object, so lightness counts for less than hue.
_WEIGHTS = np.array([0.75, 1, 1], np.float32)
# Merging costs something even between equal colours, and across no edge, so that small cells go first.
_SIZE_COST, _SOFTEST_BORDER = 10, 0.5
# Shares of the picture: a speck that rounding leaves, the smallest true flat, and what true flats must cover.
_SPECK, _SMALLEST_FLAT, _FLAT_SHARE = 1 / 2000, 1 / 8000, 0.9
# A picture that has no true flats gives this many areas of colour.
MAIN_AREAS = 40


def smoothed(picture: np.ndarray) -> np.ndarray:
    """The picture with its grain gone and its edges kept."""
    return cv2.bilateralFilter(cv2.medianBlur(picture, 3), 7, 50, 3)


def contrast(colours: np.ndarray) -> np.ndarray:
    """The colour change per pixel."""
    across, down = (cv2.Sobel(colours, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return np.sqrt((across**2 + down**2).sum(-1))


def _merge(cells: np.ndarray, colours: np.ndarray, slope: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    """Ward's merging of neighbours, made reluctant to cross a sharp border. One label map per count.

    scikit-image's region graph takes three times as long, and merges to a threshold and not to a count.
    """
    total = int(cells.max()) + 1
    area = labelmap.areas(cells).astype(float).tolist()
    sums = np.stack([np.bincount(cells.ravel(), colours[..., c].ravel()) for c in range(3)], 1)
    means = (sums / np.maximum(area, 1)[:, None]).tolist()
    pixels = labelmap.border_pairs(cells)
    first, second, which = graph.distinct_pairs(*np.sort(cells.ravel()[pixels], axis=0))
    lengths, slopes = np.bincount(which), np.bincount(which, slope.ravel()[pixels].max(0))
    # For each cell, its neighbours with the [length, summed slope] of the border between them.
    near: list[dict[int, list[float]]] = [{} for _ in range(total)]
    for a, b, length, summed in zip(*(part.tolist() for part in (first, second, lengths, slopes)), strict=True):
        near[a][b] = near[b][a] = [length, summed]

    def entry(a: int, b: int) -> tuple[float, int, int, float]:
        length, summed = near[a][b]
        difference = sum((p - q) ** 2 for p, q in zip(means[a], means[b], strict=True))
        size = area[a] * area[b] / (area[a] + area[b])
        return size * (difference + _SIZE_COST) * (_SOFTEST_BORDER + summed / length), a, b, area[a] + area[b]

    queue = [entry(a, b) for a in range(total) for b in near[a] if a < b]
    heapq.heapify(queue)
    owner, left, tables = np.arange(total, dtype=np.int32), total - 1, {}
    for count in sorted(counts, reverse=True):
        while left > count and queue:
            _, a, b, joint = heapq.heappop(queue)
            if b not in near[a] or joint != area[a] + area[b]:
                continue
            means[a] = [(p * area[a] + q * area[b]) / joint for p, q in zip(means[a], means[b], strict=True)]
            area[a], owner[owner == b], left = joint, a, left - 1
            for other, border in near[b].items():
                del near[other][b]
                if other != a:
                    before = near[a].get(other, (0, 0))
                    near[a][other] = near[other][a] = [before[0] + border[0], before[1] + border[1]]
            near[b] = {}
            for other in near[a]:
                heapq.heappush(queue, entry(a, other))
        tables[count] = owner.copy()
    return [labelmap.relabel(tables[count][cells]) for count in counts]


def _rounded(labels: np.ndarray) -> np.ndarray:
    """Smooth the borders: each pixel joins the region that fills most of its neighbourhood."""
    best, winner = np.zeros(labels.shape, np.uint8), labels.copy()
    for label in range(1, labels.max() + 1):
        share = cv2.GaussianBlur(cv2.compare(labels, np.array(label), cv2.CMP_EQ), (0, 0), 1.2)
        np.putmask(winner, share > best, label)
        best = cv2.max(best, share)
    return labelmap.absorb_small(winner, _SPECK * labels.size)


def segment(picture: np.ndarray, counts: Sequence[int], side: int = SIDE) -> list[np.ndarray]:
    """For each count, at most that many regions, at a working size.

    Cells start from the flattest spots. No such spot lies on an edge, so no region is a halo.
    """
    small = smoothed(resize(picture, with_area(size_of(picture), side)))
    colours = to_lab(small) * _WEIGHTS
    slope = contrast(colours)
    relief = cv2.GaussianBlur(slope, (0, 0), 1.0)
    cells = labelmap.fill_nearest(
        labelmap.flood(labelmap.components(relief == cv2.erode(relief, np.ones((7, 7), np.uint8))), small)
    )
    found = [_rounded(labels) for labels in _merge(cells, colours, slope, counts)]
    # Rounding can cut a region in two at a narrow neck.
    return [_merge(labels, colours, slope, [count])[0] for labels, count in zip(found, counts, strict=True)]


def regions_of(palette: np.ndarray) -> np.ndarray:
    """The regions of a palette: its flats if it has true ones, otherwise its main areas of colour."""
    labels = labelmap.connected(cv2.cvtColor(palette, cv2.COLOR_RGB2RGBA).view(np.int32)[..., 0])
    sizes = labelmap.areas(labels)
    least = max(_SMALLEST_FLAT * labels.size, np.sort(sizes)[-MAX_FLATS:][0] + 1)
    if sizes[sizes >= least].sum() < _FLAT_SHARE * labels.size:
        return resize_nearest(segment(palette, [MAIN_AREAS])[0], size_of(palette))
    return labelmap.relabel(labelmap.fill_nearest(labels * (sizes >= least)[labels]))
