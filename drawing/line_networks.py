"""Loading the networks that read lines. They run on the CPU."""

from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn


@cache
def load(kind: type[nn.Module], path: Path) -> nn.Module:
    network = kind()
    network.load_state_dict(load_file(path))
    return network.eval().to(memory_format=torch.channels_last)
