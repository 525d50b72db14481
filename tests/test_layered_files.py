"""Layered files, read back and composited as a paint program would."""

import io
import zipfile
from dataclasses import dataclass
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from drawings import BLUE, CIRCLE, GREEN, OUTSIDE, RED, SQUARE, TRIANGLE, array, at, image, jpeg, shapes
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from psd_tools import PSDImage

from sketchbridge import api
from sketchbridge.formats import layer_stack
from sketchbridge.formats.unblending import lift_ink, shading_of

SIDE = 256
formats = pytest.mark.parametrize("suffix", ["psd", "ora"])


@dataclass
class Read:
    group: str
    name: str
    blend: str
    visible: bool
    rgba: np.ndarray


def placed(size, picture, left, top):
    canvas = Image.new("RGBA", size)
    canvas.paste(picture.convert("RGBA"), (int(left), int(top)))
    return np.array(canvas)


def read(path):
    """The layers from the bottom up, and the file's own merged picture."""
    if path.suffix == ".psd":
        file = PSDImage.open(path)
        return [
            Read(
                "" if one.parent is file else one.parent.name,
                one.name,
                one.blend_mode.name.lower(),
                one.visible,
                placed(file.size, one.topil(apply_icc=False), one.left, one.top),
            )
            for one in file.descendants()
            if not one.is_group()
        ], np.array(file.topil(apply_icc=False))
    with zipfile.ZipFile(path) as file:
        assert path.read_bytes()[30:54] == b"mimetypeimage/openraster"
        root = ElementTree.fromstring(file.read("stack.xml"))
        size, groups = (int(root.get("w")), int(root.get("h"))), {one: up for up in root.iter() for one in up}
        return [
            Read(
                groups[one].get("name", ""),
                one.get("name"),
                one.get("composite-op").removeprefix("svg:").replace("src-over", "normal"),
                one.get("visibility") == "visible",
                placed(size, Image.open(io.BytesIO(file.read(one.get("src")))), one.get("x"), one.get("y")),
            )
            for one in reversed(list(root.iter("layer")))
        ], np.array(Image.open(io.BytesIO(file.read("mergedimage.png"))))


BLENDS = {
    "normal": lambda below, top: top,
    **dict.fromkeys(["plus", "linear_dodge"], lambda below, top: np.minimum(below + top, 255)),
    "difference": lambda below, top: np.abs(below - top),
    "multiply": lambda below, top: below * top / 255,
    "screen": lambda below, top: below + top - below * top / 255,
}


def blended(below, top, alpha=255, blend="normal"):
    below, cover = below.astype(float), np.asarray(alpha)[..., None] / 255
    return np.rint(below + cover * (BLENDS[blend](below, top.astype(float)) - below))


def composite(layers):
    picture = np.zeros_like(layers[0].rgba[..., :3])
    for layer in layers:
        if layer.visible:
            picture = blended(picture, layer.rgba[..., :3], layer.rgba[..., 3], layer.blend)
    return picture


def artwork(ink_colour=(20, 30, 110)):
    """Coloured lines, flats whose triangle is as white as the ground, those flats shaded, and the ink on that."""
    ink = 255 - shapes(SIDE)[..., 0]
    regions = cv2.connectedComponents((ink < 128).astype(np.uint8), connectivity=4)[1]
    flats = np.full((SIDE, SIDE, 3), 255, np.uint8)
    for point, colour in (CIRCLE, (255, 0, 0)), (SQUARE, GREEN):
        inside = regions == at(regions[..., None], point)[0]
        flats[cv2.dilate(inside.astype(np.uint8), np.ones((3, 3))) > 0] = colour
    cv2.rectangle(flats, (100, 180), (156, 210), BLUE, 4)
    wave = np.sin(np.arange(SIDE) / 9)[:, None, None] + np.zeros(flats.shape)
    shaded = blended(flats, 255 * (1 + 0.4 * wave.clip(None, 0)), blend="multiply")
    shaded = blended(shaded, 70 * wave.clip(0), blend="screen")
    layers = blended(np.full_like(flats, 255), np.array(ink_colour), ink), flats, shaded
    return [one.astype(np.uint8) for one in (*layers, blended(shaded, np.array(ink_colour), ink))]


