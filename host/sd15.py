"""An SD-v1.5 checkpoint as a backbone: as it is, or tuned as a bridge."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import comfy.sd
import torch
from comfy import latent_formats, supported_models
from comfy.model_patcher import ModelPatcher
from comfy.samplers import CFGGuider
from torch import Tensor

from ..backbones.base import Codec, Guidance
from ..backbones.stock import StockModel
from ..drawing.layers import Layers
from ..networks import adapter, weights
from ..networks.conditioning import Conditioning, per_item
from .guider import opened

_LATENTS = latent_formats.SD15()
# Below this level the picture's content is settled, and a second pass for CFG buys nothing (Kynkäänniemi et al. 2024).
_LOWEST_CFG_SIGMA = 0.6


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


class LatentCodec(Codec):
    colour_axes = torch.tensor(_LATENTS.latent_rgb_factors)

    def __init__(self, vae: comfy.sd.VAE) -> None:
        self.vae = vae

    def encode(self, pixels: Tensor) -> Tensor:
        return _LATENTS.process_in(encode(self.vae, pixels))

    @torch.no_grad()
    def decode(self, state: Tensor) -> Tensor:
        return self.vae.decode(_LATENTS.process_out(state)).movedim(-1, 1).float() * 2 - 1

    def clip(self, state: Tensor) -> Tensor:
        return state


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
    """ComfyUI binds prompts, ControlNet hints and patches as it loads a model, so the conditioning acts there."""

    def __init__(self, source: SD15, stage: str) -> None:
        sampling = source.patcher.get_model_object("model_sampling")
        super().__init__(stage, (float(sampling.sigma_min), float(sampling.sigma_max)))
        self.source, self.codec, self.device = source, LatentCodec(source.vae), source.patcher.load_device

    def origin(self, conditioning: Conditioning, sketch_strength: float = 1.0) -> Tensor:
        if not self.stage.takes_ink:
            return torch.zeros(len(conditioning), 4, *(side // 8 for side in conditioning.ink.shape[2:]))
        return super().origin(conditioning, sketch_strength)

    @contextmanager
    def loaded(self, conditioning: Conditioning, sigmas: Sequence[float]) -> Iterator[Conditioning]:
        assert conditioning.origin is not None
        self._guider = CFGGuider(self._patcher(conditioning))
        self._guider.set_conds(*self._prompts(conditioning))
        with opened(self._guider, conditioning.origin, sigmas) as self._predict:
            yield conditioning

    def denoise(self, state: Tensor, sigma: float, conditioning: Conditioning) -> Tensor:
        self._guider.set_cfg(self.source.cfg if sigma > _LOWEST_CFG_SIGMA else 1.0)
        return self._predict(state, state.new_full((len(state),), sigma))

    def _patcher(self, conditioning: Conditioning) -> ModelPatcher:
        return self.source.patcher

    def _prompts(self, conditioning: Conditioning) -> tuple[list[Any], list[Any]]:
        source = self.source
        if source.control_net is None or not conditioning.has_ink.any():
            return source.positive, source.negative
        from nodes import ControlNetApplyAdvanced

        # Scribble, line-art and Canny ControlNets all take light lines on black. A pass without the sketch sees none.
        hint = (conditioning.ink * per_item(conditioning.has_ink > 0)).movedim(1, -1).expand(-1, -1, -1, 3)
        strength = source.control_strength * float(conditioning.has_ink.max())
        return ControlNetApplyAdvanced().apply_controlnet(
            source.positive, source.negative, source.control_net, hint, strength, 0.0, 1.0, source.vae
        )


class BridgeModel(SD15Model):
    def __init__(self, source: SD15, stage: str) -> None:
        super().__init__(source, stage)
        self.bridge, levels = source.bridges[stage], self.settings.levels
        from_the_top = replace(levels, first=(levels.first[0], self.settings.sigma_range[1]))
        self.settings = replace(self.settings, levels=from_the_top, guidance=Guidance(stroke_falloff=0.5))

    def origin(self, conditioning: Conditioning, sketch_strength: float = 1.0) -> Tensor:
        """The palette alone: the lines come in through the adapter."""
        return super().origin(conditioning, 0.0)

    def condition(self, layers: Layers, intensity: float = 0.0) -> Conditioning:
        given = super().condition(layers, intensity)
        return replace(given, has_palette=given.has_palette * self.stage.takes_palette)

    def _patcher(self, conditioning: Conditioning) -> ModelPatcher:
        assert conditioning.origin is not None
        given = adapter.condition(
            conditioning.origin * per_item(conditioning.has_palette), conditioning.ink * per_item(conditioning.has_ink)
        )
        patcher = self.bridge.patcher.clone()
        patcher.set_model_input_block_patch(
            adapter.entry_patch(given.to(self.device), self.bridge.entry.to(self.device))
        )
        return patcher
