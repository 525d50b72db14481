"""Training from a node: inside ComfyUI's folders, on its device, with its progress bar."""

import time
from collections.abc import Sequence
from pathlib import Path

import folder_paths
import torch
from comfy import model_management
from torch import Tensor

from ..backbones.small import SmallNetworks
from ..networks.device import Placement
from ..networks.stage import StageNetwork
from ..networks.stage_table import Architecture
from ..training import report
from ..training.folder import OWN_LAYERS, picture_files
from ..training.loop import TrainingConfig, TrainingState
from ..training.run import Job, load_folders, train
from .folders import inside, models_folder
from .memory import ManagedPlacement
from .progress import NodeProgress

_PREVIEW_SECONDS = 20


def train_in_comfyui(
    folder: str, name: str, minutes: float, stages: Sequence[str], seed: int
) -> tuple[SmallNetworks, Tensor, Tensor]:
    """The trained backbone, the loss plot and samples."""
    inputs = Path(folder_paths.get_input_directory())
    source, out = inside(inputs, folder), inside(models_folder(), name)
    for layers in source, *(source.with_name(source.name + ending) for ending in OWN_LAYERS):
        for file in picture_files(layers):
            inside(inputs, file)
    cache = Path(folder_paths.get_user_directory(), "sketchbridge", "cache")
    job = Job([source], out, stages, minutes, seed=seed, cache=cache)
    left, watch, place = job.unfinished(), NodeProgress(always_preview=True), ManagedPlacement()
    folders = load_folders(job, lambda done, total: watch(done / total, None))
    next_preview = 0.0

    def on_step(architecture: Architecture, config: TrainingConfig, progress: TrainingState) -> None:
        nonlocal next_preview

        def preview() -> Tensor:
            network = StageNetwork(architecture)
            network.load_state_dict(progress.average)
            return report.samples(network, folders, Placement(place.device))

        due = time.monotonic() > next_preview
        watch((left.index(architecture.stage) + progress.share(config)) / len(left), preview if due else None)
        next_preview = time.monotonic() + _PREVIEW_SECONDS if due else next_preview

    model_management.unload_all_models()
    with torch.inference_mode(False), torch.enable_grad():
        losses = train(job, folders, place.device, on_step)
    backbone = SmallNetworks({stage: job.result(stage) for stage in stages}, place=place)
    sheets = torch.cat([report.samples(backbone.model(stage).network, folders, place) for stage in stages], 2)
    return backbone, torch.from_numpy(report.loss_plot(losses))[None] / 255, sheets.movedim(1, -1) / 2 + 0.5
