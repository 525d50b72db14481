"""SD-v1.5, the sampler and RealismControl, on ComfyUI's own classes."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from drawings import RED, array, delta_e, flat_shapes, image, shapes

from sketchbridge import api
from sketchbridge.benchmark.measures import colour_error, distance
from sketchbridge.samplers.bridge import SCHEDULES

LAYERS = image(shapes(384)), image(flat_shapes(384))


@pytest.fixture
def seen(analytic):
    from analytic import denoiser_of

    return denoiser_of(analytic).sigmas


def test_the_default_render_is_eight_steps_in_thirteen_passes(analytic, seen):
    api.render(*LAYERS, backbone=analytic)
    assert (len(set(seen)), len(seen)) == (8, 13)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_no_sigma_leaves_the_models_range(schedule, analytic, seen):
    for sampling in (
        api.Sampling(9, 1, spacing="even", schedule=api.Schedule(schedule)),
        api.Sampling(1, sigmas=[1414, 3, 1e-4, 0]),
    ):
        api.render(*LAYERS, realism=1, backbone=analytic, sampling=sampling)
    assert min(seen) >= 0.029 and max(seen) <= 14.615


def test_prompt_lora_and_controlnet_each_reach_the_model(core):
    def render(backbone):
        return array(api.render(*LAYERS, steps=1, backbone=backbone))

    plain = core.backbone("a cat")
    lora = plain.patcher.clone()
    lora.add_patches({"diffusion_model.out.2.bias": (torch.ones(4),)})
    first = render(plain)
    for other in core.backbone("a dog"), replace(plain, patcher=lora), replace(plain, control_net=core.control_net):
        assert distance(render(other), first) > 0
    assert np.array_equal(render(plain), first)


def test_a_controlnet_gets_light_lines_on_black(core):
    hints = []
    with core.control_net.control_model.register_forward_pre_hook(
        lambda module, args, named: hints.append(named["hint"]), with_kwargs=True
    ):
        api.render(*LAYERS, steps=1, backbone=replace(core.backbone(""), control_net=core.control_net))
    hint, drawn = hints[0][0, 0], torch.from_numpy(shapes(384, 1)[..., 0] < 128)
    assert hint[drawn].mean() > 0.7 and hint[~drawn].median() == 0


def test_a_cancelled_run_lets_comfyui_clear_up(core):
    def cancel(done, preview):
        raise KeyboardInterrupt

    backbone = replace(core.backbone("a cat"), patcher=core.model.clone())
    cleared = []
    backbone.patcher.add_callback("on_cleanup", cleared.append)
    with pytest.raises(KeyboardInterrupt):
        api.render(*LAYERS, backbone=backbone, watch=cancel)
    assert cleared


def sampler_custom(analytic, sampler, sigmas):
    from comfy_extras.nodes_custom_sampler import SamplerCustom

    latent = {"samples": torch.zeros(2, 4, 16, 16)}
    return SamplerCustom().sample(
        analytic.patcher, True, 1, 1.0, analytic.positive, analytic.negative, sampler, sigmas, latent
    )[0]["samples"]


@pytest.mark.parametrize(("second_order", "name"), [(False, "euler"), (True, "dpmpp_2m")])
def test_the_sampler_matches_cores_in_samplercustom(second_order, name, analytic):
    from comfy.samplers import sampler_object

    from sketchbridge.host.sampler import BridgeKSampler, sigmas_for

    sampling = api.Sampling(10, second_order=second_order, schedule=api.Schedule("linear"))
    sigmas = sigmas_for(sampling, None)
    assert torch.equal(sigmas, sigmas_for(sampling, analytic.patcher))
    ours, theirs = (sampler_custom(analytic, one, sigmas) for one in (BridgeKSampler(sampling), sampler_object(name)))
    assert torch.allclose(ours, theirs, atol=1e-3)
    with pytest.raises(ValueError, match="the model knows only"):
        sampler_custom(analytic, BridgeKSampler(sampling), 10 * sigmas)


def controlled(analytic, realism, seed=0, reference=LAYERS[1], latent=(1, 4, 48, 48), **options):
    import nodes

    from sketchbridge.host.realism import with_realism

    model = with_realism(analytic.patcher, analytic.vae, reference, realism, **options)
    prompts = analytic.positive, analytic.negative
    (drawn,) = nodes.KSampler().sample(
        model, seed, 20, 1.0, "euler", "normal", *prompts, {"samples": torch.zeros(latent)}
    )
    return array(analytic.vae.decode(drawn["samples"]))


@pytest.mark.parametrize("mode", ["edge-aware", "low-pass"])
def test_realism_control_orders_a_ksampler(mode, analytic):
    errors = [
        colour_error(controlled(analytic, realism, mode=mode), flat_shapes(384)) for realism in (0, 0.25, 0.5, 0.75, 1)
    ]
    assert (np.diff(errors) > 0).all() and errors[0] < 5 and errors[-1] > 20
    assert not analytic.patcher.model_options.get("sampler_post_cfg_function")


@pytest.mark.parametrize("mode", ["edge-aware", "low-pass"])
def test_realism_controls_mask_and_range(mode, analytic):
    painted = (flat_shapes(384) == RED).all(-1)
    first, second = (controlled(analytic, 0, seed, mask=torch.tensor(painted).float(), mode=mode) for seed in (1, 2))
    assert max(delta_e(picture[painted].mean(0), RED) for picture in (first, second)) < 10
    assert distance(first[None, ~painted], second[None, ~painted]) > 20
    assert colour_error(controlled(analytic, 0.1, mode=mode, start_percent=1, end_percent=1), flat_shapes(384)) > 30


def test_realism_control_fits_the_latent_or_says_why_not(analytic):
    assert colour_error(controlled(analytic, 0, latent=(2, 4, 32, 32)), flat_shapes(256)) < 8
    with pytest.raises(ValueError, match="reference is 384×384 and the latent is"):
        controlled(analytic, 0, latent=(1, 4, 32, 64))
    with pytest.raises(ValueError, match="reference has 2 and the latent has 3"):
        controlled(analytic, 0, reference=LAYERS[1].repeat(2, 1, 1, 1), latent=(3, 4, 48, 48))
