"""Picture files, for the command line and the trainer. Inside ComfyUI, LoadImage does this."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..drawing.colour import on_paper
from ..drawing.sizes import MAX_PIXELS


def open_rgba(path: Path) -> np.ndarray:
    with Image.open(path) as file:
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(
                f"{path.name} is {file.width}×{file.height}, over the limit of 64 megapixels. Scale it down first."
            )
        image = ImageOps.exif_transpose(file)
    if image.mode.startswith("I"):
        # Pillow's conversion clips 16-bit grey where it should scale it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image.convert("RGBA"))


def open_rgb(path: Path) -> np.ndarray:
    rgba = open_rgba(path)
    return on_paper(rgba[..., :3], rgba[..., 3])
