"""Dividing open regions by the colours of a photo, or of a proposal that is like one."""

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from . import labelmap
from .colour import to_lab
from .layers import Layers
from .morphology import blur_known, dilate, erode
from .sizes import at_most, resize, resize_nearest, size_of

OPEN_SHARE = 0.12
_SIDE, _BORDER_SIDE = 96, 768
_LEAST_SPREAD = 5.0


def _tones(colours: np.ndarray, count: int) -> np.ndarray:
    """k-means from quantiles along the main axis: unlike a random start, it is steady when lines shift."""
    centred = colours - colours.mean(0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])
    tones = np.stack([colours[part].mean(0) for part in np.array_split(order, count)])
    return kmeans2(colours, tones, iter=2)[0]


def subdivide(labels: np.ndarray, lines: np.ndarray, proposal: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Split open areas where the proposal's colour changes. `fixed` says, by label, which stay whole."""
    size = size_of(labels)
    small = resize_nearest(labels, at_most(size, _SIDE))
    colours = to_lab(resize(proposal, size_of(small)))
    shares = labelmap.areas(labels) / labels.size
    result, side = labels.copy(), labels.size**0.5
    clear = ~dilate(lines, side / 40)
    for label in np.flatnonzero((shares > OPEN_SHARE) & ~fixed):
        # Colour near the lines is left out of the blur, or neighbours would bleed in as halos.
        inside = erode(small == label, 2.5)
        if inside.sum() < 32:
            continue
        field = blur_known(colours, inside, {2: 1, 12: 0.01})
        if np.linalg.norm(field[inside].std(0)) < _LEAST_SPREAD:
            continue
        region = labels == label
        tones = _tones(field[inside], 2 + int(shares[label] > 0.25) + int(shares[label] > 0.4))
        tone = np.zeros(size, np.int32)
        tone[region] = 1 + vq(resize(field, size)[region], tones, check_finite=False)[0]
        # Parts start clear of the lines and grow up to them, so an open line becomes a border. Thin bands are halos.
        parts = labelmap.connected(tone * clear) * (region & clear)
        parts *= (
            labelmap.touched(parts, erode(~labelmap.borders(tone), side / 32))
            & (labelmap.areas(parts) >= labels.size / 200)[parts]
        )
        result[region] = result.max() + labelmap.fill_nearest(labelmap.spread(parts, region & ~lines))[region]
    return labelmap.relabel(result)


def with_scenery(layers: Layers, proposal: np.ndarray) -> Layers:
    """The layers, with their open background divided by the proposal's colours. No part of it is settled."""
    assert layers.settled is not None and layers.background is not None
    small = resize_nearest(layers.labels, size := at_most(layers.size, _BORDER_SIDE))
    if not (ground := layers.background[small]).any():
        return layers
    parts = subdivide(small, layers.drawing.lines_at(size), proposal, ~layers.background)
    parts = labelmap.relabel(labelmap.fill_nearest(parts * ground))
    divided = resize_nearest(parts, layers.size) * layers.background[layers.labels]
    labels, more = labelmap.overlaid(layers.labels, divided, len(layers.colours)), (0, parts.max())
    colours, settled = np.pad(layers.colours, (more, (0, 0))), np.pad(layers.settled, more)
    used = np.r_[True, labelmap.areas(labels, len(colours))[1:] > 0]
    return Layers(layers.drawing, labelmap.relabel(labels), colours[used], settled=settled[used])
