"""A folder of pictures as training data: finding them, deriving their layers, and caching those."""

import hashlib
import io
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ..drawing import edges, labelmap, pen, reading, regions, segments
from ..drawing.sizes import Size, resize, resize_nearest, scaled, size_of
from ..drawing.subdivision import subdivide
from ..formats.files import open_rgb, pictures_in

log = logging.getLogger(__name__)

SIDE = 256
INTENSITIES = (0.06, 0.14, 0.26)
# A picture's layers are one (5, H, W, 3) array. The last holds a sketch per intensity in its channels.
PHOTO, PALETTES, INKS = 0, (1, 2, 3), 4
OWN_LAYERS = ("_sketch", "_stroke")
_CACHE_FORMAT = 1


@dataclass(frozen=True)
class Picture:
    path: Path
    subject: str
    """The first subfolder's name, or "" at the top."""
    layers: Path

    def open(self) -> np.ndarray:
        return np.load(self.layers, mmap_mode="r")


def write_atomically(path: Path, data: bytes | memoryview) -> None:
    """A reader finds the old file or the new one, wherever the writer is killed."""
    partial = path.with_name(f".{path.name}.{os.environ.get('RANK', '0')}.partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def picture_files(folder: Path) -> list[Path]:
    """Pictures at any depth, less hidden files and the layer folders that belong to other pictures."""

    def holds_layers(part: Path) -> bool:
        owners = (part.parent / part.name.removesuffix(ending) for ending in OWN_LAYERS)
        return folder in part.parents and any(part.parent != owner != part and owner.is_dir() for owner in owners)

    return [path for path in pictures_in(folder) if not any(map(holds_layers, path.parents))]


def _own_layers(folder: Path, ending: str, paths: list[Path]) -> dict[Path, Path]:
    """For each picture, the file of the same name in a folder NAME + ending, beside one of its folders NAME."""
    found = {}
    for parent in sorted({parent for path in paths for parent in path.parents if parent.is_relative_to(folder)}):
        beside = parent.with_name(parent.name + ending)
        for layer in picture_files(beside):
            found[(parent / layer.relative_to(beside)).with_suffix("")] = layer
    return {path: found[path.with_suffix("")] for path in paths if path.with_suffix("") in found}


def derive_layers(photo: np.ndarray, sketch: np.ndarray | None, palette: np.ndarray | None) -> np.ndarray:
    """The picture with three palettes and three sketches, from sparse to detailed."""
    size: Size = scaled(size_of(photo), SIDE / min(size_of(photo)))
    photo = resize(photo, size)
    if sketch is None:
        ranks = edges.line_ranks(photo)
        inks = [pen.draw(edges.lines_at(ranks, intensity), size) for intensity in INTENSITIES]
    else:
        inks = [reading.read(sketch).redrawn(size)] * 3
    if palette is None:
        palettes = [labelmap.flatten(photo, resize_nearest(found, size)) for found in segments.segment(photo, (12, 32))]
        # The third is what stage 2 would make of these lines, given the true colours.
        enclosed, rough = regions.find_regions(inks[1] > 100), resize(photo, scaled(size, 1 / 4))
        enclosed = subdivide(enclosed, inks[1] > 100, rough, np.zeros(enclosed.max() + 1, bool))
        palettes.append(labelmap.flatten(photo, enclosed))
    else:
        palettes = [resize(palette, size)] * 3
    return np.stack([photo, *palettes, np.dstack(inks)])


def prepare(folder: Path, cache: Path, on_picture: Callable[[int, int], None]) -> list[Picture]:
    """Derive the layers that the cache lacks. Files that cannot be used are named in the log and skipped."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder.")
    folder = folder.resolve()
    paths = picture_files(folder)
    own = [_own_layers(folder, ending, paths) for ending in OWN_LAYERS]
    pictures = []
    for done, path in enumerate(paths, 1):
        sources = [path, *(layers.get(path) for layers in own)]
        try:
            contents = [source and hashlib.sha256(source.read_bytes()).hexdigest() for source in sources]
            layers = cache / f"{hashlib.sha256(repr((_CACHE_FORMAT, contents)).encode()).hexdigest()[:32]}.npy"
            derived = None if layers.exists() else _derive(path, *sources[1:])
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            log.warning("Skipped %s: %s", path, error)
        else:
            if derived is not None:
                cache.mkdir(parents=True, exist_ok=True)
                np.save(buffer := io.BytesIO(), derived)
                write_atomically(layers, buffer.getbuffer())
            parts = path.relative_to(folder).parts
            pictures.append(Picture(path, parts[0] if len(parts) > 1 else "", layers))
        on_picture(done, len(paths))
    if not pictures:
        raise ValueError(f"{folder} holds no pictures that can be read. Put PNG, JPEG or WebP files in it.")
    return pictures


def _derive(path: Path, sketch: Path | None, palette: Path | None) -> np.ndarray:
    photo = open_rgb(path)
    if min(size_of(photo)) < 16 or max(size_of(photo)) > 16 * min(size_of(photo)):
        raise ValueError("it is under 16 pixels on a side, or over 16 times as long as it is wide")
    return derive_layers(photo, open_rgb(sketch) if sketch else None, open_rgb(palette) if palette else None)
