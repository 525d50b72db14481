"""The command line and the packages."""

import shutil
import subprocess
import sys
import zipfile

import pytest
import torch
from drawings import BLUE, CIRCLE, FORMS, GREEN, OUTSIDE, RED, array, at, dabbed, shapes, transparent
from PIL import Image, ImageCms
from psd_tools import PSDImage

from sketchbridge import api
from sketchbridge.cli import main
from sketchbridge.tools.server import ROOT


def test_generate_matches_the_api_and_never_overwrites(tmp_path):
    for _ in range(2):
        main(["generate", "--out", str(tmp_path), "--seed", "4", "--width", "96", "--height", "64"])
    assert len(list(tmp_path.iterdir())) == 6
    assert torch.equal(api.load_image(tmp_path / "00002_sketch.png"), api.colour_flats(api.draw_sketch(96, 64, 4))[1])
    assert (tmp_path / "00001_image.png").read_bytes() == (tmp_path / "00002_image.png").read_bytes()


@pytest.mark.parametrize("form", ["16 bit", "black on transparent", "white on transparent", "indexed"])
def test_generate_renders_a_drawing(form, tmp_path):
    FORMS[form](shapes(256)).save(drawing := tmp_path / "my drawing.png")
    Image.fromarray(dabbed(transparent(256), (CIRCLE, RED))).save(hints := tmp_path / "dabs.png")
    main(["generate", "--out", str(tmp_path), "--drawing", str(drawing), "--hints", str(hints)])
    palette = array(api.load_image(tmp_path / "00001_palette.png"))
    assert at(palette, (0.2, 0.35)) == RED != at(palette, (0.05, 0.05))


def test_numbers_go_on_past_99999(tmp_path):
    (tmp_path / "99999_image.png").touch()
    main(["generate", "--out", str(tmp_path), "--width", "32", "--height", "32", "--count", "2", "--flats-only"])
    assert {path.name.split("_")[0] for path in tmp_path.iterdir()} == {"99999", "100000", "100001"}


def test_a_folder_of_drawings(tmp_path, caplog, capsys):
    pages, dabs, out = tmp_path / "pages", tmp_path / "dabs", tmp_path / "pages" / "done"
    for folder in pages / "part 2", dabs / "part 2":
        folder.mkdir(parents=True)
    page = Image.fromarray(shapes(128, 2))
    page.save(pages / "Cafe\N{COMBINING ACUTE ACCENT} v1.2.JPG", dpi=(600, 600), quality=95)
    for name in "part 2/one.png", "two.png", "plain.tif", "twice.png":
        page.save(pages / name)
    for path, colour in (
        (dabs / "café v1.2.png", RED),
        (dabs / "part 2" / "one_hints.png", BLUE),
        (pages / "two_hints.png", GREEN),
        (dabs / "stray.png", RED),
        (dabs / "twice.png", RED),
        (dabs / "twice.tif", RED),
    ):
        Image.fromarray(dabbed(transparent(128), (CIRCLE, colour), radius=0.04)).save(path)
    (pages / "cut.png").write_bytes((pages / "two.png").read_bytes()[:400])
    Image.new("RGB", (64, 64), "white").save(pages / "blank.png")
    (pages / "notes.txt").touch()
    command = ["generate", "--drawing", str(pages), "--hints", str(dabs), "--out", str(out)]
    with pytest.raises(SystemExit, match="3 of 7 drawings were skipped"):
        main([*command, "--layers", "psd"])
    assert all(name in caplog.text for name in ("cut.png", "blank.png", "stray.png", "twice.tif"))
    assert "100%" in capsys.readouterr().err
    cafe = "Cafe\N{COMBINING ACUTE ACCENT} v1.2"
    for name, colour in (cafe, RED), ("part 2/one", BLUE), ("two", GREEN):
        assert at(array(api.load_image(out / f"{name}_palette.png")), CIRCLE) == colour
    assert api.dpi_of(out / f"{cafe}_image.png") == pytest.approx((600, 600), 1e-3)
    assert PSDImage.open(out / f"{cafe}.psd").image_resources.get_data(1005).horizontal == 600 * 2**16
    assert api.dpi_of(out / "plain_image.png") is None

    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    with pytest.raises(SystemExit, match="3 of 7"):
        main([*command, "--flats-only", "--seed", "1"])
    assert len(before) == 16 and all(path.read_bytes() == content for path, content in before.items())
    assert sorted(path.name for path in out.glob("two_2*")) == ["two_2_palette.png", "two_2_sketch.png"]
    with pytest.raises(SystemExit, match="Name another"):
        main([*command, "--out", str(pages)])


def test_a_colour_profile_is_applied(tmp_path):
    """sRGB's own profile with red and blue exchanged, so that the right result is known exactly."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exchanged = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    layer = dabbed(transparent(64), (CIRCLE, RED), radius=0.2)
    for mode in "RGBA", "P":
        Image.fromarray(layer).convert(mode).save(path := tmp_path / f"{mode}.png", icc_profile=exchanged)
        loaded = array(api.load_image(path))
        assert at(loaded, CIRCLE) == pytest.approx((*RED[::-1], 255), abs=1) and at(loaded, OUTSIDE)[3] == 0


@pytest.mark.parametrize("side", [9000, 10000, 15000])
@pytest.mark.filterwarnings("error")
def test_a_huge_picture_is_refused(side, tmp_path):
    (path := tmp_path / "huge.pgm").write_text(f"P5 {side} {side} 255 ")
    with pytest.raises(SystemExit, match=r"huge\.pgm is .*over the limit of 64 megapixels"):
        main(["generate", "--out", str(tmp_path), "--drawing", str(path)])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--drawing", "absent.png"], "absent.png"),
        (["--drawing", __file__], "cannot identify"),
        (["--weights", "."], "holds no sketch"),
        (["--realism", "2"], "from 0 to 1"),
        (["--device", "abacus"], "abacus"),
    ],
)
def test_mistakes_get_a_message(options, words, tmp_path):
    with pytest.raises(SystemExit, match=words):
        main(["generate", "--out", str(tmp_path), *options])


def test_the_wheel_runs_without_comfyui(tmp_path):
    shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", ".", "source"], cwd=tmp_path, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    subprocess.run(
        [sys.executable, "-E", "-m", "sketchbridge", "generate", "--out", "out"], cwd=tmp_path / "site", check=True
    )
    assert api.load_image(tmp_path / "site" / "out" / "00001_image.png").shape == (1, 512, 512, 3)
