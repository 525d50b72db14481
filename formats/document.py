"""A paint program's document, whichever file format it is saved in."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Layer:
    name: str
    colour: np.ndarray
    """(H, W, 3), or (3,) for a layer of one colour, whose alpha is then 0 or 255."""
    alpha: np.ndarray
    """(H, W), from 0 to 255."""
    top: int = 0
    left: int = 0
    blend: str = "normal"
    """normal, multiply, screen, add or difference."""
    visible: bool = True


@dataclass(frozen=True)
class Group:
    name: str
    layers: Iterable[Layer]
    """From the bottom up. They are read once, so that hundreds of flats need not be in memory together."""


@dataclass(frozen=True)
class Document:
    layers: list[Layer | Group]
    """From the bottom up."""
    composite: np.ndarray
    dpi: tuple[float, float] | None = None
