"""Each function's time and memory on small and large inputs, with the small networks."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from torch import Tensor

from .. import api
from ..backbones.base import Backbone
from ..drawing.sizes import Size, resize, resize_picture
from ..formats.recent import forget_drawings
from .cost import measured
from .setting import Setting, Table, as_array, as_image, open_square


def _best(setting: Setting, work: Callable[[], Any], repeats: int) -> dict[str, float]:
    costs = []
    for _ in range(repeats):
        forget_drawings()
        with measured(setting.device) as cost:
            work()
        costs.append(cost)
    return {"Seconds": min(cost.seconds for cost in costs), "Peak MB": max(cost.memory for cost in costs)}


def _layers(setting: Setting, size: Size) -> tuple[Tensor, Tensor, Tensor]:
    photo = as_image(resize_picture(open_square(setting.files[0][0], 512), size))
    return photo, *api.extract(photo)


def _marked(image: Tensor, colour: tuple[int, int, int], filled: bool) -> Tensor:
    """With a spot or an arc, a tenth of the side across."""
    picture = as_array(image).copy()
    centre, radius = (picture.shape[1] // 3, picture.shape[0] // 3), len(picture) // 20
    return as_image(
        cv2.ellipse(
            picture, centre, (radius, radius), 0, 0, 360 if filled else 200, colour, -1 if filled else radius // 6
        )
    )


def _scanned(sketch: Tensor, size: Size) -> Tensor:
    """As pencil on tinted, grainy paper, which takes the reader's longest path."""
    page = resize(as_array(sketch), size) * np.array([0.55, 0.53, 0.48], np.float32) + 100
    return as_image((page + 3 * np.random.default_rng(0).standard_normal((*size, 1), np.float32)).astype(np.uint8))


def edit_against_render(setting: Setting, title: str, backbone: Backbone, repeats: int = 5) -> Table:
    photo, sketch, palette = _layers(setting, (1024, 1024))
    edit = partial(api.edit_layers, photo, sketch, palette, backbone=backbone)
    works: dict[str, Callable[[], Any]] = {
        "A full render, 1024 px": partial(api.render, sketch, palette, backbone=backbone),
        "A spot recoloured": partial(edit, new_palette=_marked(palette, (200, 30, 60), True)),
        "A line added": partial(edit, new_sketch=_marked(sketch, (0, 0, 0), False)),
        "A spot painted over": partial(api.paint_over, photo, _marked(photo, (200, 30, 60), True), backbone=backbone),
    }
    rows = {name: _best(setting, work, repeats) for name, work in works.items()}
    full = rows["A full render, 1024 px"]["Seconds"]
    return Table(title, {name: row | {"Times faster": full / row["Seconds"]} for name, row in rows.items()})


def speed(setting: Setting) -> Iterator[Table]:
    ours, table = setting.weights, Table("Functions")
    for side in 256, 648, 2048:
        photo, sketch, palette = _layers(setting, (side, side))
        works: dict[str, Callable[[], Any]] = {
            "draw_sketch": partial(api.draw_sketch, side, side, backbone=ours),
            "colour_flats": partial(api.colour_flats, sketch, backbone=ours),
            "colour_flats of a scan": partial(api.colour_flats, _scanned(sketch, (side, side)), backbone=ours),
            "render": partial(api.render, sketch, palette, backbone=ours),
            "extract": partial(api.extract, photo),
            "split": partial(api.split, _marked(sketch, (200, 30, 60), True)),
            "overlay": partial(api.overlay, photo, sketch),
            "truncate_condition": partial(api.truncate_condition, palette, 0.1),
        }
        for done, (name, work) in enumerate(works.items(), 1):
            table.rows.setdefault(name, {}).update(
                {f"{key}, {side} px": value for key, value in _best(setting, work, 3).items()}
            )
            setting.show(f"{side} px", done / len(works))
    yield table
    with tempfile.TemporaryDirectory() as out:
        api.save_image(sketch, drawing := Path(out, "drawing.png"))
        command = [sys.executable, "-m", "sketchbridge", "generate", "--out", out, "--device", str(setting.device)]
        sketches, palettes = (layer.expand(16, -1, -1, -1) for layer in _layers(setting, (512, 512))[1:])
        works = {
            "colour_flats of a 24-megapixel scan": partial(
                api.colour_flats, _scanned(sketch, (4000, 6000)), backbone=ours
            ),
            "render, 16 of 512 px": partial(api.render, sketches, palettes, backbone=ours),
            "generate command": partial(subprocess.run, command, check=True, capture_output=True),
            "generate command, a 2048 px drawing": partial(
                subprocess.run, [*command, "--drawing", str(drawing)], check=True, capture_output=True
            ),
        }
        yield Table(
            "Large inputs and the command line", {name: _best(setting, work, 1) for name, work in works.items()}
        )
    yield edit_against_render(setting, "Edits on the small networks", ours)
