"""A training run of the small stages, from folders of pictures to weights files."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ..networks import weights
from ..networks.device import fast_dtype
from ..networks.stage_table import STAGES, Architecture
from .folder import Picture, prepare, write_atomically
from .loop import TrainingConfig, TrainingState, fit, processes, read_checkpoint
from .stage_objective import StageObjective

DEFAULT_MINUTES = 30.0
_AFTER_FINISHING = (
    "Choose another name for a new run. To train these further, delete their .safetensors files and ask for more time."
)


@dataclass(frozen=True)
class Job:
    folders: Sequence[Path]
    out: Path
    stages: Sequence[str] = tuple(STAGES)
    minutes: float | None = None
    """For all the stages together."""
    steps: int | None = None
    """For each stage."""
    batch: int | None = None
    seed: int = 0
    spin: bool = False
    features: Path | None = None
    cache: Path | None = None
    full_precision: bool = False

    def __post_init__(self) -> None:
        for name in "minutes", "steps", "batch":
            if (value := getattr(self, name)) is not None and not value > 0:
                raise ValueError(f"{name} must be above 0, not {value}.")

    @property
    def cache_folder(self) -> Path:
        return self.cache or self.out / "cache"

    def result(self, stage: str) -> Path:
        return self.out / f"{stage}.safetensors"

    def checkpoint(self, stage: str) -> Path:
        return self.out / f"{stage}.checkpoint"

    def unfinished(self) -> list[str]:
        """The stages still to train. A finished stage is never trained over."""
        if self.finished():
            raise FileExistsError(f"{self.out} already holds these weights. {_AFTER_FINISHING}")
        return [stage for stage in self.stages if not self.result(stage).exists()]

    def finished(self) -> bool:
        return all(self.result(stage).exists() for stage in self.stages)

    def progress(self, stage: str) -> TrainingState | None:
        """How far the stage's checkpoint has come, if it has one."""
        path = self.checkpoint(stage)
        return TrainingState(**read_checkpoint(path, torch.device("cpu"))["progress"]) if path.exists() else None

    def share_done(self, stage: str, progress: TrainingState) -> float:
        return progress.share(self.config(stage, 1, torch.float32))

    def config(self, stage: str, batch: int, precision: torch.dtype) -> TrainingConfig:
        minutes = self.minutes or (None if self.steps else DEFAULT_MINUTES)
        share = STAGES[stage].time_share / sum(STAGES[other].time_share for other in self.stages)
        world = processes()[1]
        batch = self.batch or -(-batch // world) * world
        precision = torch.float32 if self.full_precision else precision
        return TrainingConfig(batch, self.steps, minutes and minutes * 60 * share, self.seed, precision)

    def recipe(self, config: TrainingConfig, folders: Sequence[Sequence[Picture]]) -> dict[str, Any]:
        """What must not change for a run to resume. It goes into shared files, so it holds no paths."""
        layers = "".join(picture.layers.stem + picture.subject for folder in folders for picture in folder)
        return {
            "pictures": [len(folder) for folder in folders],
            "data": hashlib.sha256(layers.encode(errors="surrogateescape")).hexdigest()[:16],
            "batch": config.batch,
            "seed": self.seed,
            "spin": self.spin,
            "features": self.features is not None,
        }


def load_folders(job: Job, on_picture: Callable[[int, int], None]) -> list[list[Picture]]:
    for stage in job.unfinished():
        if (progress := job.progress(stage)) and job.share_done(stage, progress) >= 1:
            raise ValueError(
                f"{job.checkpoint(stage)} has already had all the training that is asked of it: "
                f"{progress.step} steps in {progress.seconds / 60:.2f} minutes. "
                "Ask for more to train it further, or delete it to start afresh."
            )
    folders = [prepare(folder, job.cache_folder, on_picture) for folder in job.folders]
    job.out.mkdir(parents=True, exist_ok=True)
    return folders


def _named(stage: str, progress: TrainingState) -> dict[str, list[float]]:
    return {f"{stage}, {name}": values for name, values in progress.losses.items()}


def recall(job: Job, on_picture: Callable[[int, int], None]) -> tuple[list[list[Picture]], dict[str, list[float]]]:
    """The pictures and the losses of a finished job, as far as they are still on disk.

    Refuses weights that another job made, as they are not what was asked for.
    """
    folders = [prepare(folder, job.cache_folder, on_picture) for folder in job.folders if folder.is_dir()]
    asked = job.recipe(TrainingConfig(1), folders)
    recipes = [weights.read_header(job.result(stage), "stage").get("recipe", {}) for stage in job.stages]
    states = {stage: progress for stage in job.stages if (progress := job.progress(stage))}
    differences = {
        "other pictures": folders and any(recipe.get("data") != asked["data"] for recipe in recipes),
        "another seed": any(recipe.get("seed") != job.seed for recipe in recipes),
        "less time": states and all(job.share_done(*state) < 1 for state in states.items()),
    }
    if found := " and ".join(name for name, differs in differences.items() if differs):
        raise FileExistsError(f"{job.out} already holds weights that were trained with {found}. {_AFTER_FINISHING}")
    return folders, {name: values for state in states.items() for name, values in _named(*state).items()}


def finish(job: Job, stage: str, kind: str, architecture: Any, recipe: dict[str, Any], progress: TrainingState) -> None:
    if processes()[0] == 0:
        content = weights.serialise(progress.average, kind, architecture, {**recipe, "steps": progress.step})
        write_atomically(job.result(stage), content)


def train(
    job: Job,
    folders: Sequence[Sequence[Picture]],
    device: torch.device,
    on_step: Callable[[Architecture, TrainingConfig, TrainingState], None],
) -> dict[str, list[float]]:
    """Train the unfinished stages. Returns each loss at every step, by stage and name."""
    losses: dict[str, list[float]] = {}
    subjects = tuple(sorted({picture.subject for folder in folders for picture in folder} - {""}))
    for stage in job.unfinished():
        architecture = replace(STAGES[stage].architecture, subjects=subjects)
        config = job.config(stage, STAGES[stage].batch, fast_dtype(device))
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(job.seed)
            objective = StageObjective(architecture, folders, job.spin, job.features)
        recipe = job.recipe(config, folders)
        progress = fit(
            objective.on(device), config, job.checkpoint(stage), recipe, partial(on_step, architecture, config)
        )
        finish(job, stage, "stage", architecture, recipe, progress)
        losses |= _named(stage, progress)
    return losses
