"""The pack's places among ComfyUI's folders."""

import logging
from contextlib import suppress
from pathlib import Path

import folder_paths

from ..drawing.sizes import Size
from ..formats.files import write_new
from ..networks.stage_table import STAGES
from ..networks.weights import BUNDLED, read_architecture, read_header

MODELS = "sketchbridge"


def models_folder() -> Path:
    return Path(folder_paths.models_dir, MODELS)


def install() -> None:
    """Register the weights folder."""
    folder_paths.add_model_folder_path(MODELS, str(models_folder()))
    try:
        models_folder().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        logging.warning("Sketchbridge could not make its folder for weights: %s", error)


def model_files(*suffixes: str) -> list[str]:
    """Names as on every system, so that a workflow saved on Windows opens elsewhere."""
    names = folder_paths.get_filename_list(MODELS)
    return [
        Path(name).as_posix() for name in names if Path(name).suffix in suffixes and not Path(name).name.startswith(".")
    ]


def model_path(name: str) -> Path:
    return Path(folder_paths.get_full_path_or_raise(MODELS, name))


def files_of(kind: str) -> list[str]:
    """The names of our own weights files of one kind. The loader names what is wrong with any other."""
    names = []
    for name in model_files(".safetensors"):
        with suppress(ValueError, OSError):
            read_header(model_path(name), kind)
            names.append(name)
    return names


def _subjects_in(path: Path, stage: str) -> tuple[str, ...] | None:
    """None unless the file holds sound weights for that stage."""
    with suppress(ValueError, OSError):
        return read_architecture(path, stage).subjects
    return None


def stage_files(stage: str) -> list[str]:
    return [name for name in files_of("stage") if _subjects_in(model_path(name), stage) is not None]


def known_subjects() -> list[str]:
    paths = [*BUNDLED.rglob("*.safetensors"), *map(model_path, files_of("stage"))]
    return sorted({subject for path in paths for stage in STAGES for subject in _subjects_in(path, stage) or ()})


def inside(root: Path, name: str | Path) -> Path:
    """A path below `root`, wherever its links lead. A shared workflow can hold any text."""
    path = (root / name).resolve()
    if root.resolve() not in path.parents:
        raise ValueError(f"{str(name)!r} is not inside ComfyUI's {root.name} folder. Give a name within it.")
    return path


class OutputName:
    """Numbered files in the output folder, named as core's Save Image names them."""

    def __init__(self, prefix: str, size: Size) -> None:
        output = folder_paths.get_output_directory()
        inside(Path(output), f"{prefix}_")
        folder, self.stem, self.number, self.subfolder, _ = folder_paths.get_save_image_path(
            prefix, output, *size[::-1]
        )
        self.folder = inside(Path(output), Path(folder, "_")).parent

    def save(self, content: bytes, suffix: str) -> dict[str, str]:
        """Where the file went, as the front end is told."""
        while True:
            name, self.number = f"{self.stem}_{self.number:05}_.{suffix}", self.number + 1
            with suppress(FileExistsError):
                write_new(self.folder / name, content)
                return {"filename": name, "subfolder": self.subfolder, "type": "output"}
