"""Cut-outs from Fluent Emoji, from OpenMoji and from random shapes.

The sources are one folder with three npm packages unpacked in it, as `flat`, `3d` and `openmoji`.
"""

import io
import json
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from resvg_py import svg_to_bytes

from ...drawing import labelmap, pen
from ...drawing.colour import on_paper, to_lab
from ...drawing.morphology import dilate, erode
from ...drawing.regions import find_regions
from ...drawing.sizes import resize, resize_nearest
from .cutouts import SIDE, Cutout, cutout_of, outlines

_SPECK = 10
_SKIN_TONE = re.compile("-1f3f[b-f]")


def _chosen(name: str, one_in: int) -> bool:
    return zlib.crc32(name.encode()) % one_in == 0


def is_held_out(code: str) -> bool:
    """A tenth of the subjects, by first code point, so that none comes back in another skin tone or style."""
    return _chosen(code.lower().split("-")[0].lstrip("0"), 10)


def _rasterised(svg: str, side: int, crisp: bool = False) -> np.ndarray:
    png = svg_to_bytes(svg, width=side, height=side, shape_rendering="crisp_edges" if crisp else "geometric_precision")
    return np.array(Image.open(io.BytesIO(bytes(png))).convert("RGBA"))


def _without_specks(regions: np.ndarray, figure: np.ndarray) -> np.ndarray:
    parts = labelmap.connected(regions) * (regions > 0)
    return labelmap.relabel(labelmap.fill_nearest(parts * (labelmap.areas(parts) >= _SPECK)[parts]) * figure)


@dataclass(frozen=True)
class Pair:
    """One Fluent Emoji, as a designer's flats and as a render."""

    code: str
    category: str
    svg: str
    render_file: Path

    def layers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The flats' regions, the flats, and the render with its alpha."""
        flats = _rasterised(self.svg, SIDE, crisp=True)
        figure = flats[..., 3] > 127
        codes = np.ascontiguousarray(flats).view(np.int32)[..., 0]
        regions = _without_specks(labelmap.connected(codes) * figure, figure)
        return regions, flats[..., :3], resize(np.array(Image.open(self.render_file).convert("RGBA")), (SIDE, SIDE))


def overlap(regions: np.ndarray, render: np.ndarray) -> float:
    """The intersection over union of the two outlines."""
    flat, rendered = regions > 0, render[..., 3] > 127
    return float((flat & rendered).sum() / (flat | rendered).sum())


def registered(regions: np.ndarray, render: np.ndarray) -> np.ndarray:
    """The flats' regions moved onto the render's edges. The two were drawn apart, and differ by a few pixels."""
    picture, figure = on_paper(render[..., :3], render[..., 3]), render[..., 3] > 127
    for _ in range(2):
        flats = np.where(regions[..., None] > 0, labelmap.flatten(picture, regions), np.uint8(255))
        greys = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (picture, flats))
        flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(*greys, None)
        grid = np.dstack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32)] * 2))
        regions = cv2.remap(regions.astype(np.float32), grid + cv2.GaussianBlur(flow, (0, 0), 3), None, 0).astype(
            np.int32
        )
    cores = erode(~outlines(regions), 2)
    seeds = regions * figure * (cores | ~labelmap.touched(regions, cores))
    flooded = labelmap.fill_nearest(labelmap.flood(seeds, labelmap.extend(picture, render[..., 3] > 240)))
    return _without_specks(cv2.medianBlur(flooded.astype(np.uint16), 5).astype(np.int32), figure)


def fluent_pairs(sources: Path) -> list[Pair]:
    """Less flags, and with one in ten of the skin tones."""
    icons, names, metadata = (
        json.loads((sources / "flat" / f"{name}.json").read_text("utf-8")) for name in ("icons", "chars", "metadata")
    )
    categories = {name: category for category, members in metadata["categories"].items() for name in members}
    renders = {file.stem.replace("-fe0f", ""): file for file in (sources / "3d" / "assets").iterdir()}
    frame = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">{}</svg>'
    return [
        Pair(code, categories[name], frame.format(icons["icons"][name]["body"]), renders[code.replace("-fe0f", "")])
        for code, name in sorted(names.items())
        if code.replace("-fe0f", "") in renders
        and categories.get(name, "Flags") != "Flags"
        and (not _SKIN_TONE.search(code) or _chosen(code, 10))
    ]


