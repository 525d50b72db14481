"""The small pixel networks as a backbone: the bundled weights, or a user's own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing import pen
from ..drawing.colour import channel_max
from ..drawing.layers import Layers
from ..drawing.reading import Drawing
from ..drawing.sizes import Size, fitted, scaled, square, with_area
from ..networks.conditioning import Conditioning, per_item
from ..networks.device import Placement
from ..networks.stage import StageNetwork
from ..networks.stage_table import STAGES
from ..networks.weights import BUNDLED, load_stage, read_architecture
from .base import Codec, Guidance, Model, Settings, Sizing

_CREASE_DEPTH = 0.4
_BYTES_PER_PIXEL = 1000


class _InkCodec(Codec):
    colour_axes = -torch.ones(1, 3)


class SmallModel(Model):
    def __init__(self, network: StageNetwork, subject: str, place: Placement) -> None:
        self.network, self.place, self.device = network, place, place.device
        architecture, stage = network.architecture, network.stage
        self.subject = 1 + architecture.subjects.index(subject) if subject in architecture.subjects else 0
        self.codec = Codec() if stage.takes_ink else _InkCodec()
        fit = fitted if stage.takes_palette else with_area if stage.takes_ink else square
        self.settings = Settings(
            stage.small,
            (architecture.sigma_min, architecture.sigma_max),
            Sizing(fit, architecture.side, network.unet.multiple),
            # Hints reach a network that is not told its colours only through the pull. Unguided by the
            # sketch, such a network often gives a freehand shape and its ground the same colour.
            Guidance(colour_until=float(not stage.takes_palette), stroke_falloff=0.5, proposal_strength=1.8),
        )

    def ink(self, drawing: Drawing, size: Size) -> np.ndarray:
        if self.network.stage.takes_palette:
            return super().ink(drawing, size)
        return pen.coarse(super().ink(drawing, scaled(size, 4)), size)

    def condition(self, layers: Layers, intensity: float = 0.0) -> Conditioning:
        given = replace(super().condition(layers, intensity), subject=torch.tensor([self.subject]))
        if not self.network.stage.takes_palette:
            return replace(given, has_palette=torch.zeros(1))
        return replace(given, features=_creases(layers.palette, given))

    def origin(self, conditioning: Conditioning, sketch_strength: float = 1.0) -> Tensor:
        return self.network.origin(_creased(conditioning))

    @contextmanager
    def loaded(self, conditioning: Conditioning, sigmas: Sequence[float]) -> Iterator[Conditioning]:
        yield _creased(conditioning).to(self.place(self.network, _BYTES_PER_PIXEL * conditioning.ink.numel()))

    def denoise(self, state: Tensor, sigma: float, conditioning: Conditioning) -> Tensor:
        level, a = (state.new_full((len(state),), one) for one in (sigma, float(self.network.schedule.weight(sigma))))
        return self.network(state, level, a, conditioning)


def _creases(palette: np.ndarray, given: Conditioning) -> Tensor:
    """A change to the palette along each line that parts no colours, such as a whisker or a vein.

    The image network trusts colours far more than lines, and would let those lines go.
    """
    edges = channel_max(cv2.morphologyEx(palette, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)))
    depth = torch.from_numpy((1 - edges / np.float32(60)).clip(0)) * given.ink * _CREASE_DEPTH
    # A dark flat has no room for a shadow, so its crease is a highlight.
    return depth * (torch.where(given.palette.amax(1, keepdim=True) < -0.6, 0.0, -1.0) - given.palette)


def _creased(given: Conditioning) -> Conditioning:
    if given.features is None:
        return given
    return replace(given, palette=given.palette.addcmul(given.features, per_item(given.has_ink)), features=None)


class SmallNetworks:
    """One weights file for each stage. A stage that is given none uses the bundled one.

    The subject applies to each stage that was trained on it.
    """

    def __init__(
        self,
        files: Mapping[str, Path] | None = None,
        subject: str = "",
        place: Placement | None = None,
    ) -> None:
        self.files = {stage: BUNDLED / f"{stage}.safetensors" for stage in STAGES} | dict(files or {})
        known = {name for stage, path in self.files.items() for name in read_architecture(path, stage).subjects}
        if subject and subject not in known:
            raise ValueError(
                f"These weights have no subject {subject!r}. They know: {', '.join(sorted(known)) or 'none'}."
            )
        self.subject, self.place = subject, place or Placement()
        self._models: dict[str, SmallModel] = {}

    @classmethod
    def from_folder(cls, folder: Path | str, subject: str = "", device: str | None = None) -> "SmallNetworks":
        """The stages that a training run left in `folder`."""
        files = {stage: path for stage in STAGES if (path := Path(folder, f"{stage}.safetensors")).exists()}
        if not files:
            raise FileNotFoundError(f"{folder} holds no sketch.safetensors, palette.safetensors or image.safetensors.")
        return cls(files, subject, Placement(device))

    def model(self, stage: str) -> SmallModel:
        if stage not in self._models:
            network = load_stage(self.files[stage], stage, self.place.dtype)
            self._models[stage] = SmallModel(network, self.subject, self.place)
        return self._models[stage]


@cache
def bundled() -> SmallNetworks:
    return SmallNetworks()
