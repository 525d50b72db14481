"""DiSS's realism control, as a correction to any model's estimate of x0."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..drawing import labelmap, segments
from ..drawing.sizes import Size, at_most, resize, resize_nearest, scaled
from ..formats.batches import batch_of, check_aspect
from ..formats.inputs import ImageInput, MaskInput
from ..formats.tensors import to_tensor
from ..samplers.guidance import Pull, colour_pull, colour_strength, kept_cells, low_pass

REALISM_MODES = ("edge-aware", "low-pass")
_MAX_SIDE = 1024
# A pull of strength s at every step leaves about (last sigma / first sigma)^s of an error, whatever the number of
# steps. Colour settles while sigma falls by about this factor.
_SETTLING_RANGE = 20.0


class Realism:
    """Holds the parts of x0 that a reference fixes: its regions' mean colours, or all that is coarse in it."""

    def __init__(
        self,
        reference: Tensor,
        mask: Tensor | None,
        realism: float,
        mode: str,
        scene_offset: int,
        encode: Callable[[Tensor], Tensor],
        colour_axes: Tensor | None,
    ) -> None:
        if mode not in REALISM_MODES or not 0 <= realism <= 1:
            raise ValueError(
                f"Realism runs from 0 to 1 and its mode is one of {REALISM_MODES}, not {realism}, {mode!r}."
            )
        layer, masks = ImageInput("reference", reference), MaskInput.unless_empty("mask", mask)
        self.realism, self.scene_offset, self.canvas, self.colour_axes = realism, scene_offset, layer.size, colour_axes
        size = scaled(at_most(layer.size, _MAX_SIDE), 1, 16)
        states, weights, labels = [], [], []
        for index in range(batch_of({"reference": layer.count, "mask": masks.count if masks else 1})):
            colours, painted = layer.paint(index, sparse=False)
            weight = masks.at(index, "reference", layer.size) if masks else painted * np.uint8(255)
            colours, weight = resize_nearest(colours, size), resize(weight, size)
            # What lies under the unpainted part would leak into the paint through the VAE.
            colours = labelmap.extend(colours, weight > weight.max() // 2) if weight.any() else colours
            states.append(encode(to_tensor(colours)))
            weights.append(torch.from_numpy(weight)[None])
            if mode == "edge-aware":
                labels.append(torch.from_numpy(segments.regions_of(colours))[None])
        self.states, self.weights = torch.cat(states), torch.stack(weights)
        self.labels = torch.stack(labels) if labels else None
        self._pulls: dict[tuple[Size, torch.device], Pull] = {}

    def _pull(self, size: Size, device: torch.device) -> Pull:
        check_aspect("reference", self.canvas, "the latent", size)
        reference = F.interpolate(self.states, size, mode="bilinear", antialias=True).to(device)
        weight = F.interpolate(self.weights / 255, size, mode="area").to(device)
        if self.labels is None:
            kept = [kept_cells(cells, self.realism, self.scene_offset) for cells in size]
            return Pull(reference, low_pass(kept, weight), weight)
        per_step = 1 - (1 - colour_strength(self.realism)) ** (1 / math.log(_SETTLING_RANGE))
        return colour_pull(reference, self.labels, weight, weight * per_step, self.colour_axes)

    def __call__(self, x0: Tensor) -> Tensor:
        if len(self.states) not in (1, len(x0)):
            raise ValueError(
                f"Batch sizes differ: reference has {len(self.states)} and the latent has {len(x0)}. Make them match."
            )
        key = (x0.shape[2], x0.shape[3]), x0.device
        if key not in self._pulls:
            self._pulls = {key: self._pull(*key)}
        return self._pulls[key](x0)
