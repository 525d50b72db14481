"""The small networks: the image stage, the cascade, and the paper's ablations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from .. import api
from ..drawing import reading
from ..drawing.colour import dark_on_white
from ..networks.stage_table import STAGES
from ..samplers.bridge import SCHEDULES
from ..training.folder import SIDE, picture_files
from . import measures
from .setting import BASELINES, SHEET_ITEMS, Case, Method, Setting, Table, as_array, as_image, open_square


def _networks(setting: Setting) -> list[nn.Module]:
    return [setting.weights.model(stage).network for stage in STAGES]


def _papers(schedule: str = "bridge", steps: int = 50) -> api.Sampling:
    return api.Sampling(steps, eta=1.0, spacing="even", schedule=api.Schedule(schedule))


def _whole_bridge(setting: Setting) -> api.Sampling:
    """The paper's image stage starts at the top, wherever realism would start it."""
    limits = setting.weights.model("image").settings.sigma_range
    return replace(_papers(), sigmas=_papers().levels(limits[1], limits[0], limits))


def image(setting: Setting) -> Iterator[Table]:
    def ours(**options: Any) -> Method:
        return lambda case, seed: api.render(*case.layers, seed, backbone=setting.weights, **options)

    methods = {"Palette2RGB": ours(), "The paper's 50-step bridge": ours(sampling=_whole_bridge(setting)), **BASELINES}
    cases = setting.cases(SIDE)
    ours()(cases[0], 0)
    yield setting.compare("Image stage", methods, cases, SIDE, _networks(setting))


def _layers(setting: Setting, seed: int, steps: int | None = None) -> tuple[Tensor, Tensor]:
    first, second = (_papers("linear", steps), _papers("bridge", steps)) if steps else (None, None)
    sketch = api.draw_sketch(SIDE, SIDE, seed, backbone=setting.weights, sampling=first)
    return sketch, api.colour_flats(sketch, seed, backbone=setting.weights, sampling=second)[0]


def cascade(setting: Setting) -> Iterator[Table]:
    def draw(steps: int | None, seed: int) -> Tensor:
        layers = _layers(setting, seed, steps)
        return api.render(*layers, seed, backbone=setting.weights, sampling=_whole_bridge(setting) if steps else None)

    table, drawn = Table("Cascade"), {}
    draw(None, 0)
    for name, steps in ("Defaults", None), ("50 steps a stage", 50):
        drawn[name], row = setting.timed(name, partial(draw, steps), len(setting.files[0]), _networks(setting))
        table.rows[name], table.sheet[name] = row | {"KID": setting.kid(drawn[name], SIDE)}, drawn[name][:SHEET_ITEMS]
    yield table
    if setting.options.train_photos:
        yield _copies(setting, drawn["Defaults"])


def _copies(setting: Setting, drawn: list[np.ndarray]) -> Table:
    """A copy would be nearer to a training picture than unseen photos are."""
    known = [open_square(file, 224) for folder in setting.options.train_photos for file in picture_files(folder)]
    features, table = F.normalize(setting.features(known)), Table("Nearest training picture")
    for name, pictures in ("Cascade", drawn), ("Unseen photos", [open_square(file, SIDE) for file in setting.files[0]]):
        likeness, nearest = (F.normalize(setting.features(pictures)) @ features.T).max(1)
        table.rows[name] = {"Median cosine": float(likeness.median()), "Highest cosine": float(likeness.max())}
        closest = likeness.argsort(descending=True)[:SHEET_ITEMS]
        table.sheet |= {
            f"{name}, the closest": [pictures[i] for i in closest],
            f"{name}, their match": [known[i] for i in nearest[closest]],
        }
    return table


def ablations(setting: Setting) -> Iterator[Table]:
    count, folder = max(2, len(setting.files[0]) // 2), setting.options.sketches
    if folder:
        drawings = [reading.read(open_square(file, SIDE)) for file in picture_files(folder)]
        known = setting.features([dark_on_white(drawing.redrawn((SIDE, SIDE))) for drawing in drawings])
    else:
        known = setting.features([case.sketch for case in setting.cases(SIDE)])
    variants: dict[str, dict[str, Any]] = {"Defaults": {}}
    variants |= {
        f"Even grid, {kind} schedule": {
            "sampling": _papers(kind, setting.weights.model("sketch").settings.levels.sampling.steps)
        }
        for kind in SCHEDULES
    }
    variants |= {f"Intensity {share}": {"intensity": share} for share in (0.08, 0.1, 0.13, 0.16)}
    table = Table("Sketch ablations")
    for name, options in variants.items():
        draw = partial(api.draw_sketch, SIDE, SIDE, backbone=setting.weights, **options)
        sketches, _ = setting.timed(name, draw, count, ())
        ends = float(np.mean([measures.loose_ends(sketch) for sketch in sketches]))
        table.rows[name] = {"Sketch KID": measures.kid(setting.features(sketches), known), "Loose ends": ends}
        table.sheet[name] = sketches[:SHEET_ITEMS]
    yield table

    def ours(level: float = 0, until: float = 1) -> Method:
        def method(case: Case, seed: int) -> Tensor:
            palette = api.truncate_condition(as_image(case.palette), level, seed)
            return api.render(as_image(case.sketch), palette, seed, concat_until=until, backbone=setting.weights)

        return method

    layers = [[as_array(layer) for layer in _layers(setting, seed)] for seed in range(count)]
    methods = {"Defaults": ours()} | {f"Truncation {level}": ours(level) for level in (0.02, 0.1, 0.3)}
    methods |= {"Concatenation for half": ours(until=0.5), "No concatenation": ours(until=0)}
    cases = [Case(palette, sketch, palette, "") for sketch, palette in layers]
    yield setting.compare("Image ablations on generated layers", methods, cases, SIDE, _networks(setting))
