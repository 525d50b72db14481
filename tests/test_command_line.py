"""The command line and the packages."""

import shutil
import subprocess
import sys
import zipfile

import pytest
import torch
from drawings import CIRCLE, FORMS, RED, array, at, dabbed, shapes, transparent
from PIL import Image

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
