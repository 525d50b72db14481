"""A benchmark run, and its results as Markdown tables, contact sheets and plots."""

import platform
import re
from pathlib import Path

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image

from ..drawing.sizes import resize
from .flats import flats
from .illustration import illustration
from .sd15 import sd15
from .setting import Setting, Table
from .small import ablations, cascade, image
from .speed import speed
from .vae import vae

_PARTS = {part.__name__: part for part in (image, cascade, ablations, flats, illustration, vae, speed, sd15)}
_TILE = 192


def markdown(table: Table) -> str:
    def cell(value: float) -> str:
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"

    columns = list(next(iter(table.rows.values())))
    rows = [["", *columns], ["---"] * (1 + len(columns))]
    rows += [[name, *(cell(row[column]) for column in columns)] for name, row in table.rows.items()]
    return f"## {table.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _save_sheet(table: Table, path: Path) -> None:
    strips = []
    for name, pictures in table.sheet.items():
        tiles = np.hstack([resize(picture, (_TILE, _TILE)) for picture in pictures])
        label = np.full((20, tiles.shape[1], 3), 255, np.uint8)
        strips += [cv2.putText(label, name, (4, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA), tiles]
    Image.fromarray(np.vstack(strips)).save(path, quality=85)


def _save_plot(table: Table, path: Path) -> None:
    figure = Figure((8, 4.5), layout="constrained")
    axes = figure.add_subplot(title=table.title, xlabel="Region colour error (CIE76)", ylabel="KID")
    for index, (name, row) in enumerate(table.rows.items()):
        axes.plot(row["Colour error"], row["KID"], "os^"[index // 5 % 3], label=name)
    figure.legend(loc="outside right upper", fontsize=8)
    figure.savefig(path, dpi=100)


def benchmark(setting: Setting) -> None:
    """Each run gets a numbered folder of its own, and each table is saved as soon as it is measured."""
    options, device = setting.options, setting.device
    lacking = {"flats": not options.inked, "illustration": not options.inked}
    lacking |= {"vae": not options.comfyui, "sd15": not options.checkpoint}
    counts = f"{len(setting.files[0])} input photos and {len(setting.files[1])} references"
    options.out.mkdir(parents=True, exist_ok=True)
    out = next(path for number in range(1, 10**6) if not (path := options.out / f"run_{number}").exists())
    out.mkdir()
    machine = torch.cuda.get_device_name(device) if device.type == "cuda" else f"{platform.machine()} {device.type}"
    text = f"# Benchmark\n\n{machine}, {torch.get_num_threads()} threads, torch {torch.__version__}; {counts}.\n"
    for part in options.parts or [part for part in _PARTS if not lacking.get(part)]:
        for table in _PARTS[part](setting):
            text, name = f"{text}\n{markdown(table)}", re.sub(r"\W+", "_", table.title.lower())
            (out / "tables.md").write_text(text, "utf-8")
            if table.sheet:
                _save_sheet(table, out / f"{name}.jpg")
            if "Colour error" in next(iter(table.rows.values())):
                _save_plot(table, out / f"{name}_plot.png")
    print(text)
