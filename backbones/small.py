"""The small pixel networks as a backbone: the bundled weights, or a user's own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from ..drawing import pen
from ..drawing.colour import channel_max
from ..drawing.reading import Drawing
from ..drawing.sizes import Size, fitted, scaled, with_area
from ..formats.tensors import to_tensor
from ..networks.device import Placement
from ..networks.stage import STAGES, Conditions, StageNetwork
from ..networks.weights import BUNDLED, load_stage, read_architecture
from ..samplers.guidance import around_joint, blend
from ..samplers.levels import Sampling
from .base import Brief, Model, Result, Work

_SAMPLING = {
    "sketch": Sampling(16, eta=1.0, second_order=True),
    "palette": Sampling(5, second_order=True),
    "image": Sampling(4, eta=1.0, spacing="geometric"),
}
_LAST_SIGMA = {"sketch": 0.15, "palette": 0.6, "image": 1.0}
_CREASE = 0.4


def _creased(brief: Brief) -> Tensor:
    """The palette with a crease along each line that parts no colours, such as a whisker or a vein.

    The image network trusts colours far more than lines, and would let those lines go.
    """
    edges = channel_max(cv2.morphologyEx(brief.palette, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)))
    depth = torch.from_numpy((1 - edges / np.float32(60)).clip(0)) * brief.coverage() * _CREASE
    palette = to_tensor(brief.palette)
    # A dark flat has no room for a shadow, so its crease is a highlight.
    return torch.lerp(palette, torch.where(palette.amax(1, keepdim=True) < -0.6, 0.0, -1.0), depth)


class SmallModel(Model):
    loosening = 0.5
    # Unguided, it often gives a freehand shape and its ground the same colour.
    proposal_strength = 1.8

    def __init__(self, network: StageNetwork, subject: str, place: Placement) -> None:
        self.network, self.place = network, place
        self.architecture = architecture = network.architecture
        self.subject = 1 + architecture.subjects.index(subject) if subject in architecture.subjects else 0
        self.sampling, self.last_sigma = _SAMPLING[architecture.stage], _LAST_SIGMA[architecture.stage]
        self.limits = architecture.sigma_min, architecture.sigma_max
        self.starts = 3.0, architecture.sigma_max
        if architecture.stage == "sketch":
            self.colour_axes = -torch.ones(1, 3)
        # Hints reach the palette network only through the pull; the image network is told its colours.
        self.colour_until = 1.0 if architecture.stage == "palette" else 0.0

    def working_size(self, canvas: Size) -> Size:
        side = self.architecture.side
        if self.architecture.stage == "sketch":
            return side, side
        if self.architecture.stage == "palette":
            return with_area(canvas, side)
        return fitted(canvas, side)

    def ink(self, drawing: Drawing, size: Size) -> np.ndarray:
        if self.architecture.stage == "image":
            return super().ink(drawing, size)
        return pen.coarse(super().ink(drawing, scaled(size, 4)), size)

    def _conditions(self, brief: Brief, layers: list[tuple[bool, bool]], device: torch.device) -> Conditions:
        def each(values: list[float]) -> Tensor:
            return torch.tensor(values, dtype=torch.float32, device=device)

        count, plain = len(layers), to_tensor(brief.palette)
        creased = _creased(brief) if self.architecture.stage == "image" else plain
        return Conditions(
            ink=brief.coverage().to(device).expand(count, -1, -1, -1),
            palette=torch.cat([creased if sketch else plain for sketch, _ in layers]).to(device),
            has_ink=each([sketch and bool(brief.ink.any()) for sketch, _ in layers]),
            has_palette=each([stroke and self.architecture.stage == "image" for _, stroke in layers]),
            concatenated=each([1] * count),
            intensity=each([brief.intensity] * count),
            subject=each([self.subject] * count).long(),
        )

    def origin(self, brief: Brief) -> Tensor:
        return self.network.origin(self._conditions(brief, [(True, True)], torch.device("cpu")))

    def run(self, brief: Brief, origin: Tensor, sigmas: list[float], work: Work[Result]) -> Result:
        weights = around_joint(brief.sketch_strength, brief.stroke_strength)
        count = len(weights)
        device = self.place(self.network, 1000 * count * brief.ink.size)
        shown = self._conditions(brief, list(weights), device)
        hidden = replace(shown, concatenated=torch.zeros_like(shown.concatenated))

        def denoise(u: Tensor, sigma: float, done: float) -> Tensor:
            level, a = u.new_full((count,), sigma), u.new_full((count,), float(self.network.schedule.weight(sigma)))
            passes = self.network(u.expand(count, -1, -1, -1), level, a, shown if done < brief.concat_until else hidden)
            return blend(passes, weights).clamp(-1, 1)

        return work(denoise, device)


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
