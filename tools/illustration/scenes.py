"""Cut-outs placed on a page, bent as a hand bends them, inked and lit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...drawing.form import LIGHTS, Light
from .cutouts import DISTANCE_STEPS, SIDE, Cutout

RENDER_LIGHT = "upper right"
"""Where the light is in the Fluent renders."""


@dataclass
class Scene:
    regions: np.ndarray
    """0 is the ground."""
    colours: np.ndarray
    ink: np.ndarray
    depth: np.ndarray
    light: Light
    render: np.ndarray
    """Where the cut-outs have one."""
    tone: np.ndarray
    """Where they have none: the light on their normals, in units of L*."""


def _field(side: int, cells: int, channels: int, random: np.random.Generator) -> np.ndarray:
    return cv2.resize(random.standard_normal((cells, cells, channels), np.float32), (side, side), None, 0, 0, 2)


def _turn(angle: float, mirrored: bool) -> np.ndarray:
    """From the page's axes to a cut-out's."""
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) * [1 - 2 * mirrored, 1]


def _lit(normals: np.ndarray, light: np.ndarray) -> np.ndarray:
    """Soft light from the front and side, a broad highlight, and a little light bounced back at the far edge."""
    across, down = cv2.split(normals / np.float32(127.5) - 1)
    toward = cv2.addWeighted(across, light[0], down, light[1], 0)
    facing = np.sqrt(np.maximum(1 - across * across - down * down, 0.02))
    highlight = np.exp(26 * (np.minimum(0.46 * toward + 0.89 * facing, 1) - 1))
    return 20 * toward + 17 * facing + 8 * highlight + 12 * np.maximum(-toward - 0.65, 0)


def compose(
    cutouts: Sequence[Cutout],
    side: int,
    pen_width: float,
    spin: float,
    random: np.random.Generator,
    plain: bool = False,
) -> Scene:
    """One subject, or several that overlap. With probability `spin` they are turned freely.

    A `plain` scene is one subject that fills the page, upright and unbent, as its designer lit it.
    """
    rendered = cutouts[0].render is not None
    angle = random.uniform(0, math.tau) if random.random() < spin and not plain else random.normal(0, 0.06)
    turn, bearing = _turn(angle, random.random() < 0.5), random.uniform(0, math.tau)
    light = turn.T @ LIGHTS[RENDER_LIGHT] if rendered else np.array([math.cos(bearing), math.sin(bearing)])
    grid = np.dstack(np.meshgrid(*[np.linspace(-0.5, 0.5, side, dtype=np.float32)] * 2))
    bend = 0 if plain else random.choice([0, 0.012, 0.03])
    if bend:
        grid += _field(side, 5, 2, random) * np.float32(bend) + _field(side, 14, 2, random) * np.float32(bend / 8)
    regions, depth = np.zeros((2, side, side), np.int16)
    distance, tone = np.full((side, side), 99, np.float32), np.zeros((side, side), np.float32)
    render, colours, count = np.zeros((side, side, 3), np.uint8), [np.zeros((1, 3), np.uint8)], 1
    for place in range(1 if plain else random.choice([1, 2, 3, 5], p=(0.55, 0.2, 0.15, 0.1))):
        cutout = cutouts[int(random.integers(len(cutouts)))]
        if cutout.regions[-2, 1:-1].all():
            # A landscape runs off the page, behind everything else.
            if place:
                continue
            zoom, spread = 1.25, 0.02
        elif plain:
            zoom, spread = random.uniform(0.85, 1.08), 0.02
        elif place == 0:
            zoom, spread = (random.uniform(0.7, 1.15), 0.03) if random.random() < 0.7 else (random.uniform(1, 1.6), 0.1)
        else:
            zoom, spread = random.uniform(0.3, 0.75), 0.2
        linear = turn * np.exp(random.normal(0, 0.06 if plain else 0.12 * (bend > 0), 2)) * (SIDE / zoom)
        where = cv2.transform(grid, np.c_[linear, (SIDE - 1) / 2 - linear @ random.normal(0, spread, 2)])
        own = cv2.remap(cutout.regions, where, None, cv2.INTER_NEAREST)
        maps = cv2.remap(cutout.maps, where, None, cv2.INTER_LINEAR, borderValue=(255, 255, 128, 128))
        covered, to_lines = own > 0, maps[..., random.integers(2)] * np.float32(zoom * side / SIDE / DISTANCE_STEPS)
        distance = np.where(covered, to_lines, np.minimum(distance, to_lines))
        np.copyto(regions, own + np.int16(count - 1), where=covered)
        np.copyto(depth, 1000 * place + (1 if rendered else cutout.depths[own]), "unsafe", covered)
        if rendered:
            cv2.copyTo(cv2.remap(cutout.render, where, None, cv2.INTER_LINEAR), covered.view(np.uint8), render)
        else:
            np.copyto(tone, _lit(maps[..., 2:], turn @ light), where=covered)
        colours.append(cutout.colours[1:])
        count += len(colours[-1])
    ink = np.clip(pen_width * random.uniform(0.4, 0.6) + 0.65 - distance, 0, 1)
    if random.random() < 0.35:
        ink *= _field(side, 20, 1, random) > random.uniform(-1.8, -0.8)
    ink *= random.random() > 0.05
    return Scene(
        regions.astype(np.int32),
        np.vstack(colours),
        (255 * ink).astype(np.uint8),
        depth,
        (light[0], light[1]),
        render,
        tone,
    )


def contact_shade(depth: np.ndarray, light: Light) -> np.ndarray:
    """From 0 to 1: how much of the way to the light passes under something that lies in front."""
    shade, side = np.zeros(depth.shape, np.float32), len(depth)
    padded = np.pad(depth, reach := 12, "edge")
    bearing = math.atan2(light[1], light[0])
    rays = [(length, fan) for length in (2, 4, 6, 8.5, 11) for fan in (-0.5, 0, 0.5)] + [(2, 1.6), (2, -1.6), (2, 3.1)]
    for length, fan in rays:
        x, y = (reach + round(length * part(bearing + fan)) for part in (math.cos, math.sin))
        shade += padded[y : y + side, x : x + side] > depth
    return cv2.GaussianBlur(shade / len(rays), (0, 0), 1.0)
