"""What a piece of work costs: wall time, network passes and peak memory."""

import ctypes
import gc
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil
import torch
from torch import nn


@dataclass
class Cost:
    seconds: float = 0.0
    passes: int = 0
    network_seconds: float = 0.0
    memory: float = 0.0
    """The peak in MB above the start: on an accelerator its own memory, otherwise the process's."""


@contextmanager
def _peak_memory(cost: Cost, device: torch.device) -> Iterator[None]:
    gc.collect()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        start = torch.cuda.memory_allocated()
        yield
        cost.memory = (torch.cuda.max_memory_allocated() - start) / 1e6
        return
    # glibc keeps freed memory, which would hide the needs of whatever runs second.
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
    process, stop = psutil.Process(), threading.Event()
    start = process.memory_info().rss

    def poll() -> None:
        while not stop.wait(0.005):
            cost.memory = max(cost.memory, (process.memory_info().rss - start) / 1e6)

    (thread := threading.Thread(target=poll)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def measured(
    device: torch.device, denoisers: Sequence[nn.Module] = (), codecs: Sequence[nn.Module] = ()
) -> Iterator[Cost]:
    """A pass is one picture through one of `denoisers`. Their time and that of `codecs` is the networks' time."""
    cost = Cost()

    def now() -> float:
        if device.type != "cpu":
            torch.accelerator.synchronize()
        return time.perf_counter()

    def enter(module: nn.Module, inputs: Any) -> None:
        cost.passes += len(inputs[0]) if module in denoisers else 0
        cost.network_seconds -= now()

    def leave(*unused: Any) -> None:
        cost.network_seconds += now()

    networks = [*denoisers, *codecs]
    hooks = [
        hook for net in networks for hook in (net.register_forward_pre_hook(enter), net.register_forward_hook(leave))
    ]
    try:
        with _peak_memory(cost, device):
            started = now()
            yield cost
            cost.seconds = now() - started
    finally:
        for hook in hooks:
            hook.remove()
