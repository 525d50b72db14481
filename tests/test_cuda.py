"""What only a GPU can show. These need no ComfyUI."""

import numpy as np
import pytest
import torch
from drawings import array, flat_shapes, image, shapes

from sketchbridge import api
from sketchbridge.backbones.base import conditioning_of
from sketchbridge.backbones.guided import GuidedSampler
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
    given = conditioning_of(255 - shapes(64, 1)[..., 0], flat_shapes(64), np.ones((64, 64), np.int32))
    run = GuidedSampler(api.SmallNetworks().model("palette"), given, api.Sampling(4, 1.0))
    start = run.origin.cuda()
    add_noise = Noise(0, "palette").predrawn(start, run.sigmas, 1.0)
    with run.denoiser() as denoise:
        torch.cuda.set_sync_debug_mode("error")
        try:
            assert sample(denoise, start, run.sigmas, run.sampling, add_noise).is_cuda
        finally:
            torch.cuda.set_sync_debug_mode("default")


def test_training(photos, tmp_path):
    main(["train", str(photos), "--out", str(tmp_path), "--steps", "20", "--device", "cuda"])
    assert api.render(image(shapes()), backbone=api.SmallNetworks.from_folder(tmp_path)).std() > 0
