"""Time from the end of a stroke to its picture on screen: python -m sketchbridge.tools.latency COMFYUI"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from .browser import front_end, open_template, press_run, template_card
from .canvas import Canvas
from .server import serve

# Each template, and which of its canvases is drawn on.
_TEMPLATES = {"draw_on_a_blank_page": 0, "drawing_to_picture": 0, "change_one_thing": 1, "paint_over_a_photo": 0}
_STOPWATCH = """page => {
    const { result } = page.dataset;
    window.seconds = new Promise(resolve => {
        page.addEventListener("pointerup", ({ timeStamp }) => {
            const watcher = new MutationObserver(() => {
                if (page.dataset.result == result || page.dataset.pending != 0) return;
                watcher.disconnect();
                requestAnimationFrame(() => resolve((performance.now() - timeStamp) / 1000));
            });
            watcher.observe(page, { attributes: true });
        }, { once: true });
    });
}"""


def _time(canvas: Canvas, tool: str, random: np.random.Generator) -> float:
    """A stroke that no run has seen, so that no cache holds its picture."""
    canvas.press(tool)
    if tool == "dab":
        canvas.choose(f"#{random.integers(2**24):06x}")
    start = random.uniform(80, 430, 2)
    steps = random.uniform(-1, 1, (3, 2)) * (50 if tool == "pen" else 6)
    # A hand takes longer between strokes than the front end takes to settle after a run.
    canvas.page.wait_for_timeout(500)
    canvas.part("canvas").evaluate(_STOPWATCH)
    with canvas.updating():
        canvas.stroke(*(start + steps.cumsum(0)).tolist())
    return canvas.page.evaluate("window.seconds")


def measure(comfyui: Path, strokes: int, templates: list[str]) -> None:
    random = np.random.default_rng(0)
    print(f"{os.cpu_count()} cores; {strokes} strokes for each row, in seconds\n")
    print("| Template | Tool | Median | Slowest |\n|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as base,
        serve(comfyui, Path(base), "--cpu") as server,
        front_end(server) as (page, _),
    ):
        for name in templates:
            open_template(page, template_card(page, name))
            canvas = Canvas(page, server, _TEMPLATES[name])
            with canvas.updating():
                press_run(page)
            times = np.array([[_time(canvas, tool, random) for tool in ("pen", "dab")] for _ in range(strokes)])
            for tool, seconds in zip(("Pen", "Dab"), times.T, strict=True):
                print(f"| `{name}` | {tool} | {np.median(seconds):.2f} | {seconds.max():.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("comfyui", type=Path)
    parser.add_argument("--strokes", type=int, default=9)
    parser.add_argument("--templates", nargs="+", choices=_TEMPLATES, default=list(_TEMPLATES))
    measure(**vars(parser.parse_args()))
