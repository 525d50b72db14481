"""Train the bundled weights on the folder that `pack` made. Options after OUT go to each train command.

python -m sketchbridge.tools.bundle DATA OUT [--batch 64 ...]
"""

import sys
from pathlib import Path

from ..cli import main as command


def main(data: Path, out: Path, options: list[str]) -> None:
    photos, heads = data / "photos", data / "heads"
    recipes: dict[str, list[object]] = {
        "sketch": [heads / "all", "--steps", 5000, "--spin"],
        "palette": [photos, heads / "all", "--steps", 6000],
        "image": [photos, heads / "sharp", "--steps", 16000, "--features", data / "resnet.safetensors"],
    }
    for stage, recipe in recipes.items():
        if not (out / f"{stage}.safetensors").exists():
            command(
                [*map(str, ["train", *recipe, "--out", out, "--cache", data / ".cache", "--stages", stage]), *options]
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
