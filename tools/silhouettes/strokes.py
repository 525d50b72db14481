"""Paths as a hand draws them. A point is a complex number, x + iy, with y running down the page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from ...drawing.silhouettes import FIGURE


@dataclass(frozen=True)
class Part:
    """Strokes, and the outlines of the area that they stand for, if there is one."""

    strokes: list[np.ndarray]
    area: list[np.ndarray]
    depth: int = FIGURE
    hides: bool = True
    """Whether the strokes behind it are left out."""


def moved(parts: Iterable[Part], move: Callable[[np.ndarray], np.ndarray]) -> list[Part]:
    return [replace(part, strokes=[*map(move, part.strokes)], area=[*map(move, part.area)]) for part in parts]


def placed(parts: Iterable[Part], at: complex, scale: complex = 1) -> list[Part]:
    """A complex scale turns them too."""
    return moved(parts, lambda path: path * scale + at)


def stretched(parts: Iterable[Part], width: float, height: float) -> list[Part]:
    return moved(parts, lambda path: width * path.real + 1j * height * path.imag)


def loose(*strokes: np.ndarray) -> Part:
    """Strokes that enclose nothing."""
    return Part(list(strokes), [])


def turn(angle: float) -> complex:
    return complex(np.exp(1j * angle))


def scatter(random: Generator, deviation: float, count: int = 1) -> np.ndarray:
    return random.normal(0, deviation, (count, 2)) @ np.array([1, 1j])


def through(corners: Iterable[complex], rounding: float = 0, points: int = 48) -> np.ndarray:
    """An evenly sampled path. `rounding` is a share of the usual distance between its corners."""
    corners = np.array(list(corners), complex)
    along = np.r_[0, np.abs(np.diff(corners)).cumsum()]
    path = np.interp(np.linspace(0, along[-1], points), along, corners)
    if not rounding:
        return path
    straight = np.linspace(path[0], path[-1], points)
    padded = np.pad(path - straight, points - 1, "reflect", reflect_type="odd")
    return straight + gaussian_filter1d(padded, rounding * points / len(corners))[points - 1 : 1 - points]


def arc(random: Generator, start: complex, span: complex, bend: float = 0.5) -> np.ndarray:
    """A stroke that sets out along `span`, and curves by about `bend` radians."""
    along = np.linspace(0, 1, 14)
    steps = np.exp(1j * random.normal(0, bend) * along ** random.choice([1, 1, 3]))
    return start + span * (steps.cumsum() - steps[0]) / len(along)


def outline(random: Generator) -> np.ndarray:
    """A closed path of about unit radius, from the bottom: round, lobed, spiky, a box or a polygon."""
    around, kind = np.linspace(0, 2 * np.pi, 97), random.random()
    if kind < 0.3:
        count = int(random.choice([3, 4, 4, 4, 5, 7]))
        corners = 1.2j * np.exp(2j * np.pi * (np.arange(count) + 0.5) / count) + scatter(random, 0.1, count)
        bottom = (corners[0] + corners[-1]) / 2
        return through([bottom, *corners, bottom], random.choice([0, 0.05, 0.2]), 96)
    uneven = around + 0.25 * np.sin(around * random.integers(1, 3) + random.uniform(0, 7))
    lobes = np.abs(np.sin(random.integers(3, 15) * uneven / 2))
    depth = 0 if kind < 0.6 else random.uniform(0.1, 0.5)
    radius = 1 + depth * (lobes - 0.6) * (1 if kind < 0.9 else -1)
    return 1j * np.exp(1j * around) * radius * (1 + 0.1 * np.sin(random.integers(1, 4) * around + random.uniform(0, 7)))


def shape(random: Generator, path: np.ndarray, open_share: float = 0.25, start: float | None = None) -> Part:
    """An area whose outline may stop short, by up to `open_share` of it, round the place `start` along it."""
    missing = round(len(path) * random.uniform(0, open_share) / 2) * (random.random() < 0.5)
    drawn = np.roll(path, -round(len(path) * (random.random() if start is None else start)))
    drawn = drawn[missing:-missing] if missing else np.r_[drawn, drawn[0]]
    return Part([drawn], [path], hides=random.random() < 0.8)
