"""The user's own conditioning and model patches, through drafts, crops and batches."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from drawings import array, flat_shapes, image, shapes

from sketchbridge import api
from sketchbridge.benchmark.priors import gaussian

pytestmark = pytest.mark.usefixtures("comfyui")
SIDE = 1024
FLAT = torch.full((1, SIDE, SIDE, 3), 0.5)


def spot(top, left):
    marks = torch.zeros(1, SIDE, SIDE, 4)
    marks[:, top : top + 60, left : left + 60] = torch.tensor([1.0, 0, 0, 1])
    return marks


def watched(backbone, positive):
    """The backbone with that prompt, and the list of (the prompt's value, its area's size) for each pass."""
    seen, patcher = [], backbone.patcher.clone()

    def denoise(apply_model, args):
        seen.extend((float(text[0, 0]), *args["input"].shape[2:]) for text in args["c"]["c_crossattn"])
        return args["c"]["c_crossattn"][:, 0, 0].view(-1, 1, 1, 1).expand_as(args["input"]) / 10

    patcher.set_model_unet_function_wrapper(denoise)
    return replace(backbone, patcher=patcher, positive=positive, cfg=1.0), seen


def prompt(value, **options):
    return [[torch.full((1, 77, 768), float(value)), options]]


@pytest.mark.parametrize("area", [(32, 32, 96, 96), ("percentage", 0.25, 0.25, 0.75, 0.75)])
def test_an_area_stays_in_its_place_in_a_draft_and_a_crop(area, analytic):
    backbone, seen = watched(analytic, prompt(1) + prompt(2, area=area))
    api.draw_sketch(SIDE, SIDE, steps=1, backbone=backbone)
    assert set(seen) == {(1, 64, 64), (2, 16, 16)}
    for corner, expected in (10, {(1, 48, 48)}), (950, {(1, 48, 48), (2, 32, 32)}):
        seen.clear()
        api.paint_over(FLAT, spot(corner, corner), steps=1, backbone=backbone)
        assert set(seen) == expected


def test_a_mask_is_cropped_with_the_picture(analytic):
    mask, estimates = torch.zeros(1, 256, 256), []
    mask[:, :, 128:] = 1
    backbone, _ = watched(analytic, prompt(1, mask=1 - mask) + prompt(2, mask=mask))
    backbone.patcher.set_model_sampler_post_cfg_function(
        lambda args: estimates.append(args["denoised"]) or estimates[-1]
    )
    for left, value in (10, 0.1), (950, 0.2):
        api.paint_over(FLAT, spot(500, left), steps=1, backbone=backbone)
        assert torch.allclose(estimates[-1], torch.tensor(value))


def test_a_controlnets_hint_is_cropped_with_the_picture_and_paired_with_the_batch(core):
    from nodes import ControlNetApplyAdvanced

    ramp = torch.linspace(0, 1, 700).view(1, 1, 700, 1).expand(1, 700, 700, 3)
    plain, hints = core.backbone(""), []
    positive, negative = ControlNetApplyAdvanced().apply_controlnet(
        plain.positive, plain.negative, core.control_net, torch.cat([ramp, 1 - ramp]), 1.0, 0.0, 1.0
    )
    backbone = replace(plain, positive=positive, negative=negative, cfg=1.0)
    with core.control_net.control_model.register_forward_pre_hook(
        lambda module, args, named: hints.append(named["hint"]), with_kwargs=True
    ):
        api.paint_over(FLAT, spot(500, 950), steps=1, backbone=backbone)
        api.render(image(shapes(384)), image(flat_shapes(384)), steps=1, first_item=1, backbone=backbone)
    assert hints[0][0, 0, 0, [0, -1]].tolist() == pytest.approx([1 - 384 / SIDE, 1], abs=0.01)
    assert hints[-1][0, 0, 0, [0, -1]].tolist() == pytest.approx([1, 0], abs=0.01)
    assert positive[0][1]["control"].cond_hint_original.shape == (2, 3, 700, 700)


def test_a_cfg_patch_gets_the_negative_prompts_pass_at_every_step(analytic):
    from analytic import denoiser_of
    from comfy_extras.nodes_apg import APG

    backbone, seen = replace(analytic, patcher=APG.execute(analytic.patcher, 1.0, 5.0, 0.0)[0]), denoiser_of(analytic)
    api.render(image(shapes(384)), image(flat_shapes(384)), backbone=backbone)
    assert len(seen.sigmas) == 16


def test_proposals_leave_the_grey_of_their_start_behind(analytic):
    """This model's pictures are red on average."""
    red, patcher = (
        analytic.model("palette").codec.encode(torch.tensor([1.0, -1, -1]).view(1, 3, 1, 1).repeat(1, 1, 8, 8)),
        analytic.patcher.clone(),
    )
    patcher.set_model_unet_function_wrapper(
        lambda _, args: red + gaussian(args["input"] - red, args["timestep"].view(-1, 1, 1, 1))
    )
    flats = array(api.colour_flats(image(shapes(384)), backbone=replace(analytic, patcher=patcher))[0])
    assert np.ptp(flats.mean((0, 1))) > 140
