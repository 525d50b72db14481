"""Swatches as people write and save them."""

import numpy as np
import pytest
from drawings import array, image, jpeg, shapes
from PIL import Image, ImageDraw, ImageFont

from sketchbridge import api
from sketchbridge.drawing.colour import to_lab
from sketchbridge.drawing.swatches import from_picture, from_text

PINK, NAVY, SKY = (230, 157, 170), (0, 0, 128), (135, 206, 250)
CHIPS = [(230, 57, 70), (241, 196, 83), (42, 111, 78), (29, 53, 87), (168, 218, 220)]


@pytest.mark.parametrize(
    ("text", "colours"),
    [
        ("", []),
        ("(230, 157, 170)", [PINK]),
        ("230,157,170\r\n0,0,128", [PINK, NAVY]),
        ("[[230, 157, 170], [0, 0, 128]]", [PINK, NAVY]),
        ("RGB(230 157 170), rgba(0, 0, 128, 0.5); rgb(0% 0% 100% / 50%)", [PINK, NAVY, (0, 0, 255)]),
        ("(230, 157, 170, 255) (1.0, 0, .2)", [PINK, (255, 0, 51)]),
        ("hsl(240, 100%, 50%) hsl(0deg 100% 50%)", [(0, 0, 255), (255, 0, 0)]),
        ("Navy, light sky blue,LightSkyBlue #e69daa", [NAVY, SKY, SKY, PINK]),
        ("orange red", [(255, 165, 0), (255, 0, 0)]),
        ("e69daa-000080 0xE69DAA “#000080ff”", [PINK, NAVY, PINK, NAVY]),
        ("#230 #157 #170", [(34, 51, 0), (17, 85, 119), (17, 119, 0)]),
        ("000 111 999", [(0, 0, 0), (17, 17, 17), (153, 153, 153)]),
        ("[000080, 000080, 000080]", [NAVY] * 3),
        ("\N{FULLWIDTH LEFT PARENTHESIS}230\N{FULLWIDTH COMMA}157\N{FULLWIDTH COMMA}170)", [PINK]),
    ],
)
def test_text(text, colours):
    assert list(map(tuple, from_text(text).tolist())) == colours


@pytest.mark.parametrize("text", ["(300, 157, 170)", "230, 57", "#12345", "light", "dark 123", "hsl(1, 2)", "a bc"])
def test_what_is_no_colour_is_named(text):
    with pytest.raises(ValueError, match=r"The swatch '.+' is not a hex colour"):
        from_text(text)


def card(ground, chips=CHIPS, margin=20, foot=70, text="black", outline=None):
    picture = Image.new("RGBA", (160 * len(chips), 300), ground)
    draw = ImageDraw.Draw(picture)
    for index, colour in enumerate(chips):
        left = 160 * index
        draw.rectangle((left + margin, margin, left + 159 - margin, 299 - foot), colour, outline, 2)
        if text:
            font = ImageFont.load_default(26)
            draw.text((left + 24, 250), "#{:02X}{:02X}{:02X}".format(*colour), text, font, stroke_width=1)
    return np.array(picture)


CARDS = {
    "strips": card("white", margin=0, foot=0, text=None),
    "captions on the strips": card("white", margin=0, foot=0),
    "captions below": card("white", margin=0),
    "on white": card("white"),
    "on cream": card("#f4ecd8"),
    "on black": card("black", text="white"),
    "transparent, with its alpha lost": card((0, 0, 0, 0)),
}


def found(picture, opaque=None):
    opaque = np.ones(picture.shape[:2], bool) if opaque is None else opaque
    return sorted(map(tuple, from_picture(np.ascontiguousarray(picture[..., :3]), opaque).tolist()))


@pytest.mark.parametrize("name", CARDS)
def test_a_card_gives_its_chips_and_no_others(name):
    assert found(CARDS[name]) == sorted(CHIPS)
    compressed = found(jpeg(np.ascontiguousarray(CARDS[name][..., :3])))
    assert len(compressed) == len(CHIPS) and np.abs(np.subtract(compressed, sorted(CHIPS))).max() <= 3


def test_white_and_black_can_be_chips():
    chips = [(255, 255, 255), *CHIPS, (0, 0, 0)]
    layer = card((0, 0, 0, 0), chips)
    assert found(layer, layer[..., 3] > 127) == sorted(chips)
    assert found(card("white", chips, outline="gray")) == sorted(chips)
    assert found(card("white", chips, margin=0, foot=0, text=None)) == sorted(chips)


def test_what_a_transparent_card_hides_is_no_swatch(load):
    layer = card((0, 0, 0, 0), CHIPS[:2], text=None)
    layer[240:, :, 1] = 255
    picture, mask = load(Image.fromarray(layer))
    palette = api.colour_flats(image(shapes(128, 2)), swatch_image=picture, swatch_image_mask=mask)[0]
    assert set(map(tuple, array(palette).reshape(-1, 3).tolist())) <= set(CHIPS[:2])


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (1, 256), (16, 16)])
def test_a_palette_of_one_pixel_for_each_colour(shape):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert found(pixels) == sorted(map(tuple, pixels.reshape(-1, 3).tolist()))


def test_a_photo_gives_its_vivid_colours():
    random = np.random.default_rng(0)
    photo = np.linspace(40, 220, 400)[:, None, None] + np.zeros((400, 600, 3))
    vivid = np.array([(220, 30, 40), (250, 200, 20), (30, 90, 200)])
    for index, colour in enumerate(vivid):
        photo[170:230, 100 + 150 * index : 160 + 150 * index] = colour * np.linspace(0.85, 1, 60)[:, None]
    lab = to_lab(np.array([found((photo + random.normal(0, 5, photo.shape)).clip(0, 255).astype(np.uint8))]))[0]
    distances = np.linalg.norm(lab[:, None] - to_lab(vivid[None])[0], axis=-1)
    assert distances.min(0).max() < 12 and np.mean(distances.min(1) < 12) > 0.5
