"""Train the illustration look, or write the held-out pairs for the benchmark.

python -m sketchbridge.tools.illustration train SOURCES OUT [MINUTES [STAGE ...]]
python -m sketchbridge.tools.illustration pairs SOURCES OUT
"""

import os
import sys
from collections.abc import Sequence
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from ...drawing import labelmap, pen
from ...drawing.colour import on_paper
from ...networks import weights
from ...networks.device import Placement
from ...training.loop import TrainingConfig, TrainingState, fit
from . import sources
from .cutouts import Cutout, outlines
from .objectives import ProposalObjective, ShadingObjective

_RANDOM_SHAPES = 450
_PAIR_GROUND = 235
# The objective, its batch on a CPU, and its share of the processor's cores.
_STAGES = {"palette": (ProposalObjective, 16, 0.25), "image": (ShadingObjective, 12, 0.7)}


def cutouts_in(folder: Path) -> list[Cutout]:
    pairs = [pair for pair in sources.fluent_pairs(folder) if not sources.is_held_out(pair.code)]
    with get_context("fork").Pool() as pool:
        groups = pool.map(sources.fluent_cutouts, pairs, 8)
        groups += pool.map(sources.openmoji_cutouts, sources.openmoji_files(folder), 8)
        groups += pool.map(sources.random_cutouts, range(_RANDOM_SHAPES), 8)
    return [cutout for group in groups for cutout in group]


def _train_stage(stage: str, cutouts: Sequence[Cutout], out: Path, minutes: float) -> None:
    kind, batch, share = _STAGES[stage]
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    place, objective = Placement(), kind(cutouts)
    batch, workers = (batch, 0) if place.device.type == "cpu" else (6 * batch, int(share * (os.cpu_count() or 1)))
    config = TrainingConfig(batch, None, 60 * minutes, 0, place.dtype, workers)
    recipe = {"pictures": [len(objective.flat), len(objective.rendered)], "batch": batch, "seed": 0}

    def report(state: TrainingState) -> None:
        if state.step % 500 == 0:
            loss = np.mean(state.losses["squared error"][-500:])
            print(f"{stage}: step {state.step}, {state.seconds:.0f} s, loss {loss:.4f}", flush=True)

    objective.to(place.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    state = fit(objective, config, out / f"{stage}.checkpoint", recipe, report)
    content = weights.serialise(state.average, "stage", kind.architecture, {**recipe, "steps": state.step})
    (out / f"{stage}.safetensors").write_bytes(content)


def train(folder: Path, out: Path, minutes: str = "9", *stages: str) -> None:
    """By default both stages at once, as making their examples takes more of the processor than of a GPU."""
    cutouts = cutouts_in(folder)
    jobs = [(stage, cutouts, out, float(minutes)) for stage in stages or _STAGES]
    runs = [get_context("fork").Process(target=_train_stage, args=job) for job in jobs]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    sys.exit(any(run.exitcode for run in runs))


def write_pairs(folder: Path, out: Path) -> None:
    """Held-out subjects whose two outlines agree: with the flats as drawn, and with them moved onto the render."""
    for pair in sources.fluent_pairs(folder):
        if not sources.is_held_out(pair.code) or pair.category == "Symbols":
            continue
        drawn, _, render = pair.layers()
        if sources.overlap(drawn, render) < 0.93:
            continue
        picture = on_paper(render[..., :3], render[..., 3], _PAIR_GROUND)
        for name, regions in ("as drawn", drawn), ("registered", sources.registered(drawn, render)):
            colours = (labelmap.region_means(picture, regions) + 0.5).astype(np.uint8)
            colours[0] = _PAIR_GROUND
            layers = 255 - pen.draw(outlines(regions), regions.shape), labelmap.paint(colours, regions), picture
            (out / name).mkdir(exist_ok=True)
            for kind, layer in zip(("lines", "flats", "render"), layers, strict=True):
                Image.fromarray(layer).save(out / name / f"{pair.code}.{kind}.png")


if __name__ == "__main__":
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    command, folder, out, *rest = sys.argv[1:]
    Path(out).mkdir(parents=True, exist_ok=True)
    {"train": train, "pairs": write_pairs}[command](Path(folder), Path(out), *rest)
