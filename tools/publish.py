"""Write the templates, thumbnails, help tables and pictures anew: python -m sketchbridge.tools.publish COMFYUI"""

import io
import json
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from ..formats.files import open_rgb
from . import examples, help_pages
from .browser import front_end, open_workflow
from .illustrations import illustrate, save_grid
from .layout import workflow_of
from .server import ROOT, serve
from .templates import CHECKPOINT, CONTROL_NET, TEMPLATES


def main(comfyui: Path) -> None:
    examples.draw()
    illustrate()
    with tempfile.TemporaryDirectory() as base:
        # The loaders need only the names, for the front end not to report them missing.
        for name in Path(base, "models", "checkpoints", CHECKPOINT), Path(base, "models", "controlnet", CONTROL_NET):
            name.parent.mkdir(parents=True)
            name.touch()
        with serve(comfyui, Path(base), "--cpu") as server, front_end(server) as (page, _):
            for node, info in server.nodes.items():
                if info["category"] == "Sketchbridge":
                    help_pages.update(node, info)
            for title, graph in TEMPLATES.items():
                workflow, file = workflow_of(graph, server.nodes), ROOT / "workflows" / f"{title}.json"
                file.write_text(json.dumps(workflow, indent=1) + "\n", "utf-8")
                if title.startswith("sd15"):
                    # Their pictures depend on the user's checkpoint, so the thumbnail shows the graph.
                    open_workflow(page, file)
                    shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB").crop((80, 120, 1600, 1000))
                    ImageOps.pad(shot, (404, 404), color=(32, 32, 32)).save(file.with_suffix(".jpg"), quality=85)
                else:
                    outputs = server.run(server.prompt_of(workflow))
                    given = [
                        ROOT / "example_pictures" / node["widgets_values"][0]
                        for node in workflow["nodes"]
                        if node["type"] == "LoadImage"
                    ]
                    pictures = [*given, *(one for node in sorted(outputs, key=int) for one in outputs[node])]
                    save_grid(
                        [open_rgb(one) for one in (pictures[:1] + pictures)[-4:]], file.with_suffix(".jpg"), columns=2
                    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
