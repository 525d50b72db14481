"""Every family of model, and core's samplers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from drawings import RED, array, delta_e, flat_shapes, image, shapes

from sketchbridge import api
from sketchbridge.backbones.guided import GuidedSampler, Strengths
from sketchbridge.benchmark.measures import colour_error, distance
from sketchbridge.drawing.layers import Layers
from sketchbridge.drawing.reading import read
from sketchbridge.drawing.sizes import resize
from sketchbridge.samplers.noise import Noise

pytestmark = pytest.mark.usefixtures("comfyui")
FAMILIES = ["SD-v1.5", "SD-v1.5 patched to flow", "SDXL", "SD3", "Flux", "Qwen-Image"]
LAYERS = image(shapes(384)), image(flat_shapes(384))


def small_run(backbone, sampling, strengths, realism=0.6, side=128):
    model = backbone.model("image")
    given = model.condition(Layers.from_palette(read(shapes(side, 2)), flat_shapes(side)))
    return GuidedSampler(model, given, sampling, realism, strengths)


def against_core(backbone, name, own=None):
    """Our last latent with no guidance, and that of core's img2img from the same noise."""
    import comfy.sample
    from comfy import samplers

    from sketchbridge.host.sampler import sampling_from

    patcher, noise = backbone.patcher, Noise(3, "image")
    sigmas = samplers.calculate_sigmas(patcher.get_model_object("model_sampling"), "normal", 7)[2:]
    sampling = replace(own, sigmas=sigmas.tolist()) if own else sampling_from(samplers.sampler_object(name), sigmas)
    ours = small_run(backbone, sampling, Strengths(0, 0)).final_state(noise)
    latent = backbone.vae.encode(image(flat_shapes(128)))
    draws = (noise(step, latent) for step in range(99))
    sampler = samplers.ksampler(
        name, {"noise_sampler": lambda *_: next(draws)} if "lcm" in name or "anc" in name else {}
    )
    prompts = backbone.positive, backbone.negative
    theirs = comfy.sample.sample_custom(patcher, next(draws), backbone.cfg, sampler, sigmas, *prompts, latent)
    return ours, patcher.model.process_latent_in(theirs).view_as(ours)


@pytest.mark.parametrize("family", FAMILIES)
def test_with_no_guidance_a_stage_is_cores_img2img(family):
    from families import random_backbone

    backbone = random_backbone(family)
    pairs = [against_core(backbone, name) for name in ("euler_ancestral", "dpmpp_2m", "lcm", "euler_cfg_pp")]
    pairs.append(against_core(replace(backbone, cfg=1.0), "euler_cfg_pp"))
    pairs.append(against_core(replace(backbone, cfg=1.0), "euler", api.Sampling(0)))
    assert max((ours - theirs).abs().max() for ours, theirs in pairs) < 1e-4
    assert (pairs[0][0] - pairs[1][0]).abs().max() > 0.1


@pytest.mark.parametrize("family", FAMILIES)
def test_colours_land_before_the_pixel_correction_and_realism_is_ordered(family):
    from families import analytic_backbone

    def picture(realism, stroke=1.0):
        run = small_run(analytic_backbone(family), None, Strengths(stroke=stroke), realism, 384)
        return run.sample(Noise(0, "image"))[0]

    assert colour_error(picture(0.6), flat_shapes(384)) < 0.3 * colour_error(picture(0.6, 0), flat_shapes(384))
    assert (np.diff([distance(picture(realism, 0), flat_shapes(384)) for realism in (0, 0.3, 0.6, 1)]) > 0).all()


@pytest.mark.parametrize("family", FAMILIES[2:])
def test_the_stages_and_an_edit_run_at_the_models_own_size(family):
    from families import analytic_backbone

    backbone = analytic_backbone(family)
    assert backbone.model("image").settings.sizing.working_size((384, 384)) == (1024, 1024)
    assert api.draw_sketch(96, 64, steps=1, backbone=backbone).shape == (1, 64, 96, 3)
    picture, red = api.render(*LAYERS, steps=3, backbone=backbone), (flat_shapes(384) == RED).all(-1)
    new = image(np.where(red[..., None], np.uint8([40, 60, 200]), flat_shapes(384)))
    edited, mask, _ = api.edit_layers(picture, *LAYERS, new_palette=new, steps=3, backbone=backbone)
    assert torch.equal(edited[mask == 0], picture[mask == 0]) and (mask == 0).float().mean() > 0.3
    assert delta_e(array(edited)[red].mean(0), (40, 60, 200)) < 5


