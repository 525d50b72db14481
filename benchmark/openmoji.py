"""OpenMoji's drawings as lines and flats, for the flats benchmark. Their gaps are a designer's, not ours.

    python -m sketchbridge.benchmark.openmoji PACKAGE OUT

PACKAGE is the unpacked npm package `openmoji` (CC BY-SA 4.0). It needs `resvg-py`.
"""

import argparse
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import resvg_py
from PIL import Image

# Flags and symbols have few outlines, and people repeat one another.
_GROUPS = ("activities", "animals-nature", "food-drink", "objects", "travel-places")
_EVERY, _SIDE = 10, 1024
# With less ink than this share of the page, it is no line drawing.
_LEAST_INK = 0.01


def _rendered(path: Path, lines: bool) -> Image.Image:
    """The groups that hold the lines, or all the others with hard edges."""
    root = ElementTree.parse(path).getroot()
    root[:] = [group for group in root if group.get("id", "").startswith("line") == lines]
    if not lines:
        root.set("shape-rendering", "crispEdges")
    text = ElementTree.tostring(root, "unicode")
    png = resvg_py.svg_to_bytes(svg_string=text, width=_SIDE, height=_SIDE, background="#ffffff")
    return Image.open(io.BytesIO(bytes(png))).convert("L" if lines else "RGB")


def benchmark_codes(package: Path) -> list[str]:
    entries = json.loads((package / "data" / "openmoji.json").read_text("utf-8"))
    codes = sorted(entry["hexcode"] for entry in entries if entry["group"] in _GROUPS and not entry["skintone"])
    return codes[::_EVERY]


def export(package: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for code in benchmark_codes(package):
        path = package / "color" / "svg" / f"{code}.svg"
        if np.mean(np.array(lines := _rendered(path, True)) < 128) > _LEAST_INK:
            lines.save(out / f"{code}.lines.png")
            _rendered(path, False).save(out / f"{code}.flats.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path)
    parser.add_argument("out", type=Path)
    export(**vars(parser.parse_args()))
