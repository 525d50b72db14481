"""Stage 2: flat colours for a sketch."""

import logging
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
from torch import Tensor

from ..backbones.base import Backbone
from ..backbones.small import DefaultNetworks, bundled
from ..drawing import proposal, regions
from ..drawing import swatches as swatch
from ..drawing.colour import dark_on_white
from ..drawing.dabs import Dabs, find_dabs
from ..drawing.flatting import Flats, flat
from ..drawing.layers import Layers
from ..drawing.marks import Paint
from ..drawing.reading import Drawing
from ..drawing.sizes import resize_nearest
from ..drawing.subdivision import with_scenery
from ..formats.batches import map_chunks
from ..formats.inputs import ImageInput, broadcast, optional_input
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from .proposal import Proposer

log = logging.getLogger(__name__)

UNDABBED = AUTO, OWN_COLOURS, PROPOSALS, EMPTY = "auto", "own colours", "proposals", "empty"


def _dabbed(drawing: Drawing, hints: Dabs | None, gap: float, to_neighbours: bool) -> Flats:
    """Hints fill their regions, as does paint in the drawing itself."""
    layers = [dabs for dabs in (hints, drawing.dabs) if dabs]
    return flat(regions.cells_of(drawing, gap), layers, to_neighbours and bool(layers))


def _with_solids(found: Flats, drawing: Drawing) -> Flats:
    """Solid ink is a flat too, since a backbone sees only its outline among the lines."""
    if not drawing.solids.any():
        return found
    return found.with_patches(drawing.solid_ink, np.stack([drawing.usual_colour] * 2))


def _with_proposals(layers: Layers, rough: np.ndarray | None, swatches: np.ndarray | None, scenery: bool) -> Layers:
    if rough is None:
        return Layers(layers.drawing, layers.labels, layers.colours)
    layers = with_scenery(layers, rough) if scenery else layers
    colours, free = layers.colours.copy(), _unsettled(layers)
    proposed = proposal.proposed_colours(layers.labels, rough)[free]
    proposed = proposed if scenery else proposal.legible(proposed, layers.drawing.usual_colour)
    colours[free] = proposed if swatches is None or not len(swatches) else swatch.snap(proposed, swatches)
    return Layers(layers.drawing, layers.labels, colours)


def _unsettled(layers: Layers) -> np.ndarray:
    return np.flatnonzero(() if layers.settled is None else ~layers.settled[1:]) + 1


def _to_propose_for(drawing: Drawing, found: Flats) -> Layers:
    return Layers(drawing, found.labels, found.colours, settled=found.settled, background=found.background)


def completed(
    propose: Proposer, items: Mapping[int, Layers], swatches: Mapping[int, np.ndarray], callback: Callback
) -> dict[int, Layers]:
    """Give each region that is not settled one colour of the model's, or the item's swatch that suits it."""
    rough = propose({item: layers for item, layers in items.items() if len(_unsettled(layers))}, callback)
    scenery = bool(rough) and propose.model.settings.scenery
    return {item: _with_proposals(one, rough.get(item), swatches.get(item), scenery) for item, one in items.items()}


def with_strokes(drawing: Drawing, strokes: Paint | None) -> Layers:
    """The layers of a sketch with partial strokes, which keep their shapes, or with none. The rest is not settled."""
    found = _with_solids(_dabbed(drawing, None, regions.GAP, False), drawing)
    if strokes and (dabs := find_dabs(*strokes)):
        found = found.with_patches(resize_nearest(dabs.labels, drawing.size), dabs.colours)
    return _to_propose_for(drawing, found)


def colour_flats(
    sketch: Tensor,
    seed: int = 0,
    *,
    sketch_mask: Tensor | None = None,
    hints: Tensor | None = None,
    hints_mask: Tensor | None = None,
    swatches: str = "",
    swatch_image: Tensor | None = None,
    swatch_image_mask: Tensor | None = None,
    studies: int = 1,
    undabbed: str = AUTO,
    gap: float = regions.GAP,
    polarity: str = "auto",
    mask_meaning: str = "auto",
    first_item: int = 0,
    backbone: Backbone | None = None,
    sampling: Sampling | None = None,
    watch: Callback = no_callback,
) -> tuple[Tensor, Tensor]:
    """The flats, and the lines as they were read.

    `undabbed` says what a region with no dab gets. "auto" is the dabs' own colours, unless there are no dabs, or
    swatches, several studies or a backbone ask for proposals.
    """
    if undabbed not in UNDABBED:
        raise ValueError(f"undabbed is one of {UNDABBED}, not {undabbed!r}.")
    lines = ImageInput("sketch", sketch, sketch_mask, mask_meaning, polarity)
    paint = optional_input("hints", hints, hints_mask, mask_meaning)
    card = optional_input("swatch_image", swatch_image, swatch_image_mask, mask_meaning)
    count, canvas = broadcast(lines, paint, studies=studies, swatch_image=card.count if card else 1)
    typed = swatch.from_text(swatches)
    backbone = backbone or bundled()
    asks_for_proposals = not isinstance(backbone, DefaultNetworks) or studies > 1 or len(typed) > 0 or card is not None
    inputs = max(lines.count, paint.count if paint else 1)

    @lru_cache(1)
    def prepared(index: int) -> tuple[Flats, str]:
        drawing = lines.drawing(index)
        dabs = find_dabs(*paint.hints(index, drawing)) if paint else None
        has_dabs = dabs is not None or drawing.dabs is not None
        if paint and not has_dabs:
            log.warning("Sketchbridge found no marks in hints, and goes on without them.")
        rest = undabbed if undabbed != AUTO else PROPOSALS if asks_for_proposals or not has_dabs else OWN_COLOURS
        found = _dabbed(drawing, dabs, gap, rest == OWN_COLOURS)
        if rest != PROPOSALS and not has_dabs:
            stand_ins = proposal.distinct_colours(found.labels)
            found.colours[~found.background] = stand_ins[~found.background]
        return _with_solids(found, drawing), rest

    def make(chunk: range, callback: Callback) -> list[tuple[np.ndarray, np.ndarray]]:
        items, allowed = {}, {}
        for item, index in enumerate(chunk, first_item + chunk.start):
            drawing, (found, rest) = lines.drawing(index), prepared(index % inputs)
            items[item] = Layers(drawing, found.labels, found.colours)
            if rest == PROPOSALS:
                on_card = [swatch.from_picture(*card.paint(index, sparse=False))] if card else []
                items[item], allowed[item] = _to_propose_for(drawing, found), np.vstack([typed, *on_card])
        done = completed(Proposer(backbone, canvas, seed, sampling), items, allowed, callback)
        return [(layers.palette, dark_on_white(layers.drawing.ink)) for layers in done.values()]

    palette, read = map_chunks(count, watch, make, backbone.model("palette").capacity(canvas) if count > 1 else 1)
    return palette, read
