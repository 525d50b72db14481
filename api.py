"""The Python interface. Pictures are tensors as in ComfyUI: (batch, height, width, channels), from 0 to 1."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from .backbones.diss import Diss
from .backbones.small import SmallNetworks
from .edits.edit_layers import edit_layers
from .edits.paint_over import paint_over
from .formats.files import dpi_of, open_rgba, refuse_batch
from .formats.tensors import to_levels
from .samplers.bridge import Schedule
from .samplers.levels import Sampling
from .stages.export import save_layers
from .stages.extract import extract
from .stages.image import render
from .stages.overlay import overlay
from .stages.palette import colour_flats
from .stages.sketch import draw_sketch
from .stages.split import split
from .stages.truncation import truncate_condition

__all__ = [
    "Diss",
    "Sampling",
    "Schedule",
    "SmallNetworks",
    "colour_flats",
    "dpi_of",
    "draw_sketch",
    "edit_layers",
    "extract",
    "load_image",
    "overlay",
    "paint_over",
    "render",
    "save_image",
    "save_layers",
    "split",
    "truncate_condition",
]


def load_image(path: Path | str) -> Tensor:
    """A batch of one, upright and in sRGB, with its alpha as a fourth channel if any of it is transparent."""
    rgba = open_rgba(Path(path))
    return torch.from_numpy(rgba if rgba[..., 3].min() < 255 else rgba[..., :3].copy())[None] / 255


def save_image(image: Tensor, path: Path | str, dpi: tuple[float, float] | None = None) -> None:
    """Save one picture or mask, or a batch of one."""
    refuse_batch(len(image) if image.ndim == 4 else 1)
    options: dict[str, Any] = {"dpi": dpi} if dpi else {}
    Image.fromarray(to_levels(image.squeeze(0))).save(path, compress_level=4, **options)
