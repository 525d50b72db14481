"""The user's conditioning, which is laid out on the whole picture, fitted to a draft or a crop of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from comfy.utils import common_upscale
from torch import Tensor

from ..drawing.sizes import Size

# Core's nodes store an area's pixels in units of this many.
_AREA_UNIT = 8
# What core fits to the latent's shape by a crop to its middle. A mask is stretched instead.
_CENTRED = "concat_latent_image", "concat_mask"


class Window:
    """The part of the picture that a state shows, and which items of the batch it holds."""

    def __init__(self, place: Tensor, size: Size, cells: Size) -> None:
        """`place` is a Conditioning's. The part is drawn at `size` pixels, in a state of `cells`."""
        self.items, self.size, self.cells = place[:, 0], size, np.array(cells)
        self.canvas, self.corner, end = place[0, 1:].view(3, 2).numpy()
        self.extent = end - self.corner
        self._controls: dict[int, Any] = {}

    def fitted(self, prompt: list[Any]) -> list[Any]:
        """Parts whose area lies outside are left out."""
        parts = ((text, self._options(options)) for text, options in prompt)
        return [[self._rows(text), options] for text, options in parts if options.get("area", True)]

    def _rows(self, batch: Tensor) -> Tensor:
        """A batch is paired with the items, and repeated as core repeats it."""
        return batch if len(batch) == 1 else batch[self.items % len(batch)]

    def _options(self, given: dict[str, Any]) -> dict[str, Any]:
        fitted: dict[str, Any] = {
            key: self._cropped(given[key], "center") for key in _CENTRED if given.get(key) is not None
        }
        if given.get("pooled_output") is not None:
            fitted["pooled_output"] = self._rows(given["pooled_output"])
        if "area" in given:
            fitted["area"] = self._area(given["area"])
        if "mask" in given:
            fitted["mask"] = self._cropped(given["mask"].reshape(-1, 1, *given["mask"].shape[-2:]), "disabled")[:, 0]
        if "control" in given:
            fitted["control"] = self._control(given["control"])
        if "gligen" in given:
            *source, boxes = given["gligen"]
            fitted["gligen"] = (*source, [(text, *area) for text, *box in boxes if (area := self._area(box))])
        return given | fitted

    def _area(self, area: Sequence[Any]) -> tuple[int, ...] | None:
        """Height, width, top and left in cells. An area for video has time before each pair."""
        relative = area[0] == "percentage"
        extent, corner = np.reshape(area[relative:], (2, -1))[:, -2:] * (self.canvas if relative else _AREA_UNIT)
        ends = (np.array([corner, corner + extent]) - self.corner) / self.extent
        start, stop = np.rint(ends.clip(0, 1) * self.cells).astype(int)
        return tuple(np.r_[stop - start, start].tolist()) if (stop > start).all() else None

    def _cropped(self, layer: Tensor, fit: str) -> Tensor:
        """The part of a layer that lies under this one. Core brings it to the size that it needs."""
        layer = self._rows(layer)
        if (self.extent == self.canvas).all():
            return layer
        # At the layer's own fineness, but no finer than it is drawn.
        scale = min(np.sqrt(np.prod(layer.shape[-2:]) / self.canvas.prod()), max(self.size / self.extent))
        height, width = np.ceil(self.canvas * scale).astype(int).tolist()
        top, left = (self.corner * scale).astype(int)
        bottom, right = np.maximum(np.rint((self.corner + self.extent) * scale).astype(int), [top + 1, left + 1])
        return common_upscale(layer, width, height, "area", fit)[..., top:bottom, left:right]

    def _control(self, control: Any) -> Any:
        """Prompts that share a ControlNet still do, since core runs them together only then."""
        if control is not None and id(control) not in self._controls:
            own = control.copy().set_previous_controlnet(self._control(control.previous_controlnet))
            own.cond_hint_original = self._cropped(control.cond_hint_original, "center")
            own.extra_concat_orig = [self._cropped(layer, "center") for layer in control.extra_concat_orig]
            self._controls[id(control)] = own
        return self._controls.get(id(control))
