"""Where a network runs, and in which number format."""

import torch
from torch import nn


class Placement:
    """Keeps networks on one device: the one named, or the machine's accelerator if it has one.

    `dtype` is the number format that they run in: the one named, or the fastest that the device has.
    """

    def __init__(self, device: torch.device | str | None = None, dtype: torch.dtype | None = None) -> None:
        try:
            self.device = torch.device(device or torch.accelerator.current_accelerator(check_available=True) or "cpu")
            torch.empty(0, device=self.device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"The device {device} cannot be used: {error}") from error
        self.dtype = dtype or fast_dtype(self.device)

    def __call__(self, network: nn.Module, memory: int) -> torch.device:
        """Put a network where it runs, with room for `memory` bytes of activations."""
        network.to(self.device)
        return self.device


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.bfloat16 if native else torch.float32