@pytest.mark.parametrize("family", ["SD-v1.5", "Flux", "Qwen-Image"])
def test_realism_control_means_the_same_under_every_sampler(family):
    from families import analytic_backbone

    from sketchbridge.benchmark.core import ksampler
    from sketchbridge.benchmark.vae import SAMPLERS
    from sketchbridge.host.realism import with_realism

    free, flats = analytic_backbone(family), flat_shapes(256)
    held = replace(free, patcher=with_realism(free.patcher, free.vae, image(flats), 0.5))
    shares = []
    for name in SAMPLERS:
        pictures = (ksampler(one, torch.zeros(1, 4, 32, 32), 0, 20, 1.0, name) for one in (held, free))
        shares.append(np.divide(*(colour_error(array(picture), flats) for picture in pictures)))
    assert np.ptp(shares) < 0.15 and min(shares) > 0.05 and max(shares) < 0.45


def test_a_flow_model_starts_where_its_img2img_does_and_takes_the_bridge_sampler():
    from comfy.sample import sample_custom
    from comfy.samplers import calculate_sigmas, sampler_object
    from families import analytic_backbone

    from sketchbridge.host.sampler import BridgeKSampler, sigmas_for

    for family in "SD-v1.5", "SD3":
        backbone = analytic_backbone(family)
        run, model_sampling = (
            small_run(backbone, None, Strengths()),
            backbone.patcher.get_model_object("model_sampling"),
        )
        at_denoise_07 = calculate_sigmas(model_sampling, "simple", 100)[29]
        assert run.model.noise_levels.sigma(run.sigmas[0]) == pytest.approx(float(at_denoise_07), rel=0.03)
    sigmas, noise = sigmas_for(api.Sampling(6), backbone.patcher)[:-1], torch.randn(1, 16, 8, 8)
    ours, theirs = (
        sample_custom(backbone.patcher, noise, 1, one, sigmas, backbone.positive, backbone.negative, 0 * noise)
        for one in (BridgeKSampler(api.Sampling(6)), sampler_object("euler"))
    )
    assert torch.allclose(ours, theirs, atol=1e-3)


def test_what_cannot_work_is_refused_by_name(tmp_path):
    from comfy_extras.nodes_model_advanced import ModelSamplingDiscrete
    from families import UNET, patcher_of, random_backbone

    plain = random_backbone("SD-v1.5")
    with pytest.raises(ValueError, match="is Stable_Zero123, which does not draw"):
        replace(plain, patcher=patcher_of("Stable_Zero123", UNET))
    with pytest.raises(ValueError, match="4 latent channels, but Flux's has 16"):
        replace(random_backbone("Flux"), vae=plain.vae)
    with pytest.raises(ValueError, match="positive is 2048 wide"):
        replace(plain, positive=[[torch.zeros(1, 77, 2048), {}]])
    with pytest.raises(ValueError, match="from image to image"):
        replace(plain, patcher=ModelSamplingDiscrete().patch(plain.patcher, "img_to_img_flow", False)[0]).model("image")
    with pytest.raises(ValueError, match="is SDXL, but a tuned bridge needs SD-v1"):
        random_backbone("SDXL").with_bridge(tmp_path)
    inpainting = replace(plain, patcher=patcher_of("SD15", UNET | {"in_channels": 9}))
    assert small_run(inpainting, api.Sampling(1), Strengths()).sample(Noise(0, "image"))[0].std() > 0
    with pytest.raises(ValueError, match="inpainting checkpoint"):
        inpainting.with_bridge(tmp_path)


