"""Trains the network that continues lines: `python -m sketchbridge.training.gaps OUT.safetensors`."""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn import functional
from tqdm import trange

from ..drawing.gaps import GapNetwork
from .line_art import line_art

STEPS = 12000
_BATCH = 16
_LEARNING_RATE = 6e-3
# A gap left open leaks, while a false line only divides a region that the dabs join again.
_MISS_COST = 2.0


def train(out: Path, steps: int = STEPS) -> None:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    network = GapNetwork().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, steps, pct_start=0.05, anneal_strategy="linear"
    )
    for step in (progress := trange(steps, mininterval=10)):
        pairs = torch.from_numpy(np.array([line_art(random) for _ in range(_BATCH)])) / 255
        broken, whole = pairs.split(1, 1)
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(broken)
        loss = functional.binary_cross_entropy_with_logits(logits.float(), whole, pos_weight=torch.tensor(_MISS_COST))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        progress.set_postfix(loss=loss.item(), refresh=False)
        if step % 500 == 0 or step == steps - 1:
            save_file({name: value.half().contiguous() for name, value in network.state_dict().items()}, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    train(**vars(parser.parse_args()))
