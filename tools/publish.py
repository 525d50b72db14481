"""Write the templates and the help pages' lists anew: python -m sketchbridge.tools.publish COMFYUI [--pictures]"""

import argparse
import io
import json
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from ..formats.files import open_rgb
from . import examples, help_pages
from .browser import front_end, open_template, template_card
from .canvas import Canvas
from .illustrations import illustrate, save_grid
from .layout import workflow_of
from .server import ROOT, Server, serve
from .templates import CANVAS, DOWNLOADS, TEMPLATES

_WORKFLOWS = ROOT / "workflows"


def _thumbnail_of_results(server: Server, name: str) -> None:
    workflow = workflow_of(TEMPLATES[name], server.nodes)
    outputs = server.run(server.prompt_of(workflow))
    canvases = [node for nodes in TEMPLATES[name].groups.values() for node in nodes if node.type == CANVAS]
    given = [examples.page(node.example).flattened for node in canvases[:1]]
    files = [one for node in sorted(outputs, key=int) for one in outputs[node] if one.suffix == ".png"]
    # A picture that is both previewed and saved counts once.
    pictures = list({one.tobytes(): one for one in (*given, *map(open_rgb, files))}.values())
    save_grid((pictures[:1] * 2 + pictures)[-4:], _WORKFLOWS / f"{name}.jpg", columns=2)


def _thumbnails_of_graphs(server: Server, names: list[str]) -> None:
    with front_end(server) as (page, _):
        for name in names:
            open_template(page, template_card(page, name))
            # A canvas is dark until its page has come from the server.
            for index in range(page.evaluate(f"app.graph.findNodesByType('{CANVAS}').length")):
                Canvas(page, server, index).size()
            shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB").crop((240, 130, 1700, 1000))
            ImageOps.pad(shot, (404, 404), color=(32, 32, 32)).save(_WORKFLOWS / f"{name}.jpg", quality=85)


def publish(comfyui: Path, pictures: bool) -> None:
    illustrate(pictures)
    with tempfile.TemporaryDirectory() as base:
        # The loaders need only the names, for the front end not to report them missing.
        for name, (folder, _) in DOWNLOADS.items():
            Path(base, "models", folder).mkdir(parents=True, exist_ok=True)
            Path(base, "models", folder, name).touch()
        with serve(comfyui, Path(base), "--cpu") as server:
            for node, info in server.nodes.items():
                if info["category"] == "Sketchbridge":
                    help_pages.update(node, info)
            for name, graph in TEMPLATES.items():
                text = json.dumps(workflow_of(graph, server.nodes), indent=1) + "\n"
                for pack in ROOT, server.base / "custom_nodes" / ROOT.name:
                    (pack / "workflows" / f"{name}.json").write_text(text, "utf-8")
            wanted = [name for name in TEMPLATES if pictures or not (_WORKFLOWS / f"{name}.jpg").exists()]
            # These draw with the user's own checkpoint or pictures, so their thumbnails show the graph.
            graphs = [name for name in wanted if name.startswith(("sd", "train"))]
            for name in wanted:
                if name not in graphs:
                    _thumbnail_of_results(server, name)
            if graphs:
                _thumbnails_of_graphs(server, graphs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("comfyui", type=Path)
    parser.add_argument("--pictures", action="store_true", help="draw every picture anew, and not only missing ones")
    publish(**vars(parser.parse_args()))
