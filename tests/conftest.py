import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from safetensors.torch import save_file

ROOT = Path(__file__).parent.parent
# The checkout's folder may have any name, so it is imported through a link, here and in child processes.
_links = tempfile.TemporaryDirectory()
Path(_links.name, "sketchbridge").symlink_to(ROOT, target_is_directory=True)
sys.path.insert(0, _links.name)
os.environ["PYTHONPATH"] = _links.name

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def comfyui():
    """A real ComfyUI, imported into this process."""
    from sketchbridge.host.boot import import_comfyui

    if "COMFYUI_PATH" not in os.environ:
        pytest.fail("Set COMFYUI_PATH to a ComfyUI, or run `nox -s tests`, which fetches one.")
    path = Path(os.environ["COMFYUI_PATH"]).resolve()
    import_comfyui(path, ["--cpu", "--use-pytorch-cross-attention"])
    return path


@pytest.fixture(scope="session")
def base(comfyui, tmp_path_factory):
    """ComfyUI's folders, with a small checkpoint and ControlNet of random weights under the templates' names."""
    from sketchbridge.tools import random_checkpoint, templates

    base = tmp_path_factory.mktemp("comfyui")
    random_checkpoint.write(base / "models", full=False)
    for folder, name in ("checkpoints", templates.CHECKPOINT), ("controlnet", templates.CONTROL_NET):
        (base / "models" / folder / "random.safetensors").rename(base / "models" / folder / name)
    # These two prove only a template's wiring. test_families.py has models of SDXL's own class.
    (base / "models" / "checkpoints" / templates.SDXL).hardlink_to(
        base / "models" / "checkpoints" / templates.CHECKPOINT
    )
    (base / "models" / "loras").mkdir(exist_ok=True)
    save_file({"diffusion_model.out.2.diff_b": torch.ones(4)}, base / "models" / "loras" / templates.LCM_LORA)
    yield base
    shutil.rmtree(base)


@pytest.fixture(scope="session")
def checkpoint(base):
    return next((base / "models" / "checkpoints").glob("v1-5*"))


@pytest.fixture(scope="session")
def core(checkpoint, base):
    from sketchbridge.benchmark.core import Core

    return Core(checkpoint, next((base / "models" / "controlnet").glob("*.safetensors")))


@pytest.fixture(scope="session")
def server(comfyui, base):
    from sketchbridge.tools.server import serve

    with serve(comfyui, base, "--cpu", "--preview-method", "auto") as server:
        yield server


@pytest.fixture
def load(comfyui, tmp_path):
    """Saves a Pillow image, and returns the IMAGE and MASK that the real LoadImage makes of it."""
    import folder_paths
    import nodes

    def load(picture, name="picture.png"):
        picture.save(tmp_path / name)
        folder_paths.set_input_directory(str(tmp_path))
        return nodes.LoadImage().load_image(name)

    return load


@pytest.fixture(scope="session")
def analytic(checkpoint):
    from analytic import analytic_sd15

    return analytic_sd15(checkpoint)


@pytest.fixture(params=["flowers", "SD-v1.5"])
def backbone(request):
    """Each kind that draws its picture whole. The illustration look has tests of its own."""
    from sketchbridge.backbones.small import FLOWERS, bundled

    return bundled(FLOWERS) if request.param == "flowers" else request.getfixturevalue("analytic")


@pytest.fixture
def photos(tmp_path):
    """A folder of small pictures in two subjects."""
    from drawings import made_up_photo

    for index in range(6):
        folder = tmp_path / "photos" / ("cats", "dogs")[index % 2]
        folder.mkdir(parents=True, exist_ok=True)
        made_up_photo(index).save(folder / f"{index}.png")
    return tmp_path / "photos"


@pytest.fixture
def saved():
    """Reads a template by name."""
    return lambda name: json.loads((ROOT / "workflows" / f"{name}.json").read_text("utf-8"))
