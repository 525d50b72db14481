"""The nodes. Each is a schema and one call.

Saved workflows store widget values by position, so a new widget goes last and none is removed or moved.
"""

from comfy_api.latest import ComfyExtension, io

from ..host import folders
from ..host.canvas import add_route
from . import backbones, canvas, edits, layers, sampling, saving, stages, training


class Extension(ComfyExtension):
    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        # Not in `on_load`, which ComfyUI 0.3.64 never calls.
        folders.install()
        add_route()
        modules = canvas, stages, backbones, layers, edits, sampling, training, saving
        return [node for module in modules for node in module.NODES]
