"""Photoshop documents, from psd-tools' records. Its layer classes would composite the whole stack on saving."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from PIL import ImageCms
from psd_tools.compression import compress
from psd_tools.constants import BlendMode, ColorMode, Compression, Resource, SectionDivider, Tag
from psd_tools.psd import PSD
from psd_tools.psd import layer_and_mask as records
from psd_tools.psd.header import FileHeader
from psd_tools.psd.image_data import ImageData
from psd_tools.psd.image_resources import ImageResource, ImageResources, ResoulutionInfo
from psd_tools.psd.tagged_blocks import TaggedBlocks

from .document import Document, Group, Layer

_MAX_SIDE = 30_000
_CHANNEL_IDS = -1, 0, 1, 2
"""Alpha, red, green and blue."""

type Entry = tuple[records.LayerRecord, records.ChannelDataList]


def _packed(plane: np.ndarray) -> bytes:
    return compress(plane.tobytes(), Compression.RLE, plane.shape[1], plane.shape[0], 8)


def _packed_level(level: int, height: int, width: int) -> bytes:
    """Packed data is each row's length, in two bytes, and then the rows. Here they are all the same."""
    row = _packed(np.full((1, width), level, np.uint8))
    return row[:2] * height + row[2:] * height


def _record(name: str, **fields: Any) -> records.LayerRecord:
    channels = [records.ChannelInfo(id=channel) for channel in _CHANNEL_IDS]
    return records.LayerRecord(name=name, channel_info=channels, tagged_blocks=TaggedBlocks(), **fields)


def _pixels(layer: Layer) -> Entry:
    height, width = layer.alpha.shape
    record = _record(
        layer.name,
        top=layer.top,
        left=layer.left,
        bottom=layer.top + height,
        right=layer.left + width,
        blend_mode=BlendMode.LINEAR_DODGE if layer.blend == "add" else BlendMode[layer.blend.upper()],
        flags=records.LayerFlags(visible=layer.visible),
    )
    if layer.colour.ndim == 1:
        colours = [_packed_level(level, height, width) for level in layer.colour]
    else:
        colours = [_packed(plane) for plane in np.moveaxis(layer.colour, 2, 0)]
    channels: list[Any] = [records.ChannelData(Compression.RLE, data) for data in (_packed(layer.alpha), *colours)]
    return record, records.ChannelDataList(channels)


def _divider(name: str, kind: SectionDivider) -> Entry:
    record = _record(name)
    record.tagged_blocks.set_data(Tag.SECTION_DIVIDER_SETTING, kind)
    channels: list[Any] = [records.ChannelData() for _ in _CHANNEL_IDS]
    return record, records.ChannelDataList(channels)


def _entries(item: Layer | Group) -> Iterator[Entry]:
    if isinstance(item, Layer):
        yield _pixels(item)
    else:
        yield _divider("</Layer group>", SectionDivider.BOUNDING_SECTION_DIVIDER)
        yield from map(_pixels, item.layers)
        yield _divider(item.name, SectionDivider.OPEN_FOLDER)


def _resources(dpi: tuple[float, float] | None) -> ImageResources:
    resources = ImageResources.new()
    added = {Resource.ICC_PROFILE: ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()}
    if dpi:
        # Fixed point with 16 bits of fraction. Unit 1 is the inch.
        across, down = (round(value * 2**16) for value in dpi)
        added[Resource.RESOLUTION_INFO] = ResoulutionInfo(across, 1, 1, down, 1, 1).tobytes()
    for key, data in added.items():
        resources[key] = ImageResource(key=key, data=data)
    return resources


def write(document: Document, file: BinaryIO) -> None:
    height, width = document.composite.shape[:2]
    if max(height, width) > _MAX_SIDE:
        raise ValueError(f"The picture is {width}×{height}, and a PSD holds {_MAX_SIDE} pixels a side. Save it as ora.")
    layers, channels = zip(*(entry for item in document.layers for entry in _entries(item)), strict=True)
    stack = records.LayerInfo(len(layers), records.LayerRecords(list(layers)), records.ChannelImageData(list(channels)))
    PSD(
        header=FileHeader(channels=3, height=height, width=width, depth=8, color_mode=ColorMode.RGB),
        image_resources=_resources(document.dpi),
        layer_and_mask_information=records.LayerAndMaskInformation(
            stack, records.GlobalLayerMaskInfo(), TaggedBlocks()
        ),
        image_data=ImageData(Compression.RLE, _packed(np.moveaxis(document.composite, 2, 0).reshape(-1, width))),
    ).write(file)
