"""A sketch, its flats and its picture as a layered file for a paint program."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from torch import Tensor

from ..drawing.sizes import resize, resize_nearest
from ..formats import openraster
from ..formats.document import Document
from ..formats.files import refuse_batch, write_new
from ..formats.inputs import ImageInput, broadcast, optional_input
from ..formats.layer_stack import stack

FORMATS = ("psd", "ora")


def _encoded(document: Document, format: str) -> bytes:
    file = io.BytesIO()
    if format == "psd":
        # Imported here, so that a pack updated without its requirements loses only this format.
        from ..formats import psd

        psd.write(document, file)
    else:
        openraster.write(document, file)
    return file.getvalue()


def layered_files(
    sketch: Tensor,
    palette: Tensor,
    image: Tensor | None = None,
    *,
    format: str,
    sketch_mask: Tensor | None = None,
    polarity: str = "auto",
    mask_meaning: str = "auto",
    dpi: tuple[float, float] | None = None,
) -> tuple[int, Iterator[bytes]]:
    """How many files a batch makes, and each one's content in turn. They have the image's size, or the sketch's."""
    if format not in FORMATS:
        raise ValueError(f"A layered file is {' or '.join(FORMATS)}, not {format!r}.")
    lines, colours = ImageInput("sketch", sketch, sketch_mask, mask_meaning, polarity), ImageInput("palette", palette)
    finished = optional_input("image", image)
    count, size = broadcast(finished, lines, colours)

    def make(index: int) -> bytes:
        drawing, flats = lines.drawing(index), resize_nearest(colours.picture(index), size)
        ink_colour, ink = resize(drawing.ink_colour, size), resize(drawing.ink, size)
        if finished:
            picture = finished.picture(index)
        else:
            cover = ink / np.float32(255)
            picture = cv2.blendLinear(ink_colour, flats, cover, 1 - cover)
        return _encoded(Document(stack(picture, flats, ink_colour, ink), picture, dpi), format)

    return count, map(make, range(count))


def save_layers(path: Path | str, sketch: Tensor, palette: Tensor, image: Tensor | None = None, **options: Any) -> None:
    """Save one picture's layers in a new .psd or .ora file. The options are those of `layered_files`."""
    path = Path(path)
    count, files = layered_files(sketch, palette, image, format=path.suffix[1:].lower(), **options)
    refuse_batch(count)
    write_new(path, next(files))
