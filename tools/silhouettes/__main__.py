"""Train the network that finds silhouettes. SOURCES are those of the illustration look.

python -m sketchbridge.tools.silhouettes SOURCES OUT [MINUTES]
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional as F

from ...benchmark.openmoji import benchmark_codes
from ...drawing import labelmap
from ...drawing.morphology import dilate
from ...drawing.silhouettes import DEPTHS, SilhouetteNetwork, seen
from ...networks.device import Placement
from ...training.loop import Objective, TrainingConfig, TrainingState, fit
from ...training.optimisers import unet_optimisers
from ..illustration import sources
from ..illustration.cutouts import SIDE, outlines
from .pages import page
from .strokes import Part

_BATCH = 24


class SilhouetteObjective(Objective):
    def __init__(self, drawn: Sequence[Part]) -> None:
        super().__init__()
        self.student = self.network = SilhouetteNetwork()
        self.drawn = drawn

    def optimisers(self) -> list[torch.optim.Optimizer]:
        return unet_optimisers(self.network.unet, 3e-3)

    def example(self, random: np.random.Generator) -> dict[str, Tensor]:
        lines, bare, depths = page(random, self.drawn)
        return {"seen": torch.from_numpy(seen(lines, bare)), "depths": torch.from_numpy(depths)}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        nearer = torch.stack([batch["depths"] >= depth for depth in DEPTHS[1:]], 1)
        return {
            "cross entropy": F.binary_cross_entropy_with_logits(self.network(batch["seen"]).float(), nearer.float())
        }


def _traced(mask: np.ndarray) -> list[np.ndarray]:
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    paths = (cv2.approxPolyDP(contour, 0.8, True)[:, 0] @ np.array([2, 2j]) / SIDE - 1 - 1j for contour in contours)
    return [np.r_[path, path[0]] for path in paths]


def designed(folder: Path) -> Iterator[Part]:
    """Designers' subjects that no benchmark uses: their lines, and all that they coloured."""
    for pair in sources.fluent_pairs(folder):
        if not sources.is_held_out(pair.code) and pair.category != "Symbols":
            regions = pair.layers()[0]
            yield Part(_traced(outlines(regions)), _traced(regions > 0))
    tested = benchmark_codes(folder / "openmoji")
    for file in sources.openmoji_files(folder):
        lines, centres, picture = sources.openmoji_layers(file)
        if file.stem not in tested and centres.sum() > SIDE:
            # Paint runs under the lines, to their middle.
            opaque = picture[..., 3] > 127
            painted = labelmap.fill_nearest((1 + opaque) * ~dilate(lines, 1)) == 2
            yield Part(_traced(centres), _traced(painted))


def train(folder: str, out: str, minutes: str = "80") -> None:
    torch.manual_seed(0)
    place, objective = Placement(), SilhouetteObjective(list(designed(Path(folder))))
    config = TrainingConfig(_BATCH, None, 60 * float(minutes), 0, place.dtype)

    def report(state: TrainingState) -> None:
        if state.step % 500 == 0:
            loss = np.mean(state.losses["cross entropy"][-500:])
            print(f"step {state.step}, {state.seconds:.0f} s, loss {loss:.4f}", flush=True)

    objective.to(place.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    state = fit(objective, config, Path(out).with_suffix(".checkpoint"), {"batch": _BATCH}, report)
    save_file({name: value.half().contiguous() for name, value in state.average.items()}, out)


if __name__ == "__main__":
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    train(*sys.argv[1:])
