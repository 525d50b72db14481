"""Making ComfyUI importable in a process that it did not start."""

import sys
from collections.abc import Sequence
from pathlib import Path


def import_comfyui(path: Path, flags: Sequence[str]) -> None:
    """ComfyUI settles its device and precision at import, from its command line, so `flags` stand in for that."""
    if not (path / "comfy" / "sd.py").is_file():
        raise FileNotFoundError(f"{path} is not a ComfyUI. Give the folder that holds its main.py.")
    sys.path.insert(0, str(path.resolve()))
    import comfy.options

    comfy.options.enable_args_parsing()
    own, sys.argv = sys.argv, ["main.py", *flags]
    try:
        import comfy.cli_args
    finally:
        sys.argv = own
