"""The canvas's side of ComfyUI: the pictures that it offers, and what its editor is told of them."""

import asyncio
import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import folder_paths
import numpy as np
from aiohttp import web
from server import PromptServer

from ..drawing import reading
from ..drawing.page import Page
from ..drawing.pen import pen_width
from ..drawing.sizes import Size, at_most, resize, size_of
from ..formats.files import open_rgba, png
from ..formats.strokes import Pages, key_of, parse
from ..stages.canvas import blank_page
from .folders import inside

BLANK_PAGE = "(blank page)"
EXAMPLES = {
    f"(example {name})": Path(__file__).parent.parent / "example_pictures" / f"{name}.png"
    for name in ("lines", "photo")
}
_PREVIEW_SIDE, _SUBFOLDER = 1536, "sketchbridge"


def picture_names() -> list[str]:
    files = [file.name for file in Path(folder_paths.get_input_directory()).glob("*") if file.is_file()]
    return [BLANK_PAGE, *EXAMPLES, *sorted(folder_paths.filter_files_content_types(files, ["image"]))]


def _path(picture: str) -> Path:
    return EXAMPLES.get(picture) or inside(Path(folder_paths.get_input_directory()), picture)


def file_stamp(picture: str) -> tuple[int, int] | None:
    """Changes when the file does. None if there is no such file."""
    return (stat.st_mtime_ns, stat.st_size) if (path := _path(picture)).is_file() and (stat := path.stat()) else None


@lru_cache(2)
def _opened(path: Path, _stamp: tuple[int, int]) -> Page:
    try:
        return Page(open_rgba(path))
    except OSError as error:
        raise ValueError(f"{path.name} cannot be read as a picture. Save it as PNG or JPEG.") from error


def open_page(picture: str, width: int, height: int) -> Page:
    if picture == BLANK_PAGE:
        return blank_page(width, height)
    if (stamp := file_stamp(picture)) is None:
        raise ValueError(f"ComfyUI's input folder has no picture {picture!r}. Press Upload on the canvas.")
    return _opened(_path(picture), stamp)


def _hex(colour: np.ndarray) -> str:
    return f"#{colour.astype(np.uint8).tobytes().hex()}"


@lru_cache(4)
def _previews(content: bytes, size: Size) -> tuple[dict[str, bytes], dict[str, str], float]:
    """A small page and its lines as PNG files, the colours of its ink and paper, and the width of its pen."""
    picture = np.frombuffer(content, np.uint8).reshape(*size, 3)
    drawing, files = reading.read(picture), {"page": png(picture)}
    ink, width = np.zeros(3), pen_width(size)
    if drawing.page is not None and drawing.lines.any():
        files["lines"] = png(np.dstack([drawing.ink_colour, drawing.ink]))
        ink, width = np.median(picture[drawing.ink >= 0.9 * drawing.ink.max()], axis=0), drawing.width
    return files, {"ink": _hex(ink), "paper": _hex(np.median(picture[::8, ::8], axis=(0, 1)))}, width


def _in_temp(content: bytes) -> str:
    """The route at which the front end finds it."""
    path = Path(folder_paths.get_temp_directory(), _SUBFOLDER, f"{hashlib.sha256(content).hexdigest()}.png")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return f"/view?type=temp&subfolder={_SUBFOLDER}&filename={path.name}"


def describe(page: Page, pages: Pages) -> dict[str, Any]:
    """The page as Python sees it, so that the editor never decodes, turns or compares a picture itself."""
    small = resize(page.flattened, at_most(page.size, _PREVIEW_SIDE))
    files, colours, width = _previews(small.tobytes(), size_of(small))
    return {
        "picture": (key := key_of(page, pages)),
        "blank": page.blank,
        "width": page.size[1],
        "height": page.size[0],
        "drawn": len(pages.get(key, [])),
        "pen": width * page.size[0] / len(small),
        "previews": {name: _in_temp(content) for name, content in files.items()},
        **colours,
    }


def _answer(asked: dict[str, Any]) -> dict[str, Any]:
    """With no picture named, the strokes are only checked."""
    try:
        pages = parse(str(asked["strokes"]))
    except ValueError as error:
        return {"error": str(error), "malformed": True}
    if asked["picture"] is None:
        return {}
    try:
        return {"page": describe(open_page(str(asked["picture"]), int(asked["width"]), int(asked["height"])), pages)}
    except (ValueError, OSError) as error:
        return {"error": str(error)}


def add_route() -> None:
    @PromptServer.instance.routes.post("/sketchbridge/page")
    async def page(request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(_answer, await request.json()))
