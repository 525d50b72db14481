"""Colour in the latents of well-known VAEs, by readers that were trained on far more than a first run could decode."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from ..drawing.sizes import resize
from ..formats.files import open_rgb
from ..formats.tensors import to_tensor
from ..networks.colour_reader import ColourReader
from ..networks.weights import BUNDLED, read_tensors
from .latent_colours import LatentColours

WRITING = "writing"
_PROBE_SIZE, _PROBE_AREAS = (128, 128), 4
# The mean error over the probe's areas, in RGB from -1 to 1. A VAE's own reader has a third of it, and another 4 times.
_RECOGNISED = 0.06


class KnownColours(LatentColours):
    doubt = 0.5

    def __init__(self, path: Path, device: torch.device) -> None:
        tensors = read_tensors(path)
        self.path, self.writing = path, tensors.pop(WRITING).to(device, torch.float32)
        with torch.device("meta"):
            self.reader = ColourReader(len(self.writing))
        self.reader.load_state_dict(tensors, assign=True)
        self.reader.requires_grad_(False).to(device, torch.float32, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def read(self, state: Tensor) -> Tensor:
        return self.reader(state).clamp(-1, 1)

    def to(self, device: torch.device) -> "KnownColours":
        return _loaded(self.path, device)


_loaded = cache(KnownColours)


def recognised(encode: Callable[[Tensor], Tensor]) -> KnownColours | None:
    """The bundled reader that reads this VAE's state of a photo rightly. A model's name says nothing of its VAE."""
    photo = to_tensor(resize(open_rgb(BUNDLED / "calibration" / "astronaut.jpg"), _PROBE_SIZE))
    state, areas = encode(photo), torch.nn.AdaptiveAvgPool2d(_PROBE_AREAS)
    for path in sorted(BUNDLED.glob("colours/*.safetensors")):
        known = _loaded(path, state.device)
        if len(known.writing) == state.shape[1] and F.l1_loss(areas(known.read(state)), areas(photo)) < _RECOGNISED:
            return known
    return None
