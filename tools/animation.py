"""Record the README's animation from the real front end: python -m sketchbridge.tools.animation COMFYUI"""

import io
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import FloatRect

from .browser import front_end, open_template, template_card
from .canvas import HOUSE, HOUSE_COLOURS, Canvas, Point
from .server import ROOT, serve

_FILE = ROOT / "docs" / "images" / "canvas.webp"
# Frames are this many of the page's pixels apart along a line. They are paced by a script, not by the clock.
_STRIDE = 60
_MOVING, _RESULT, _END = 60, 550, 2500
_CHIMNEY: list[Point] = [(140, 208), (140, 140), (178, 140), (178, 175)]


class _Recording:
    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self.mouse = canvas, canvas.page.mouse
        self.frames: list[Image.Image] = []
        self.milliseconds: list[int] = []

    def shoot(self, milliseconds: int) -> None:
        box = self.canvas.page.evaluate(f"{self.canvas.element}.getBoundingClientRect().toJSON()")
        # From the tools to the row of buttons below the page, with a margin of the node.
        clip = FloatRect(x=box["x"] - 6, y=box["y"] - 6, width=box["width"] + 12, height=box["height"] - 16)
        self.frames.append(Image.open(io.BytesIO(self.canvas.page.screenshot(clip=clip))))
        self.milliseconds.append(milliseconds)

    def stroke(self, *points: Point) -> None:
        (start,) = self.canvas.on_screen(points[:1])
        self.mouse.move(*start)
        self.mouse.down()
        self.shoot(_MOVING if len(points) > 1 else _RESULT // 2)
        for ends in pairwise(np.array(points)):
            count = 2 + int(np.linalg.norm(ends[1] - ends[0]) // _STRIDE)
            for point in self.canvas.on_screen([(x, y) for x, y in np.linspace(*ends, count)[1:].tolist()]):
                self.mouse.move(*point)
                self.shoot(_MOVING)
        with self.canvas.updating():
            self.mouse.up()
        self.shoot(_RESULT)

    def dab(self, point: Point, colour: str) -> None:
        self.canvas.press("dab")
        self.canvas.choose(colour)
        self.stroke(point)


def record(comfyui: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as base,
        serve(comfyui, Path(base), "--cpu") as server,
        front_end(server) as (page, _),
    ):
        open_template(page, template_card(page, "draw_on_a_blank_page"))
        film = _Recording(canvas := Canvas(page, server))
        page.evaluate(f"app.canvas.setZoom(0.9); app.canvas.centerOnNode({canvas.node})")
        page.wait_for_timeout(1000)
        for line in HOUSE:
            film.stroke(*line)
        for point, colour in HOUSE_COLOURS.items():
            film.dab(point, colour)
        canvas.press("pen")
        film.stroke(*_CHIMNEY)
        film.dab((158, 165), "#9a6a4a")
        film.dab((240, 215), "#3f6fb5")
        page.mouse.move(0, 0)
        film.shoot(_END)
    film.frames[0].save(_FILE, save_all=True, append_images=film.frames[1:], duration=film.milliseconds, quality=85)
    print(f"{_FILE.name}: {len(film.frames)} frames, {_FILE.stat().st_size // 1000} kB")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
