"""The illustration look on other people's drawings.

Artists' layers are files NAME.lines.png and NAME.flats.png, with NAME.render.png where a true render is known.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

from .. import api
from ..drawing import labelmap, segments
from ..drawing.colour import difference, to_lab
from ..drawing.form import LIGHTS, form_of, from_the_rim, ground_of
from ..drawing.layers import Layers
from ..drawing.morphology import dilate
from ..drawing.reading import read
from ..drawing.shading import antialiased, shade, with_ink
from ..drawing.sizes import resize, resize_nearest, size_of, with_area
from ..formats.files import open_rgb
from ..formats.recent import forget_drawings
from ..stages.shading import SOFT_BORDER
from ..training.folder import picture_files
from .cost import measured
from .measures import colour_error
from .setting import Setting, Table, as_array, as_image

type Render = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(lines, flats) -> the picture"""
_SHEET_SIZE = 24
# In L*.
_NEAR_BLACK, _SAME_INK = 20, 25
_LARGE_REGION = 0.01


def _render(backbone: api.SmallNetworks, lines: np.ndarray, flats: np.ndarray, **options: Any) -> np.ndarray:
    return as_array(api.render(as_image(lines), as_image(flats), backbone=backbone, **options))


def _bevel(lines: np.ndarray, flats: np.ndarray, light: str = "upper left", keep_ink: str = "on") -> np.ndarray:
    """A paint program's bevel: the slope toward the light of the distance from each edge, blurred."""
    drawing = read(lines)
    small = Layers.from_palette(drawing, flats, with_area(size_of(flats), 224))
    ink = drawing.redrawn(small.size, 2)
    ground = ground_of(ink, small.labels, small.colours)
    form = form_of(ink, small.labels, ground, LIGHTS[light])
    slopes = cv2.GaussianBlur(7 * form[..., 3] + 9 * form[..., 5], (0, 0), 3)[..., None]
    slopes = labelmap.centred(slopes, small.labels) * ~ground[..., None]
    picture = shade(flats, small, slopes.repeat(3, 2))
    return (
        with_ink(picture, drawing.ink, drawing.ink_colour)
        if keep_ink == "on"
        else antialiased(picture, flats, SOFT_BORDER)
    )


def _methods(setting: Setting, **options: Any) -> dict[str, Render]:
    return {
        "The illustration look": partial(_render, setting.default_weights, **options),
        "A bevel": partial(_bevel, **options),
        "The flower networks": partial(_render, setting.weights, **options),
    }


def _layers_in(folder: Path, *kinds: str) -> list[list[np.ndarray]]:
    return [
        [open_rgb(file.with_name(file.name.replace(".lines.", f".{kind}."))) for kind in kinds]
        for file in sorted(folder.glob("*.lines.png"))
    ]


def shading_of(picture: np.ndarray, lines: np.ndarray, flats: np.ndarray) -> dict[str, float]:
    """Off the ink. The ground is the top left corner's flat, outside the lines. Large is a hundredth of the page."""
    clear = ~dilate(lines[..., 0] < 250, 1.5)
    labels = segments.regions_of(flats)
    ground = from_the_rim((labels == labels[0, 0]) & clear)
    labels = labels * (clear & (labels != labels[0, 0]))
    areas = labelmap.areas(labels)
    areas[0] = 0
    large = areas * (areas > _LARGE_REGION * labels.size)
    lightness = to_lab(picture)[..., :1]
    varying = labelmap.centred(lightness, labels)[..., 0] * (labels > 0)
    blur = partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=labels.size**0.5 / 200)
    smooth = blur(varying) / np.maximum(blur((labels > 0).astype(np.float32)), 1e-3)

    def spread(values: np.ndarray) -> float:
        return float(labelmap.region_spreads(values[..., None], labels)[:, 0] @ large / large.sum())

    return {
        "L* spread": spread(varying) if large.any() else np.nan,
        "Of which grain": spread(varying - smooth) if large.any() else np.nan,
        "Region colour error": colour_error(picture, flats, labels),
        "% of the ground changed": 100 * float((difference(picture, flats)[ground & clear] > 2).mean()),
    }


