"""Imports run downward, and only the nodes and the host know of ComfyUI."""

import ast
from importlib.util import resolve_name

from sketchbridge.tools.server import ROOT

FLOORS = [
    ["unet"],
    ["drawing", "samplers"],
    ["networks", "formats"],
    ["backbones"],
    ["stages"],
    ["edits", "training"],
    ["host"],
    ["api"],
    ["benchmark"],
    ["commands", "nodes"],
    ["cli"],
    ["tools"],
]
FLOOR = {name: floor for floor, names in enumerate(FLOORS) for name in names}
COMFYUI = {"comfy", "comfy_api", "comfy_extras", "folder_paths", "nodes", "server"}


def imports():
    """(file, its top folder or module, the imported module's parts)"""
    for top in sorted(
        {path.stem for path in [*ROOT.glob("*.py"), *(init.parent for init in ROOT.glob("*/__init__.py"))]}
    ):
        if top in ("__init__", "__main__", "noxfile"):
            continue
        assert top in FLOOR, f"Give {top} a place in the import order."
        for file in [*ROOT.glob(f"{top}.py"), *ROOT.glob(f"{top}/**/*.py")]:
            package = ".".join(["sketchbridge", *file.relative_to(ROOT).parts[:-1]])
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                if isinstance(node, ast.Import):
                    yield from ((file, top, alias.name.split(".")) for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    module = resolve_name("." * node.level + (node.module or ""), package)
                    assert node.level or not module.startswith("sketchbridge"), f"{file}: imports must be relative"
                    yield from ((file, top, [*module.split("."), alias.name]) for alias in node.names)


def test_imports_run_downward():
    own = [(file, top, parts[1]) for file, top, parts in imports() if parts[0] == "sketchbridge" and parts[1] != top]
    assert own and not [(file.name, other) for file, top, other in own if FLOOR[other] >= FLOOR[top]]


def test_only_the_nodes_and_the_host_import_comfyui():
    importers = {
        top if top in ("nodes", "host") else file.name for file, top, parts in imports() if parts[0] in COMFYUI
    }
    # The other two run ComfyUI itself: as the benchmark's peer, and to write a checkpoint for the tests.
    assert importers == {"nodes", "host", "core.py", "random_checkpoint.py"}
