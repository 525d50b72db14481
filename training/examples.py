"""Training examples: a random view of a picture's layers, with its conditions roughened (paper, A.7)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from ..drawing import pen
from ..drawing.sizes import resize
from ..networks.stage_table import STAGES, Architecture
from .folder import INKS, PALETTES, PHOTO, SIDE, Picture

CROP = 128


class Example(NamedTuple):
    """Layers as uint8 (H, W, C)."""

    target: np.ndarray
    ink: np.ndarray
    palette: np.ndarray


def choose[Item](folders: Sequence[Sequence[Item]], random: np.random.Generator) -> Item:
    """A folder's share goes with the root of its size, so that a small, chosen set is not drowned."""
    shares = np.sqrt([len(folder) for folder in folders])
    folder = folders[random.choice(len(folders), p=shares / shares.sum())]
    return folder[int(random.integers(len(folder)))]


def noise_like(values: torch.Tensor, random: np.random.Generator) -> torch.Tensor:
    return torch.from_numpy(random.standard_normal(values.shape, np.float32))


def _view(layers: np.ndarray, side: int, zoom: float, angle: float, random: np.random.Generator) -> np.ndarray:
    """The affine map to a random, perhaps mirrored, square of `side` pixels."""
    spare = np.array(layers.shape[2:0:-1]) - side / zoom
    corner = np.rint(random.random(2) * spare)
    turn = zoom * np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    turn[0] *= random.choice([-1, 1])
    return np.column_stack([turn, (side - 1) / 2 - turn @ (corner + (side / zoom - 1) / 2)])


def roughen(ink: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Lines as a hand or stage 1 makes them: wobbly, broken, with parts left out."""
    side = len(ink)

    def field(cells: int, channels: int) -> np.ndarray:
        knots = random.standard_normal((cells, cells, channels), np.float32)
        return cv2.resize(knots, (side, side), interpolation=cv2.INTER_CUBIC)

    if random.random() < 0.4:
        grid = np.dstack(np.meshgrid(*[np.arange(side, dtype=np.float32)] * 2))
        moved = grid + field(side // 16, 2) * np.float32(random.uniform(0.3, 1.5))
        ink = cv2.remap(ink, moved[..., 0], moved[..., 1], cv2.INTER_LINEAR)
    if random.random() < 0.25:
        ink = ink * (field(side // 8, 1) > random.uniform(-1.6, -0.5))
    if random.random() < 0.2:
        top, left = random.integers(side * 3 // 4, size=2)
        ink = ink.copy()
        ink[top : top + random.integers(side // 2), left : left + random.integers(side // 2)] = 0
    return ink


def example(picture: Picture, architecture: Architecture, spin: bool, random: np.random.Generator) -> Example:
    layers, stage = picture.open(), STAGES[architecture.stage]
    if stage.takes_palette:
        side, zoom = CROP, 1.0 if random.random() < 0.75 else random.uniform(0.65, 1)
    elif stage.takes_ink:
        side, zoom = SIDE, random.uniform(0.95, 1.2) if random.random() < 0.7 else random.uniform(0.55, 1)
    else:
        side, zoom = SIDE, random.uniform(0.97, 1.06)
    view = _view(layers, side, zoom, random.uniform(0, math.tau) if spin else 0, random)
    border = cv2.BORDER_REFLECT if stage.takes_ink else cv2.BORDER_CONSTANT

    def seen(layer: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(np.ascontiguousarray(layer), view, (side, side), borderMode=border)

    ink = seen(layers[INKS, ..., random.integers(3)])
    grid = (architecture.side,) * 2
    if not stage.takes_ink:
        lines = pen.coarse(ink, grid)[..., None]
        return Example(lines, np.zeros_like(lines), np.zeros((*grid, 3), np.uint8))
    ink = roughen(ink, random)
    if not stage.takes_palette:
        flats = resize(seen(layers[random.choice(PALETTES[1:])]), grid)
        return Example(flats, pen.coarse(ink, grid)[..., None], np.zeros_like(flats))
    photo, palette = seen(layers[PHOTO]), seen(layers[random.choice(PALETTES, p=(0.25, 0.35, 0.4))])
    if random.random() < 0.06:
        palette = cv2.GaussianBlur(photo, (0, 0), random.uniform(4, 10))
    if random.random() < 0.2:
        # People paint in colours that the photos lack.
        order = random.permutation(3)
        photo, palette = photo[..., order], palette[..., order]
    return Example(photo, ink[..., None], palette)
