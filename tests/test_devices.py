"""Our networks under ComfyUI's choice of device and precision. The meta device stands in for a GPU."""

import pytest
import torch
from drawings import image, shapes

from sketchbridge import api

META = torch.device("meta")


@pytest.fixture
def management(comfyui):
    from comfy import model_management

    return model_management


@pytest.fixture
def gpu(management, monkeypatch):
    """Replaces only the two probes of the hardware."""
    monkeypatch.setattr(management, "get_torch_device", lambda: META)
    monkeypatch.setattr(
        management, "get_free_memory", lambda dev=None, torch_free_too=False: (2**33, 0) if torch_free_too else 2**33
    )
    yield
    management.current_loaded_models[:] = [one for one in management.current_loaded_models if one.device != META]


@pytest.mark.parametrize("state", ["NO_VRAM", "LOW_VRAM", "NORMAL_VRAM", "HIGH_VRAM"])
def test_a_network_reaches_the_device_whole(state, management, gpu, monkeypatch):
    from sketchbridge.host.memory import ManagedPlacement

    monkeypatch.setattr(management, "vram_state", management.VRAMState[state])
    place = ManagedPlacement()
    network = api.SmallNetworks(place=place).model("sketch").network
    assert place(network, 1000) == META
    assert {tensor.device for tensor in network.state_dict().values()} == {META}
    assert any(one.model.model is network for one in management.current_loaded_models)


@pytest.mark.parametrize(
    ("flag", "dtype"),
    [
        ("force_fp32", torch.float32),
        ("bf16_unet", torch.bfloat16),
        ("fp16_unet", torch.float16),
        ("fp8_e4m3fn_unet", torch.float32),
        ("fp64_unet", torch.float32),
    ],
)
def test_the_precision_is_comfyuis_choice(flag, dtype, management, monkeypatch):
    from sketchbridge.host.memory import ManagedPlacement

    monkeypatch.setattr(management.args, flag, True)
    backbone = api.SmallNetworks(place=ManagedPlacement())
    assert api.draw_sketch(64, 64, steps=4, backbone=backbone).std() > 0
    assert {tensor.dtype for tensor in backbone.model("sketch").network.parameters()} == {dtype}


def test_outputs_go_to_the_intermediate_device(management, gpu, monkeypatch):
    from sketchbridge.nodes.layers import SketchbridgeSplit

    for gpu_only, device in (False, "cpu"), (True, "meta"):
        monkeypatch.setattr(management.args, "gpu_only", gpu_only)
        assert {one.device.type for one in SketchbridgeSplit.execute(drawing=image(shapes(64))).result} == {device}
