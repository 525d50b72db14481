"""A picture's layers and caption, encoded once for bridge tuning."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from ..backbones.stock import PEN_WIDTH
from ..drawing.reading import Drawing
from ..drawing.sizes import middle_square, resize_nearest, resize_picture
from ..formats.files import open_rgb
from ..networks.adapter import Tuning
from ..networks.stage_table import STAGES
from .folder import INKS, PALETTES, Picture, write_atomically


@dataclass(frozen=True)
class Encoders:
    identity: str
    """Tells one checkpoint's cached latents from another's."""
    picture: Callable[[np.ndarray], Tensor]
    text: Callable[[str], Tensor]


def caption_of(picture: Picture) -> str:
    """The text file of the same name, or else the picture's subject. Brackets are text here, not prompt weights."""
    file = next((path for suffix in (".txt", ".TXT") if (path := picture.path.with_suffix(suffix)).is_file()), None)
    try:
        text = file.read_text("utf-8-sig") if file else picture.subject
    except UnicodeDecodeError as error:
        raise ValueError(f"The caption {file} is not UTF-8. Save it again as UTF-8.") from error
    return re.sub(r"[()]", r"\\\g<0>", " ".join(text.split()))


def prepare(picture: Picture, tuning: Tuning, encoders: Encoders, cache: Path) -> Path:
    """The file with the picture's tensors, written if the cache lacks it."""
    caption, size, stage = caption_of(picture), (tuning.side,) * 2, STAGES[tuning.stage]
    key = repr((picture.layers.stem, caption, tuning.stage, tuning.side, encoders.identity))
    path = cache / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.latents"
    if path.exists():
        return path
    layers = picture.open()
    lines = Drawing(middle_square(layers[0]), middle_square(layers[INKS, ..., 1]), np.zeros(0, bool))
    # The median rounds the steps that enlarging leaves on the flats' borders.
    flats = cv2.medianBlur(
        resize_nearest(middle_square(layers[PALETTES[2 if stage.takes_ink and not stage.takes_palette else 1]]), size),
        3,
    )
    palette = encoders.picture(flats)
    if stage.takes_palette:
        target = encoders.picture(resize_picture(middle_square(open_rgb(picture.path)), size))
    elif not stage.takes_ink:
        target = encoders.picture(cv2.cvtColor(255 - lines.redrawn(size), cv2.COLOR_GRAY2RGB))
    else:
        target = palette.clone()
    halves = {"target": target, "palette": palette, "text": encoders.text(caption)}
    tensors = {name: tensor.half().contiguous() for name, tensor in halves.items()}
    write_atomically(path, save({**tensors, "ink": torch.from_numpy(lines.redrawn(size, PEN_WIDTH))}))
    return path
