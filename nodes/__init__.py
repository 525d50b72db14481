"""The nodes. Each is a schema and one call.

Saved workflows store widget values by position, so a new widget goes last and none is removed or moved.
"""

from comfy_api.latest import ComfyExtension, io

from ..host import folders
from . import backbones, edits, layers, sampling, stages, training


class Extension(ComfyExtension):
    async def on_load(self) -> None:
        folders.install()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [node for module in (stages, backbones, layers, edits, sampling, training) for node in module.NODES]
