"""The pictures in the README and the help pages, all drawn by the bundled weights."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor

from .. import api
from ..backbones.small import FLOWERS, bundled
from ..formats.tensors import to_levels
from . import examples
from .server import ROOT


def save_grid(layers: Sequence[Tensor | np.ndarray], path: Path, side: int = 200, columns: int = 0) -> None:
    columns = columns or len(layers)
    grid = Image.new("RGB", (columns * (side + 4) - 4, -(-len(layers) // columns) * (side + 4) - 4), "gray")
    for index, layer in enumerate(layers):
        values = layer if isinstance(layer, np.ndarray) else to_levels(layer[0])
        tile = Image.fromarray(values).resize((side, side), Image.Resampling.LANCZOS)
        grid.paste(tile, (index % columns * (side + 4), index // columns * (side + 4)))
    grid.save(path, quality=85)


def _over(paint: Tensor, ground: Tensor | float = 1.0) -> Tensor:
    return paint[..., :3] * paint[..., 3:] + ground * (1 - paint[..., 3:])


def _cascade(seed: int, subject: str = FLOWERS) -> list[Tensor]:
    backbone = api.SmallNetworks(subject=subject)
    sketch = api.draw_sketch(seed=seed, backbone=backbone)
    palette = api.colour_flats(sketch, seed, backbone=backbone)[0]
    return [sketch, palette, api.render(sketch, palette, seed, backbone=backbone)]


def illustrate(anew: bool) -> None:
    """Draw every picture, or only the help pages' missing ones."""
    pages = [page.with_suffix(".jpg") for page in (ROOT / "web" / "docs").glob("*.md")]
    if not (wanted := [path for path in pages if anew or not path.exists()]):
        return
    (lines, dabs, *_), (more, recolour, *_) = (examples.drawn("lines", one) for one in (examples.DABS, examples.EDIT))
    _, marks, picture, _ = examples.drawn("photo", examples.BUD)
    drawing = _over(dabs, lines)
    flats, layers = api.colour_flats(lines, 5, hints=dabs)[0], api.extract(picture)
    shaded = api.render(lines, flats, 5)
    edited = api.edit_layers(shaded, lines, flats, new_sketch=more, new_palette=recolour)
    noised = api.truncate_condition(flats, 0.1)
    strips: dict[str, Sequence[Tensor | np.ndarray]] = {
        "SketchbridgeCanvas": [lines, _over(dabs), shaded],
        "SketchGen": [api.draw_sketch(seed=seed) for seed in range(3)],
        "Sketch2Palette": [lines, _over(dabs), flats],
        "Palette2RGB": [flats, *(api.render(lines, flats, 1, realism=realism) for realism in (0.1, 0.6, 1))],
        "BridgeSampler": [api.draw_sketch(sampling=api.Sampling(steps, 1.0)) for steps in (3, 8, 30)],
        "ConditionTruncation": [flats, noised, api.render(lines, noised, 1, backbone=bundled(FLOWERS))],
        "RealismControl": [picture, layers[1]],
        "SketchbridgeSD15": [lines, 1 - lines],
        "SketchbridgeExtract": [picture, *layers],
        "SketchbridgeSplit": [drawing, *api.split(drawing)],
        "SketchbridgeOverlay": [api.overlay(picture, lines), api.overlay(flats, lines, style="half black")],
        "SketchbridgeEditLayers": [shaded, api.overlay(edited[2], more), *edited[:2]],
        "SketchbridgePaintOver": [picture, _over(marks), *api.paint_over(picture, marks)],
        "SketchbridgeWeights": [_cascade(0, subject)[2] for subject in ("", "daisy", "sunflowers")],
        "SketchbridgeTunedBridge": [lines, flats],
        "SketchbridgeDiSS": [lines, _over(examples.drawn("lines", examples.PATCHES).paint)],
        "SketchbridgeSaveLayers": [lines, flats, shaded],
        "SketchbridgeTrain": [picture, *layers],
    }
    for path in wanted:
        save_grid(strips[path.stem], path)
    if not anew:
        return
    save_grid([drawing, flats, shaded, edited[0]], ROOT / "docs" / "images" / "drawing.jpg", 256)
    save_grid(
        [layer for seed in range(16) for layer in _cascade(seed)], ROOT / "docs" / "images" / "seeds.jpg", 128, 12
    )
