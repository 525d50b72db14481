"""A SketchbridgeCanvas in the real front end, worked with the mouse."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from playwright.sync_api import ElementHandle, Page

from .server import Server
from .templates import CANVAS

type Point = tuple[float, float]

HOUSE: list[list[Point]] = [
    [(110, 270), (110, 450), (370, 450), (370, 270)],
    [(70, 270), (240, 120), (410, 270), (70, 270)],
    [(160, 450), (160, 335), (225, 335), (225, 450)],
    [(268, 320), (335, 320), (335, 385), (268, 385), (268, 320)],
]
HOUSE_COLOURS: dict[Point, str] = {
    (245, 297): "#f4d9a0",
    (240, 215): "#d9483b",
    (192, 395): "#3d7a4f",
    (301, 352): "#7ec8f0",
}


class Canvas:
    def __init__(self, page: Page, server: Server, index: int = 0) -> None:
        self.page, self.server, self.node = page, server, f"app.graph.findNodesByType('{CANVAS}')[{index}]"
        self.element = f"{self.widget('strokes')}.element"
        self.data = f"{self.element}.querySelector('canvas').dataset"

    def widget(self, name: str) -> str:
        return f"{self.node}.widgets.find(widget => widget.name == '{name}')"

    def part(self, selector: str) -> ElementHandle:
        found = self.page.evaluate_handle(f"selector => {self.element}.querySelector(selector)", selector).as_element()
        assert found, selector
        return found

    def press(self, button: str) -> None:
        self.part(f"[name={button}]").click()

    def choose(self, colour: str) -> None:
        self.part("[name=colour]").fill(colour)

    def set_live(self, live: bool) -> None:
        self.page.evaluate(f"live => {self.widget('live')}.value = live", live)

    def strokes(self) -> list[dict[str, Any]]:
        """Those of the picture that was drawn on last."""
        text = self.page.evaluate(f"{self.widget('strokes')}.value")
        return json.loads(text)["pages"][-1]["strokes"] if text else []

    def size(self) -> Point:
        """The page's width and height, once it shows."""
        size = self.page.wait_for_function(f"{self.data}.size").json_value()
        width, height = map(int, size.split("x"))
        return width, height

    def on_screen(self, points: Sequence[Point]) -> list[Point]:
        """Where points of the page are, while all of it is in view."""
        size, box = np.array(self.size()), self.part("canvas").bounding_box()
        assert box
        corner, room = np.array([[box["x"], box["y"]], [box["width"], box["height"]]])
        return (corner + room / 2 + (np.array(points) - size / 2) * min(room / size)).tolist()

    def stroke(self, *points: Point, steps: int = 2) -> None:
        first, *rest = self.on_screen(points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point, steps=steps)
        self.page.mouse.up()

    def dab(self, point: Point, colour: str) -> None:
        self.press("dab")
        self.choose(colour)
        self.stroke(point)

    def upload(self, file: Path) -> None:
        self.size()
        with self._changing("picture"):
            with self.page.expect_file_chooser() as chooser:
                self.press("upload")
            chooser.value.set_files(file)

    @contextmanager
    def _changing(self, name: str) -> Iterator[None]:
        old = self.page.evaluate(f"{self.data}.{name}")
        yield
        self.page.wait_for_function(f"old => {self.data}.{name} && {self.data}.{name} != old", arg=old, timeout=60_000)

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Waits until what is done inside has put a new result under the brush, with every stroke in it."""
        with self._changing("result"):
            yield
            # The editor tells of a stroke at its next frame. Until then, an earlier result would pass for the last.
            self.page.evaluate("new Promise(requestAnimationFrame)")
        self.page.wait_for_function(f"{self.data}.result && {self.data}.pending == 0", timeout=60_000)

    def result(self) -> np.ndarray:
        return np.array(Image.open(io.BytesIO(self.server.fetch(self.page.evaluate(f"{self.data}.result")))))
