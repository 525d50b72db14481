"""Run the cascade template in a real ComfyUI, and save its pictures: python -m sketchbridge.tools.demo COMFYUI OUT"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import torch

from .server import ROOT, serve


def main(comfyui: Path, out: Path) -> None:
    workflow = json.loads((ROOT / "workflows" / "cascade.json").read_text("utf-8"))
    titles = {str(node["id"]): node.get("title") for node in workflow["nodes"]}
    flags = [] if torch.accelerator.is_available() else ["--cpu"]
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as base, serve(comfyui, Path(base), *flags) as server:
        for node, files in server.run(server.prompt_of(workflow), workflow).items():
            print("Saved", shutil.copyfile(files[0], out / f"{titles[node]}.png".lower().replace(" ", "_")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