def fluent_cutouts(pair: Pair) -> list[Cutout]:
    """Its flats, and its render if the two agree in outline. Most symbols are the same square, so few are kept."""
    if pair.category == "Symbols" and not _chosen(pair.code, 3):
        return []
    regions, flats, render = pair.layers()
    found = [cutout_of(regions, flats, outlines(regions), outlines(regions))]
    if overlap(regions, render) > 0.86:
        regions, picture = registered(regions, render), labelmap.extend(render[..., :3], render[..., 3] > 240)
        slopes = ((8 * cv2.Sobel(to_lab(picture), cv2.CV_32F, *order)).astype(np.int16) for order in ((1, 0), (0, 1)))
        edges = cv2.Canny(*slopes, 90, 220, L2gradient=True) > 0
        borders = outlines(regions)
        # The flats draw some shadows as shapes, which have no edge in the render, and leave some creases out.
        shown = borders & (dilate(edges, 2) | dilate(regions == 0, 2))
        creases = pen.drop_specks(shown, 12) | pen.drop_specks(edges & (regions > 0) & ~dilate(borders, 3), 16)
        found.append(cutout_of(regions, picture, borders, creases, rendered=True))
    return found


def openmoji_files(sources: Path) -> list[Path]:
    """Subjects alone: no flags, symbols or interface icons, and few of the many variants of each person."""
    kept = {"smileys-emotion", "animals-nature", "food-drink", "travel-places", "activities", "objects"}
    return [
        sources / "openmoji" / "color" / "svg" / f"{entry['hexcode']}.svg"
        for entry in json.loads((sources / "openmoji" / "data" / "openmoji.json").read_text("utf-8"))
        if not is_held_out(entry["hexcode"])
        and (
            entry["group"] in {*kept, "extras-openmoji"}
            or (entry["group"] == "people-body" and entry["skintone"] and _chosen(entry["hexcode"], 8))
        )
        and entry["subgroups"] not in ("ui-element", "brand", "flags", "symbols", "symbol-other", "emergency")
    ]


def openmoji_layers(file: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its lines, their centres, and the picture with its alpha."""
    svg = file.read_text("utf-8")
    ink = _rasterised(file.parents[2].joinpath("black", "svg", file.name).read_text("utf-8"), SIDE)
    lines = (ink[..., 3] > 127) & (ink[..., :3].max(-1) < 128)
    return lines, pen.skeletonize(lines & ~erode(lines, 6)), _rasterised(svg, SIDE)


def openmoji_cutouts(file: Path) -> list[Cutout]:
    """Its regions are those that its lines enclose, as they would be for a user's drawing."""
    lines, centres, picture = openmoji_layers(file)
    painted = (picture[..., 3] > 127) & ~dilate(lines, 1)
    if not centres.any() or painted.mean() < 0.05:
        return []
    regions = find_regions(dilate(centres, 1), 0.05)
    cover = np.bincount(regions[painted], minlength=regions.max() + 1) / np.maximum(
        np.bincount(regions[~dilate(lines, 1)], minlength=regions.max() + 1), 1
    )
    figure = (cover > 0.5)[regions]
    if (figure & painted).sum() < 0.8 * painted.sum():
        return []
    regions = _without_specks(regions, figure)
    colours = labelmap.median_colours(picture[..., :3], regions * painted, regions.max() + 1)
    return [cutout_of(regions, labelmap.paint(colours, regions), centres, centres)]


def random_cutouts(seed: int) -> list[Cutout]:
    """Overlapping blobs, boxes and peaks, as people doodle them. Every third is a landscape that fills its square."""
    random, large = np.random.default_rng(seed), 2 * SIDE
    layers = np.zeros((large, large), np.int32)
    colours = random.integers(30, 256, (32, 3)).astype(np.uint8)
    if seed % 3 == 0:
        hues = np.array([(150, 170, 200), (120, 190, 90), (240, 215, 150), (90, 170, 225), (175, 140, 105)], np.uint8)
        colours[:5] = random.permutation(hues)
        for label, level in enumerate(np.sort(random.uniform(0.35, 0.9, random.integers(1, 4))), 1):
            knots = random.normal(level, random.choice([0.02, 0.06, 0.16]), (1, random.integers(3, 9)))
            skyline = cv2.resize(knots, (large, 1), interpolation=random.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
            layers[np.arange(large)[:, None] > large * skyline] = label
    for label in range(5, 5 + (random.integers(3) if layers.any() else random.integers(1, 8))):
        corners = random.choice([3, 4, 4, 64, 64, 64])
        angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners + np.pi / 2 * random.choice([0, 1, random.random()])
        bumps = 1 + random.choice([0, 0.08, 0.25]) * np.abs(np.sin(random.integers(2, 10) * angles / 2))
        radii = (
            large
            * 0.3
            * random.uniform(0.6, 1.1, 2)
            * (0.35 if layers.any() and seed % 3 == 0 else 0.85 ** (label - 5))
        )
        points = np.c_[np.cos(angles), np.sin(angles)] * bumps[:, None] * radii + large * random.uniform(0.3, 0.7, 2)
        cv2.fillPoly(layers, [points.astype(np.int32)], (label,))
    layers = resize_nearest(layers, (SIDE, SIDE))
    layers[[0, -1]], layers[:, [0, -1]] = 0, 0
    regions = _without_specks(layers, layers > 0)
    return [cutout_of(regions, colours[layers], outlines(regions), outlines(regions))]
