"""Flats against an artist's own, beside the watershed that a paint program's colorize mask runs.

A folder holds pairs of NAME.lines.png, dark on white, and NAME.flats.png.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import color, measure, segmentation

from .. import api
from ..drawing.form import from_the_rim
from ..drawing.morphology import dilate, distance_to
from ..drawing.regions import GAP
from ..drawing.sizes import resize, resize_nearest, scaled, size_of
from ..formats.files import open_rgb
from ..formats.recent import forget_drawings
from .cost import measured
from .setting import SHEET_ITEMS, Setting, Table, as_array, as_image

DABS, GAPS = 20, 60
# A colour further than this (CIE76) from the artist's is wrong.
_WRONG = 5
# Of the background only this many pixels round the figure count, or an empty page would flatter every method.
_BAND = 20
# A dab needs this much room, lies where there is this share of its region's most, and has at most this radius.
_LEAST_ROOM, _MIDDLE, _DAB_RADIUS = 4, 0.7, 6
# Gaps have a radius in this range. They are made in ink that is this far from any that is this deep.
_GAP_RADII, _CLEAR_OF_THICK, _THICK = (6, 13), 10, 5


def _colour_areas(picture: np.ndarray, where: np.ndarray, connectivity: int) -> np.ndarray:
    packed = picture[..., :3].astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    return measure.label(np.where(where, packed + 1, 0), connectivity=connectivity)


@dataclass(frozen=True)
class Trial:
    """A drawing as a user would bring it, and what its artist made of it."""

    lines: np.ndarray
    hints: np.ndarray
    """RGBA."""
    truth: np.ndarray
    scored: np.ndarray
    dabbed: np.ndarray

    @classmethod
    def of(cls, path: Path, dabs: int, gaps: int, seed: int = 0) -> Self:
        """The largest regions get a dab each, and then gaps are rubbed out of the thin lines."""
        lines = open_rgb(path)[..., 0].copy()
        truth, ink = open_rgb(path.with_name(path.name.replace(".lines.", ".flats."))), lines < 128
        regions, random = _colour_areas(truth, ~ink, 1), np.random.default_rng(seed)
        hints, dabbed = np.zeros((*ink.shape, 4), np.uint8), np.zeros_like(ink)
        boxes = ndimage.find_objects(regions)
        for index in np.argsort(-np.bincount(regions.ravel())[1:])[:dabs]:
            rows, columns = box = boxes[index]
            inside = regions[box] == index + 1
            room = distance_to(~np.pad(inside, 1))[1:-1, 1:-1]
            needed = max(_LEAST_ROOM, _MIDDLE * room.max())
            if len(spots := np.argwhere(room >= needed)):
                y, x = (random.choice(spots) + np.array([rows.start, columns.start])).tolist()
                cv2.circle(hints, (x, y), int(min(_DAB_RADIUS, needed - 1)), (*truth[y, x].tolist(), 255), -1)
                dabbed[box] |= inside
        thin = ink & (distance_to(distance_to(~ink) > _THICK) > _CLEAR_OF_THICK)
        for y, x in random.permutation(np.argwhere(thin))[:gaps].tolist():
            cv2.circle(lines, (x, y), int(random.integers(*_GAP_RADII)), (255,), -1)
        return cls(lines, hints, truth, ~ink & ((regions != regions[0, 0]) | (distance_to(ink) < _BAND)), dabbed)

    def wrong(self, flats: np.ndarray) -> np.ndarray:
        """The percentage of wrong pixels: of all that are scored, and of those in a region with a dab."""
        suspect, wrong = self.scored & (flats != self.truth).any(-1), np.zeros_like(self.scored)
        wrong[suspect] = color.deltaE_cie76(*(color.rgb2lab(one[suspect]) for one in (flats, self.truth))) > _WRONG
        return 100 * np.array([wrong[self.scored].mean(), wrong[self.scored & self.dabbed].mean()])


def watershed(trial: Trial) -> np.ndarray:
    """Each dab floods outward, through the widest passages first and across the ink last."""
    ink, markers = trial.lines < 128, _colour_areas(trial.hints, trial.hints[..., 3] > 0, 2)
    colours = np.zeros((markers.max() + 1, 3), np.uint8)
    colours[markers] = trial.hints[..., :3]
    return colours[segmentation.watershed(distance_to(~ink) - distance_to(ink), markers)]


def _timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """The flats, and the processor time of all threads, which neither more cores nor a busy machine changes."""
    started = time.process_time()
    result = work()
    return result, time.process_time() - started


def _ours(trial: Trial, again: bool = False) -> tuple[torch.Tensor, float]:
    """From the tensors of two Load Image nodes to the node's outputs. With `again`, the drawing was seen before."""
    sketch, hints = as_image(cv2.cvtColor(trial.lines, cv2.COLOR_GRAY2RGB)), as_image(trial.hints[..., :3].copy())
    mask = as_image(255 - trial.hints[..., 3])
    if not again:
        forget_drawings()
    return _timed(lambda: api.colour_flats(sketch, hints=hints, hints_mask=mask)[0])


def _inked(trial: Trial, flats: np.ndarray) -> np.ndarray:
    """The flats under the lines, on a square."""
    picture = Image.fromarray((flats * (trial.lines[..., None] / 255)).astype(np.uint8))
    return np.array(ImageOps.pad(picture, (max(picture.size),) * 2, color="white"))


