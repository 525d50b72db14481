"""An SD-v1.5 checkpoint: our image stage against core's img2img, with and without ControlNet."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from .. import api
from ..stages.shading import REALISM
from . import peers
from .cost import measured
from .setting import BASELINES, Case, Method, Setting, Table
from .speed import edit_against_render

_SIDE = 512


@torch.inference_mode()
def sd15(setting: Setting) -> Iterator[Table]:
    options = setting.options
    if not options.checkpoint:
        raise ValueError("The sd15 part needs an SD-v1.5 checkpoint. Give one with --checkpoint.")
    from .core import Core, core_sampling, img2img

    core, cases = Core(options.checkpoint, options.controlnet), setting.cases(_SIDE, options.sd15_count)
    prompted = {
        name: core.backbone(options.prompt.replace("{subject}", name)) for name in {case.subject for case in cases}
    }
    first = prompted[cases[0].subject]
    model = first.model("image")

    def ours(control: Any) -> Method:
        return lambda case, seed: api.render(
            *case.layers, seed, backbone=replace(prompted[case.subject], control_net=control)
        )

    def theirs(control: Any, steps: int, denoise: float, sampler: str = "euler", cfg: float = 7.0) -> Method:
        def method(case: Case, seed: int) -> Tensor:
            (sketch, palette), given = case.layers, replace(prompted[case.subject], control_net=control, cfg=cfg)
            return img2img(given, palette * (0.5 + 0.5 * sketch), 1 - sketch, seed, steps, denoise, sampler)

        return method

    def ilvr(case: Case, seed: int) -> Tensor:
        return peers.img2img(prompted[case.subject].model("image"), 20, model.settings.start(REALISM), 8)(case, seed)

    # Seven steps with CFG are the nearest to our thirteen passes. Denoise changes the picture and not the cost.
    sweep = [(steps, share) for steps in (20, 7) for share in ([0.7] if options.timing_only else [0.55, 0.7, 0.85])]
    methods: dict[str, Method] = {}
    for label, control in [("", None), *[(" + ControlNet", core.control_net)] * bool(core.control_net)]:
        methods[f"Palette2RGB{label}"] = ours(control)
        methods |= {
            f"img2img{label}, {steps} steps, denoise {share}": theirs(control, steps, share) for steps, share in sweep
        }
    if options.timing_only:
        # Without a LoRA that was distilled for them, so few steps have a cost but no picture worth judging.
        methods["Palette2RGB, lcm, 4 steps, CFG 1"] = lambda case, seed: api.render(
            *case.layers, seed, steps=4, sampling=core_sampling("lcm"), backbone=replace(first, cfg=1.0)
        )
        methods["img2img, lcm, 4 steps, CFG 1"] = theirs(None, 4, 0.7, "lcm", 1.0)
    else:
        methods |= {"ILVR, N = 8, 20 steps": ilvr, **BASELINES}
    api.render(*cases[0].layers, steps=1, backbone=replace(first, control_net=core.control_net))
    vae = core.vae.first_stage_model
    codecs = [*vae.children(), *([core.control_net.control_model] if core.control_net else [])]
    networks = [core.model.model.diffusion_model], codecs
    table = setting.compare("SD-v1.5", methods, cases, None if options.timing_only else _SIDE, *networks)
    yield table
    yield _realism_control(setting, core, cases[0], table.rows["img2img, 20 steps, denoise 0.7"]["Seconds"])
    yield edit_against_render(setting, "Edits on SD-v1.5", first, repeats=1)


def _realism_control(setting: Setting, core: Any, case: Case, sampling_seconds: float) -> Table:
    """Timed alone, as the difference between two whole runs is smaller than their noise."""
    from ..host.realism import with_realism

    table, latent = Table("RealismControl"), torch.zeros(1, 4, _SIDE // 8, _SIDE // 8, device=setting.device)
    for mode in "edge-aware", "low-pass":
        with measured(setting.device) as setup:
            patched = with_realism(core.model, core.vae, case.layers[1], 0.5, mode=mode)
        with measured(setting.device) as steps:
            for _ in range(20):
                patched.model_options["sampler_post_cfg_function"][-1](
                    {"denoised": latent, "uncond_denoised": latent.clone(), "sigma": latent.new_ones(1)}
                )
        share = 100 * steps.seconds / sampling_seconds
        table.rows[mode] = {
            "Seconds, once for a reference": setup.seconds,
            "Seconds in 20 steps": steps.seconds,
            "% of img2img": share,
        }
    return table
