"""The generate command: the stages on nothing, on a drawing or on a folder of drawings."""

import argparse
import itertools
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm.contrib.logging import logging_redirect_tqdm

from .. import api
from ..backbones.small import DefaultNetworks
from ..drawing import swatches
from ..formats.files import pictures_in, png, write_new
from ..formats.tensors import to_levels
from ..networks.device import Placement
from ..samplers.callbacks import Callback, subtask
from ..stages.export import layered_files
from ..stages.shading import check_look
from .progress import Bar

log = logging.getLogger(__name__)

_HINTS = "_hints"
_ENDINGS = ("_sketch.png", "_palette.png", "_image.png", ".psd", ".ora")


@dataclass(frozen=True)
class Source:
    drawing: Path | None
    hints: Sequence[Path]
    """More than one is a fault of this drawing alone."""
    name: Path | None = None
    """What its results are called in the output folder. Without one, they are numbered."""


def _key(path: Path, folder: Path) -> str:
    """A name without its extension, in whatever case and form of accents it was typed."""
    return unicodedata.normalize("NFC", path.relative_to(folder).with_suffix("").as_posix()).casefold()


def _folder_sources(folder: Path, hints: Path | None, out: Path) -> list[Source]:
    """Hints for NAME are NAME_hints beside it, or either name in the folder of hints."""
    if hints and not hints.is_dir():
        raise ValueError(f"--drawing is a folder, so --hints must be one too, and {hints} is not.")
    folder, out, hints = folder.resolve(), out.resolve(), (hints or folder).resolve()
    if out in (folder, hints):
        raise ValueError(
            "--out is the folder of drawings or hints, so a later run would read the results. Name another."
        )

    def pictures(root: Path) -> list[Path]:
        others = [other for other in (folder, hints, out) if root in other.parents]
        return [path for path in pictures_in(root) if not any(other in path.parents for other in others)]

    drawings, paired = [], defaultdict(list)
    for root in dict.fromkeys([folder, hints]):
        for path in pictures(root):
            if (key := _key(path, root)).endswith(_HINTS) or root != folder:
                paired[key.removesuffix(_HINTS)].append(path)
            else:
                drawings.append(path)
    if not drawings:
        raise ValueError(f"{folder} holds no drawings. Put PNG, JPEG or WebP files in it.")
    for key in sorted(paired.keys() - {_key(path, folder) for path in drawings}):
        log.warning("No drawing has the name of the hints %s", paired[key][0])
    return [Source(path, paired[_key(path, folder)], path.relative_to(folder).with_suffix("")) for path in drawings]


def _free_stem(out: Path, name: Path | None) -> Path:
    """The name itself, or else the next number, such that no result replaces a file."""
    if name is None:
        taken = [int(match[1]) for path in out.iterdir() if (match := re.match(r"([0-9]{5,})[_.]", path.name))]
        return out / f"{max(taken, default=0) + 1:05}"
    stems = itertools.chain([f"{out / name}"], (f"{out / name}_{number}" for number in itertools.count(2)))
    return next(Path(stem) for stem in stems if not any(Path(stem + ending).exists() for ending in _ENDINGS))


def _save(out: Path, name: Path | None, files: dict[str, bytes]) -> None:
    (out / name.parent if name else out).mkdir(parents=True, exist_ok=True)
    stem = _free_stem(out, name)
    for ending, content in files.items():
        write_new(stem.with_name(stem.name + ending), content)


def _results(source: Source, args: argparse.Namespace, backbone: Any, callback: Callback) -> Iterator[dict[str, bytes]]:
    """For each picture, its files by the ending of their names."""
    if len(source.hints) > 1:
        raise ValueError(f"Its hints could be {' or '.join(path.name for path in source.hints)}. Keep one.")
    drawing = api.load_image(source.drawing) if source.drawing else None
    hints = api.load_image(source.hints[0]) if source.hints else None
    dpi = api.dpi_of(source.drawing) if source.drawing else None
    colouring: dict[str, Any] = {"swatches": args.swatches, "undabbed": args.undabbed}
    look: dict[str, Any] = {"realism": args.realism, "keep_ink": args.keep_ink, "light": args.light}
    for item in range(args.count):
        shared: dict[str, Any] = {"seed": args.seed, "first_item": item, "backbone": backbone}
        parts = [subtask(callback, 3 * item + stage, 3 * args.count) for stage in range(3)]
        sketch = api.draw_sketch(args.width, args.height, **shared, watch=parts[0]) if drawing is None else drawing
        palette, lines = api.colour_flats(sketch, hints=hints, **colouring, **shared, watch=parts[1])
        image = None if args.flats_only else api.render(sketch, palette, **look, **shared, watch=parts[2])
        pictures = zip(_ENDINGS, (lines, palette, image), strict=False)
        files = {ending: png(to_levels(one[0]), dpi=dpi) for ending, one in pictures if one is not None}
        if args.layers:
            files[f".{args.layers}"] = next(layered_files(sketch, palette, image, format=args.layers, dpi=dpi)[1])
        callback((item + 1) / args.count, None)
        yield files


def _backbone(args: argparse.Namespace) -> Any:
    if args.weights:
        return api.SmallNetworks.from_folder(args.weights, args.subject, args.device)
    return (api.SmallNetworks if args.subject else DefaultNetworks)(subject=args.subject, place=Placement(args.device))


def _generate_folder(args: argparse.Namespace, backbone: Any, bar: Bar) -> None:
    sources, skipped = _folder_sources(args.drawing, args.hints, args.out), 0
    for index, source in enumerate(sources):
        note = f"{index + 1} of {len(sources)}: {source.name}"
        callback = subtask(lambda done, _, note=note: bar.show("drawings", done, note), index, len(sources))  # type: ignore[misc]
        try:
            results = list(_results(source, args, backbone, callback))
        except (ValueError, OSError) as error:
            log.warning("Skipped %s: %s", source.drawing, error)
            skipped += 1
        else:
            for files in results:
                _save(args.out, source.name, files)
    if skipped:
        raise ValueError(f"{skipped} of {len(sources)} drawings were skipped. Any others are saved in {args.out}.")


def generate(args: argparse.Namespace, bar: Bar) -> None:
    # A mistake in the options is no fault of any one drawing.
    swatches.from_text(args.swatches)
    check_look(args.keep_ink, args.light)
    if not 0 <= args.realism <= 1:
        raise ValueError(f"--realism runs from 0 to 1, not {args.realism}.")
    backbone = _backbone(args)
    if args.drawing and args.drawing.is_dir():
        with logging_redirect_tqdm():
            _generate_folder(args, backbone, bar)
        return
    source = Source(args.drawing, [args.hints] if args.hints else [])
    for files in _results(source, args, backbone, lambda done, _: bar.show("drawing", done)):
        _save(args.out, None, files)
