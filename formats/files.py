"""Picture files, for Python, the command line and the trainer. Inside ComfyUI, LoadImage does the reading."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

from ..drawing.colour import on_paper
from ..drawing.sizes import MAX_PIXELS

_PROFILE_MODES = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK", "Lab ": "LAB"}


def pictures_in(folder: Path) -> list[Path]:
    """Pictures at any depth, less hidden files."""
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    suffixes -= {".eps", ".ps", ".h5", ".hdf", ".mpg", ".mpeg"}
    found = []
    for root, folders, names in folder.walk():
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [root / name for name in names if Path(name).suffix.lower() in suffixes and name[0] != "."]
    return sorted(found)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """A file whose pixels are not read yet. Whatever is wrong with it comes out as an error that names it."""
    limit = "over the limit of 64 megapixels. Scale it down first."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            file = Image.open(path)
    except Image.DecompressionBombError as error:
        raise ValueError(f"{path.name} is {limit}") from error
    with file:
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(f"{path.name} is {file.width}×{file.height}, {limit}")
        try:
            yield file
        except (OSError, SyntaxError, ImageCms.PyCMSError) as error:
            raise ValueError(f"{path.name} is damaged ({error}). Save it again.") from error


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    colours = image.convert(_PROFILE_MODES.get(source.profile.xcolor_space, "RGB"))
    return ImageCms.profileToProfile(colours, source, ImageCms.createProfile("sRGB"), outputMode="RGB")  # type: ignore[return-value]


def open_rgba(path: Path) -> np.ndarray:
    """Upright, and in sRGB whatever its colour profile."""
    with _opened(path) as file:
        image = ImageOps.exif_transpose(file)
        if image.mode.startswith("I"):
            # Pillow's conversion clips 16-bit grey where it should scale it.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        rgba = np.array(image.convert("RGBA"))
        if profile := file.info.get("icc_profile"):
            rgba[..., :3] = np.asarray(_in_srgb(image, profile))
    return rgba


def open_rgb(path: Path) -> np.ndarray:
    rgba = open_rgba(path)
    return on_paper(rgba[..., :3], rgba[..., 3])


def dpi_of(path: Path | str) -> tuple[float, float] | None:
    """The resolution that a file states, across and down."""
    with _opened(Path(path)) as file:
        across, down = file.info.get("dpi", (0, 0))
    # A TIFF with no resolution reads as 1.
    return (float(across), float(down)) if across > 1 and down > 1 else None


def png(picture: np.ndarray | Image.Image, **options: object) -> bytes:
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    image.save(content := io.BytesIO(), "PNG", compress_level=4, **options)
    return content.getvalue()


def refuse_batch(count: int) -> None:
    if count != 1:
        raise ValueError(f"A file holds one picture, but this batch has {count}. Save each in turn.")


def write_new(path: Path, content: bytes) -> None:
    """Raises FileExistsError sooner than replace a file, and leaves no part of one behind."""
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()
        raise
