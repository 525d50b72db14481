"""Sketchbridge: sketch, flat colours, finished image. Python programs use `sketchbridge.api`."""

from typing import Any

WEB_DIRECTORY = "web"


def comfy_entrypoint() -> Any:
    """ComfyUI calls this. The import waits until then, so that the package also works without ComfyUI."""
    from .nodes import Extension

    return Extension()
