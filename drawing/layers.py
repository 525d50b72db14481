"""A picture as its layers: ink over shading over flats."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from . import labelmap, segments
from .form import Light
from .reading import Drawing
from .sizes import Size, resize, resize_nearest, size_of

# What paint leaves of a region is too small for a colour of its own below this share of the picture.
_SLIVER = 1 / 8000


@dataclass(frozen=True)
class Layers:
    """The stages pass this among themselves, so that regions are found from pixels only where a picture comes in."""

    drawing: Drawing
    """The ink. It keeps the size at which it was read."""
    labels: np.ndarray
    """Each pixel's region, from 1, or 0 where it is unpainted."""
    colours: np.ndarray
    """(labels.max() + 1, 3): each region's flat colour."""
    pixels: np.ndarray | None = None
    """The palette, if it holds more than the flats, as a blurred or noised one does."""
    settled: np.ndarray | None = None
    """By label, whether the colour is chosen yet. None if all are."""
    background: np.ndarray | None = None
    """By label, whether it is open background, where that is known before the colours are."""
    light: Light = (0.0, 0.0)

    @classmethod
    def from_palette(cls, drawing: Drawing, palette: np.ndarray, size: Size | None = None) -> Self:
        """The layers of a palette that arrives as pixels, brought to `size`."""
        size = size or size_of(palette)
        unmixed = resize_nearest(palette, size)
        labels = segments.regions_of(unmixed)
        return cls(drawing, labels, labelmap.median_colours(unmixed, labels), resize(palette, size))

    @classmethod
    def blank(cls, size: Size) -> Self:
        """No ink and no paint. Unpainted is mid-grey, which a model reads as 0."""
        return cls(Drawing.empty(size), np.zeros(size, np.int32), np.full((1, 3), 128, np.uint8))

    @property
    def size(self) -> Size:
        return size_of(self.labels)

    @cached_property
    def palette(self) -> np.ndarray:
        return labelmap.paint(self.colours, self.labels) if self.pixels is None else self.pixels

    @property
    def painted_labels(self) -> np.ndarray:
        """The labels, with 0 where no colour is chosen yet."""
        return self.labels if self.settled is None else self.labels * self.settled[self.labels]

    def resized(self, size: Size) -> Self:
        return replace(self, labels=resize_nearest(self.labels, size), pixels=resize(self.palette, size))

    def repainted(self, drawing: Drawing, palette: np.ndarray, painted: np.ndarray) -> Self:
        """With other ink, and a palette that has new regions where it was `painted`."""
        labels = self.labels
        if painted.any():
            joined = labelmap.overlaid(labels, segments.regions_of(palette) * painted, labels.max() + 1)
            labels = labelmap.absorb_small(joined, _SLIVER * labels.size)
        colours = labelmap.median_colours(palette, labels)
        return replace(self, drawing=drawing, labels=labels, colours=colours, pixels=palette)
