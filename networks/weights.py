"""Weights files: fp16 safetensors whose metadata holds a format version, the architecture and the recipe."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from .illustration import network_for
from .stage import StageNetwork
from .stage_table import Architecture

FORMAT = 2
"""Format 1 has no `look` in its architecture, and so takes the default."""
BUNDLED = Path(__file__).parent.parent / "weights"


def serialise(tensors: Mapping[str, Tensor], kind: str, architecture: Any, recipe: Mapping[str, Any]) -> bytes:
    header = {"format": FORMAT, "kind": kind, "architecture": asdict(architecture), "recipe": recipe}
    halves = {name: tensor.detach().to("cpu", torch.float16).contiguous() for name, tensor in tensors.items()}
    return save(halves, {"sketchbridge": json.dumps(header)})


def _damaged(path: Path, fault: str) -> ValueError:
    return ValueError(f"{path.name} is damaged: {fault}. Copy it again, or train it anew.")


def read_header(path: Path, *kinds: str) -> dict[str, Any]:
    """The header of a whole file of one of the given kinds."""
    if not path.is_file():
        raise FileNotFoundError(f"The weights file {path} is missing. Restore it, or choose another.")
    try:
        with safe_open(path, "pt") as file:
            text, count = (file.metadata() or {}).get("sketchbridge"), len(file.keys())
    except SafetensorError as error:
        raise ValueError(f"{path.name} is truncated or is not a safetensors file ({error}). Copy it again.") from error
    needed = f"but Sketchbridge {' or '.join(kinds)} weights are needed here"
    if text is None:
        raise ValueError(f"{path.name} holds another model ({count} tensors), {needed}.")
    try:
        header = json.loads(text)
    except ValueError as error:
        raise _damaged(path, "its metadata is not JSON") from error
    match header:
        case {"format": int(version)} if version > FORMAT:
            raise ValueError(f"{path.name} has weights format {version}. Update Sketchbridge to open it.")
        case {"kind": str(kind)} if kind not in kinds:
            raise ValueError(f"{path.name} holds Sketchbridge {kind} weights, {needed}.")
        case {"format": int(), "kind": str(), "architecture": {"stage": str()}}:
            return header
    raise _damaged(path, "its metadata lacks the format, the kind or the stage")


def _has_type(value: Any, annotation: Any) -> bool:
    if get_origin(annotation) is tuple:
        return isinstance(value, tuple) and all(_has_type(item, get_args(annotation)[0]) for item in value)
    return isinstance(value, (int, float) if annotation is float else annotation)


def read_settings[Settings](path: Path, kind: str, settings: type[Settings]) -> Settings:
    """The dataclass that `serialise` was given as the architecture."""
    stored, types = read_header(path, kind)["architecture"], get_type_hints(settings)
    try:
        found = settings(**{name: tuple(one) if isinstance(one, list) else one for name, one in stored.items()})
    except TypeError as error:
        unmatched = ", ".join(sorted(types.keys() ^ stored.keys()))
        raise _damaged(path, f"its metadata has missing or unknown fields ({unmatched})") from error
    if wrong := [name for name in stored if not _has_type(getattr(found, name), types[name])]:
        raise _damaged(path, f"its metadata has the wrong type of value for {', '.join(wrong)}")
    return found


def read_architecture(path: Path, stage: str) -> Architecture:
    architecture = read_settings(path, "stage", Architecture)
    if architecture.stage != stage:
        raise ValueError(
            f"{path.name} holds weights for the {architecture.stage} stage, but the {stage} stage needs its own."
        )
    return architecture


def load_stage(path: Path, stage: str, precision: torch.dtype) -> StageNetwork:
    architecture = read_architecture(path, stage)
    try:
        with torch.device("meta"):
            network = network_for(architecture)
        network.load_state_dict(read_tensors(path), assign=True)
    except (RuntimeError, ValueError, LookupError) as error:
        raise _damaged(path, "its tensors do not fit the network that its metadata describes") from error
    network.to(dtype=precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.eval().requires_grad_(False)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Read, not mapped, so that the file can be replaced while its weights are in use."""
    return load(path.read_bytes())
