"""Strokes of a round brush, laid on RGBA layers with straight alpha."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .sizes import Size

TOOLS = PEN, DAB, ERASER = "pen", "dab", "eraser"
# OpenCV's own smoothing widens a line, so a stroke is drawn up to this many times larger and then shrunk.
_FINEST = 4
# It is enlarged only as far as this many pixels.
_ENLARGED_PIXELS = 16_000_000

type Covered = tuple[tuple[np.ndarray, ...], np.ndarray]
"""The rows and columns of the pixels that a stroke touches, and how fully it covers each, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Stroke:
    tool: str
    colour: tuple[int, int, int]
    points: np.ndarray
    """(N, 2): x and y in pixels, from the top left corner of the first pixel."""
    widths: np.ndarray
    """(N,): the brush's diameter on its way to each point."""

    @cached_property
    def _bounds(self) -> np.ndarray:
        reach = self.widths.max() / 2 + 1
        return np.array([np.floor(self.points.min(0) - reach), np.ceil(self.points.max(0) + reach)], int)

    def _box(self, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """The corner and the extent of the part that is on the page."""
        low, high = self._bounds.clip(0, size[::-1])
        return low, high - low

    def cost(self, size: Size) -> float:
        """About how many pixels drawing it visits."""
        lengths = np.hypot(*np.diff(self.points, axis=0, prepend=self.points[:1]).T)
        return float(self._box(size)[1].prod() + (lengths + self.widths) @ np.maximum(self.widths, 1))

    def covered(self, size: Size) -> Covered:
        corner, extent = self._box(size)
        if not extent.all():
            return (np.zeros(0, int), np.zeros(0, int)), np.zeros(0, np.float32)
        zoom = int(np.clip((_ENLARGED_PIXELS / extent.prod()) ** 0.5, 1, _FINEST))
        mask = np.zeros(extent[::-1] * zoom, np.uint8)
        ends = np.rint(((self.points - corner) * zoom - 0.5) * 16).astype(int).tolist()
        # A line of OpenCV's comes out a pixel wider than it is told.
        widths = np.rint(self.widths * zoom - 1).clip(1).astype(int).tolist()
        for start, end, width in zip(ends[:1] + ends, ends, widths, strict=False):
            cv2.line(mask, start, end, (255,), width, cv2.LINE_8, 4)
        mask = cv2.resize(mask, extent.tolist(), interpolation=cv2.INTER_AREA)
        rows, columns = np.nonzero(mask > 0)
        return (rows + corner[1], columns + corner[0]), mask[rows, columns] / np.float32(255)


def lay(layer: np.ndarray, covered: Covered, colour: np.ndarray | tuple[int, int, int]) -> None:
    """Put one colour, or one for each pixel, over what the layer holds."""
    where, share = covered[0], covered[1][:, None]
    below = layer[where].astype(np.float32)
    opacity = share + (1 - share) * below[:, 3:] / 255
    mixed = below[:, :3] + (np.asarray(colour, np.float32) - below[:, :3]) * (share / opacity)
    layer[where] = np.rint(np.hstack([mixed, opacity * 255]))


def rub_out(layer: np.ndarray, covered: Covered) -> None:
    where, share = covered
    layer[..., 3][where] = np.rint(layer[..., 3][where] * (1 - share))
