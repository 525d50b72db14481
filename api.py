"""The Python interface. Pictures are tensors as in ComfyUI: (batch, height, width, channels), from 0 to 1."""

from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from .backbones.diss import Diss
from .backbones.small import SmallNetworks
from .edits.edit_layers import edit_layers
from .edits.paint_over import paint_over
from .formats.files import open_rgba
from .samplers.bridge import Schedule
from .samplers.levels import Sampling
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
    "draw_sketch",
    "edit_layers",
    "extract",
    "load_image",
    "overlay",
    "paint_over",
    "render",
    "save_image",
    "split",
    "truncate_condition",
]


def load_image(path: Path | str) -> Tensor:
    """A batch of one, upright, with its alpha as a fourth channel if any of it is transparent."""
    rgba = open_rgba(Path(path))
    return torch.from_numpy(rgba if rgba[..., 3].min() < 255 else rgba[..., :3])[None] / 255


def save_image(image: Tensor, path: Path | str) -> None:
    """Save one picture or mask, or a batch of one."""
    if image.ndim == 4 and len(image) != 1:
        raise ValueError(f"A file holds one picture, but this batch has {len(image)}. Save each in turn.")
    Image.fromarray((image.squeeze(0) * 255).round().clamp(0, 255).byte().cpu().numpy()).save(path, compress_level=4)
