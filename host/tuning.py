"""Bridge tuning of an SD-v1.5 checkpoint, on ComfyUI's own model classes."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from comfy import model_management
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from ..formats.tensors import to_tensor
from ..networks.adapter import Tuning
from ..networks.device import fast_dtype
from ..training import latents
from ..training.bridge_objective import Base, BridgeObjective
from ..training.loop import TrainingConfig, TrainingState, fit
from ..training.run import Job, finish, load_folders
from .checkpoint import load_checkpoint
from .families import check_tunable
from .latents import LatentCodec

_BATCH = 4


def base_of(patcher: ModelPatcher, no_text: Tensor, precision: torch.dtype) -> Base:
    """The UNet alone on the device, in the precision of the run."""
    model_management.unload_all_models()
    model = patcher.model.to(patcher.load_device)
    model.diffusion_model.to(precision)
    model.manual_cast_dtype = precision

    def denoise(u: Tensor, sigma: Tensor, text: Tensor, patch: Any) -> Tensor:
        return model.apply_model(
            u, sigma, c_crossattn=text, transformer_options={"patches": {"input_block_patch": [patch]}}
        )

    return Base(model.diffusion_model, denoise, model.model_sampling.sigmas.tolist(), no_text)


def tune(
    job: Job,
    checkpoint: Path,
    side: int,
    rank: int,
    on_picture: Callable[[int, int], None],
    on_step: Callable[[str, TrainingConfig, TrainingState], None],
) -> None:
    if side < 64 or side % 64 or rank < 1:
        raise ValueError(f"The side must be a multiple of 64 and the rank 1 or more, not {side} and {rank}.")
    # Reading the pictures can take minutes, so a wrong checkpoint is refused first.
    check_tunable(load_checkpoint(checkpoint)[0])
    stages, folders = job.unfinished(), load_folders(job, on_picture)
    identity = hashlib.sha256(np.memmap(checkpoint, mode="r").data).hexdigest()[:16]
    for stage in stages:
        _tune_stage(job, Tuning(stage, side, rank), checkpoint, identity, folders, on_picture, on_step)


def _tune_stage(
    job: Job,
    tuning: Tuning,
    checkpoint: Path,
    identity: str,
    folders: list[list[Any]],
    on_picture: Callable[[int, int], None],
    on_step: Callable[[str, TrainingConfig, TrainingState], None],
) -> None:
    # Each stage loads the checkpoint anew, as an adapter hooks itself into the UNet for good.
    patcher, clip, vae = load_checkpoint(checkpoint)
    encoders = latents.Encoders(
        identity,
        lambda picture: LatentCodec(vae, patcher.model.latent_format).encode(to_tensor(picture)),
        lambda text: clip.encode_from_tokens(clip.tokenize(text))[:, :77].cpu(),
    )
    files: list[list[Path]] = [[] for _ in folders]
    with torch.no_grad():
        for cached, folder in zip(files, folders, strict=True):
            for picture in folder:
                cached.append(latents.prepare(picture, tuning, encoders, job.cache_folder))
                on_picture(len(cached), len(folder))
        no_text = encoders.text("")
    device = patcher.load_device
    precision = fast_dtype(device)
    if precision == torch.float32 and model_management.should_use_fp16(device):
        precision = torch.float16
    config = job.config(tuning.stage, _BATCH, precision)
    torch.manual_seed(job.seed)
    objective = BridgeObjective(base_of(patcher, no_text, config.precision), tuning, files).to(device)
    inputs = hashlib.sha256("".join(file.stem for folder in files for file in folder).encode()).hexdigest()[:16]
    recipe = {**job.recipe(config, folders), "captions and checkpoint": inputs, "rank": tuning.rank}
    progress = fit(objective, config, job.checkpoint(tuning.stage), recipe, partial(on_step, tuning.stage, config))
    finish(job, tuning.stage, "bridge", tuning, recipe, progress)
