"""Made-up line art, whole and with gaps, for the network that continues lines."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

SIDE = 128
# Drawn at this many times the size and then shrunk, for soft edges and widths below a pixel.
_ZOOM = 2
_CANVAS = SIDE * _ZOOM
# A line that the network must place is at least this wide, so that a near miss still earns something.
_THINNEST_TARGET = 2 * _ZOOM


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def _outline(random: np.random.Generator) -> np.ndarray:
    """A closed path with points two pixels apart: a box, a polygon, a star or a blob, of any slenderness."""
    count = 4 if (boxy := random.random() < 0.15) else int(random.integers(3, 14))
    angles = (np.arange(count) + 0.5 + (not boxy) * random.uniform(-0.4, 0.4, count)) * 2 * np.pi / count
    corners = np.exp(1j * angles) * (1 - (not boxy) * random.uniform(0, 0.8) * random.random(count))
    corners = (corners.real + 1j * corners.imag * _log_uniform(random, 0.1, 1)) * _log_uniform(random, 24, 360)
    turn = random.integers(4) / 4 if boxy and random.random() < 0.6 else random.random()
    corners = np.r_[corners, corners[0]] * np.exp(2j * np.pi * turn) + complex(*random.uniform(0, _CANVAS, 2))
    along = np.r_[0, np.abs(np.diff(corners)).cumsum()]
    path = np.interp(np.arange(0, along[-1], 2), along, corners)
    if not boxy and random.random() < 0.8:
        # Bowed sides between sharp corners, or else no corners at all.
        path += random.uniform(0, 14) * np.sin(path.imag / random.uniform(15, 60) + random.uniform(0, 7))
        path += random.uniform(0, 14) * 1j * np.sin(path.real / random.uniform(15, 60) + random.uniform(0, 7))
        if random.random() < 0.6:
            path = gaussian_filter1d(path, len(path) / count * random.uniform(0.05, 0.5), mode="wrap")
    return np.rint(np.c_[path.real, path.imag]).astype(np.int32)


def _runs(values: np.ndarray) -> Iterator[slice]:
    """The stretches of equal values, each reaching to the start of the next."""
    starts = [0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)]
    return (slice(start, end + 1) for start, end in pairwise(starts))


def _stroke(canvas: np.ndarray, path: np.ndarray, widths: np.ndarray) -> None:
    whole = np.rint(widths).astype(int)
    for run in _runs(whole):
        if whole[run.start] > 0:
            cv2.polylines(canvas, [path[run]], False, (255,), int(whole[run.start]))


def _lifted(random: np.random.Generator, count: int, rate: float, width: float) -> np.ndarray:
    """The pen's pressure along a path from which it lifts now and then, at once or by tapering."""
    pressure, places = np.ones(count), np.arange(count)
    for middle in random.integers(count, size=random.poisson(rate * count)):
        half, taper = width / 4 + _log_uniform(random, 1, 16), random.choice([0.1, 0.1, 4, 10])
        pressure = np.minimum(pressure, ((np.abs(places - middle) - half) / taper).clip(0))
    return pressure


def _rub_out(random: np.random.Generator, ink: np.ndarray) -> None:
    """Marks of an eraser, round or square, which take junctions and neighbouring lines too."""
    inked = np.argwhere(ink[::4, ::4] > 0) * 4
    for y, x in random.permutation(inked)[: random.integers(12)].tolist():
        radius = round(_log_uniform(random, 4, 18))
        if random.random() < 0.7:
            cv2.circle(ink, (x, y), radius, (0,), -1)
        else:
            cv2.rectangle(ink, (x - radius, y - radius), (x + radius, y + radius), (0,), -1)


def line_art(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping shapes as ink with gaps, and their whole lines. Loose strokes and hatching end where they end."""
    broken, whole = np.zeros((2, _CANVAS, _CANVAS), np.uint8)
    pen, swell = _log_uniform(random, 1.3, 18), random.choice([0, 0.3, 0.7])
    lifts, short = random.choice([0, 0.004, 0.015]), random.choice([0, 0, 0.5])
    for _ in range(round(_log_uniform(random, 4, 34 / max(1, pen / 5)))):
        path, kind = _outline(random), random.random()
        wave = np.sin(np.arange(len(path)) / random.uniform(5, 30) + random.uniform(0, 7))
        widths = np.maximum(pen * random.choice([1, 1, 1, 0.5]) * (1 + swell * wave), 1)
        if kind < 0.62:
            path, widths = np.r_[path, path[:1]], np.r_[widths, widths[0]]
            for canvas in broken, whole:
                cv2.fillPoly(canvas, [path], (255 * (kind < 0.04),))
            if random.random() < short:
                # The lines behind this shape stop short of it.
                cv2.polylines(broken, [path], True, (0,), round(pen + _log_uniform(random, 6, 36)))
            paths = [path]
        else:
            length = min(len(path) // 2, round(_log_uniform(random, 3, 70)))
            path = np.roll(path, random.integers(len(path)), 0)[:length]
            widths = np.maximum(widths[:length] * (1 - swell * np.linspace(-1, 1, length) ** 2), 1)
            step = (path[-1] - path[0])[::-1] * (1, -1) / (1 + np.linalg.norm(path[-1] - path[0]))
            step *= pen + random.uniform(3, 12)
            paths = [path + np.int32(step * index) for index in range(random.integers(3, 9) if kind > 0.94 else 1)]
        for path in paths:
            _stroke(whole, path, np.maximum(widths, _THINNEST_TARGET))
            _stroke(broken, path, widths * _lifted(random, len(path), lifts, pen))
    if random.random() < 0.7:
        _rub_out(random, broken)
    broken, whole = (cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for canvas in (broken, whole))
    return broken, whole