def saved(tmp_path, suffix, *pictures, **options):
    api.save_layers(path := tmp_path / f"layers.{suffix}", *map(image, pictures), **options)
    return read(path)


@formats
def test_the_layers_of_an_illustration(suffix, tmp_path):
    sketch, flats, shaded, picture = artwork()
    layers, merged = saved(tmp_path, suffix, sketch, flats, picture)
    assert np.array_equal(merged, picture) and np.abs(composite(layers) - picture).max() <= 1
    by_name = {layer.name: layer for layer in layers}
    assert [
        (layer.group, layer.name)
        for layer in layers
        if layer.group != "Flats" and layer.name not in ("Tints", "Shades")
    ] == [
        ("Ground", "Ground #ffffff"),
        ("Ground", "Ground shadows"),
        ("", "Shadows"),
        ("", "Highlights"),
        ("", "Ink"),
    ]
    assert {layer.name for layer in layers if layer.group == "Flats"} == {"#ff0000", "#3caa50", "#2850d2", "#ffffff"}
    assert np.array_equal(composite([layer for layer in layers if "#" in layer.name]), flats)
    assert at(by_name["#ffffff"].rgba, TRIANGLE)[3] == 255
    assert not any(at(layer.rgba, OUTSIDE)[3] for layer in layers if layer.group != "Ground")
    ink = by_name["Ink"].rgba
    assert np.abs(np.median(ink[ink[..., 3] > 200], 0) - (20, 30, 110, 255)).max() <= 2
    # With the ink hidden, no ghost of it is left in the shading.
    assert np.abs(composite(layers[:-1]) - shaded)[ink[..., 3] > 0].mean() < 8


@formats
def test_a_refilled_flat_keeps_its_shading(suffix, tmp_path):
    sketch, flats, _, picture = artwork()
    layers, _ = saved(tmp_path, suffix, sketch, flats, picture)
    next(layer for layer in layers if layer.name == "#ff0000").rgba[..., :3] = 0, 0, 255
    inside = np.s_[50:105, 60:95]
    assert np.abs(composite(layers)[inside] - picture[inside][..., ::-1]).max() <= 2


@formats
def test_grain_on_a_bright_channel_does_not_stain_a_refill(suffix, tmp_path):
    flats = np.full((SIDE, SIDE, 3), 255, np.uint8)
    flats[inside := np.s_[20:-20, 20:-20]] = 235, 0, 200
    picture = (flats + np.random.default_rng(0).uniform(-15, 15, flats.shape)).clip(0, 255).astype(np.uint8)
    layers, _ = saved(tmp_path, suffix, shapes(SIDE), flats, picture)
    next(layer for layer in layers if layer.name == "#eb00c8").rgba[..., :3] = BLUE
    assert np.abs(composite(layers)[inside] - BLUE).max() < 45


@formats
@pytest.mark.parametrize("colour", [(160, 110, 8), (255, 225, 220), (24, 20, 28)])
def test_shading_near_the_end_of_a_channel_is_no_stronger_on_a_refill(suffix, colour, tmp_path):
    flats = np.full((SIDE, SIDE, 3), 255, np.uint8)
    flats[inside := np.s_[20:-20, 20:-20]] = colour
    picture = (flats + np.linspace(-20, 20, SIDE)[:, None]).clip(0, 255).astype(np.uint8)
    layers, _ = saved(tmp_path, suffix, shapes(SIDE), flats, picture)
    next(layer for layer in layers if layer.name == f"#{bytes(colour).hex()}").rgba[..., :3] = refill = 70, 130, 200
    change = composite(layers)[inside] - refill
    assert np.abs(change).max() < 45 and change[:, 0].mean() < -8 and change[:, -1].mean() > 8


