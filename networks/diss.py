"""The network of the released DiSS checkpoints. Its module names are those of the files."""

import math
import pickle
from pathlib import Path

import torch
from einops import rearrange
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

WIDTHS = (64, 128, 128, 256, 256, 512, 512)
_FIRST_ATTENDING_LEVEL = 4
_EMBEDDING = 512
_HEADS = 4


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, 1)


def _normed_convolution(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.GroupNorm(32, inputs), nn.SiLU(), _convolution(inputs, outputs))


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.in_layers = _normed_convolution(inputs, outputs)
        self.emb_layers = nn.Sequential(nn.SiLU(), nn.Linear(_EMBEDDING, 2 * outputs))
        self.out_layers = nn.ModuleDict({"0": nn.GroupNorm(32, outputs), "3": _convolution(outputs, outputs)})
        self.skip_connection = nn.Conv2d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        scale, shift = self.emb_layers(time)[..., None, None].chunk(2, 1)
        modulated = self.out_layers["0"](self.in_layers(x)) * (1 + scale) + shift
        return self.skip_connection(x) + self.out_layers["3"](F.silu(modulated))


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(32, width)
        self.qkv, self.proj_out = nn.Conv1d(width, 3 * width, 1), nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = rearrange(self.qkv(self.norm(x).flatten(2)), "b (n three d) t -> three b n t d", n=_HEADS, three=3)
        mixed = rearrange(F.scaled_dot_product_attention(q, k, v), "b n t d -> b (n d) t")
        return x + self.proj_out(mixed).reshape(x.shape)


class _Group(nn.ModuleList):
    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        for layer in self:
            x = layer(x, time) if isinstance(layer, _Residual) else layer(x)
        return x


def _named(**layers: nn.Module) -> nn.Sequential:
    sequence = nn.Sequential()
    for name, layer in layers.items():
        sequence.add_module(name, layer)
    return sequence


def _group(inputs: int, level: int) -> _Group:
    width = WIDTHS[level]
    return _Group([_Residual(inputs, width), *([_Attention(width)] if level >= _FIRST_ATTENDING_LEVEL else [])])


class DissNetwork(nn.Module):
    """([x_t RGB, sketch, stroke RGB], timestep) -> eps"""

    def __init__(self) -> None:
        super().__init__()
        self.time_embed = nn.Sequential(nn.Linear(128, _EMBEDDING), nn.SiLU(), nn.Linear(_EMBEDDING, _EMBEDDING))
        self.input_blocks = nn.ModuleList([_Group([_convolution(7, WIDTHS[0])])])
        skips = [WIDTHS[0]]
        for level, width in enumerate(WIDTHS):
            for _ in range(3):
                self.input_blocks.append(_group(skips[-1], level))
                skips.append(width)
            if level < len(WIDTHS) - 1:
                self.input_blocks.append(_Group([_named(op=_convolution(width, width, 2))]))
                skips.append(width)
        self.middle_block = _group(width, level).append(_Residual(width, width))
        self.output_blocks = nn.ModuleList()
        for level in reversed(range(len(WIDTHS))):
            for _ in range(4):
                self.output_blocks.append(group := _group(width + skips.pop(), level))
                width = WIDTHS[level]
            if level:
                group.append(_named(enlarge=nn.Upsample(scale_factor=2), conv=_convolution(width, width)))
        self.out = _normed_convolution(width, 3)

    def forward(self, x: Tensor, timestep: Tensor) -> Tensor:
        phases = timestep[:, None] * torch.exp(-math.log(10000) * torch.arange(64, device=x.device) / 64)
        time = self.time_embed(torch.cat([phases.cos(), phases.sin()], 1))
        skips = [x := block(x, time) for block in self.input_blocks]
        x = self.middle_block(x, time)
        for block in self.output_blocks:
            x = block(torch.cat([x, skips.pop()], 1), time)
        return self.out(x)


def load_diss(path: Path) -> DissNetwork:
    """Only tensors are read: a file that asks to run code is refused."""
    try:
        tensors = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, IndexError, KeyError) as error:
        raise ValueError(f"{path.name} is truncated, or holds more than tensors. Download it again.") from error
    with torch.device("meta"):
        network = DissNetwork()
    needed = {name: tensor.shape for name, tensor in network.state_dict().items()}
    found = {name: getattr(one, "shape", None) for name, one in tensors.items()} if isinstance(tensors, dict) else {}
    if found != needed:
        raise ValueError(
            f"{path.name} holds another model: {len(found.items() & needed.items())} of its {len(found)} entries fit. "
            f"A DiSS checkpoint, such as flower512.pt, has {len(needed)} tensors."
        )
    network.load_state_dict(tensors, assign=True)
    return network.float().eval().requires_grad_(False)
