"""Bringing a palette up to date with an edit of its lines. Each function paints in place."""

import numpy as np

from ..backbones.base import Model
from ..drawing import changes, labelmap, segments
from ..drawing.changes import Box
from ..drawing.reading import Drawing
from ..drawing.regions import find_regions
from ..drawing.sizes import at_most, resize, resize_mask, resize_nearest, size_of
from ..samplers.noise import Noise
from ..stages.proposal import propose


def fill_from(palette: np.ndarray, area: np.ndarray, labels: np.ndarray, source: np.ndarray) -> None:
    """Within each region, give `area` the nearest colours of `source`."""
    for label in np.unique(labels[area]):
        region = labels == label
        if (region & source).any():
            palette[region & area] = labelmap.extend(palette, region & source)[region & area]


def colour_moved(crop: np.ndarray, shapes: np.ndarray, before: Drawing, after: Drawing, old: np.ndarray) -> np.ndarray:
    """A new shape with the area of one erased anywhere was moved, and keeps that one's colour. Returns where."""
    size, moved = at_most(size_of(old), 384), np.zeros(shapes.shape, bool)
    erased = changes.only_in(before.lines_at(size), after.lines_at(size))
    if not erased.any():
        return moved
    was = find_regions(before.lines_at(size))
    gone = was * changes.enclosed_by(was, erased, 0.5)
    colours, shares = labelmap.median_colours(resize_nearest(old, size), gone), labelmap.areas(gone) / gone.size
    shares[0] = 0
    for label in np.unique(shapes[shapes > 0]):
        shape = shapes == label
        misfit = np.abs(shares * (old.size / 3) / shape.sum() - 1)
        if misfit.min() < 0.2:
            crop[shape], moved = colours[misfit.argmin()], moved | shape
    return moved


def colour_new(palette: np.ndarray, box: Box, shapes: np.ndarray, model: Model, drawing: Drawing, noise: Noise) -> None:
    """Give each of the crop's labelled `shapes` one colour, which the model chooses in view of the whole picture."""
    free = np.zeros(size_of(palette), bool)
    free[box] = shapes > 0
    small = resize_nearest(palette, model.working_size(size_of(palette)))
    labels = segments.regions_of(small)
    rough = propose(
        model, drawing, labels * ~resize_mask(free, size_of(small), 0), labelmap.median_colours(small, labels), noise
    )
    palette[free] = labelmap.flatten(resize(rough, size_of(palette))[box], shapes)[shapes > 0]