def _mean_row(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    return {column: float(np.nanmean([row[column] for row in rows])) for column in rows[0]}


def _on_artists_flats(setting: Setting, folder: Path) -> Table:
    table, cases = Table("Shading on artists' flats"), _layers_in(folder, "lines", "flats")
    for name, method in _methods(setting).items():
        rows = []
        for lines, flats in cases:
            picture = method(lines, flats)
            rows.append(shading_of(picture, lines, flats))
            table.sheet[name] = [*table.sheet.get(name, []), _tile(picture)][:8]
            setting.show(name, len(rows) / len(cases))
        table.rows[name] = _mean_row(rows)
    return table


def _against_renders(setting: Setting, folders: Sequence[Path]) -> Table:
    table = Table("Squared error against true renders, as a share of the flats'")
    for folder in folders:
        cases = _layers_in(folder, "lines", "flats", "render")
        unshaded = sum(cv2.norm(flats, render, cv2.NORM_L2SQR) for _, flats, render in cases)
        column = f"{len(cases)} pairs, {folder.name}"
        table.rows.setdefault("The flats' own, in squared levels", {})[column] = unshaded / sum(
            render.size for *_, render in cases
        )
        for name, method in _methods(setting, light="upper right", keep_ink="off").items():
            error = sum(cv2.norm(method(lines, flats), render, cv2.NORM_L2SQR) for lines, flats, render in cases)
            table.rows.setdefault(name, {})[column] = error / unshaded
    return table


def _tile(picture: np.ndarray, side: int = 256) -> np.ndarray:
    return np.array(ImageOps.pad(Image.fromarray(picture), (side, side), Image.Resampling.LANCZOS, color="white"))


def _from_lines_alone(setting: Setting, folders: Sequence[Path]) -> Table:
    """The drawings are taken from the folders in turn, in the order that the seed gives."""
    random, table = np.random.default_rng(setting.options.seed), Table("Drawings with no dabs")
    files = [[file for file in picture_files(folder) if ".flats." not in file.name] for folder in folders]
    turns = [(turn, group[index]) for group in files for turn, index in enumerate(random.permutation(len(group)))]
    chosen = [file for _, file in sorted(turns)[:_SHEET_SIZE]]
    for name, backbone in ("The illustration look", setting.default_weights), ("The flower networks", setting.weights):
        rows, tiles = [], []
        for seed, file in enumerate(chosen):
            palette, lines = api.colour_flats(sketch := api.load_image(file), seed, backbone=backbone)
            picture = as_array(api.render(sketch, palette, seed, backbone=backbone))
            lightness, ink = to_lab(picture)[..., 0], as_array(lines)[..., 0]
            drawing = read(open_rgb(file))
            # Lines that were traced from a painting are nobody's ink.
            own = (ink < 64) & (not drawing.is_traced)
            kept = np.abs(lightness - to_lab(drawing.ink_colour)[..., 0])[own] < _SAME_INK
            rows.append(
                {
                    "% of the ink kept": 100 * float(kept.mean()) if own.any() else np.nan,
                    "% of the rest near black": 100 * float((lightness[ink > 250] < _NEAR_BLACK).mean()),
                }
            )
            tiles.append(_tile(picture))
        table.rows[name] = _mean_row(rows) | {
            "Least ink kept": np.nanmin([row["% of the ink kept"] for row in rows]),
            "Most near black": max(row["% of the rest near black"] for row in rows),
        }
        table.sheet |= {f"{name}, {row + 1}": tiles[6 * row : 6 * row + 6] for row in range(len(tiles) // 6)}
    return table


def _times(setting: Setting, lines: np.ndarray, flats: np.ndarray) -> Table:
    table, network = Table("A render's time"), setting.default_weights.model("image").network
    for side in 512, 2048, 4096:
        layers = as_image(resize(lines, (side, side))), as_image(resize_nearest(flats, (side, side)))
        costs = []
        for _ in range(4):
            forget_drawings()
            with measured(setting.device, [network]) as cost:
                api.render(*layers, backbone=setting.default_weights)
            costs.append(cost)
        best = min(costs, key=lambda cost: cost.seconds)
        table.rows[f"{side} px"] = {"Seconds": best.seconds, "Passes": best.passes, "Peak MB": best.memory}
    return table


def illustration(setting: Setting) -> Iterator[Table]:
    options = setting.options
    if not options.inked:
        raise ValueError("The illustration part needs artists' lines and flats. Give their folder with --inked.")
    yield _from_lines_alone(setting, [options.inked, *options.drawings])
    yield _on_artists_flats(setting, options.inked)
    if options.pairs:
        yield _against_renders(setting, options.pairs)
    yield _times(setting, *_layers_in(options.inked, "lines", "flats")[-1])
