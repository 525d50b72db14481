"""Gather the bundled weights' training data in a small folder, for a machine with no network.

python -m sketchbridge.tools.pack PHOTOS RESNET DATA
"""

import io
import sys
from pathlib import Path

from PIL import Image
from safetensors.torch import load_file, save_file

from ..training.critic import is_used
from ..training.folder import picture_files
from .flower_heads import cut_heads

_PHOTO_BYTES = 24_000_000


def _webp(file: Path, most: float) -> bytes:
    """The file as it is if it is small enough, or else at the best quality that is."""
    content = file.read_bytes()
    for quality in range(85, 40, -10):
        if len(content) <= most and (file.suffix == ".webp" or quality < 85):
            break
        Image.open(file).save(buffer := io.BytesIO(), "WEBP", quality=quality)
        content = buffer.getvalue()
    return content


def main(photos: Path, resnet: Path, data: Path) -> None:
    cut_heads(photos, data / "heads")
    for file in picture_files(data / "heads" / "all") + picture_files(data / "heads" / "sharp"):
        file.with_suffix(".webp").write_bytes(_webp(file, 20_000))
        file.unlink()
    files = picture_files(photos)
    share = _PHOTO_BYTES / sum(file.stat().st_size for file in files)
    for file in files:
        (packed := data / "photos" / file.relative_to(photos).with_suffix(".webp")).parent.mkdir(
            parents=True, exist_ok=True
        )
        packed.write_bytes(_webp(file, share * file.stat().st_size))
    save_file(
        {name: one.half() for name, one in load_file(resnet).items() if is_used(name)}, data / "resnet.safetensors"
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