@pytest.mark.parametrize("name", [None, "euler_ancestral", "dpmpp_2m"])
def test_an_edit_that_changes_no_layer_replays_the_picture(name):
    from families import random_backbone

    from sketchbridge.benchmark.core import core_sampling
    from sketchbridge.edits.redraw import _replay

    sampling = replace(core_sampling(name), steps=3) if name else api.Sampling(3, eta=1.0)
    runs = [small_run(random_backbone("SD-v1.5"), sampling, Strengths()) for _ in range(2)]
    state, everywhere = torch.randn(1, 4, 16, 16), np.ones((128, 128), bool)
    assert (_replay(*runs, state, everywhere, ~everywhere, Noise(0, "edit")) - state).abs().max() < 1e-4


def test_every_sampler_of_cores_draws_on_a_checkpoint_and_on_a_small_network(analytic):
    from comfy.samplers import SAMPLER_NAMES

    from sketchbridge.benchmark.core import core_sampling

    for name in SAMPLER_NAMES:
        for backbone in analytic, api.SmallNetworks():
            model = backbone.model("palette")
            given = model.condition(Layers.from_palette(read(shapes(64, 2)), flat_shapes(64)))
            run = GuidedSampler(model, given, model.settings.levels.resolve(core_sampling(name), 4))
            assert run.sample(Noise(0, "palette"))[0].std() > 5, name


def test_a_four_step_sampler_drives_every_pass(analytic):
    from analytic import denoiser_of

    from sketchbridge.benchmark.core import core_sampling

    options = {"steps": 4, "sampling": core_sampling("lcm"), "backbone": replace(analytic, cfg=1.0)}
    seen, picture = denoiser_of(analytic).sigmas, api.render(*LAYERS, **options)
    assert len(seen) == 4
    api.render(LAYERS[0], **options)
    assert len(seen) == 4 + 8, "Flats are proposed, and then the picture is drawn."
    ring = shapes(384).copy()
    ring[8:50, 8:50], ring[11:47, 11:47] = 0, 255
    denoiser_of(analytic)
    api.edit_layers(picture, *LAYERS, new_sketch=image(ring), **options)
    assert len(seen) in (8, 12) and len(set(seen)) == 8


@pytest.mark.parametrize("name", ["lcm", "heun", "dpmpp_2m_cfg_pp"])
def test_an_edit_keeps_texture_under_cores_samplers(name, analytic):
    from sketchbridge.benchmark.core import core_sampling

    red = (flat_shapes(384) == RED).all(-1)
    grain = resize(np.random.default_rng(0).normal(0, 14, (16, 16)), (384, 384))
    picture = image((flat_shapes(384) + grain[..., None]).clip(0, 255).astype(np.uint8))
    new = image(np.where(red[..., None], np.uint8([60, 90, 190]), flat_shapes(384)))
    edited = api.edit_layers(picture, *LAYERS, new_palette=new, sampling=core_sampling(name), backbone=analytic)[0]
    assert np.corrcoef(array(edited)[red].mean(1), grain[red])[0, 1] > 0.7


@pytest.mark.parametrize("sampler", [None, "dpmpp_2m_sde"])
def test_a_batch_goes_through_together_as_far_as_memory_allows(sampler, analytic, monkeypatch):
    from analytic import denoiser_of
    from comfy import model_management

    from sketchbridge.benchmark.core import core_sampling

    sketches = torch.cat([LAYERS[0], LAYERS[0].flip(1), LAYERS[0].flip(2)])
    options = {"steps": 2, "backbone": replace(analytic, cfg=1.0), "sampling": sampler and core_sampling(sampler)}
    room = 1.6 * analytic.patcher.model.memory_required([2, 4, 48, 48])
    analytic.model("image"), api.render(*LAYERS, **options)
    for fitting, sizes in (9, {3}), (2, {1, 2}):
        monkeypatch.setattr(model_management, "get_free_memory", lambda *_, n=fitting, **__: n * room)
        batches, together = denoiser_of(analytic).batches, api.render(sketches, **options)
        assert set(batches) == sizes
        alone = api.render(sketches[1:2], first_item=1, **options)
        assert (together[1:2] - alone).abs().max() <= 2 / 255 < (together[:1] - alone).abs().mean()
