"""Folders as people have them, resuming, and several processes."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from drawings import flat_shapes, made_up_photo, shapes
from PIL import Image

from sketchbridge import api
from sketchbridge.cli import main
from sketchbridge.networks import weights
from sketchbridge.training import folder, loop
from sketchbridge.training.run import Job, load_folders, train


def quiet(*unused):
    pass


def run(job, on_step=quiet):
    train(job, load_folders(job, quiet), torch.device("cpu"), on_step)
    return weights.read_tensors(job.result(job.stages[0]))


def test_a_folder_as_people_have_it(tmp_path, caplog):
    root, photo = tmp_path / "my pictures é", made_up_photo(0).crop((0, 0, 128, 64))
    (root / "Été 2020" / "deep").mkdir(parents=True)
    turned = Image.Exif()
    turned[0x0112] = 6
    photo.transpose(Image.Transpose.ROTATE_90).save(root / "turned.JPG", exif=turned, quality=95)
    photo.save(root / "Été 2020" / "a b.WebP", lossless=True)
    photo.convert("CMYK").save(root / "Été 2020" / "deep" / "print.tif")
    Image.fromarray(np.array(photo.convert("L")).astype(np.uint16) * 257).save(root / "deep grey.png")
    for stray in "Thumbs.db", "notes.txt", "._turned.JPG", "empty.png":
        (root / stray).write_bytes(b"")
    (root / "cut.jpg").write_bytes((root / "turned.JPG").read_bytes()[:1500])
    pictures = folder.prepare(root, tmp_path / "cache", quiet)
    assert sorted(picture.subject for picture in pictures) == ["", "", "Été 2020", "Été 2020"]
    for picture in pictures:
        assert picture.open().shape == (5, 256, 512, 3)
        assert abs(np.array(Image.fromarray(picture.open()[0]).convert("L")).mean() - np.mean(photo.convert("L"))) < 2
    assert len(caplog.records) == 2 and "cut.jpg" in caplog.text and "empty.png" in caplog.text
    written = [picture.layers.stat().st_mtime_ns for picture in pictures]
    assert written == [picture.layers.stat().st_mtime_ns for picture in folder.prepare(root, tmp_path / "cache", quiet)]


def test_an_empty_folder_is_named(tmp_path):
    with pytest.raises(SystemExit, match="holds no pictures"):
        main(["train", str(tmp_path), "--out", str(tmp_path / "out")])


def test_own_layers_are_used(tmp_path):
    for name, layer in (
        ("art", made_up_photo(0, 256)),
        ("art_sketch", Image.fromarray(shapes(256))),
        ("art_stroke", Image.fromarray(flat_shapes(256))),
    ):
        (tmp_path / "set" / name).mkdir(parents=True)
        layer.save(tmp_path / "set" / name / ("one.jpg" if name == "art" else "one.png"))
    for root in tmp_path / "set", tmp_path / "set" / "art":
        (picture,) = folder.prepare(root, tmp_path / "cache", quiet)
        assert np.array_equal(picture.open()[1], flat_shapes(256))
        assert (shapes(256)[picture.open()[folder.INKS] > 200] < 128).mean() > 0.95


def test_train_then_generate(photos, tmp_path):
    command = ["train", str(photos), "--out", str(out := tmp_path / "out"), "--steps", "3", "--batch", "2"]
    main(command)
    main(["generate", "--weights", str(out), "--subject", "cats", "--width", "64", "--height", "48", "--out", str(out)])
    assert api.load_image(out / "00001_image.png").shape == (1, 48, 64, 3)
    before = (out / "image.safetensors").read_bytes()
    with pytest.raises(SystemExit, match="already holds these weights"):
        main(command)
    assert (out / "image.safetensors").read_bytes() == before and str(tmp_path).encode() not in before


def test_a_run_killed_mid_write_resumes_exactly(photos, tmp_path):
    job = Job([photos], tmp_path / "killed", ["image"], steps=6, batch=2, cache=tmp_path / "cache")
    dies_in_its_third_write = """
