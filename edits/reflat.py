"""Bringing a palette up to date with an edit of the lines or of the paint."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..backbones.base import Backbone
from ..drawing import changes, labelmap, reading
from ..drawing.changes import Box
from ..drawing.layers import Layers
from ..drawing.morphology import dilate
from ..drawing.reading import Drawing
from ..drawing.regions import GAP, find_regions
from ..drawing.sizes import at_most, resize, resize_mask, resize_nearest, size_of
from ..samplers.noise import Noise
from ..stages.proposal import propose
from .editor import Change

# A region is a new or an erased shape if this share of its border is, and is redrawn from the second share.
_OWN_OUTLINE, _TOUCHED_OUTLINE = 0.5, 0.1
# A shape was moved if its area is within this share of an erased one's.
_SAME_AREA = 0.2


@dataclass
class LayerEdit:
    """A whole picture's sketch and palette, before and after. `change` completes `new_palette` in place."""

    page: np.ndarray
    new_page: np.ndarray
    palette: np.ndarray
    new_palette: np.ndarray
    polarity: str
    backbone: Backbone
    noise: Noise

    @cached_property
    def drawing(self) -> Drawing:
        return reading.read(self.page, self.polarity)

    @cached_property
    def new_drawing(self) -> Drawing:
        return self.drawing if self.new_page is self.page else reading.read(self.new_page, self.polarity)

    def pages(self) -> tuple[tuple[Drawing, np.ndarray], tuple[Drawing, np.ndarray]]:
        return (self.drawing, self.palette), (self.new_drawing, self.new_palette)

    def change(self, box: Box) -> Change:
        """What the edit does within one crop."""
        page, new_page = self.page[box], self.new_page[box]
        before = Layers.from_palette(reading.read(page, self.polarity), self.palette[box])
        lines = before.drawing if np.array_equal(page, new_page) else reading.read(new_page, self.polarity)
        recoloured, patches = changes.repainted(before, self.new_palette[box])
        added = changes.only_in(lines.lines, before.drawing.lines)
        erased = changes.only_in(before.drawing.lines, lines.lines)
        reflatted, touched = np.zeros((2, *added.shape), bool)
        if added.any() or erased.any():
            reflatted, touched = self._reflat(box, before.drawing, lines, added, erased, recoloured | patches)
        coloured, fresh = recoloured | patches | reflatted, patches | reflatted | added | erased
        after = before.repainted(lines, self.new_palette[box], coloured)
        return Change(box, before, after, coloured, fresh, coloured | fresh | touched)

    def _reflat(
        self, box: Box, before: Drawing, after: Drawing, added: np.ndarray, erased: np.ndarray, painted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Colour the shapes that were drawn or erased. Returns those, and the regions whose outline changed."""
        crop, gap = self.new_palette[box], GAP * min(size_of(self.page)) / min(added.shape)
        was, now = find_regions(before.lines, gap), find_regions(after.lines, gap)
        born, gone = changes.enclosed_by(now, added, _OWN_OUTLINE), changes.enclosed_by(was, erased, _OWN_OUTLINE)
        # A shape that lost its outline takes the colours round it, and paint in a new shape fills it.
        emptied = dilate(gone & ~labelmap.touched(was, painted), 2)
        _fill_from(crop, emptied, now, ~dilate(emptied, 2) & ~after.lines)
        _fill_from(crop, born & ~painted, now, painted)
        if (bare := born & ~labelmap.touched(now, painted)).any():
            bare &= ~self._colour_moved(crop, now * bare)
        if bare.any():
            self._colour_new(box, now * bare)
        touched = changes.enclosed_by(now, added, _TOUCHED_OUTLINE) | changes.enclosed_by(was, erased, _TOUCHED_OUTLINE)
        return born | gone | emptied, touched

    def _colour_moved(self, crop: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """A new shape with the area of one erased anywhere was moved, and keeps that one's colour. Returns where."""
        size, moved = at_most(size_of(self.page), 384), np.zeros(shapes.shape, bool)
        lines = self.drawing.lines_at(size)
        erased = changes.only_in(lines, self.new_drawing.lines_at(size))
        if not erased.any():
            return moved
        was = find_regions(lines)
        gone = was * changes.enclosed_by(was, erased, _OWN_OUTLINE)
        colours = labelmap.median_colours(resize_nearest(self.palette, size), gone)
        areas = labelmap.areas(gone) * (self.drawing.ink.size / gone.size)
        areas[0] = 0
        for label in np.unique(shapes[shapes > 0]):
            shape = shapes == label
            misfit = np.abs(areas / shape.sum() - 1)
            if misfit.min() < _SAME_AREA:
                crop[shape], moved = colours[misfit.argmin()], moved | shape
        return moved

    def _colour_new(self, box: Box, shapes: np.ndarray) -> None:
        """Give each labelled shape in the crop one colour, which the model chooses in view of the whole picture."""
        model, canvas = self.backbone.model("palette"), size_of(self.page)
        free = np.zeros(canvas, bool)
        free[box] = shapes > 0
        known = Layers.from_palette(self.new_drawing, self.new_palette, model.settings.sizing.working_size(canvas))
        count, new = len(known.colours), resize_mask(free, known.size, 0)
        labels = np.where(new, labelmap.components(new) + np.int32(count - 1), known.labels)
        colours = np.pad(known.colours, ((0, max(0, labels.max() + 1 - count)), (0, 0)))
        layers = Layers(self.new_drawing, labels, colours, settled=np.arange(len(colours)) < count)
        rough = propose(model, layers, self.noise)
        self.new_palette[free] = labelmap.flatten(resize(rough, canvas)[box], shapes)[shapes > 0]


def _fill_from(palette: np.ndarray, area: np.ndarray, labels: np.ndarray, source: np.ndarray) -> None:
    """Within each region, give `area` the nearest colours of `source`."""
    for label in np.unique(labels[area]):
        region = labels == label
        if (region & source).any():
            palette[region & area] = labelmap.extend(palette, region & source)[region & area]
