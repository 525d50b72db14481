"""An edit of a picture's layers, piece by piece: recoloured regions, patches, and lines with the shapes they close."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..drawing import changes, labelmap, segments
from ..drawing.changes import Box, Pieces
from ..drawing.colour import difference
from ..drawing.layers import Layers
from ..drawing.marks import ROUNDING
from ..drawing.morphology import dilate, widen
from ..drawing.reading import Drawing
from ..drawing.recolouring import Coat
from ..drawing.regions import GAP, find_regions
from ..drawing.sizes import at_most, resize, resize_nearest, size_of
from ..formats.recent import Identity, once
from ..samplers.callbacks import Callback, subtask
from ..stages.proposal import Proposer
from .editor import Change, Retouching
from .overview import Overview, bare, shrunk

# A region is a new or an erased shape if this share of its border is, and is shaded anew from the second share.
_OWN_OUTLINE, _TOUCHED_OUTLINE = 0.5, 0.1
# A shape was moved if its area is within this share of an erased one's.
_SAME_AREA = 0.2
# Paint over this share of a flat recolours it, and the picture keeps its texture there.
_WHOLE_FLAT = 0.9

_Step = Callable[[Callback], Change | None]


@dataclass(frozen=True)
class _Lines:
    """Lines that were added or erased close together, within their crop."""

    box: Box
    area: np.ndarray
    redrawn: np.ndarray
    was: np.ndarray
    now: np.ndarray
    """The regions before and after."""
    born: np.ndarray
    gone: np.ndarray
    touched: np.ndarray


class LayerEdit:
    """`palette` follows the pieces as they go into the picture."""

    def __init__(
        self,
        page: Overview,
        drawing: Drawing,
        coats: list[Coat],
        picture: Retouching,
        inked: bool,
        propose: Proposer,
        item: int,
    ) -> None:
        """`page` holds the layers as they were, and `drawing` the new sketch."""
        self.page, self.drawing, self.coats, self.picture = page, drawing, coats, picture
        self.inked, self.propose, self.item = inked, propose, item
        self.palette = page.palette.copy()
        self._relined, self._born = np.zeros((2, *drawing.size), bool)

    def apply(self, callback: Callback) -> None:
        """Paint goes first, so that a line lies on it. Paint in a new shape waits for that shape."""
        steps: list[_Step] = []
        for lines in self._line_pieces(partial(callback, 0, None)):
            steps.append(partial(self._relining, lines))
            self._born[lines.box] |= lines.born
        first: list[_Step] = []
        last: list[_Step] = []
        for coat in self.coats:
            for label, box in coat.pieces.boxes.items():
                waits = self._born[box][coat.pieces.labels[box] == label].mean() > 0.5
                (last if waits else first).append(partial(self._painting, coat, label))
        steps = [*first, *steps, *last]
        for index, step in enumerate(steps):
            progress = subtask(callback, index, len(steps))
            progress(0, None)
            if change := step(subtask(progress, 0, 2)):
                self.picture.add(change, subtask(progress, 1, 2))
                np.copyto(self.palette[change.box], change.after.palette, where=change.coloured[..., None])

    def redraw(self, box: Box, area: np.ndarray, callback: Callback) -> None:
        """Draw an area of a crop anew, from the layers as they are."""
        seen, nowhere = self.picture.under(box, area), np.zeros_like(area)
        before = self._layers(box, seen)
        self.picture.add(Change(box, before, before, nowhere, area, area, self._ink(box, seen), seen), callback)

    def _layers(self, box: Box, seen: np.ndarray) -> Layers:
        """A crop's layers as they came, but for the pieces in `seen`."""
        ink = np.where(self._is_new(box, seen), self.drawing.ink[box], self.page.drawing.ink[box])
        return Layers.from_palette(bare(ink), np.where(seen[..., None], self.palette[box], self.page.palette[box]))

    def _is_new(self, box: Box, seen: np.ndarray) -> np.ndarray:
        return self._relined[box] & widen(seen, 9)

    def _ink(self, box: Box, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        if not self.inked:
            return None
        old, new = self.page.drawing, self._is_new(box, seen)
        if not new.any():
            return old.ink[box], old.ink_colour[box]
        colour = np.where(new[..., None], self.drawing.ink_colour[box], old.ink_colour[box])
        return np.where(new, self.drawing.ink[box], old.ink[box]), colour

    def _painting(self, coat: Coat, label: int, callback: Callback) -> Change | None:
        box = self.picture.editor.crop(coat.pieces.boxes[label])
        own, colours = coat.pieces.labels[box] == label, coat.colours[box]
        if self._born[box].any() and not self._relined[box].any():
            # It runs on under a shape that is yet to be drawn in it, and so is the same with that shape or without.
            holes = labelmap.components(~own)
            under = (labelmap.share_of(holes, self._born[box]) > 0.5)[holes]
            own, colours = own | under, labelmap.extend(colours, own)
        own &= difference(colours, self.palette[box]) > ROUNDING
        # A new shape took its dab's colour as it was drawn, but for a few pixels under its outline.
        if not (own if coat.keeps_shape else own & ~widen(self.drawing.ink[box] > 0, 5)).any():
            return None
        seen = self.picture.under(box, own)
        before, patches = self._layers(box, seen), own & coat.keeps_shape
        new = np.where(own[..., None], colours, before.palette)
        whole = (labelmap.share_of(before.labels, patches) > _WHOLE_FLAT)[before.labels]
        if (missed := whole & ~own).any():
            new[missed], own = labelmap.extend(new, own)[missed], own | missed
        after = before.repainted(before.drawing, new, own)
        return Change(box, before, after, own, patches & ~whole, own, self._ink(box, seen), seen)

    @cached_property
    def _edited_lines(self) -> tuple[np.ndarray, np.ndarray]:
        """What was added, and what was erased. New ink can alter how faint lines are read, which is no edit."""
        old, new = self.page.drawing, self.drawing
        differs = widen(difference(old.picture, new.picture) > ROUNDING, 3)
        return changes.only_in(new.lines, old.lines) & differs, changes.only_in(old.lines, new.lines) & differs

    def _erased_flats(self, gap: float) -> np.ndarray:
        """The flats that lost their outlines, which may have been open, and have no new line close by."""
        added, erased = self._edited_lines
        if not erased.any():
            return erased
        box, found = changes.bounds(erased), np.zeros_like(erased)
        box = changes.grown(box, max(erased[box].shape), 0, size_of(erased))
        flats = segments.regions_of(self.page.palette[box])
        relined = labelmap.touched(flats, widen(added[box], gap))
        found[box] = changes.enclosed_by(flats, erased[box], _OWN_OUTLINE) & ~relined
        return found

    def _line_pieces(self, heed_cancel: Callable[[], None]) -> Iterator[_Lines]:
        if self.drawing is self.page.drawing:
            return
        gap = GAP * min(self.drawing.size)
        unlined = self._erased_flats(gap)
        # Lines with no more than a gap between them may close one shape.
        pieces = Pieces.of(widen(np.logical_or(*self._edited_lines), max(gap, 7)) | unlined)
        for label, bounds in pieces.boxes.items():
            box = self.picture.editor.crop(bounds)
            area = pieces.labels[box] == label
            added, erased = (lines[box] & area for lines in self._edited_lines)
            old = self.page.drawing.lines[box]
            was, now = (_regions(one, gap / min(area.shape), heed_cancel) for one in (old, (old & ~erased) | added))
            born, gone = changes.enclosed_by(now, added, _OWN_OUTLINE), changes.enclosed_by(was, erased, _OWN_OUTLINE)
            gone |= unlined[box] & area
            heed_cancel()
            touched = np.zeros_like(area)
            if self.picture.editor.model.settings.shades:
                for labels, edited in (now, added), (was, erased):
                    touched |= changes.enclosed_by(labels, edited, _TOUCHED_OUTLINE)
            yield _Lines(box, widen(added | erased, 7), added | erased, was, now, born, gone, touched)

    def _relining(self, lines: _Lines, callback: Callback) -> Change:
        box, now = lines.box, lines.now
        seen = self.picture.under(box, dilate(lines.redrawn | lines.touched, self.picture.editor.reach))
        before = self._layers(box, seen)
        self._relined[box] |= lines.area
        drawing = bare(np.where(lines.area, self.drawing.ink[box], before.drawing.ink))
        new, paint = before.palette.copy(), np.zeros_like(before.palette)
        painted, patches = np.zeros((2, *now.shape), bool)
        for coat in self.coats:
            laid = coat.pieces.labels[box] > 0
            paint[laid], painted, patches = coat.colours[box][laid], painted | laid, laid & coat.keeps_shape
        # A shape that lost its outline takes the colours round it, unless it was painted.
        emptied = dilate(lines.gone & ~(labelmap.share_of(lines.was, patches) > 0)[lines.was], 2)
        _fill_from(new, emptied, now, ~dilate(emptied, 2) & ~drawing.lines)
        callback(0, None)
        if lines.born.any():
            # Paint in a new shape fills it. A dab that filled a smaller shape within it is that one's own.
            shapes = now * lines.born
            filled = (labelmap.share_of(shapes, painted) > 0.5) | (labelmap.share_of(shapes, patches) > 0)
            paint = labelmap.median_colours(paint, shapes * painted, len(filled))
            np.copyto(new, paint[shapes], where=(filled[shapes] & lines.born)[..., None])
            shapes = shapes * ~filled[shapes]
            if (shapes := shapes * ~self._colour_moved(new, shapes)).any():
                self._colour_new(replace(before, drawing=drawing, pixels=new), box, shapes, callback)
        callback(1, None)
        coloured = lines.born | emptied
        fresh, after = coloured | lines.redrawn, before.repainted(drawing, new, coloured)
        return Change(
            box, before, after, coloured, fresh, fresh | lines.touched, self._ink(box, seen | lines.area), seen
        )

    @cached_property
    def _erased_shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """The area and the colour of each shape that was erased anywhere. Row 0 is none."""
        size = at_most(self.drawing.size, 384)
        lines, gone = self.page.drawing.lines_at(size), np.zeros(size, np.int32)
        if (erased := changes.only_in(lines, self.drawing.lines_at(size))).any():
            was = find_regions(lines)
            gone = was * changes.enclosed_by(was, erased, _OWN_OUTLINE)
        areas = labelmap.areas(gone) * (self.drawing.ink.size / gone.size)
        areas[0] = 0
        return areas, labelmap.median_colours(resize_nearest(self.page.palette, size), gone)

    def _colour_moved(self, crop: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        """A new shape with the area of an erased one was moved, and keeps that one's colour. Returns where."""
        if not shapes.any():
            return shapes > 0
        areas, colours = self._erased_shapes
        misfit = np.abs(areas / labelmap.areas(shapes).clip(1)[:, None] - 1)
        moved = (misfit.min(1) < _SAME_AREA)[shapes] & (shapes > 0)
        crop[moved] = colours[misfit.argmin(1)][shapes[moved]]
        return moved

    def _colour_new(self, crop: Layers, box: Box, shapes: np.ndarray, callback: Callback) -> None:
        """Give each labelled shape in the crop one colour, which the model chooses in view of the whole picture."""
        propose, model = self.propose, self.propose.backbone.model("palette")
        known = self.page.layers(model, crop, box)
        count, free = len(known.colours), self.page.sampled(None, model, shapes, box)
        labels = np.where(free > 0, labelmap.relabel(free) + np.int32(count - 1), known.labels)
        colours = np.pad(known.colours, ((0, max(0, labels.max() + 1 - count)), (0, 0)))
        layers = Layers(known.drawing, labels, colours, settled=np.arange(len(colours)) < count)
        settings = Identity(propose.backbone), propose.seed, propose.sampling, propose.steps, self.item
        work = partial(propose, {self.item: layers}, callback)
        rough = once(work, settings, known.drawing.ink, labels, colours, count)[self.item]
        rough = resize(rough[shrunk(box, self.drawing.size, size_of(rough))], size_of(shapes))
        crop.palette[shapes > 0] = labelmap.flatten(rough, shapes)[shapes > 0]


def _regions(lines: np.ndarray, gap: float, heed_cancel: Callable[[], None]) -> np.ndarray:
    heed_cancel()
    return once(partial(find_regions, lines, gap), find_regions, lines, gap)


def _fill_from(palette: np.ndarray, area: np.ndarray, labels: np.ndarray, source: np.ndarray) -> None:
    """Within each region, give `area` the nearest colours of `source`."""
    for label, box in Pieces.numbered(labels * labelmap.touched(labels, area)).boxes.items():
        region = labels[box] == label
        if (known := region & source[box]).any():
            np.copyto(palette[box], labelmap.extend(palette[box], known), where=(region & area[box])[..., None])
