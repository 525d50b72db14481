"""An SD-v1.5 checkpoint as a backbone: as it is, or tuned as a bridge."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import comfy.sd
import torch
from comfy import latent_formats, supported_models
from comfy.model_patcher import ModelPatcher
from comfy.samplers import KSAMPLER, CFGGuider
from torch import Tensor

from ..backbones.base import Brief, Result, Work
from ..backbones.stock import StockModel
from ..drawing.sizes import Size, fitted, with_area
from ..formats.tensors import to_tensor
from ..networks import adapter, weights
from ..samplers.guidance import around_joint, blend

_LATENTS = latent_formats.SD15()
# Below this level the picture's content is settled, and a second pass for CFG buys nothing (Kynkäänniemi et al. 2024).
_LOWEST_CFG_SIGMA = 0.6
_SIDE = 512


def check_sd15(model: ModelPatcher) -> None:
    config = model.model.model_config
    if type(config) is not supported_models.SD15:
        raise ValueError(f"The model is {type(config).__name__}, but this needs SD-v1.5. Load an SD-v1.5 checkpoint.")


def load_checkpoint(path: Path) -> tuple[ModelPatcher, comfy.sd.CLIP, comfy.sd.VAE]:
    model, clip, vae, _ = comfy.sd.load_checkpoint_guess_config(str(path))
    check_sd15(model)
    return model, clip, vae


@torch.no_grad()
def encode(vae: comfy.sd.VAE, pixels: Tensor) -> Tensor:
    """Pixels in [-1, 1] to a latent at the VAE's own scale."""
    return vae.encode(pixels.movedim(1, -1) / 2 + 0.5).float().cpu()


def encode_state(vae: comfy.sd.VAE, pixels: Tensor) -> Tensor:
    return _LATENTS.process_in(encode(vae, pixels))


@dataclass(frozen=True)
class Bridge:
    """A tuned stage: the user's model with our LoRA added, and the weights that let the condition in."""

    patcher: ModelPatcher
    entry: Tensor


@dataclass(frozen=True)
class SD15:
    patcher: ModelPatcher
    vae: comfy.sd.VAE
    positive: list[Any]
    negative: list[Any]
    cfg: float = 7.0
    control_net: Any = None
    control_strength: float = 1.0
    bridges: Mapping[str, Bridge] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_sd15(self.patcher)
        if self.vae.latent_channels != 4:
            raise ValueError(
                f"The VAE has {self.vae.latent_channels} latent channels, but SD-v1.5's has 4. Connect that."
            )
        for name, prompt in ("positive", self.positive), ("negative", self.negative):
            if other := {part[0].shape[-1] for part in prompt} - {768}:
                raise ValueError(
                    f"{name} is {other.pop()} wide, but SD-v1.5's text is 768. Encode it with this model's CLIP."
                )

    def with_bridge(self, path: Path) -> "SD15":
        stage = weights.read_header(path, "bridge")["architecture"]["stage"]
        lora = weights.read_tensors(path)
        entry = lora.pop(adapter.ENTRY).float()
        patcher, _ = comfy.sd.load_lora_for_models(self.patcher, None, lora, 1.0, 0.0)
        return replace(self, bridges={**self.bridges, stage: Bridge(patcher, entry)})

    def model(self, stage: str) -> "SD15Model":
        return BridgeModel(self, stage) if stage in self.bridges else SD15Model(self, stage)


class SD15Model(StockModel):
    multiple = 8
    least_context = 384
    colour_axes = torch.tensor(_LATENTS.latent_rgb_factors)

    def __init__(self, source: SD15, stage: str) -> None:
        super().__init__(stage)
        self.source, sampling = source, source.patcher.get_model_object("model_sampling")
        self.limits = float(sampling.sigma_min), float(sampling.sigma_max)

    def working_size(self, canvas: Size) -> Size:
        """A draft gives only lines or flats, so it gains nothing from more than the model's own size."""
        return (fitted if self.stage == "image" else with_area)(canvas, _SIDE, self.multiple)

    def origin(self, brief: Brief) -> Tensor:
        if self.stage == "sketch":
            return torch.zeros(1, 4, *(side // 8 for side in brief.ink.shape))
        return super().origin(brief)

    def encode(self, pixels: Tensor) -> Tensor:
        return encode_state(self.source.vae, pixels)

    @torch.no_grad()
    def decode(self, state: Tensor) -> Tensor:
        return self.source.vae.decode(_LATENTS.process_out(state)).movedim(-1, 1).float() * 2 - 1

    def _prompts(self, brief: Brief) -> tuple[list[Any], list[Any]]:
        source = self.source
        if source.control_net is None or not brief.ink.any():
            return source.positive, source.negative
        from nodes import ControlNetApplyAdvanced

        # Scribble, line-art and Canny ControlNets all take light lines on black.
        hint, strength = (
            brief.coverage().movedim(1, -1).expand(-1, -1, -1, 3),
            source.control_strength * brief.sketch_strength,
        )
        return ControlNetApplyAdvanced().apply_controlnet(
            source.positive, source.negative, source.control_net, hint, strength, 0.0, 1.0, source.vae
        )

    def _passes(self, brief: Brief, origin: Tensor) -> tuple[ModelPatcher, dict[tuple[bool, bool], float]]:
        """The model to run, and the weight of each pass in a step."""
        return self.source.patcher, around_joint(1, 1)

    def run(self, brief: Brief, origin: Tensor, sigmas: list[float], work: Work[Result]) -> Result:
        patcher, passes = self._passes(brief, origin)
        guider, results = CFGGuider(patcher), []
        guider.set_conds(*self._prompts(brief))

        def sampler(model: Any, x: Tensor, levels: Tensor, extra_args: dict[str, Any], **unused: Any) -> Tensor:
            def denoise(u: Tensor, sigma: float, done: float) -> Tensor:
                guider.set_cfg(self.source.cfg if sigma > _LOWEST_CFG_SIGMA else 1.0)
                return blend(model(u.repeat(len(x), 1, 1, 1), u.new_full((len(x),), sigma), **extra_args), passes)

            results.append(work(denoise, x.device))
            return x

        # The guider loads the model, its LoRAs and ControlNets, and clears up after them. The state is our own.
        blank = origin.new_zeros(len(passes), *origin.shape[1:])
        guider.sample(blank, blank, KSAMPLER(sampler), torch.tensor(sigmas), disable_pbar=True, seed=0)
        return results[0]


class BridgeModel(SD15Model):
    line_pull = 0.0
    loosening = 0.5

    def __init__(self, source: SD15, stage: str) -> None:
        super().__init__(source, stage)
        self.bridge, self.starts = source.bridges[stage], (self.starts[0], self.limits[1])

    def origin(self, brief: Brief) -> Tensor:
        return super().origin(brief) if self.stage == "sketch" else self.encode(to_tensor(brief.palette))

    def _passes(self, brief: Brief, origin: Tensor) -> tuple[ModelPatcher, dict[tuple[bool, bool], float]]:
        passes, ink = around_joint(brief.sketch_strength, brief.stroke_strength), brief.coverage()
        given = [adapter.condition(origin * (paint and self.stage == "image"), ink * lines) for lines, paint in passes]
        patcher = self.bridge.patcher.clone()
        on_device = partial(Tensor.to, device=patcher.load_device)
        patcher.set_model_input_block_patch(
            adapter.entry_patch(on_device(torch.cat(given)), on_device(self.bridge.entry))
        )
        return patcher, passes
