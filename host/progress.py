"""ComfyUI's progress bar, previews and cancel button."""

import time
from collections.abc import Callable

from comfy import model_management
from comfy.cli_args import LatentPreviewMethod, args
from comfy.utils import ProgressBar
from PIL import Image
from torch import Tensor

from ..formats.tensors import to_array

_TICKS = 1000
_PREVIEW_SECONDS = 0.25


class NodeProgress:
    """Previews follow ComfyUI's own setting, as each one makes the host wait for the device."""

    def __init__(self, always_preview: bool = False) -> None:
        self.bar, self.next_preview = ProgressBar(_TICKS), 0.0
        self.previews = always_preview or args.preview_method != LatentPreviewMethod.NoPreviews

    def __call__(self, done: float, preview: Callable[[], Tensor] | None) -> None:
        # The bar drops updates that come close together, and its own check for a cancel with them.
        model_management.throw_exception_if_processing_interrupted()
        shown = None
        if preview and self.previews and time.monotonic() > self.next_preview:
            shown = "JPEG", Image.fromarray(to_array(preview())), args.preview_size
            self.next_preview = time.monotonic() + _PREVIEW_SECONDS
        self.bar.update_absolute(round(done * _TICKS), _TICKS, shown)
