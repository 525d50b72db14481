"""What only a GPU can show. These need no ComfyUI."""

import numpy as np
import pytest
import torch
from drawings import array, flat_shapes, image, shapes

from sketchbridge import api
from sketchbridge.backbones.base import Brief
from sketchbridge.backbones.guided import Run
from sketchbridge.benchmark.measures import distance
from sketchbridge.cli import main
from sketchbridge.networks.device import Placement
from sketchbridge.samplers.loop import sample
from sketchbridge.samplers.noise import Noise

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def test_the_gpu_repeats_itself_and_agrees_with_the_cpu():
    def draw(device):
        backbone, layers = api.SmallNetworks(place=Placement(device)), (image(shapes()), image(flat_shapes()))
        picture = api.render(*layers, backbone=backbone)
        return array(api.edit_layers(picture, *layers, new_palette=layers[1].flip(-1), backbone=backbone)[0])

    assert np.array_equal(draw("cuda"), draw("cuda")) and distance(draw("cuda"), draw("cpu")) < 2


def test_the_loop_does_not_synchronise():
    def work(denoise, device):
        start = run.origin.to(device)
        disturb = Noise(0, "palette").ahead(start, run.sigmas, 1.0)
        torch.cuda.set_sync_debug_mode("error")
        try:
            return sample(denoise, start, run.sigmas, run.sampling, disturb)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    brief = Brief(255 - shapes(64, 1)[..., 0], flat_shapes(64), np.ones((64, 64), bool))
    run = Run(api.SmallNetworks().model("palette"), brief, api.Sampling(4, 1.0), np.ones((64, 64), np.int32))
    assert run.with_denoiser(work).is_cuda


def test_training(photos, tmp_path):
    main(["train", str(photos), "--out", str(tmp_path), "--steps", "20", "--device", "cuda"])
    assert api.render(image(shapes()), backbone=api.SmallNetworks.from_folder(tmp_path)).std() > 0
