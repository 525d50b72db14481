"""A user's checkpoint as a backbone: any image model as it is, or SD-v1.5 tuned as a bridge."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import comfy.sd
import torch
from comfy import model_management
from comfy.model_patcher import ModelPatcher, set_model_options_post_cfg_function
from comfy.samplers import CFGGuider
from torch import Tensor

from ..backbones.base import Guidance
from ..backbones.stock import StockModel
from ..drawing.layers import Layers
from ..drawing.sizes import Size
from ..networks import adapter, weights
from ..networks.conditioning import Conditioning, per_item
from ..samplers.levels import Sampling
from . import families
from .guider import opened
from .latents import LatentCodec, as_latent, as_state
from .noise_levels import SD15_RANGE, NoiseLevels
from .prompts import Window

# Below this level of SD-v1.5's the picture's content is settled, and a second pass for CFG buys nothing
# (Kynkäänniemi et al. 2024).
_LOWEST_CFG_LEVEL = 0.6
# A patch that sets any of these counts on the negative prompt's pass.
_CFG_PATCHES = (
    "sampler_pre_cfg_function",
    "sampler_cfg_function",
    "sampler_post_cfg_function",
    "sampler_calc_cond_batch_function",
    "disable_cfg1_optimization",
)
# Core runs latents together if this many times their estimated memory is free.
_HEADROOM = 1.5
# Each item's layers wait in the computer's own memory meanwhile.
_MAX_TOGETHER = 16


def load_checkpoint(path: Path) -> tuple[ModelPatcher, comfy.sd.CLIP, comfy.sd.VAE]:
    return comfy.sd.load_checkpoint_guess_config(str(path))[:3]


@dataclass(frozen=True)
class Bridge:
    """A tuned stage: the user's model with our LoRA added, and the weights that let the condition in."""

    patcher: ModelPatcher
    entry: Tensor


@dataclass(frozen=True)
class Checkpoint:
    patcher: ModelPatcher
    vae: comfy.sd.VAE
    positive: list[Any]
    negative: list[Any]
    cfg: float = 7.0
    control_net: Any = None
    control_strength: float = 1.0
    bridges: Mapping[str, Bridge] = field(default_factory=dict)

    def __post_init__(self) -> None:
        families.check_draws(self.patcher, self.vae)
        families.check_prompt(self.patcher, "positive", self.positive)
        families.check_prompt(self.patcher, "negative", self.negative)

    def with_bridge(self, path: Path) -> Self:
        families.check_tunable(self.patcher)
        stage = weights.read_header(path, "bridge")["architecture"]["stage"]
        lora = weights.read_tensors(path)
        entry = lora.pop(adapter.ENTRY).float()
        patcher, _ = comfy.sd.load_lora_for_models(self.patcher, None, lora, 1.0, 0.0)
        return replace(self, bridges={**self.bridges, stage: Bridge(patcher, entry)})

    def model(self, stage: str) -> "CheckpointModel":
        return BridgeModel(self, stage) if stage in self.bridges else CheckpointModel(self, stage)


