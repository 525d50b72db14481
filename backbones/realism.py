"""DiSS's realism control, as a correction to any model's estimate of x0."""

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
from ..samplers.guidance import Pull, colour_projection, kept_cells, low_pass, region_means

REALISM_MODES = ("edge-aware", "low-pass")
_LARGEST_SIDE = 1024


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
        self.realism, self.mode, self.scene_offset, self.canvas = realism, mode, scene_offset, layer.size
        self.projection = None if colour_axes is None else colour_projection(colour_axes)
        size = scaled(at_most(layer.size, _LARGEST_SIDE), 1, 16)
        self.items = []
        for index in range(batch_of({"reference": layer.count, "mask": masks.count if masks else 1})):
            colours, counts = layer.paint(index, sparse=False)
            weight = masks.at(index, "reference", layer.size) if masks else counts * np.uint8(255)
            colours, weight = resize_nearest(colours, size), resize(weight, size)
            # What lies under the unpainted part would leak into the paint through the VAE.
            colours = labelmap.extend(colours, weight > weight.max() // 2) if weight.any() else colours
            regions = segments.regions_of(colours) if mode == "edge-aware" else None
            self.items.append((encode(to_tensor(colours)), weight / np.float32(255), regions))
        self._pulls: dict[tuple[Size, torch.device], list[Pull]] = {}

    def _prepare(self, size: Size, device: torch.device) -> list[Pull]:
        check_aspect("reference", self.canvas, "the latent", size)
        pulls = []
        for state, counts, regions in self.items:
            reference = F.interpolate(state, size, mode="bilinear", antialias=True).to(device)
            weight = torch.from_numpy(resize(counts, size)).to(device)
            if regions is None:
                kept = [kept_cells(cells, self.realism, self.scene_offset) for cells in size]
                pulls.append(Pull(reference, low_pass(kept, weight), weight))
            else:
                means = region_means(torch.from_numpy(resize_nearest(regions, size)).long(), weight)
                projection = None if self.projection is None else self.projection.to(device)
                # The pull is repeated at every step, so it must fall faster than the slider to be felt evenly.
                pulls.append(Pull(reference, means, weight * (1 - self.realism) ** 2, projection))
        return pulls

    def __call__(self, x0: Tensor) -> Tensor:
        key = (x0.shape[2], x0.shape[3]), x0.device
        if key not in self._pulls:
            self._pulls = {key: self._prepare(*key)}
        pulls = self._pulls[key]
        if len(pulls) == 1:
            return pulls[0](x0)
        if len(pulls) != len(x0):
            raise ValueError(
                f"Batch sizes differ: reference has {len(pulls)} and the latent has {len(x0)}. Make them match."
            )
        return torch.cat([pull(one[None]) for pull, one in zip(pulls, x0, strict=True)])