import os, sys
from sketchbridge.cli import main
from sketchbridge.training import loop
loop.CHECKPOINT_SECONDS, writes = 0, []
def half_written(descriptor):
    writes.append(descriptor)
    if len(writes) == 3:
        os.ftruncate(descriptor, 1000)
        os._exit(9)
os.fsync = half_written
main(sys.argv[1:])
"""
    unbroken = run(replace(job, out=tmp_path / "unbroken"))
    options = ["--out", job.out, "--stages", "image", "--steps", "6", "--batch", "2", "--cache", job.cache]
    killed = subprocess.run([sys.executable, "-c", dies_in_its_third_write, "train", photos, *options], cwd=tmp_path)
    assert killed.returncode == 9
    with pytest.raises(ValueError, match=r"other settings \(seed\)"):
        run(replace(job, seed=1))
    steps = []
    resumed = run(job, lambda network, plan, progress: steps.append(progress.step))
    assert steps == [3, 4, 5, 6] and all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)


def test_two_processes_match_one(photos, tmp_path):
    job = Job([photos], tmp_path / "one", ["image"], steps=5, batch=4, cache=tmp_path / "cache", full_precision=True)
    run(job)
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    options = [
        "--out",
        "two",
        "--stages",
        "image",
        "--steps",
        "5",
        "--batch",
        "4",
        "--fp32",
        "--cache",
        job.cache,
        "--device",
        "cpu",
    ]
    subprocess.run(
        [*torchrun, "-m", "sketchbridge", "train", photos, *options],
        cwd=tmp_path,
        check=True,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None,
    )
    one, two = (torch.load(Path(tmp_path, name, "image.checkpoint"))["progress"]["average"] for name in ("one", "two"))
    # These layers start at zero, so all that they hold was learnt.
    for name in "unet.leave.weight", "unet.encoder.0.second.weight":
        assert (one[name] - two[name]).norm() < 0.05 * one[name].norm()


def test_a_newer_checkpoint_is_refused(photos, tmp_path):
    job = Job([photos], tmp_path, ["sketch"], steps=1, batch=1)
    torch.save({"format": loop.CHECKPOINT_FORMAT + 1}, job.checkpoint("sketch"))
    with pytest.raises(ValueError, match="Update Sketchbridge"):
        run(job)


def test_a_checkpoint_that_cannot_go_on_says_what_to_do(photos, tmp_path):
    job = Job([photos], tmp_path / "out", ["sketch"], steps=2, batch=1)
    run(job)
    job.result("sketch").unlink()
    with pytest.raises(ValueError, match=r"2 steps.*Ask for more.*delete it to start afresh"):
        run(job)
    with pytest.raises(ValueError, match=r"\(seed\).*delete that file"):
        run(replace(job, steps=3, seed=1))
    run(replace(job, steps=3))
    assert weights.read_header(job.result("sketch"), "stage")["recipe"]["steps"] == 3
    job.result("sketch").unlink()
    job.checkpoint("sketch").write_bytes(job.checkpoint("sketch").read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"cannot be read.*delete it"):
        run(job)


def test_the_rate_warms_up_and_cools_down_and_the_result_is_an_average(tmp_path):
    class Slope(loop.Objective):
        """Its one weight falls by the rate at each step."""

        def __init__(self):
            super().__init__()
            self.student = torch.nn.Linear(1, 1, bias=False)

        def example(self, random):
            return {"x": torch.ones(1)}

        def optimisers(self):
            return [torch.optim.SGD(self.parameters(), 1.0)]

        def forward(self, batch):
            return {"loss": self.student(batch["x"]).sum()}

    objective, path, averages = Slope(), [], []

    def record(state):
        path.append(objective.student.weight.item())
        averages.append(state.average["weight"].item())

    loop.fit(objective, loop.TrainingConfig(1, steps=200), tmp_path / "checkpoint", {}, record)
    rates = -np.diff(path)
    assert [rates[23], rates[80], rates[159]] == pytest.approx([0.5, 1, 0.5], abs=0.01)
    assert path[90] > averages[100] > path[100] + 2
