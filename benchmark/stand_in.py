"""The stock path's quality on an unconditional model that is small enough to train here."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from .. import api
from ..backbones.base import Codec
from ..backbones.small_models import PhotoModel
from ..backbones.stock import StockModel
from ..drawing.layers import Layers
from ..drawing.sizes import resize, square
from ..networks.conditioning import Conditioning
from ..networks.device import Placement, fast_dtype
from ..networks.stage import StageNetwork
from ..networks.stage_table import STAGES
from ..networks.weights import load_stage
from ..stages.shading import REALISM
from ..training.examples import Example
from ..training.folder import PHOTO, SIDE, Picture
from ..training.loop import fit
from ..training.run import Job, finish, load_folders
from ..training.stage_objective import StageObjective
from .peers import img2img
from .setting import BASELINES, Method, Setting, Table

# A palette network that is never shown a line is unconditional.
_ARCHITECTURE = replace(STAGES["palette"].architecture, widths=(48, 96, 160), sigma_min=0.03, sigma_max=14.6)
_STATE = (_ARCHITECTURE.side,) * 2


class _PhotoObjective(StageObjective):
    def view(self, picture: Picture, random: np.random.Generator) -> Example:
        photo = picture.open()[PHOTO]
        top, left = (random.integers(side - SIDE + 1) for side in photo.shape[:2])
        small = resize(
            np.ascontiguousarray(photo[top : top + SIDE, left : left + SIDE][:, :: random.choice([-1, 1])]), _STATE
        )
        return Example(small, np.zeros((*_STATE, 1), np.uint8), np.zeros_like(small))


def _trained(setting: Setting) -> StageNetwork:
    """Trained once, and kept in the output folder."""
    options = setting.options
    job = Job(options.train_photos[:1], options.out / "stand_in", ["palette"], options.stand_in_minutes)
    if not job.result("palette").exists():
        folders = load_folders(job, lambda done, total: setting.show("pictures", done / total))
        objective = _PhotoObjective(_ARCHITECTURE, folders, False, None)
        objective.modal_sigma, config = 0.6, job.config("palette", 32, fast_dtype(setting.device))
        recipe = job.recipe(config, folders)
        progress = fit(
            objective.on(setting.device),
            config,
            job.checkpoint("palette"),
            recipe,
            lambda now: setting.show("stand-in", now.share(config)),
        )
        finish(job, "palette", "stage", _ARCHITECTURE, recipe, progress)
    return load_stage(job.result("palette"), "palette", fast_dtype(setting.device))


class _Shrinking(Codec):
    """Shrinks and enlarges by four, where a VAE would encode."""

    def encode(self, pixels: Tensor) -> Tensor:
        return F.avg_pool2d(pixels, 4)

    def decode(self, state: Tensor) -> Tensor:
        return F.interpolate(state.cpu(), scale_factor=4, mode="bicubic")

    def clip(self, state: Tensor) -> Tensor:
        return state


class StandIn(StockModel):
    """Steered with SD-v1.5's settings."""

    codec = _Shrinking()

    def __init__(self, network: StageNetwork, place: Placement) -> None:
        super().__init__("image", (_ARCHITECTURE.sigma_min, _ARCHITECTURE.sigma_max))
        self.settings = replace(self.settings, sizing=replace(self.settings.sizing, fit=square, side=SIDE))
        self.inner, self.device = PhotoModel(network, "", place), place.device

    def model(self, stage: str) -> "StandIn":
        return self

    def loaded(self, conditioning: Conditioning, sigmas: Sequence[float]) -> AbstractContextManager[Conditioning]:
        return self.inner.loaded(self.inner.condition(Layers.blank(_STATE)), sigmas)

    def denoise(self, state: Tensor, sigma: float, conditioning: Conditioning) -> Tensor:
        return self.inner.denoise(state, sigma, conditioning)


def stock(setting: Setting) -> Iterator[Table]:
    if not setting.options.train_photos:
        raise ValueError("The stock part trains a stand-in. Give it photos with --train-photos.")
    model = StandIn(_trained(setting), Placement(setting.device))
    start, steps = model.settings.start(REALISM), model.settings.levels.sampling.steps

    def ours(realism: float) -> Method:
        return lambda case, seed: api.render(*case.layers, seed, realism=realism, backbone=model)

    methods = {
        f"Palette2RGB, realism {share} (sigma {model.settings.start(share):.1f})": ours(share)
        for share in (REALISM, 0.3, 0)
    }
    for count in 20, steps:
        methods |= {
            f"img2img, {count} steps from sigma {sigma:.1f}": img2img(model, count, sigma)
            for sigma in (start, 1.5, 0.7, 0.3)
        }
    methods[f"ILVR, N = 8, 20 steps from sigma {start:.1f}"] = img2img(model, 20, start, 8)
    yield setting.compare(
        "Stock path on the stand-in", methods | BASELINES, setting.cases(SIDE), _STATE[0], [model.inner.network]
    )
