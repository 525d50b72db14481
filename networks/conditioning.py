"""What a denoiser is told, as tensors. The batch holds the items, once for each guidance pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Conditioning:
    ink: Tensor
    """(N, 1, H, W), from 0 (paper) to 1 (line)."""
    palette: Tensor
    """(N, 3, H, W), from -1 to 1."""
    has_ink: Tensor
    has_palette: Tensor
    """(N,), as are the next three. At 0 the layer is absent, or dropped for guidance."""
    concatenated: Tensor
    """At 0 the layers reach a small network only through x_t."""
    intensity: Tensor
    subject: Tensor
    """0 for any subject, otherwise 1 + its index."""
    labels: Tensor | None = None
    """(N, 1, H, W): the palette's regions, and 0 where it is unpainted."""
    features: Tensor | None = None
    """(N, C, H, W): whatever else a backbone derives from the layers."""
    light: Tensor | None = None
    """(N, 2): toward the light, for a network that can be told so."""
    designed: Tensor | None = None
    """(N,), for such a network: 1 to shade as a designer's renders are shaded, and 0 as inflated shapes are."""
    origin: Tensor | None = None
    """The state y, once a run has worked it out."""
    place: Tensor | None = None
    """(N, 7): the item's number; the whole picture's height and width; this part's top, left, bottom and right."""

    def __len__(self) -> int:
        return len(self.ink)

    @property
    def size(self) -> tuple[int, int]:
        return self.ink.shape[2], self.ink.shape[3]

    def map(self, function: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, **{name: function(value) for name, value in vars(self).items() if value is not None})

    def overlaid(self, sketch_strength: float) -> Tensor:
        """The ink on the palette. At a strength of 2 it is black, and can be no darker."""
        return overlay(self.ink * min(sketch_strength, 2), self.palette)

    def placed(self, item: int, canvas: tuple[int, int], box: tuple[slice, slice] | None = None) -> Self:
        """For a batch of one: which picture it is, and which part of it if not the whole."""
        rows, columns = box or (slice(0, side) for side in canvas)
        return replace(self, place=torch.tensor([[item, *canvas, rows.start, columns.start, rows.stop, columns.stop]]))

    def to(self, device: torch.device) -> Self:
        return self.map(lambda tensor: tensor.to(device))

    @classmethod
    def cat(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        names = [name for name, value in vars(parts[0]).items() if value is not None]
        return cls(**{name: torch.cat([getattr(part, name) for part in parts]) for name in names})

    def for_passes(self, passes: Sequence[tuple[float, float]]) -> Self:
        """The items again for each pass, which says how much of the ink and of the palette it sees."""
        return self.cat(
            [replace(self, has_ink=self.has_ink * ink, has_palette=self.has_palette * paint) for ink, paint in passes]
        )


def per_item(values: Tensor) -> Tensor:
    """(N,) in the shape that scales a batch of pictures."""
    return values.view(-1, 1, 1, 1)


def overlay(ink: Tensor, palette: Tensor) -> Tensor:
    """The paper's overlay: the palette, mixed half and half with black on the lines."""
    # With channels last, as pictures come, spreading the ink over them takes three times as long.
    return torch.lerp(palette.contiguous(), palette.new_full((), -1), 0.5 * ink)
