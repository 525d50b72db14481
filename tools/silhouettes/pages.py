"""Pages of doodles and designers' drawings, as lines and as the depth of each pixel."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from ...drawing.form import from_the_rim
from ...drawing.morphology import square
from ...drawing.silhouettes import LAND, NEAR_LAND, SIDE
from . import doodles
from .strokes import Part, arc, loose, moved, placed, scatter, stretched, through, turn

_CANVAS = 2 * SIDE
# Pages run from -1 to 1, and land goes on to here.
_FAR = 6


def _land(skyline: np.ndarray, depth: int, *strokes: np.ndarray) -> Part:
    """It goes on level from both ends of its skyline."""
    left, right = -_FAR + 1j * skyline[0].imag, _FAR + 1j * skyline[-1].imag
    return Part([skyline, *strokes], [np.r_[left, skyline, right, _FAR * (1 + 1j), _FAR * (-1 + 1j)]], depth, False)


def _horizon(random: Generator, level: float, depth: int) -> Part:
    count, (left, right) = int(random.integers(2, 22)), random.uniform(0.65, 1.05, 2)
    across = np.linspace(-left, right, count)
    ripple = random.choice([0.005, 0.02, 0.06]) * (
        (-1) ** np.arange(count) * random.random() + random.normal(0, 1, count)
    )
    swell = random.choice([0.02, 0.15]) * np.sin(across * random.uniform(1, 4) + random.uniform(0, 7))
    corners = across + 1j * (level + ripple + swell + random.normal(0, 0.1) * across)
    skyline = through(corners, random.choice([0, 0.3]), 96)
    hooks = [arc(random, skyline[end], scatter(random, 0.12)[0]) for end in (0, -1) if random.random() < 0.15]
    again = [skyline + 0.015j * np.sin(np.linspace(0, random.uniform(3, 12), 96))] * (random.random() < 0.12)
    return _land(skyline, depth, *hooks, *again)


def _mountains(random: Generator, foot: float) -> Part:
    peaks, half = random.choice([1, 1, 1, 2, 2, 3, 4, 5]), random.uniform(0.55, 1)
    across = half * (np.linspace(-1, 1, 2 * peaks + 1) + random.normal(0, 0.15 / peaks, 2 * peaks + 1))
    heights = random.uniform(0, random.choice([0.1, 0.55]), len(across))
    heights[1::2] = np.maximum(heights[:-1:2], heights[2::2]) + random.uniform(0.3, 1, peaks)
    heights[[0, -1]] *= random.random(2) ** 2
    corners = across + 1j * (foot - heights / heights.max() * (foot + random.uniform(0.1, 0.95)))
    strokes = []
    for index in range(1, len(corners), 2):
        before, top, after = corners[index - 1 : index + 2]
        if random.random() < 0.3:
            snow = through(
                top + random.uniform(0.2, 0.6) * (np.array([before, after]) - top), 0, int(random.integers(2, 9))
            )
            strokes.append(snow + scatter(random, 0.025, len(snow)))
        if random.random() < 0.2:
            strokes.append(np.array([after, after + random.uniform(0.2, 0.7) * (after - top)]))
    sides = np.interp(np.arange(0, len(corners) - 0.5, 0.5), np.arange(len(corners)), corners)
    sides[1::2] += random.choice([0, -0.12, 0.08]) / peaks**0.5 * np.diff(corners) * 1j
    flats = [
        [end + side * random.uniform(0.05, 0.4)] * (random.random() < 0.15)
        for side, end in ((-1, sides[0]), (1, sides[-1]))
    ]
    return _land(through([*flats[0], *sides, *flats[1]], random.choice([0, 0.1, 0.5]), 128), LAND, *strokes)


def _subject(random: Generator, drawn: Sequence[Part]) -> list[Part]:
    if random.random() < 0.36:
        parts = [drawn[int(random.integers(len(drawn)))]]
    else:
        parts = doodles.SUBJECTS[random.integers(len(doodles.SUBJECTS))](random)
    if random.random() < 0.1:
        # Aerials, strings and poles.
        roots = random.choice(parts[-1].strokes[0], random.integers(1, 4))
        way = turn(random.choice([-np.pi / 2, random.uniform(0, 7)]))
        parts = [loose(*(arc(random, root, way * random.uniform(0.3, 1.2), 0.2) for root in roots)), *parts]
    tilt = random.uniform(0, 7) if random.random() < 0.08 else random.normal(0, 0.08)
    return placed(stretched(parts, random.choice([-1, 1]) * np.exp(random.normal(0, 0.2)), 1), 0, turn(tilt))


def _trifle(random: Generator) -> list[Part]:
    parts = doodles.TRIFLES[random.integers(len(doodles.TRIFLES))](random)
    return placed(parts, complex(*random.uniform(-0.8, 0.8, 2)), random.uniform(0.08, 0.35))


def _bounds(parts: Sequence[Part]) -> tuple[complex, complex]:
    points = np.concatenate([stroke for part in parts for stroke in part.strokes])
    return complex(points.real.min(), points.imag.min()), complex(points.real.max(), points.imag.max())


def _standing(parts: list[Part], at: complex, size: float) -> list[Part]:
    return placed(parts, at - 1j * size * _bounds(parts)[1].imag, size)


def _landscape(random: Generator, drawn: Sequence[Part]) -> list[Part]:
    level, hilly = random.uniform(-0.4, 0.85), random.random() < 0.45
    parts = [_mountains(random, level := random.uniform(0.1, 0.95)) if hilly else _horizon(random, level, LAND)]
    if level < 0.6 and random.random() < 0.3:
        parts.append(_horizon(random, level := random.uniform(level + 0.25, 0.9), NEAR_LAND))
    for _ in range(random.choice([0, 0, 0, 2, 6])):
        wave = _horizon(random, 0, LAND).strokes[0] * random.uniform(0.1, 0.45)
        parts.append(loose(wave + complex(random.uniform(-0.6, 0.6), random.uniform(min(level + 0.1, 1), 1))))
    count = int(random.choice([0, 0, 0, 1, 2] if hilly else [0, 1, 1, 2, 3, 4]))
    for across in (np.arange(count) + random.uniform(0.15, 0.85, count)) / max(count, 1) * 1.7 - 0.85:
        foot = level + random.choice([0, 0.05, random.uniform(0, 0.6)])
        parts += _standing(_subject(random, drawn), complex(across, foot), random.uniform(0.12, 0.6) / count**0.5)
    return parts


def _still_life(random: Generator, drawn: Sequence[Part]) -> list[Part]:
    count = int(random.choice([1, 1, 1, 1, 1, 2, 3, 5]))
    if count == 1:
        parts = _subject(random, drawn)
        foot, half = 1j * _bounds(parts)[1].imag, random.uniform(0.15, 0.4)
        below = [
            [],
            [loose(arc(random, -half, 2 * half, 0.2))],
            doodles.grass(random),
            placed(doodles.writing(random), 0.3j, 0.3),
        ]
        return parts + placed(below[random.choice(4, p=(0.85, 0.05, 0.07, 0.03))], foot)
    feet = (
        np.linspace(-0.7, 0.7, count)
        + scatter(random, 0.06, count)
        + 1j * random.normal(0, random.choice([0, 0.5]), count)
    )
    return [
        part for at in feet for part in _standing(_subject(random, drawn), at, random.uniform(0.7, 1.2) / count**0.8)
    ]


def _composed(random: Generator, drawn: Sequence[Part]) -> list[Part]:
    """Bent as by a hand, and then fitted to the page with a margin, left smaller, or cropped."""
    outdoors = random.random() < 0.3
    parts = (_landscape if outdoors else _still_life)(random, drawn)
    parts += [part for _ in range(random.choice([0, 0, 0, 1, 3])) for part in _trifle(random)]
    low, high = _bounds(parts)
    centre, half = (low + high) / 2, (high - low) / 2
    zoom = random.choice(
        [random.uniform(0.8, 0.98), random.uniform(0.4, 1), random.uniform(1, 2.2)], p=(0.58, 0.2, 0.22)
    )
    scale = (np.clip(zoom, 0.75, 1.3) if outdoors else zoom) / max(half.real, half.imag)
    free = np.abs(1 - scale * np.array([half.real, half.imag])) * random.choice([0, 1, 1])
    shift, waves = complex(*random.uniform(-free, free)), scatter(random, 1, 3) * (2, 5, 14)
    bends, phases = scatter(random, random.choice([0, 0.03, 0.05]), 3) * (1, 0.35, 0.12), random.uniform(0, 7, 3)

    def by_hand(path: np.ndarray) -> np.ndarray:
        path = scale * (path - centre) + shift
        return path + np.sin((path[:, None] * waves).real + phases) @ bends

    return moved(parts, by_hand)


def _pixels(paths: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [((path + 1 + 1j) * (_CANVAS / 2)).view(float).reshape(-1, 2).astype(np.int32) for path in paths]


def _rub_out(random: Generator, ink: np.ndarray, largest: int, most: int) -> None:
    if random.random() < 0.4 and len(inked := np.argwhere(ink[::2, ::2]) * 2):
        for y, x in random.choice(inked, random.integers(1, 2 + min(most, len(inked) // 30))).tolist():
            cv2.circle(ink, (x, y), int(random.integers(1, largest)), (0,), -1)


def page(random: Generator, drawn: Sequence[Part]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lines and the open background, at twice `SIDE`, and the depths at `SIDE`. `drawn` are designers' subjects."""
    ink, depths = np.zeros((2, _CANVAS, _CANVAS), np.uint8)
    pen, solids = random.choice([1, 2, 3, 6], p=(0.45, 0.35, 0.14, 0.06)), random.choice([0, 0, 0, 0.15])
    for part in _composed(random, drawn):
        if area := _pixels(part.area):
            cv2.fillPoly(depths, area, (part.depth,))
            if part.hides:
                cv2.fillPoly(ink, area, (int(random.random() < solids),))
        cv2.polylines(ink, _pixels(part.strokes), False, (1,), pen)
    # The gap network mends most small gaps, and now and then joins lines that only come near each other.
    _rub_out(random, ink, int(random.choice([4, 8, 16])), 3)
    mended = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, square(int(random.choice([1, 3, 5, 9]))))
    _rub_out(random, ink, 6, 40)
    return ink > 0, from_the_rim(mended == 0), depths[::2, ::2].copy()
