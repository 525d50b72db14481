"""ComfyUI's IMAGE (N, H, W, C) and MASK (N, H, W) tensors: their limits, batches, sizes and meaning."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing import hints, marks, reading
from ..drawing.colour import channel_max, difference, on_paper
from ..drawing.sizes import Size, at_most, resize, resize_mask, resize_nearest
from .batches import batch_of, check_aspect, check_limits


def _bytes(name: str, values: Tensor) -> np.ndarray:
    floats = values.detach().to("cpu", torch.float32).contiguous()
    if not floats.sum().isfinite():
        raise ValueError(f"{name} holds NaN or infinite values, so the node before it failed.")
    rows = floats.numpy().reshape(len(floats), -1)
    return cv2.addWeighted(rows, 255, rows, 0, 0, dtype=cv2.CV_8U).reshape(floats.shape)


class MaskInput:
    def __init__(self, name: str, masks: Tensor) -> None:
        self.name, self.masks = name, masks.reshape(-1, *masks.shape[-2:])
        self.count, self.size = len(self.masks), (masks.shape[-2], masks.shape[-1])
        check_limits(name, self.count, self.size)

    @classmethod
    def unless_empty(cls, name: str, masks: Tensor | None) -> "MaskInput | None":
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
        picture = picture.repeat(3, 2) if picture.shape[2] == 1 else np.ascontiguousarray(picture[..., :3])
        return picture, mask if mask is not None and mask.max() > marks.ROUNDING else None, meaning

    def values(self, index: int) -> Tensor:
        """The colours as they came, with no rounding."""
        return self.images[index % len(self.images), ..., :3].detach().to("cpu", torch.float32).expand(-1, -1, 3)

    def picture(self, index: int) -> np.ndarray:
        picture, mask, meaning = self._raw(index)
        return picture if mask is None else on_paper(picture, marks.opacity(picture, mask, meaning))

    def _need_mask(self, lost: bool | np.bool_) -> None:
        if lost and self.masks is None and self.size != (1, 1):
            raise ValueError(
                f"{self.name} is blank, or black all round its marks. A transparent layer loads that way; "
                f"connect the MASK of the same file to {self.name}_mask."
            )

    def page(self, index: int) -> np.ndarray:
        """A sketch as an opaque picture."""
        picture, mask, meaning = self._raw(index)
        self._need_mask(mask is None and picture.max() < 8)
        return picture if mask is None else marks.as_page(picture, mask, meaning)

    def drawing(self, index: int) -> reading.Drawing:
        index %= self.count
        if self._read is None or self._read[0] != index:
            self._read = index, reading.read(self.page(index), self.polarity)
        # A single pixel cannot hold a line, so it is not blank for lack of one.
        if self.size != (1, 1) and self._read[1].is_blank():
            raise ValueError(f"{self.name} is blank: no lines were found in it. Draw some, or connect another picture.")
        return self._read[1]

    def paint(self, index: int, sparse: bool) -> tuple[np.ndarray, np.ndarray]:
        """The colours, and where they count. With no mask, a `sparse` layer's plain ground is unpainted."""
        picture, mask, meaning = self._raw(index)
        if mask is not None:
            alpha = marks.opacity(picture, mask, meaning)
            return picture, alpha > alpha.max() // 2
        if not sparse:
            return picture, np.ones(self.size, bool)
        self._need_mask(picture.max() < 8)
        return picture, hints.painted_on_plain(picture)

    def paint_on(self, index: int, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `paint`, for a layer that is either a changed copy of `base` or marks to lay on it."""
        picture, painted = self.paint(index, sparse=False)
        size = at_most(self.size, 128)
        small, opaque = resize_nearest(picture, size), resize_mask(painted, size)
        black, same = channel_max(small) < 8, difference(small, resize_nearest(base, size)) < 8
        if painted.all():
            self._need_mask(np.mean(black & ~same) > 0.5 and not (same & ~black).sum() > 0.2 * (~black).sum())
        elif self.mask_meaning == "auto" and opaque.mean() > 0.5 and same[opaque].mean() > 0.95:
            # Black marks that Painter made on the base look like holes in it.
            painted = ~painted
        return picture, painted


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