class CheckpointModel(StockModel):
    """ComfyUI binds prompts, ControlNet hints and patches as it loads a model, so the conditioning acts there.

    Its settings hold SD-v1.5's noise levels, which `levels` carries over to the model's own.
    """

    codec: LatentCodec
    guider: CFGGuider
    """That of the run under way."""
    sampler_options: dict[str, Any] | None
    """Set by one of core's samplers, if it drives that run."""
    toward_negative: Tensor
    """Under such a sampler: the negative prompt's last estimate, less the guided one."""

    def __init__(self, source: Checkpoint, stage: str) -> None:
        patcher = source.patcher
        super().__init__(stage, SD15_RANGE, families.native_side(patcher), source.vae.spacial_compression_encode())
        self.source, self.device = source, patcher.load_device
        self.codec = LatentCodec(source.vae, patcher.get_model_object("latent_format")).with_colours()
        self.noise_levels = NoiseLevels(patcher.get_model_object("model_sampling"))
        patched = any(map(patcher.model_options.get, _CFG_PATCHES))
        self._lowest_cfg_level = 0.0 if patched else self.noise_levels.like_sd15(_LOWEST_CFG_LEVEL)

    def levels(self, sampling: Sampling, realism: float) -> list[float]:
        """Exact sigmas are the model's own, as core's schedulers give them."""
        own = self.noise_levels
        if sampling.sigmas:
            levels = [own.level(sigma) for sigma in sampling.sigmas]
        else:
            levels = [own.like_sd15(level) for level in super().levels(sampling, realism)[:-1]]
        return Sampling(0, sigmas=levels).levels(0, 0, own.range)

    def _state_shape(self, size: Size) -> list[int]:
        return [self.codec.format.latent_channels, *(side // self.settings.sizing.multiple for side in size)]

    def capacity(self, canvas: Size) -> int:
        patcher, shape = self.source.patcher, self._state_shape(self.settings.sizing.working_size(canvas))
        free = model_management.get_free_memory(self.device) - (patcher.model_size() - patcher.loaded_size())
        # Each item goes through with both prompts.
        each = _HEADROOM * patcher.model.memory_required([2, *shape])
        return min(max(int(free / each), 1), _MAX_TOGETHER)

    def origin(self, conditioning: Conditioning, sketch_strength: float = 1.0) -> Tensor:
        if not self.stage.takes_ink:
            return torch.zeros(len(conditioning), *self._state_shape(conditioning.size))
        return super().origin(conditioning, sketch_strength)

    @contextmanager
    def loaded(self, conditioning: Conditioning, sigmas: Sequence[float]) -> Iterator[Conditioning]:
        assert conditioning.origin is not None
        self.guider, self.sampler_options = CFGGuider(self._patcher(conditioning)), None
        self.guider.set_conds(*self._prompts(conditioning))
        like = as_latent(conditioning.origin, self.codec.format)
        with opened(self.guider, like, [self.noise_levels.sigma(level) for level in sigmas]) as self._predict:
            yield conditioning

    def denoise(self, state: Tensor, sigma: float, conditioning: Conditioning) -> Tensor:
        options, own = self._predict.keywords["model_options"], self.noise_levels
        if self.sampler_options is not None:
            both = self.sampler_options.get("disable_cfg1_optimization", False)
            options = set_model_options_post_cfg_function(dict(options), self._note_negative, both)
        settled = self.sampler_options is None and sigma <= self._lowest_cfg_level
        self.guider.set_cfg(1.0 if settled else self.source.cfg)
        latent = as_latent(state * own.scale(sigma), self.codec.format)
        return as_state(self._predict(latent, state.new_full((len(state),), own.sigma(sigma)), model_options=options))

    def _note_negative(self, args: dict[str, Any]) -> Tensor:
        self.toward_negative = as_state(args["uncond_denoised"] - args["denoised"])
        return args["denoised"]

    def _patcher(self, conditioning: Conditioning) -> ModelPatcher:
        return self.source.patcher

    def _prompts(self, conditioning: Conditioning) -> tuple[list[Any], list[Any]]:
        source, (positive, negative) = self.source, (self.source.positive, self.source.negative)
        if conditioning.place is not None:
            _, rows, columns = self._state_shape(conditioning.size)
            window = Window(conditioning.place, conditioning.size, (rows, columns))
            positive, negative = window.fitted(positive), window.fitted(negative)
        if source.control_net is None or not conditioning.has_ink.any():
            return positive, negative
        from nodes import ControlNetApplyAdvanced

        # Scribble, line-art and Canny ControlNets all take light lines on black. A pass without the sketch sees none.
        hint = (conditioning.ink * per_item(conditioning.has_ink > 0)).movedim(1, -1).expand(-1, -1, -1, 3)
        strength = source.control_strength * float(conditioning.has_ink.max())
        return ControlNetApplyAdvanced().apply_controlnet(
            positive, negative, source.control_net, hint, strength, 0.0, 1.0, source.vae
        )


class BridgeModel(CheckpointModel):
    def __init__(self, source: Checkpoint, stage: str) -> None:
        super().__init__(source, stage)
        self.bridge, levels = source.bridges[stage], self.settings.levels
        from_the_top = replace(levels, first=(levels.first[0], self.settings.sigma_range[1]))
        self.settings = replace(self.settings, levels=from_the_top, guidance=Guidance(stroke_falloff=0.5))

    def origin_pixels(self, conditioning: Conditioning, sketch_strength: float) -> Tensor:
        """The palette alone: the lines come in through the adapter."""
        return conditioning.palette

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
