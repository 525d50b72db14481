"""The node that is drawn in. Its editor is in web/canvas."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..formats.strokes import parse
from ..host import canvas
from ..host.memory import handed_on
from ..host.progress import NodeProgress
from ..stages.canvas import draw_strokes, page_of
from . import common as c


class SketchbridgeCanvas(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        strokes = io.String.Input("strokes", default="", socketless=True, tooltip="What you drew, as JSON.")
        strokes.extra_dict = {"widgetType": "SKETCHBRIDGE_STROKES"}
        schema = io.Schema(
            node_id="SketchbridgeCanvas",
            display_name="Sketchbridge Canvas",
            category=c.CATEGORY,
            description="Draw lines and dab colours on a picture or a blank page, with the result under the brush.",
            inputs=[
                c.choice("picture", canvas.picture_names(), "What to draw on, unless image is connected."),
                c.integer("width", 512, 1, 16384, "Of the blank page, in pixels."),
                c.integer("height", 512, 1, 16384, "Of the blank page, in pixels."),
                io.Boolean.Input("live", default=False, tooltip="Update the previews whenever a stroke ends."),
                strokes,
                c.image("image", "A picture from another node to draw on. It shows after a run.", optional=True),
                c.mask_of("image"),
                c.mask_meaning(),
            ],
            outputs=[
                c.image_output("sketch", "The picture with your lines, less what you erased."),
                c.image_output("paint", "Your dabs alone, as RGBA: for hints or new_palette."),
                c.image_output("picture", "The picture without your strokes."),
                c.image_output("marks", "Your lines and dabs alone, as RGBA: for Paint Over."),
            ],
            is_output_node=True,
        )
        return c.found_by(schema, "draw", "paint", "brush", "scribble", "doodle")

    @classmethod
    def validate_inputs(cls, picture: str) -> bool:
        """Any name passes here, as the list lacks subfolders. Opening it says what is wrong."""
        return True

    @classmethod
    def fingerprint_inputs(cls, picture: str, **_: Any) -> str:
        return str(canvas.file_stamp(picture))

    @classmethod
    def execute(
        cls, picture: str, width: int, height: int, live: bool, strokes: str, image: Tensor | None = None, **mask: Any
    ) -> io.NodeOutput:
        pages = parse(strokes)
        if image is None:
            page = canvas.open_page(picture, width, height)
        else:
            page = page_of(image, mask.get("image_mask"), mask.get("mask_meaning", "auto"))
        drawn = draw_strokes(page, pages, NodeProgress())
        return io.NodeOutput(*map(handed_on, drawn), ui={"page": [canvas.describe(page, pages)]})


NODES = [SketchbridgeCanvas]
