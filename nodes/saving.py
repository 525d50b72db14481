"""The node that saves layered files."""

from typing import Any

from comfy_api.latest import io

from ..host import folders
from ..host.progress import NodeProgress
from ..stages.export import FORMATS, layered_files
from . import common as c

_PREFIX = "Sketchbridge"


class SketchbridgeSaveLayers(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        schema = io.Schema(
            node_id="SketchbridgeSaveLayers",
            display_name="Sketchbridge Save Layers",
            category=c.CATEGORY,
            description="Saves ink, shading, each flat colour and the ground as layers, for a paint program.",
            inputs=[
                c.image("sketch", "The lines. They become a transparent layer, in their own colour."),
                c.image("palette", "The flats. Each colour becomes a layer."),
                c.image("image", "The finished picture. What it adds to the flats becomes shading.", optional=True),
                io.String.Input(
                    "filename_prefix",
                    default=_PREFIX,
                    tooltip="The start of the file's name in ComfyUI's output folder. It may hold subfolders.",
                ),
                c.choice("format", FORMATS, "psd for most paint programs; ora (OpenRaster) for Krita and GIMP."),
                c.mask_of("sketch"),
                *c.reading(),
            ],
            outputs=[],
            is_output_node=True,
        )
        return c.found_by(schema, "psd", "photoshop", "krita", "openraster", "export layers")

    @classmethod
    def execute(cls, filename_prefix: str, **inputs: Any) -> io.NodeOutput:
        place = folders.OutputName(filename_prefix.strip() or _PREFIX, inputs["palette"].shape[1:3])
        (count, files), progress, saved = layered_files(**inputs), NodeProgress(), []
        for content in files:
            saved.append(place.save(content, inputs["format"]))
            progress(len(saved) / count, None)
        return io.NodeOutput(ui={"files": saved})


NODES = [SketchbridgeSaveLayers]
