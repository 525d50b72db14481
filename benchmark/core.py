"""What the benchmark runs in ComfyUI itself: what users have without Sketchbridge, and models that are formulas."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import comfy.controlnet
import comfy.samplers
import comfy.sd
import comfy.utils
import nodes
import torch
from comfy import latent_formats, supported_models
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from ..host import checkpoint
from ..host.checkpoint import Checkpoint, load_checkpoint
from ..host.guider import opened
from ..host.latents import LatentCodec
from ..host.sampler import sampling_from
from ..samplers.levels import Sampling

type Formula = Callable[[Tensor, Tensor], Tensor]
"""(u, sigma) -> x0"""


class Core:
    def __init__(self, checkpoint: Path, control_net: Path | None) -> None:
        self.model, self.clip, self.vae = load_checkpoint(checkpoint)
        self.control_net = comfy.controlnet.load_controlnet(str(control_net)) if control_net else None

    def backbone(self, prompt: str) -> Checkpoint:
        positive, negative = (nodes.CLIPTextEncode().encode(self.clip, text)[0] for text in (prompt, ""))
        return Checkpoint(self.model, self.vae, positive, negative)


def img2img(
    given: Checkpoint, image: Tensor, lines: Tensor, seed: int, steps: int, denoise: float, name: str
) -> Tensor:
    if given.control_net:
        apply = nodes.ControlNetApplyAdvanced().apply_controlnet
        positive, negative = apply(given.positive, given.negative, given.control_net, lines, 1.0, 0.0, 1.0)
        given = replace(given, positive=positive, negative=negative)
    return ksampler(given, nodes.VAEEncode().encode(given.vae, image)[0]["samples"], seed, steps, denoise, name)


def ksampler(given: Checkpoint, latent: Tensor, seed: int, steps: int, denoise: float, name: str) -> Tensor:
    """KSampler with the sampler of that name, and VAEDecode."""
    (drawn,) = nodes.KSampler().sample(
        given.patcher,
        seed,
        steps,
        given.cfg,
        name,
        "normal",
        given.positive,
        given.negative,
        {"samples": latent},
        denoise,
    )
    return nodes.VAEDecode().decode(given.vae, drawn)[0]


def core_sampling(name: str) -> Sampling | None:
    return sampling_from(comfy.samplers.sampler_object(name), None)


def load_codec(path: Path, latent_format: str) -> LatentCodec:
    """A VAE's file, and the name of one of ComfyUI's latent formats."""
    return LatentCodec(comfy.sd.VAE(comfy.utils.load_torch_file(str(path))), getattr(latent_formats, latent_format)())


def formula_backbone(formula: Formula, codec: LatentCodec) -> Checkpoint:
    """An SD-v1.5 model whose UNet is never run, with the codec's latents."""
    shape: dict[str, Any] = {"image_size": 32, "in_channels": 4, "out_channels": 4, "model_channels": 32}
    shape |= {"num_res_blocks": [1], "channel_mult": [1], "transformer_depth": [0], "transformer_depth_output": [0, 0]}
    shape |= {"transformer_depth_middle": -1, "context_dim": 768, "use_spatial_transformer": True}
    model = ModelPatcher(supported_models.SD15(shape).get_model({}), torch.device("cpu"), torch.device("cpu"))
    model.set_model_unet_function_wrapper(lambda _, args: formula(args["input"], args["timestep"].view(-1, 1, 1, 1)))
    model.model.latent_format = codec.format
    prompt = [[torch.zeros(1, 77, 768), {}]]
    return Checkpoint(model, codec.vae, prompt, prompt)


@contextmanager
def comfyui_seconds() -> Iterator[list[float]]:
    """The times of the calls into ComfyUI: its VAE, and its guider as that loads, runs and unloads the model."""
    seconds: list[float] = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **named: Any) -> Any:
            started, result = time.perf_counter(), function(*arguments, **named)
            seconds.append(time.perf_counter() - started)
            return result

        return run

    @contextmanager
    def timed_guider(*arguments: Any) -> Iterator[Any]:
        with ExitStack() as run:
            yield timed(run.enter_context)(opened(*arguments))
            timed(run.close)()

    calls = {comfy.sd.VAE: ("encode", "decode"), comfy.samplers.KSamplerX0Inpaint: ("__call__",)}
    with ExitStack() as stack:
        stack.enter_context(patch.object(checkpoint, "opened", timed_guider))
        for owner, names in calls.items():
            for name in names:
                stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        yield seconds
