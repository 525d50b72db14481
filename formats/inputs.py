"""ComfyUI's IMAGE (N, H, W, C) and MASK (N, H, W) tensors: their limits, batches, sizes and meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing import copies, marks, reading
from ..drawing.colour import on_paper
from ..drawing.marks import Paint
from ..drawing.sizes import Size, resize
from .batches import batch_of, check_aspect, check_limits
from .recent import read_once
from .tensors import to_levels

# Within this many levels of 0, a pixel is black.
_BLACK = 8


def _bytes(name: str, values: Tensor) -> np.ndarray:
    if not values.sum(dtype=torch.float32).isfinite():
        raise ValueError(f"{name} holds NaN or infinite values, so the node before it failed.")
    return to_levels(values)


class MaskInput:
    def __init__(self, name: str, masks: Tensor) -> None:
        self.name, self.masks = name, masks.reshape(-1, *masks.shape[-2:])
        self.count, self.size = len(self.masks), (masks.shape[-2], masks.shape[-1])
        check_limits(name, self.count, self.size)

    @classmethod
    def unless_empty(cls, name: str, masks: Tensor | None) -> Self | None:
        """LoadImage gives a 64×64 block of zeros for a file with no mask. That counts as not connected."""
        return None if masks is None or (masks.shape[-2:] == (64, 64) and not masks.any()) else cls(name, masks)

    def at(self, index: int, owner: str, size: Size) -> np.ndarray:
        mask = _bytes(self.name, self.masks[index % self.count])
        if mask.min() == mask.max():
            return np.full(size, mask.flat[0])
        check_aspect(self.name, self.size, owner, size)
        return resize(mask, size)


@dataclass
class ImageInput:
    """A batch of pictures with its mask, if any. A batch of one serves every item."""

    name: str
    images: Tensor
    mask: Tensor | None = None
    mask_meaning: str = "auto"
    polarity: str = "auto"
    _read: tuple[int, reading.Drawing] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        if self.images.ndim != 4 or self.images.shape[3] not in (1, 3, 4) or not self.images.is_floating_point():
            raise ValueError(
                f"{self.name} is {self.images.dtype} of shape {tuple(self.images.shape)}, but an IMAGE is "
                "floating point, as (batch, height, width, 1 or 3 or 4 channels)."
            )
        self.size: Size = self.images.shape[1], self.images.shape[2]
        check_limits(self.name, len(self.images), self.size)
        self.masks = None if self.mask is None else MaskInput(f"{self.name}_mask", self.mask)
        self.count = batch_of({self.name: len(self.images), f"{self.name}_mask": self.masks.count if self.masks else 1})

    def _raw(self, index: int) -> tuple[np.ndarray, np.ndarray | None, str]:
        """The picture, its mask unless that is all zeros, and what the mask means."""
        picture = _bytes(self.name, self.images[index % len(self.images)])
        mask, meaning = self.masks.at(index, self.name, self.size) if self.masks else None, self.mask_meaning
        if picture.shape[2] == 4 and (mask is None or mask.max() <= marks.ROUNDING):
            mask, meaning = 255 - picture[..., 3], "1 is transparent"
        if picture.shape[2] != 3:
            picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB if picture.shape[2] == 1 else cv2.COLOR_RGBA2RGB)
        return picture, mask if mask is not None and mask.max() > marks.ROUNDING else None, meaning

    def values(self, index: int) -> Tensor:
        """The colours as they came, with no rounding."""
        return self.images[index % len(self.images), ..., :3].detach().to("cpu", torch.float32).expand(-1, -1, 3)

    def _is_painters(
        self, picture: np.ndarray, mask: np.ndarray, meaning: str, base: np.ndarray | None = None, sketch: bool = False
    ) -> bool:
        if (painters := marks.is_painters(picture, mask, meaning, base, sketch)) is None:
            raise ValueError(
                f"{self.name}_mask could mark either what is painted in {self.name} or what is transparent. "
                'Set mask_meaning to "1 is painted" if it is Painter\'s, or "1 is transparent" if it is Load Image\'s.'
            )
        return painters

    def _layer(
        self, index: int, base: np.ndarray | None = None, sketch: bool = False
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The paint's own colours, and its opacity if it has a mask. `base` is what Painter may have drawn on."""
        picture, mask, meaning = self._raw(index)
        if mask is None:
            return picture, None
        base = None if base is None else resize(base, self.size)
        return marks.layer(picture, mask, self._is_painters(picture, mask, meaning, base, sketch), base)

    def picture(self, index: int) -> np.ndarray:
        colours, opacity = self._layer(index)
        return colours if opacity is None else on_paper(colours, opacity)

    def _need_mask(self, lost: bool | np.bool_) -> None:
        if lost and self.masks is None and self.size != (1, 1):
            raise ValueError(
                f"{self.name} is blank, or black all round its marks. A transparent layer loads that way; "
                f"connect the MASK of the same file to {self.name}_mask."
            )

    def _page(self, index: int) -> tuple[np.ndarray, np.ndarray | None]:
        picture, mask, meaning = self._raw(index)
        self._need_mask(mask is None and picture.max() < _BLACK)
        if mask is None:
            return picture, None
        return marks.as_page(picture, mask, self._is_painters(picture, mask, meaning, sketch=True))

    def rgba(self, index: int) -> np.ndarray:
        """A sketch with its transparency as a fourth channel, whichever way that came."""
        page, opacity = self._page(index)
        colours = page if opacity is None else self._layer(index, sketch=True)[0]
        return np.dstack([colours, np.full(self.size, 255, np.uint8) if opacity is None else opacity])

    def drawing_at(self, index: int, size: Size) -> reading.Drawing:
        """A sketch that may be blank, brought to `size` before it is read."""
        return self._read_at(*self._page(index), size)

    def _read_at(self, page: np.ndarray, opacity: np.ndarray | None, size: Size) -> reading.Drawing:
        return read_once(resize(page, size), None if opacity is None else resize(opacity, size), self.polarity)

    def drawing(self, index: int) -> reading.Drawing:
        index %= self.count
        if self._read is None or self._read[0] != index:
            self._read = index, read_once(*self._page(index), self.polarity)
        # A single pixel cannot hold a line, so it is not blank for lack of one.
        if self.size != (1, 1) and self._read[1].is_blank():
            raise ValueError(f"{self.name} is blank: no lines were found in it. Draw some, or connect another picture.")
        return self._read[1]

    def hints(self, index: int, sketch: reading.Drawing) -> Paint:
        """The marks of a layer that may be transparent, on a plain ground, or a copy of `sketch`."""
        colours, opacity = self._layer(index, sketch.picture)
        if opacity is not None:
            return marks.on_transparent(colours, opacity, sketch)
        self._need_mask(colours.max() < _BLACK)
        return marks.on_opaque(colours, sketch)

    def paint(self, index: int, sparse: bool, base: np.ndarray | None = None) -> Paint:
        """The colours, and where they count. With no mask, a `sparse` layer's plain ground is unpainted."""
        colours, opacity = self._layer(index, base)
        if opacity is not None:
            return colours, opacity > opacity.max() // 2
        if not sparse:
            return colours, np.ones(self.size, bool)
        self._need_mask(colours.max() < _BLACK)
        return marks.on_opaque(colours)

    def marks_on(self, index: int, bases: Sequence[np.ndarray]) -> copies.Marks:
        """The marks of a layer that may be transparent, on a plain ground, or a copy of one of `bases`."""
        picture, mask, meaning = self._raw(index)
        if copy := copies.find_copy(picture, mask, bases):
            return copy.marks(picture, mask, meaning)
        colours, painted = self.paint(index, sparse=True, base=copies.nearest(picture, bases))
        self._need_mask(mask is None and not painted.all() and np.median(marks.sample(colours)) < _BLACK)
        return copies.Marks(colours, painted)

    def lines_on(self, index: int, sketch: reading.Drawing, pictures: Sequence[np.ndarray]) -> reading.Drawing:
        """`sketch` after an edit: this whole layer, or with the lines that are alone on it or on one of `pictures`."""
        page, opacity = self._page(index)
        if opacity is not None and not copies.holds_lines(opacity, sketch):
            return copies.with_lines(sketch, self._layer(index, sketch=True)[0], opacity)
        if opacity is None and page.max() < _BLACK:
            return sketch
        if opacity is None and (base := copies.nearest(page, [sketch.picture, *pictures])) is not sketch.picture:
            picture, mask, meaning = self._raw(index)
            if (copy := copies.find_copy(picture, mask, [base])) and copy.recognisable:
                found = copy.marks(picture, mask, meaning)
                return copies.with_lines(sketch, found.colours, found.painted * np.uint8(255))
        return self._read_at(page, opacity, sketch.size)


def broadcast(*layers: ImageInput | None, **counts: int) -> tuple[int, Size]:
    """The batch size that some layers share, and the first one's size, which the others are brought to."""
    given = [layer for layer in layers if layer]
    for layer in given[1:]:
        check_aspect(layer.name, layer.size, given[0].name, given[0].size)
    count = batch_of({layer.name: layer.count for layer in given} | counts)
    check_limits("The result", count, given[0].size)
    return count, given[0].size


def optional_input(name: str, images: Tensor | None, *details: Tensor | str | None) -> ImageInput | None:
    return None if images is None else ImageInput(name, images, *details)  # type: ignore[arg-type]
