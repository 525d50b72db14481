"""The stock path on the real VAEs of SD-v1.5 and SDXL, from Hugging Face, with formulas in place of the UNet."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from .. import api
from ..backbones.guided import GuidedSampler
from ..backbones.latent_colours import fit_colours
from ..drawing import labelmap, reading, segments
from ..drawing.colour import to_lab
from ..drawing.layers import Layers
from ..drawing.morphology import erode
from ..formats.recent import forget_drawings
from ..formats.tensors import to_array, to_tensor
from ..samplers.colour_pull import ColourSpace
from . import measures
from .priors import gaussian
from .setting import SHEET_ITEMS, Case, Setting, Table, as_array, as_image

SAMPLERS = "euler", "euler_ancestral", "dpmpp_2m", "lcm", "euler_cfg_pp"
_SIDE, _FEW = 256, 4
_VAES = {"sd-vae-ft-mse": "SD15", "sdxl-vae": "SDXL"}


class _PreviewColours(ColourSpace):
    """The simple way: one linear map, that of ComfyUI's previews."""

    biased = True

    def __init__(self, latent_format: Any) -> None:
        self.axes = torch.tensor(latent_format.latent_rgb_factors).T

    def read(self, state: Tensor) -> Tensor:
        return torch.einsum("dc,bchw->bdhw", self.axes, state)

    def write(self, colours: Tensor) -> Tensor:
        return torch.linalg.pinv(self.axes) @ colours


def _recoloured(palette: np.ndarray) -> np.ndarray:
    """Every hue turned by a third."""
    return np.roll(palette, 1, -1)


def _texture(picture: np.ndarray, plain: np.ndarray) -> dict[str, float]:
    lightness = (to_lab(one)[..., 0] for one in (picture, plain))
    ours, theirs = ((one - cv2.GaussianBlur(one, (0, 0), 3)).ravel() for one in lightness)
    return {"Texture's correlation": np.corrcoef(ours, theirs)[0, 1], "Texture's strength": ours.std() / theirs.std()}


def _means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def _pulls(setting: Setting, title: str, model: Any, spaces: Mapping[str, ColourSpace], cases: Sequence[Case]) -> Table:
    """The photo's latent stands for x0. `model` hands back what it is given, so each pull starts from the last."""
    model.settings = replace(model.settings, guidance=replace(model.settings.guidance, line_pull=0))
    rows: dict[str, list[dict[str, float]]] = {}
    sheet: dict[str, list[np.ndarray]] = {"The photo": [case.photo for case in cases]}
    for done, case in enumerate(cases, 1):
        latent = model.codec.encode(to_tensor(case.photo))
        plain = to_array(model.codec.decode(latent))
        drawn = {"No pull": (plain, case.palette)}
        for aim, palette in ("its own flats", case.palette), ("other colours", _recoloured(case.palette)):
            run = GuidedSampler(model, model.condition(Layers.from_palette(reading.read(case.sketch), palette)))
            for name, model.codec.colours in spaces.items():
                state = latent
                with run.denoiser() as denoise:
                    for sigma in run.sigmas[:-1]:
                        state = denoise(state, sigma)
                drawn[f"Toward {aim}, {name}"] = run.decode(state)[0], palette
        for name, (picture, palette) in drawn.items():
            row = {"Region colour error": measures.colour_error(picture, palette), **_texture(picture, plain)}
            rows.setdefault(name, []).append(row)
            sheet.setdefault(name, []).append(picture)
        setting.show("pulls", done / len(cases))
    shown: dict[str, Sequence[np.ndarray]] = {name: pictures[:SHEET_ITEMS] for name, pictures in sheet.items()}
    return Table(
        f"The colour pull on {title} at {len(cases[0].photo)} px",
        {name: _means(found) for name, found in rows.items()},
        shown,
    )


def _edits(backbone: Any, cases: Sequence[Case]) -> Table:
    """The most colourful of the larger flats is recoloured. A seam would be a step at the rim of the changed area."""
    rows, edited = [], []
    for case in cases:
        labels = segments.regions_of(case.palette)
        chroma = np.ptp(labelmap.median_colours(case.palette, labels), axis=1)
        flat = labels == np.argmax(chroma * np.minimum(labelmap.areas(labels) / labels.size, 0.03))
        new = np.where(flat[..., None], _recoloured(case.palette), case.palette)
        result, mask, _ = api.edit_layers(
            as_image(case.photo), *case.layers, new_palette=as_image(new), backbone=backbone
        )
        edited.append(picture := as_array(result))
        inside, change = mask[0].numpy() > 0, np.linalg.norm(to_lab(picture) - to_lab(case.photo), axis=-1)
        rim = inside & ~erode(inside, 1)
        rows.append(
            {"In the flat": change[flat].mean(), "At the rim": change[rim].mean(), "Outside": change[~inside].max()}
        )
    sheet = {"The photo": [case.photo for case in cases], "Edited": edited}
    return Table("Edits", {"Change (CIE76)": _means(rows)}, {**sheet})


def _samplers(backbone: Any, cases: Sequence[Case]) -> Table:
    from ..host.realism import with_realism
    from .core import ksampler

    table, empty = Table("RealismControl at 0.5"), torch.zeros(1, 4, _SIDE // 8, _SIDE // 8)
    held = [
        replace(backbone, patcher=with_realism(backbone.patcher, backbone.vae, case.layers[1], 0.5)) for case in cases
    ]
    for name in SAMPLERS:
        guided, free = (
            np.mean(
                [
                    measures.colour_error(as_array(ksampler(one, empty, seed, 20, 1.0, name)), case.palette)
                    for seed, (one, case) in enumerate(zip(backbones, cases, strict=True))
                ]
            )
            for backbones in (held, [backbone] * len(cases))
        )
        table.rows[name] = {"Unguided": float(free), "Guided": float(guided), "% left": float(100 * guided / free)}
    return table


def _own_work(backbone: Any, cases: Sequence[Case]) -> Table:
    from .core import comfyui_seconds

    def seconds(layers: tuple[Tensor, Tensor], known: bool) -> float:
        if not known:
            forget_drawings()
        with comfyui_seconds() as theirs:
            started = time.perf_counter()
            api.render(*layers, backbone=backbone)
            return time.perf_counter() - started - sum(theirs)

    rows = {}
    for name, known in ("A drawing not seen before", False), ("The same drawing again", True):
        rows[name] = {"Median ms": 1000 * float(np.median([seconds(c.layers, known) for c in cases for _ in range(3)]))}
    return Table("Our own work in a 512 px render", rows)


@torch.inference_mode()
def vae(setting: Setting) -> Iterator[Table]:
    from huggingface_hub import hf_hub_download

    from .core import formula_backbone, load_codec

    cases, large = (setting.cases(side, setting.options.vae_count) for side in (_SIDE, 2 * _SIDE))
    for name, latent_format in _VAES.items():
        file = hf_hub_download(f"stabilityai/{name}", "diffusion_pytorch_model.safetensors")
        codec = load_codec(Path(file), latent_format).with_colours()
        model, bundled = formula_backbone(lambda u, sigma: u, codec).model("image"), {"bundled": codec.colours}
        others = {"fitted": fit_colours(codec.encode), "linear": _PreviewColours(codec.format)}
        yield _pulls(setting, name, model, {**bundled, **others}, cases)
        if latent_format == "SD15":
            yield _pulls(setting, name, model, bundled, large)
            backbone = formula_backbone(gaussian, codec)
            yield _samplers(backbone, cases[:_FEW])
            yield _edits(backbone, large[:SHEET_ITEMS])
            yield _own_work(backbone, large[:_FEW])
