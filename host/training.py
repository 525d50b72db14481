"""Training from a node: inside ComfyUI's folders, on its device, with its progress bar."""

import time
from collections.abc import Sequence
from pathlib import Path

import folder_paths
import numpy as np
import torch
from comfy import model_management
from PIL import Image, ImageDraw
from torch import Tensor

from ..backbones.small import SmallNetworks
from ..networks.device import Placement
from ..networks.stage import StageNetwork
from ..networks.stage_table import Architecture
from ..training import report
from ..training.folder import OWN_LAYERS, Picture, picture_files
from ..training.loop import TrainingConfig, TrainingState
from ..training.run import Job, load_folders, recall, train
from .folders import inside, models_folder
from .memory import ManagedPlacement
from .progress import NodeProgress

_PREVIEW_SECONDS = 20


def _job(folder: str, name: str, minutes: float, stages: Sequence[str], seed: int, place: Placement) -> Job:
    inputs = Path(folder_paths.get_input_directory())
    source, out = inside(inputs, folder), inside(models_folder(), name)
    for layers in source, *(source.with_name(source.name + ending) for ending in OWN_LAYERS):
        for file in picture_files(layers):
            inside(inputs, file)
    cache = Path(folder_paths.get_user_directory(), "sketchbridge", "cache")
    return Job([source], out, stages, minutes, seed=seed, cache=cache, full_precision=place.dtype == torch.float32)


def _train(job: Job, folders: list[list[Picture]], place: Placement, callback: NodeProgress) -> dict[str, list[float]]:
    left = job.unfinished()
    next_preview = 0.0

    def on_step(architecture: Architecture, config: TrainingConfig, progress: TrainingState) -> None:
        nonlocal next_preview

        def preview() -> Tensor:
            network = StageNetwork(architecture)
            network.load_state_dict(progress.average)
            return report.samples(network, folders, Placement(place.device, torch.float32))

        due = time.monotonic() > next_preview
        callback((left.index(architecture.stage) + progress.share(config)) / len(left), preview if due else None)
        next_preview = time.monotonic() + _PREVIEW_SECONDS if due else next_preview

    model_management.unload_all_models()
    with torch.inference_mode(False), torch.enable_grad():
        return train(job, folders, place.device, on_step)


def _caption(text: str) -> Tensor:
    """An IMAGE that says why there is nothing to show."""
    card = Image.new("RGB", (512, 64), "white")
    ImageDraw.Draw(card).text((10, 26), text, "black")
    return torch.from_numpy(np.array(card))[None] / 255


def train_in_comfyui(
    folder: str, name: str, minutes: float, stages: Sequence[str], seed: int
) -> tuple[SmallNetworks, Tensor, Tensor]:
    """The trained backbone, the loss plot and samples. A job that is finished gives them again, with no training."""
    callback, place = NodeProgress(always_preview=True), ManagedPlacement()
    job = _job(folder, name, minutes, stages, seed, place)

    def on_picture(done: int, total: int) -> None:
        callback(done / total, None)

    if job.finished():
        folders, losses = recall(job, on_picture)
    elif not job.folders[0].is_dir():
        raise ValueError(f"ComfyUI's input folder has no folder {folder!r}. Make it, and put your pictures in it.")
    else:
        folders = load_folders(job, on_picture)
        losses = _train(job, folders, place, callback)
    backbone = SmallNetworks({stage: job.result(stage) for stage in stages}, place=place)
    plot = torch.from_numpy(report.loss_plot(losses))[None] / 255 if losses else _caption("The checkpoints are gone.")
    if not folders:
        return backbone, plot, _caption("The training pictures are gone.")
    sheets = torch.cat([report.samples(backbone.model(stage).network, folders, place) for stage in stages], 2)
    return backbone, plot, sheets.movedim(1, -1) / 2 + 0.5
