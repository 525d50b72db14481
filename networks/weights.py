"""Weights files: fp16 safetensors whose metadata holds a format version, the architecture and the recipe."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from .stage import Architecture, StageNetwork

FORMAT = 1
BUNDLED = Path(__file__).parent.parent / "weights"


def serialise(tensors: Mapping[str, Tensor], kind: str, architecture: Any, recipe: Mapping[str, Any]) -> bytes:
    header = {"format": FORMAT, "kind": kind, "architecture": asdict(architecture), "recipe": recipe}
    halves = {name: tensor.detach().to("cpu", torch.float16).contiguous() for name, tensor in tensors.items()}
    return save(halves, {"sketchbridge": json.dumps(header)})


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The header and tensors of a file of the given kind."""
    if not path.is_file():
        raise FileNotFoundError(f"The weights file {path} is missing. Restore it, or choose another.")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("sketchbridge", "{}"))
            names = file.keys()
            if header.get("kind") != kind:
                found = f"Sketchbridge {header['kind']} weights" if header else f"another model ({len(names)} tensors)"
                raise ValueError(f"{path.name} holds {found}, but Sketchbridge {kind} weights are needed here.")
            if header["format"] > FORMAT:
                raise ValueError(f"{path.name} has weights format {header['format']}. Update Sketchbridge to open it.")
            return header, {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise ValueError(f"{path.name} is truncated or is not a safetensors file ({error}). Copy it again.") from error


def load_stage(path: Path, stage: str) -> StageNetwork:
    header, tensors = read(path, "stage")
    fields = {key: tuple(value) if isinstance(value, list) else value for key, value in header["architecture"].items()}
    if fields["stage"] != stage:
        raise ValueError(f"{path.name} holds weights for the {fields['stage']} stage, but the {stage} stage needs its own.")
    with torch.device("meta"):
        network = StageNetwork(Architecture(**fields))
    network.load_state_dict(tensors, assign=True)
    return network.eval().requires_grad_(False)
