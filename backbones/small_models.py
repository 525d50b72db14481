"""One small pixel network as a model, in either look."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing import pen
from ..drawing.colour import channel_max
from ..drawing.form import ground_of
from ..drawing.layers import Layers
from ..drawing.reading import Drawing
from ..drawing.sizes import Size, fitted, scaled, square, with_area
from ..networks.conditioning import Conditioning, per_item
from ..networks.device import Placement
from ..networks.illustration import IllustrationNetwork
from ..networks.stage import StageNetwork
from .base import Codec, Guidance, Model, Settings, Sizing, conditioning_of

_CREASE_DEPTH = 0.4
# A designer's shading, with some of the inflated shapes' contact shade.
_DESIGNED = 0.85
_BYTES_PER_PIXEL = 1000


class SmallModel(Model):
    def __init__(self, network: StageNetwork, place: Placement) -> None:
        self.network, self.place, self.device = network, place, place.device
        self.sigma_range = network.architecture.sigma_min, network.architecture.sigma_max

    def origin(self, conditioning: Conditioning, sketch_strength: float = 1.0) -> Tensor:
        return self.network.origin(conditioning)

    @contextmanager
    def loaded(self, conditioning: Conditioning, sigmas: Sequence[float]) -> Iterator[Conditioning]:
        yield conditioning.to(self.place(self.network, _BYTES_PER_PIXEL * conditioning.ink.numel()))

    def denoise(self, state: Tensor, sigma: float, conditioning: Conditioning) -> Tensor:
        level, a = (state.new_full((len(state),), one) for one in (sigma, float(self.network.schedule.weight(sigma))))
        return self.network(state, level, a, conditioning)


class _InkCodec(Codec):
    def preview(self, state: Tensor) -> Tensor:
        return -state.expand(-1, 3, -1, -1)


class PhotoModel(SmallModel):
    """A network from the `train` command, as the bundled flower networks are."""

    def __init__(self, network: StageNetwork, subject: str, place: Placement) -> None:
        super().__init__(network, place)
        architecture, stage = network.architecture, network.stage
        self.subject = 1 + architecture.subjects.index(subject) if subject in architecture.subjects else 0
        self.codec = Codec() if stage.takes_ink else _InkCodec()
        fit = fitted if stage.takes_palette else with_area if stage.takes_ink else square
        self.settings = Settings(
            stage.small,
            self.sigma_range,
            Sizing(fit, architecture.side, network.unet.multiple),
            # Hints reach a network that is not told its colours only through the pull. Unguided by the
            # sketch, such a network often gives a freehand shape and its ground the same colour.
            Guidance(colour_until=float(not stage.takes_palette), stroke_falloff=0.5, proposal_strength=1.8),
            scenery=True,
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
        return super().origin(_creased(conditioning))

    @contextmanager
    def loaded(self, conditioning: Conditioning, sigmas: Sequence[float]) -> Iterator[Conditioning]:
        with super().loaded(_creased(conditioning), sigmas) as loaded:
            yield loaded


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


class IllustrationModel(SmallModel):
    """It sees the drawing's form whatever the strengths are, so each step is one pass."""

    network: IllustrationNetwork

    def __init__(self, network: IllustrationNetwork, place: Placement) -> None:
        super().__init__(network, place)
        stage, side = network.stage, network.architecture.side
        assert stage.illustration
        sizing = Sizing(with_area, side, network.unet.multiple, pen_width=2.0 if stage.takes_palette else 1.0)
        guidance = Guidance(lambda sketch, stroke: {(1, 1): 1.0}, colour_until=float(not stage.takes_palette))
        self.settings = Settings(stage.illustration, self.sigma_range, sizing, guidance, shades=stage.takes_palette)

    def condition(self, layers: Layers, intensity: float = 0.0) -> Conditioning:
        ink, labels = self.ink(layers.drawing, layers.size), layers.labels
        ground = ground_of(ink, labels, layers.colours) if layers.background is None else layers.background[labels]
        given = conditioning_of(ink, layers.palette, layers.painted_labels)
        form = torch.from_numpy(self.network.features(ink, labels, ground, layers.light)).permute(2, 0, 1)[None]
        light, designed = torch.tensor([layers.light]).float(), torch.tensor([_DESIGNED * self.settings.shades])
        return replace(given, features=form, light=light, designed=designed)

    def denoise(self, state: Tensor, sigma: float, conditioning: Conditioning) -> Tensor:
        return super().denoise(state, sigma, replace(conditioning, concatenated=torch.ones_like(conditioning.has_ink)))