def _accuracy(files: Sequence[Path], dabs: int, gaps: int) -> Table:
    table = Table(f"Flats of {len(files)} drawings with {dabs} dabs and {gaps} gaps")
    results: dict[str, list[list[float]]] = {"Watershed": [], "Sketchbridge": []}
    for path in files:
        trial = Trial.of(path, dabs, gaps)
        baseline, baseline_seconds = _timed(partial(watershed, trial))
        _, first_seconds = _ours(replace(trial, hints=Trial.of(path, dabs - 1, gaps).hints))
        palette, next_seconds = _ours(trial, again=True)
        ours = as_array(palette)
        results["Watershed"].append([*trial.wrong(baseline), baseline_seconds, baseline_seconds])
        results["Sketchbridge"].append([*trial.wrong(ours), first_seconds, next_seconds])
        if len(results["Watershed"]) <= SHEET_ITEMS:
            for name, flats in ("The artist", trial.truth), ("Watershed", baseline), ("Sketchbridge", ours):
                table.sheet[name] = [*table.sheet.get(name, []), _inked(trial, flats)]
    columns = "Wrong, %", "Wrong in dabbed regions, %", "Seconds, first flats", "Seconds, one more dab"
    table.rows = {name: dict(zip(columns, np.mean(rows, 0).tolist(), strict=True)) for name, rows in results.items()}
    return table


def _bucket(lines: np.ndarray) -> np.ndarray:
    """The ground that a bucket tool fills from the page's edge, closing gaps as wide as ours does."""
    reach = GAP * min(size_of(lines)) / 2
    return dilate(from_the_rim(~dilate(lines < 128, reach)), reach)


def _our_ground(lines: np.ndarray) -> np.ndarray:
    sketch = as_image(cv2.cvtColor(lines, cv2.COLOR_GRAY2RGB))
    return (as_array(api.colour_flats(sketch, undabbed="empty")[0]) == 255).all(-1)


def _silhouettes(files: Sequence[Path]) -> Table:
    """The artist's ground is the white that reaches the page's edge. Ink does not count."""
    table, trials = (
        Table(f"Figure and ground of {len(files)} drawings with no dabs"),
        [Trial.of(f, 0, 0) for f in files],
    )
    for name, method in ("A bucket tool", _bucket), ("Sketchbridge", _our_ground):
        rows = []
        for trial in trials:
            white, clear, found = (trial.truth == 255).all(-1), trial.lines >= 128, method(trial.lines)
            painted, ground = ~white & clear, from_the_rim(white & clear)
            rows.append([100 * (painted & found).mean(), 100 * (ground & ~found).mean()])
        columns = "Paint taken for ground, % of the page", "Ground taken for a shape, % of the page"
        table.rows[name] = dict(zip(columns, np.mean(rows, 0).tolist(), strict=True))
    return table


def _grid(side: int, across: int, dabs: int) -> Trial:
    """Squares with gaps in their sides, and dabs in random colours."""
    lines, hints = np.full((side, side), 255, np.uint8), np.zeros((side, side, 4), np.uint8)
    step, random = side / across, np.random.default_rng(0)
    places = np.arange(side) % step
    lines[np.ix_(places < 3, np.abs(places - step / 2) > 3)] = lines[:, places < 3] = 0
    for square in random.permutation(across * across)[:dabs].tolist():
        centre = [int((place + 0.5) * step) for place in divmod(square, across)]
        cv2.circle(hints, centre, 4, (*random.integers(256, size=3).tolist(), 255), -1)
    return Trial(lines, hints, hints[..., :3], lines > 0, lines > 0)


def _enlarged(trial: Trial, pixels: float) -> Trial:
    size = scaled(size_of(trial.lines), (pixels / trial.lines.size) ** 0.5)
    return replace(trial, lines=resize(trial.lines, size), hints=resize_nearest(trial.hints, size))


def _growth(path: Path) -> Table:
    drawing = Trial.of(path, DABS, GAPS)
    trials: dict[str, Callable[[int], Trial]] = {
        "0.24 to 2.4 megapixels": lambda times: _enlarged(drawing, 2.4e5 * times),
        "2.4 to 24 megapixels": lambda times: _enlarged(drawing, 2.4e6 * times),
        "400 to 4,000 regions": lambda times: _grid(1536, round(20 * times**0.5), 100),
        "400 to 4,000 dabs": lambda times: _grid(1536, 64, 400 * times),
    }
    table = Table("Flats of ten times as much")
    for name, make in trials.items():
        before, after = (min(_ours(trial)[1] for _ in range(3)) for trial in (make(1), make(10)))
        larger = make(10)
        forget_drawings()
        with measured(torch.device("cpu")) as cost:
            _ours(larger)
        table.rows[name] = {"Seconds": after, "Times as long": after / before, "Peak MB, with inputs": cost.memory}
    return table


def tables(folder: Path, count: int) -> Iterator[Table]:
    if not (files := sorted(folder.glob("*.lines.png"))[:count]):
        raise ValueError(f"{folder} holds no NAME.lines.png with its NAME.flats.png.")
    # The first run loads the network.
    _ours(_grid(64, 2, 1))
    for dabs, gaps in (DABS, GAPS), (DABS, 0), (5 * DABS, GAPS), (5 * DABS, 0):
        yield _accuracy(files, dabs, gaps)
    yield _silhouettes(files)
    yield _growth(files[0])


def flats(setting: Setting) -> Iterator[Table]:
    return tables(setting.options.inked or setting.options.photos, setting.options.count)
