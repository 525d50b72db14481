"""OpenRaster: a zip of PNG files, with their order in XML."""

import itertools
from collections.abc import Iterable
from typing import BinaryIO
from xml.etree.ElementTree import Element, tostring
from zipfile import ZipFile

import numpy as np
from PIL import Image

from ..drawing.sizes import resize, scaled, size_of
from .document import Document, Group, Layer
from .files import png

_OPERATIONS = {"normal": "svg:src-over", "add": "svg:plus"}
"""The other blend modes have their own names."""
_THUMBNAIL_SIDE = 256


def _png_of(layer: Layer) -> bytes:
    if layer.colour.ndim == 3:
        return png(np.dstack([layer.colour, layer.alpha]))
    # One bit a pixel leaves a thirty-second as much to compress, and a page can have hundreds of such layers.
    image = Image.fromarray(layer.alpha >> 7)
    image.putpalette(layer.colour.tobytes() * 2)
    return png(image, bits=1, transparency=0)


def write(document: Document, file: BinaryIO) -> None:
    size, numbers = size_of(document.composite), itertools.count()

    def stack(items: Iterable[Layer | Group], **attributes: str) -> Element:
        element = Element("stack", attributes)
        for item in items:
            # OpenRaster lists the top layer first.
            element.insert(0, stack(item.layers, name=item.name) if isinstance(item, Group) else stored(item))
        return element

    def stored(layer: Layer) -> Element:
        archive.writestr(source := f"data/{next(numbers)}.png", _png_of(layer))
        operation = _OPERATIONS.get(layer.blend, f"svg:{layer.blend}")
        blend = {"composite-op": operation, "visibility": "visible" if layer.visible else "hidden"}
        return Element("layer", blend, name=layer.name, src=source, x=str(layer.left), y=str(layer.top))

    with ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "image/openraster")
        image = Element("image", version="0.0.5", w=str(size[1]), h=str(size[0]))
        if document.dpi:
            image.attrib |= {"xres": str(round(document.dpi[0])), "yres": str(round(document.dpi[1]))}
        image.append(stack(document.layers))
        archive.writestr("stack.xml", tostring(image, "utf-8", xml_declaration=True))
        archive.writestr("mergedimage.png", png(document.composite))
        thumbnail = resize(document.composite, scaled(size, min(1, _THUMBNAIL_SIDE / max(size))))
        archive.writestr("Thumbnails/thumbnail.png", png(thumbnail))
