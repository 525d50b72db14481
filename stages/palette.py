"""Stage 2: flat colours for a sketch."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from torch import Tensor

from ..backbones.base import Backbone, Model
from ..backbones.small import bundled
from ..drawing import hints as dabs
from ..drawing import labelmap, proposal, regions
from ..drawing import swatches as swatch
from ..drawing.colour import dark_on_white
from ..drawing.layers import Layers
from ..drawing.morphology import dilate
from ..drawing.reading import WORKING_SIDE, Drawing
from ..drawing.sizes import Size, at_most, resize, resize_mask, resize_nearest, size_of
from ..formats.batches import map_batch
from ..formats.inputs import ImageInput, broadcast, optional_input
from ..samplers.callbacks import Callback, no_callback
from ..samplers.levels import Sampling
from ..samplers.noise import Noise
from .proposal import propose

Paint = tuple[np.ndarray, np.ndarray]
"""Colours, and where they count."""


@dataclass(frozen=True)
class Plan:
    """Regions at a working size, and the colours that are already settled."""

    labels: np.ndarray
    colours: dict[int, np.ndarray]


def _dabs(paint: Paint, size: Size) -> tuple[np.ndarray, np.ndarray] | None:
    painted = resize_nearest(paint[1].view(np.uint8), size).view(bool)
    return dabs.find_dabs(resize_nearest(paint[0], size), painted) if painted.any() else None


def _with_patches(plan: Plan, patches: np.ndarray, colours: np.ndarray) -> Plan:
    """A plan with further regions laid on top, in their own shapes."""
    offset = max([plan.labels.max(), *plan.colours])
    settled = {offset + label: colours[label] for label in range(1, len(colours))}
    return Plan(np.where(patches > 0, patches + offset, plan.labels), plan.colours | settled)


def plan_regions(drawing: Drawing, hints: Paint | None, gap: float) -> Plan:
    """Hints fill their regions, as does paint in the drawing itself, and solid ink stays black."""
    size = at_most(drawing.size, WORKING_SIDE)
    lines = drawing.lines_at(size)
    plan = Plan(regions.find_regions(lines, gap), {})
    for paint in (drawing.picture, drawing.painted), hints:
        if paint and (found := _dabs(paint, size)):
            labels, colours = dabs.fill(plan.labels, found[0] * ~lines, found[1])
            plan = Plan(labels, plan.colours | colours)
    if drawing.solids.any():
        solids = dilate(resize_mask(drawing.solids, size), 2) & lines
        plan = _with_patches(plan, solids.astype(np.int32), np.zeros((2, 3), np.uint8))
    return plan


def plan_strokes(drawing: Drawing, strokes: Paint) -> Plan:
    """Strokes keep their own shapes, as in DiSS's region-sensitive stroke-to-image."""
    plan = plan_regions(drawing, None, regions.GAP)
    found = _dabs(strokes, size_of(plan.labels))
    return _with_patches(plan, *found) if found else plan


def _table(plan: Plan, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By label of `labels`, which subdivide the plan's: the settled colour, and whether there is one."""
    parent = np.zeros(labels.max() + 1, np.int32)
    parent[labels] = plan.labels
    colours = np.array([plan.colours.get(label, (128, 128, 128)) for label in parent.tolist()], np.uint8)
    return colours, np.isin(parent, list(plan.colours))


def flats(
    model: Model,
    drawing: Drawing,
    plan: Plan,
    noise: Noise,
    sampling: Sampling | None = None,
    swatches: np.ndarray | None = None,
    watch: Callback = no_callback,
) -> Layers:
    """Complete a plan with the model's colours, at the drawing's full size."""
    labels = labelmap.relabel(plan.labels)
    colours, settled = _table(plan, labels)
    if not settled[1:].all():
        rough = propose(model, drawing, labels * settled[labels], colours, noise, sampling, watch)
        labels = proposal.subdivide(labels, drawing.lines_at(size_of(labels)), rough, settled)
        colours, settled = _table(plan, labels)
        proposed = proposal.proposed_colours(labels, rough)
        free = np.flatnonzero(~settled[1:]) + 1
        colours[free] = (
            proposed[free] if swatches is None or not len(swatches) else swatch.snap(proposed[free], swatches)
        )
    return Layers(drawing, regions.enlarge(labels, drawing.lines), colours)


def complete_strokes(
    model: Model, drawing: Drawing, strokes: Paint | None, noise: Noise, callback: Callback = no_callback
) -> Layers:
    """Flats for a sketch with partial strokes, which keep their shapes, or with none. The model colours the rest."""
    plan = plan_strokes(drawing, strokes) if strokes else plan_regions(drawing, None, regions.GAP)
    return flats(model, drawing, plan, noise, watch=callback)


def _without_lines(hints: Paint, drawing: Drawing) -> Paint:
    """Hints painted on a copy of the sketch, less the sketch's own lines."""
    size = at_most(drawing.size, WORKING_SIDE)
    colours, painted = resize_nearest(hints[0], size), resize_mask(hints[1], size)
    lines, page = drawing.lines_at(size), resize(drawing.picture, size)
    copied = lines.any() and np.mean(np.abs(colours[lines].astype(int) - page[lines]) < 64) > 0.5
    return colours, painted & ~dilate(lines, 2.5) if copied and painted[lines].mean() > 0.5 else painted


def colour_flats(
    sketch: Tensor,
    seed: int = 0,
    *,
    sketch_mask: Tensor | None = None,
    hints: Tensor | None = None,
    hints_mask: Tensor | None = None,
    swatches: str = "",
    swatch_image: Tensor | None = None,
    studies: int = 1,
    gap: float = regions.GAP,
    polarity: str = "auto",
    mask_meaning: str = "auto",
    first_item: int = 0,
    backbone: Backbone | None = None,
    sampling: Sampling | None = None,
    watch: Callback = no_callback,
) -> tuple[Tensor, Tensor]:
    """The flats, and the lines as they were read."""
    lines = ImageInput("sketch", sketch, sketch_mask, mask_meaning, polarity)
    paint, card = optional_input("hints", hints, hints_mask, mask_meaning), optional_input("swatch_image", swatch_image)
    count, _ = broadcast(lines, paint, studies=studies, swatch_image=card.count if card else 1)
    typed, model = swatch.from_text(swatches), (backbone or bundled()).model("palette")
    inputs = max(lines.count, paint.count if paint else 1)

    @lru_cache(1)
    def planned(index: int) -> Plan:
        drawing = lines.drawing(index)
        return plan_regions(drawing, _without_lines(paint.paint(index, sparse=True), drawing) if paint else None, gap)

    def make(index: int, watch: Callback) -> tuple[np.ndarray, np.ndarray]:
        drawing, noise = lines.drawing(index), Noise(seed, "palette", first_item + index)
        allowed = np.vstack([typed, swatch.from_picture(card.picture(index))]) if card else typed
        layers = flats(model, drawing, planned(index % inputs), noise, sampling, allowed, watch)
        return layers.palette, dark_on_white(drawing.ink)

    palette, read = map_batch(count, watch, make)
    return palette, read
