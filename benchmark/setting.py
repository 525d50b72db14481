"""What all parts of a benchmark share: the photos, the weights, and the way that a method is judged."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .. import api
from ..backbones.small import FLOWERS, DefaultNetworks
from ..drawing.sizes import middle_square, resize, resize_picture
from ..formats.files import open_rgb
from ..formats.tensors import to_levels
from ..networks.device import Placement
from ..training.folder import picture_files
from . import measures
from .cost import measured

_MAX_REFERENCES = 512
_VARIETY_PAIRS = 8
SHEET_ITEMS = 8


def as_array(image: Tensor) -> np.ndarray:
    return to_levels(image[0])


def as_image(picture: np.ndarray) -> Tensor:
    return torch.from_numpy(picture)[None] / 255


def open_square(path: Path, side: int) -> np.ndarray:
    return resize_picture(middle_square(open_rgb(path)), (side, side))


@dataclass(frozen=True)
class Case:
    """One photo with its layers."""

    photo: np.ndarray
    sketch: np.ndarray
    palette: np.ndarray
    subject: str

    @property
    def layers(self) -> tuple[Tensor, Tensor]:
        return as_image(self.sketch), as_image(self.palette)


type Method = Callable[[Case, int], Tensor]
"""(case, seed) -> an IMAGE"""


def _on_case(method: Method, cases: Sequence[Case], index: int) -> Tensor:
    return method(cases[index], index)


@dataclass
class Table:
    title: str
    rows: dict[str, dict[str, float]] = field(default_factory=dict)
    sheet: dict[str, Sequence[np.ndarray]] = field(default_factory=dict)
    """The first results of each row, unselected."""


@dataclass
class Setting:
    options: argparse.Namespace
    device: torch.device
    show: Callable[[str, float], None]
    _references: dict[int, Tensor] = field(default_factory=dict)

    @cached_property
    def weights(self) -> api.SmallNetworks:
        """The photographic networks that are judged on the photos."""
        if self.options.weights:
            return api.SmallNetworks.from_folder(self.options.weights, device=str(self.device))
        return api.SmallNetworks(subject=FLOWERS, place=Placement(self.device))

    @cached_property
    def default_weights(self) -> api.SmallNetworks:
        return DefaultNetworks(place=Placement(self.device))

    @cached_property
    def features(self) -> measures.Features:
        return measures.Features(self.device)

    @cached_property
    def files(self) -> tuple[list[Path], list[Path]]:
        """Inputs and references. They share no photo, or a method that returned its input would beat real ones."""
        files: Any = picture_files(self.options.photos)
        if len(files) < 4:
            raise ValueError(f"{self.options.photos} holds {len(files)} pictures, but a benchmark needs 4 or more.")
        np.random.default_rng(self.options.seed).shuffle(files)
        count = max(2, min(self.options.count, len(files) * 6 // 10))
        return files[:count], files[count:][:_MAX_REFERENCES]

    def cases(self, side: int, count: int | None = None) -> list[Case]:
        cases, files = [], self.files[0][:count]
        for file in files:
            photo = open_square(file, side)
            sketch, palette = map(as_array, api.extract(as_image(photo), flats=40))
            cases.append(Case(photo, np.where(sketch < 128, 0, 255).astype(np.uint8), palette, file.parent.name))
            self.show("layers", len(cases) / len(files))
        return cases

    def kid(self, pictures: Sequence[np.ndarray], side: int) -> float:
        """Against the reference photos, with both sets at `side` pixels."""
        if side not in self._references:
            self._references[side] = self.features([open_square(file, side) for file in self.files[1]])
        return measures.kid(self.features([resize(one, (side, side)) for one in pictures]), self._references[side])

    def timed(
        self,
        name: str,
        make: Callable[[int], Tensor],
        count: int,
        denoisers: Sequence[nn.Module],
        codecs: Sequence[nn.Module] = (),
    ) -> tuple[list[np.ndarray], dict[str, float]]:
        """The pictures, and what one of them costs."""
        pictures = []
        with measured(self.device, denoisers, codecs) as cost:
            for index in range(count):
                pictures.append(as_array(make(index)))
                self.show(name, (index + 1) / count)
        row = {"Seconds": cost.seconds / count, "Passes": cost.passes / count}
        if codecs:
            row |= {
                "Seconds outside UNet and VAE": (cost.seconds - cost.network_seconds) / count,
                "Peak MB": cost.memory,
            }
        return pictures, row

    def compare(
        self,
        title: str,
        methods: dict[str, Method],
        cases: Sequence[Case],
        side: int | None,
        *networks: Sequence[nn.Module],
    ) -> Table:
        """Every method on the same cases and seeds. With no `side` for KID, only costs are measured."""
        table = Table(title)
        for name, method in methods.items():
            pictures, table.rows[name] = self.timed(name, partial(_on_case, method, cases), len(cases), *networks)
            if side:
                pairs = list(zip(pictures, cases, strict=True))
                again = [as_array(method(case, len(cases) + i)) for i, case in enumerate(cases[:_VARIETY_PAIRS])]
                table.rows[name] |= {
                    "Colour error": float(np.mean([measures.colour_error(one, case.palette) for one, case in pairs])),
                    "Line agreement": float(
                        np.mean([measures.line_agreement(one, case.sketch) for one, case in pairs])
                    ),
                    "Variety": float(np.mean(list(map(measures.distance, pictures, again)))),
                    "KID": self.kid(pictures, side),
                }
                table.sheet.setdefault("Sketch", [case.sketch for case in cases[:SHEET_ITEMS]])
                table.sheet[name] = pictures[:SHEET_ITEMS]
        return table


BASELINES: dict[str, Method] = {
    "The palette unchanged": lambda case, seed: case.layers[1],
    "The real photo": lambda case, seed: as_image(case.photo),
}
