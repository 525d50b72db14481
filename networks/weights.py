"""Weights files: fp16 safetensors whose metadata holds a format version, the architecture and the recipe."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from .stage import StageNetwork
from .stage_table import Architecture

FORMAT = 1
BUNDLED = Path(__file__).parent.parent / "weights"


def serialise(tensors: Mapping[str, Tensor], kind: str, architecture: Any, recipe: Mapping[str, Any]) -> bytes:
    header = {"format": FORMAT, "kind": kind, "architecture": asdict(architecture), "recipe": recipe}
    halves = {name: tensor.detach().to("cpu", torch.float16).contiguous() for name, tensor in tensors.items()}
    return save(halves, {"sketchbridge": json.dumps(header)})


def read_header(path: Path, kind: str) -> dict[str, Any]:
    """The header of a whole file of the given kind."""
    if not path.is_file():
        raise FileNotFoundError(f"The weights file {path} is missing. Restore it, or choose another.")
    try:
        with safe_open(path, "pt") as file:
            header, count = json.loads((file.metadata() or {}).get("sketchbridge", "{}")), len(file.keys())
    except SafetensorError as error:
        raise ValueError(f"{path.name} is truncated or is not a safetensors file ({error}). Copy it again.") from error
    if header.get("kind") != kind:
        found = f"Sketchbridge {header['kind']} weights" if header else f"another model ({count} tensors)"
        raise ValueError(f"{path.name} holds {found}, but Sketchbridge {kind} weights are needed here.")
    if header["format"] > FORMAT:
        raise ValueError(f"{path.name} has weights format {header['format']}. Update Sketchbridge to open it.")
    return header


def read_architecture(path: Path, stage: str) -> Architecture:
    fields = read_header(path, "stage")["architecture"]
    if fields["stage"] != stage:
        raise ValueError(
            f"{path.name} holds weights for the {fields['stage']} stage, but the {stage} stage needs its own."
        )
    return Architecture(**fields | {"widths": tuple(fields["widths"]), "subjects": tuple(fields["subjects"])})


def load_stage(path: Path, stage: str, precision: torch.dtype) -> StageNetwork:
    with torch.device("meta"):
        network = StageNetwork(read_architecture(path, stage))
    network.load_state_dict(read_tensors(path), assign=True)
    network.to(dtype=precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.eval().requires_grad_(False)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Read, not mapped, so that the file can be replaced while its weights are in use."""
    return load(path.read_bytes())
