"""DiSS's realism control, as a correction to any model's estimate of x0."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..drawing import labelmap, segments
from ..drawing.sizes import Size, at_most, resize, resize_nearest, scaled
from ..formats.batches import batch_of, check_aspect
from ..formats.inputs import ImageInput, MaskInput
from ..formats.tensors import to_tensor
from ..samplers.colour_pull import ColourPull, colour_strength
from ..samplers.guidance import Filter, Pull, kept_cells, low_pass
from .base import Codec

REALISM_MODES = ("edge-aware", "low-pass")
_MAX_SIDE = 1024
# How far apart two unrelated colours are, in RGB from -1 to 1.
_UNRELATED = 1.0


class Realism:
    """Holds the parts of x0 that a reference fixes: its regions' mean colours, or all that is coarse in it."""

    def __init__(
        self,
        reference: Tensor,
        mask: Tensor | None,
        realism: float,
        mode: str,
        scene_offset: int,
        codec: Codec,
    ) -> None:
        if mode not in REALISM_MODES or not 0 <= realism <= 1:
            raise ValueError(
                f"Realism runs from 0 to 1 and its mode is one of {REALISM_MODES}, not {realism}, {mode!r}."
            )
        layer, masks = ImageInput("reference", reference), MaskInput.unless_empty("mask", mask)
        self.realism, self.scene_offset, self.canvas, self.codec = realism, scene_offset, layer.size, codec
        size = scaled(at_most(layer.size, _MAX_SIDE), 1, 32)
        states, weights, labels = [], [], []
        for index in range(batch_of({"reference": layer.count, "mask": masks.count if masks else 1})):
            colours, painted = layer.paint(index, sparse=False)
            weight = masks.at(index, "reference", layer.size) if masks else painted * np.uint8(255)
            colours, weight = resize_nearest(colours, size), resize(weight, size)
            # What lies under the unpainted part would leak into the paint through the VAE.
            colours = labelmap.extend(colours, weight > weight.max() // 2) if weight.any() else colours
            states.append(codec.encode(to_tensor(colours)))
            weights.append(torch.from_numpy(weight)[None])
            if mode == "edge-aware":
                labels.append(torch.from_numpy(segments.regions_of(colours))[None])
        self.states, self.weights = torch.cat(states), torch.stack(weights)
        self.labels = torch.stack(labels) if labels else None
        self._pulls: dict[tuple[Size, torch.device], Filter] = {}

    def _pull(self, size: Size, device: torch.device) -> Filter:
        check_aspect("reference", self.canvas, "the latent", size)
        held = self.states if self.labels is None else self.codec.colours.read(self.states)
        reference = F.interpolate(held, size, mode="bilinear", antialias=True).to(device)
        weight = F.interpolate(self.weights / 255, size, mode="area").to(device)
        if self.labels is None:
            kept = [kept_cells(cells, self.realism, self.scene_offset) for cells in size]
            return Pull(reference, low_pass(kept, weight), weight)
        # A share of the error at each step would add up differently under each sampler. A limit on it does not.
        left = 1 - colour_strength(self.realism)
        tolerance = _UNRELATED * math.atanh(left) if left < 1 else math.inf
        return ColourPull(self.codec.colours, reference, self.labels, weight, tolerance)

    def __call__(self, x0: Tensor) -> Tensor:
        if len(self.states) not in (1, len(x0)):
            raise ValueError(
                f"Batch sizes differ: reference has {len(self.states)} and the latent has {len(x0)}. Make them match."
            )
        key = (x0.shape[2], x0.shape[3]), x0.device
        if key not in self._pulls:
            self._pulls = {key: self._pull(*key)}
        return self._pulls[key](x0)
