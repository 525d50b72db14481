"""ComfyUI's guider as a context manager."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from comfy.samplers import KSAMPLER, CFGGuider
from greenlet import getcurrent, greenlet
from torch import Tensor


@contextmanager
def opened(guider: CFGGuider, like: Tensor, sigmas: Sequence[float]) -> Iterator[partial[Tensor]]:
    """The guider's (latent, sigma) -> x0, for latents of the shape of `like`. Its keywords hold the model's options.

    A guider loads the model with its LoRAs and ControlNets, calls a sampler, and clears up. Its steps
    change between versions and other packs wrap them, so it runs whole, and is paused inside that call.
    A greenlet does so on this thread, where torch's modes and the current device are set.
    """
    caller, blank = getcurrent(), torch.zeros_like(like)

    def pause(model: Any, x: Tensor, levels: Tensor, extra_args: dict[str, Any], **unused: Any) -> Tensor:
        caller.switch(partial(model, **extra_args))
        return x

    run = greenlet(
        partial(guider.sample, blank, blank, KSAMPLER(pause), torch.tensor(sigmas), disable_pbar=True, seed=0)
    )
    run.gr_context = caller.gr_context
    predict = run.switch()
    try:
        yield predict
    finally:
        run.switch()
