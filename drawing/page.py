"""The picture that strokes are made on, and how it is known again."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from . import marks, paper
from .sizes import Size, resize, size_of

BLANK, ANY = "blank", "any"
_GRID = 16
FINGERPRINT = re.compile(rf"{BLANK}|{ANY}|[0-9]{{1,8}}x[0-9]{{1,8}}:[0-9a-f]{{{2 * _GRID**2}}}")
# Another JPEG decoder, or another device's rendering, moves a cell of the fingerprint by no more levels than this.
_SAME = 3


@dataclass(frozen=True, eq=False)
class Page:
    """Pages are kept between runs, so never write to their arrays."""

    pixels: np.ndarray
    """RGBA."""
    blank: bool = False

    @classmethod
    def white(cls, size: Size) -> Self:
        return cls(np.full((*size, 4), 255, np.uint8), blank=True)

    @property
    def size(self) -> Size:
        return size_of(self.pixels)

    @cached_property
    def is_opaque(self) -> bool:
        return bool(self.pixels[..., 3].min() >= 255 - marks.ROUNDING)

    @cached_property
    def flattened(self) -> np.ndarray:
        """RGB, on a ground that its lines show against."""
        colours = cv2.cvtColor(self.pixels, cv2.COLOR_RGBA2RGB)
        return colours if self.is_opaque else marks.as_page(colours, 255 - self.pixels[..., 3], painters=False)[0]

    @cached_property
    def has_light_lines(self) -> bool:
        return paper.has_light_lines(self.flattened)

    @cached_property
    def bare(self) -> np.ndarray:
        """The paper alone, with its tint and its uneven light."""
        flip = np.uint8(255 * self.has_light_lines)
        return resize(paper.find_paper(self.flattened ^ flip).colour ^ flip, self.size)

    @cached_property
    def fingerprint(self) -> str:
        """Its size, and its tones on a coarse grid. They are stretched, since fine lines hardly darken a cell."""
        if self.blank:
            return BLANK
        grey = cv2.cvtColor(self.flattened, cv2.COLOR_RGB2GRAY).astype(np.float32)
        tones = cv2.resize(grey, (_GRID, _GRID), interpolation=cv2.INTER_AREA)
        levels = np.rint((tones - tones.min()) * 255 / max(np.ptp(tones), 1)).astype(np.uint8)
        return f"{self.size[1]}x{self.size[0]}:{levels.tobytes().hex()}"

    def matches(self, fingerprint: str) -> bool:
        (size, _, tones), (own_size, _, own) = (one.partition(":") for one in (fingerprint, self.fingerprint))
        apart = (abs(a - b) for a, b in zip(bytes.fromhex(tones), bytes.fromhex(own), strict=True))
        return size == own_size and max(apart, default=0) <= _SAME
