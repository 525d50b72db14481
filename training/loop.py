"""The training loop: schedule, weight averaging, checkpoints, and several processes under torchrun."""

import io
import pickle
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from .folder import write_atomically

CHECKPOINT_FORMAT = 1
CHECKPOINT_SECONDS = 60.0
_WARM_UP_STEPS = 50
_COOLING_SHARE = 0.4


class Objective(nn.Module, ABC):
    """What is learnt. Called with a batch of its examples, it returns its losses by name."""

    student: nn.Module
    """The part whose averaged weights are the result."""

    @abstractmethod
    def example(self, random: np.random.Generator) -> dict[str, Tensor]: ...

    @abstractmethod
    def optimisers(self) -> list[torch.optim.Optimizer]: ...


@dataclass(frozen=True)
class TrainingConfig:
    """Training ends at `steps` or after `seconds`, whichever comes first."""

    batch: int
    steps: int | None = None
    seconds: float | None = None
    seed: int = 0
    precision: torch.dtype = torch.float32
    workers: int = 0
    """Processes that make the examples. With none, the training process does."""


@dataclass
class TrainingState:
    average: dict[str, Tensor]
    step: int = 0
    seconds: float = 0.0
    losses: dict[str, list[float]] = field(default_factory=dict)

    def share(self, config: TrainingConfig) -> float:
        return min(1.0, max(self.step / (config.steps or np.inf), self.seconds / (config.seconds or np.inf)))


@dataclass(frozen=True)
class _Examples(Dataset):
    objective: Objective

    def __getitem__(self, key: tuple[int, int, int]) -> dict[str, Tensor]:
        return self.objective.example(np.random.default_rng(key))


def processes() -> tuple[int, int]:
    """This process's rank, and how many there are."""
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def fit(
    objective: Objective,
    config: TrainingConfig,
    checkpoint: Path,
    recipe: Mapping[str, Any],
    on_step: Callable[[TrainingState], None],
) -> TrainingState:
    """Train, or go on from the checkpoint if it holds the same `recipe`.

    Every random draw is keyed by seed, step and item, so neither a restart nor the number of
    processes changes what is learnt.
    """
    rank, world = processes()
    if config.batch % world:
        raise ValueError(f"A batch of {config.batch} cannot be shared equally among {world} processes.")
    learnt = {name: p for name, p in objective.student.named_parameters() if p.requires_grad}
    device = next(iter(learnt.values())).device
    optimisers = objective.optimisers()
    scaler = torch.amp.GradScaler(device.type, enabled=config.precision == torch.float16)
    parts: list[Any] = [objective, scaler, *optimisers]
    progress = TrainingState({name: p.detach().clone() for name, p in learnt.items()})

    def rate(step: int) -> float:
        """It follows the share of the run that is done, which may be set by the clock."""
        return min((progress.step + 1) / _WARM_UP_STEPS, 1, (1 - progress.share(config)) / _COOLING_SHARE)

    rates = [group["lr"] for optimiser in optimisers for group in optimiser.param_groups]
    if checkpoint.exists():
        progress = _resume(checkpoint, recipe, parts, device)
    for group, initial in zip((group for one in optimisers for group in one.param_groups), rates, strict=True):
        group["initial_lr"] = initial
    schedules = [LambdaLR(optimiser, rate) for optimiser in optimisers]
    averages = [progress.average[name] for name in learnt]
    keys = ([(config.seed, step, item) for item in range(rank, config.batch, world)] for step in count(progress.step))
    pinned = config.workers > 0 and device.type == "cuda"
    batches = iter(DataLoader(_Examples(objective), batch_sampler=keys, num_workers=config.workers, pin_memory=pinned))
    model = nn.parallel.DistributedDataParallel(objective) if world > 1 else objective

    def save() -> None:
        if rank == 0:
            state = {"format": CHECKPOINT_FORMAT, "recipe": dict(recipe), "progress": vars(progress)}
            torch.save({**state, "parts": [part.state_dict() for part in parts]}, buffer := io.BytesIO())
            write_atomically(checkpoint, buffer.getbuffer())

    saved = time.monotonic()
    while progress.share(config) < 1:
        started = time.monotonic()
        batch = {name: values.to(device, non_blocking=pinned) for name, values in next(batches).items()}
        with torch.autocast(device.type, config.precision, enabled=config.precision != torch.float32):
            losses = model(batch)
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            raise FloatingPointError(
                f"The loss became {total.item()} at step {progress.step}; the last checkpoint is kept."
            )
        objective.zero_grad()
        scaler.scale(total).backward()
        for optimiser in optimisers:
            scaler.step(optimiser)
        scaler.update()
        decay = min(0.998, 1 - 1 / (1 + 0.04 * progress.step))
        get_ema_multi_avg_fn(decay)(averages, list(learnt.values()), None)
        for name, loss in losses.items():
            progress.losses.setdefault(name, []).append(loss.item())
        progress.step += 1
        progress.seconds += _agreed(time.monotonic() - started, device)
        for schedule in schedules:
            schedule.step()
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            save()
            saved = time.monotonic()
        try:
            on_step(progress)
        except BaseException:
            save()
            raise
    save()
    return progress


def _agreed(seconds: float, device: torch.device) -> float:
    """The first process's clock, so that all of them stop at the same step."""
    if processes()[1] == 1:
        return seconds
    distributed.broadcast(shared := torch.tensor(seconds, device=device), 0)
    return shared.item()


def read_checkpoint(checkpoint: Path, device: torch.device) -> dict[str, Any]:
    try:
        state = torch.load(checkpoint, map_location=device, weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, IndexError, KeyError, OSError) as error:
        raise ValueError(f"{checkpoint} cannot be read. Restore it, or delete it to start afresh.") from error
    if state["format"] > CHECKPOINT_FORMAT:
        raise ValueError(f"{checkpoint} has checkpoint format {state['format']}. Update Sketchbridge to resume it.")
    return state


def _resume(checkpoint: Path, recipe: Mapping[str, Any], parts: list[Any], device: torch.device) -> TrainingState:
    state = read_checkpoint(checkpoint, device)
    if changed := [key for key, value in recipe.items() if state["recipe"].get(key) != value]:
        raise ValueError(
            f"{checkpoint} is from a run with other settings ({', '.join(changed)}). "
            "Restore those to resume it. To start afresh, delete that file or choose another name."
        )
    for part, saved in zip(parts, state["parts"], strict=True):
        part.load_state_dict(saved)
    return TrainingState(**state["progress"])
