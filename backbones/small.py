"""The small pixel networks as a backbone: the bundled weights, or a user's own."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Self

from ..networks.device import Placement
from ..networks.illustration import IllustrationNetwork
from ..networks.stage_table import STAGES
from ..networks.weights import BUNDLED, load_stage, read_architecture
from .small_models import IllustrationModel, PhotoModel, SmallModel

FLOWERS = "flowers"
"""The subject that asks for the bundled photographic networks, with no kind of flower named."""


def _files_in(folder: Path | str) -> dict[str, Path]:
    return {stage: path for stage in STAGES if (path := Path(folder, f"{stage}.safetensors")).exists()}


def _subjects_of(files: Mapping[str, Path]) -> set[str]:
    return {name for stage, path in files.items() for name in read_architecture(path, stage).subjects}


class SmallNetworks:
    """One weights file for each stage. A stage that is given none uses the bundled one.

    That is the illustration look, unless the subject is a flower. The subject applies to each stage that knows it.
    """

    def __init__(
        self,
        files: Mapping[str, Path] | None = None,
        subject: str = "",
        place: Placement | None = None,
    ) -> None:
        photographic = {stage: BUNDLED / f"{stage}.safetensors" for stage in STAGES}
        flowers = {FLOWERS, *_subjects_of(photographic)}
        known = flowers | _subjects_of(files or {})
        if subject and subject not in known:
            raise ValueError(f"These weights have no subject {subject!r}. They know: {', '.join(sorted(known))}.")
        look = {
            stage: BUNDLED / "illustration" / f"{stage}.safetensors" for stage in STAGES if STAGES[stage].illustration
        }
        self.files = photographic | ({} if subject in flowers else look) | dict(files or {})
        self.subject, self.place = subject, place or Placement()
        self._models: dict[str, SmallModel] = {}

    @classmethod
    def from_folder(cls, folder: Path | str, subject: str = "", device: str | None = None) -> Self:
        """The stages that a training run left in `folder`."""
        if not (files := _files_in(folder)):
            raise FileNotFoundError(f"{folder} holds no sketch.safetensors, palette.safetensors or image.safetensors.")
        return cls(files, subject, Placement(device))

    def model(self, stage: str) -> SmallModel:
        if stage not in self._models:
            network = load_stage(self.files[stage], stage, self.place.dtype)
            if isinstance(network, IllustrationNetwork):
                self._models[stage] = IllustrationModel(network, self.place)
            else:
                self._models[stage] = PhotoModel(network, self.subject, self.place)
        return self._models[stage]


class DefaultNetworks(SmallNetworks):
    """What draws when nobody chose a backbone. Unlike a chosen one, it is no request for proposed colours."""


@cache
def bundled(subject: str = "") -> DefaultNetworks:
    return DefaultNetworks(subject=subject)