@formats
def test_a_picture_without_the_ink_hides_that_layer(suffix, tmp_path):
    sketch, flats, shaded, _ = artwork()
    grainy = (shaded + np.random.default_rng(0).normal(0, 20, shaded.shape)).clip(0, 255).astype(np.uint8)
    layers, _ = saved(tmp_path, suffix, sketch, flats, grainy)
    assert np.array_equal(composite(layers), grainy) and not layers[-1].visible and layers[-1].rgba[..., 3].any()


def test_flats_alone_have_no_shading(tmp_path):
    sketch, flats, _, _ = artwork()
    layers, merged = saved(tmp_path, "ora", sketch, flats)
    assert {layer.blend for layer in layers} == {"normal"} and layers[-1].visible
    assert np.abs(composite(layers) - merged).max() <= 1 and at(merged, SQUARE) == GREEN


@pytest.mark.parametrize(
    "spoil",
    [
        jpeg,
        lambda flats: cv2.GaussianBlur(flats, (3, 3), 0),
        lambda flats: cv2.GaussianBlur(flats, (0, 0), 9),
        lambda flats: flats[::2, ::2],
    ],
)
def test_a_palette_that_is_not_quite_flat_gives_few_layers(spoil, tmp_path):
    sketch, flats, _, picture = artwork()
    layers, _ = saved(tmp_path, "psd", sketch, spoil(flats), picture)
    assert len(layers) < 50 and np.abs(composite(layers) - picture).max() <= 1


def test_the_smallest_of_very_many_colours_share_a_layer(tmp_path, monkeypatch):
    monkeypatch.setattr(layer_stack, "MAX_COLOURS", 10)
    flats = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8).repeat(32, 0).repeat(32, 1)
    layers, _ = saved(tmp_path, "ora", shapes(SIDE), flats)
    assert len(layers) == 13 and np.array_equal(composite(layers[:-1]), flats)


@given(st.integers(0, 2**32 - 1))
def test_any_picture_is_matched(seed):
    random = np.random.default_rng(seed)
    levels = np.r_[0:256, [0, 1, 254, 255] * 30].astype(np.uint8)
    flats, picture, colour = random.choice(levels, (3, 150, 150, 3))
    shadow, light, added, taken = shading_of(flats, picture)
    lit = blended(blended(flats, shadow, blend="multiply"), light, blend="screen")
    assert np.array_equal(lit + added - taken, picture)
    ink = random.choice(levels, (150, 150))
    inked = (blended(flats, colour, ink) + random.normal(0, 20, flats.shape)).clip(0, 255).astype(np.uint8)
    assert np.abs(blended(*lift_ink(inked, flats, colour, ink), ink) - inked).max() <= 1


def test_the_stages_own_picture_is_matched(tmp_path):
    sketch = image(shapes(SIDE)[:200])
    palette = api.colour_flats(sketch)[0]
    api.save_layers(path := tmp_path / "my picture.PSD", sketch, palette, picture := api.render(sketch, palette))
    assert np.abs(composite(read(path.rename(tmp_path / "a.psd"))[0]) - array(picture)).max() <= 1


def test_what_cannot_be_saved_is_refused(tmp_path):
    sketch, flats = image(shapes(64)), image(np.full((64, 64, 3), RED, np.uint8))
    (taken := tmp_path / "taken.psd").write_text("mine")
    with pytest.raises(FileExistsError):
        api.save_layers(taken, sketch, flats)
    with pytest.raises(ValueError, match="psd or ora, not 'xcf'"):
        api.save_layers(tmp_path / "a.xcf", sketch, flats)
    with pytest.raises(ValueError, match="batch has 2"):
        api.save_layers(tmp_path / "a.psd", sketch, flats.repeat(2, 1, 1, 1))
    strip = image(np.tile(shapes(64), (1, 470, 1)))
    with pytest.raises(ValueError, match="30000 pixels a side"):
        api.save_layers(tmp_path / "a.psd", strip, strip)
    assert list(tmp_path.iterdir()) == [taken] and taken.read_text() == "mine"
