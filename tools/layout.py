"""A template as the workflow JSON that ComfyUI's front end saves."""

from typing import Any

from .server import NOTE, inputs_of, widgets_of
from .templates import CANVAS, DOWNLOADS, Graph, Node

_WIDTH, _CANVAS_WIDTH, _GAP, _TITLE = 330, 600, 30, 50
# The front end fits a template to the window, and hides its text once that makes it too small.
_TALLEST_COLUMN = 1150
# The height that a node needs for its picture, canvas, text or button.
_ROOM = {
    CANVAS: 680,
    "PreviewImage": 330,
    "SaveImage": 340,
    "CLIPTextEncode": 70,
    "GetImageSize": 70,
    "SketchbridgeSaveLayers": 24,
    "SketchbridgeTrain": 120,
}


def _downloads(values: list[Any]) -> dict[str, Any]:
    """The property by which the front end offers a model that is missing."""
    models = [
        {"name": name, "url": f"https://huggingface.co/{repository}/resolve/main/{name}", "directory": folder}
        for name, (folder, repository) in DOWNLOADS.items()
        if name in values
    ]
    return {"models": models} if models else {}


def _node(node: Node, info: dict[str, Any], links: list[list[Any]]) -> dict[str, Any]:
    inputs, widgets = inputs_of(info), widgets_of(info)
    sources = {name: value for name, value in node.inputs.items() if isinstance(value, tuple)}
    sockets: list[dict[str, Any]] = []
    for name, (kind, _) in inputs.items():
        if source := sources.get(name):
            links.append([len(links) + 1, source[0].id, source[1], node.id, len(sockets), kind])
        if source or name not in widgets:
            socket = {"name": name, "type": kind, "link": len(links) if source else None}
            socket |= {"shape": 7} if name in info["input"].get("optional", {}) else {}
            sockets.append(socket | ({"widget": {"name": name}} if name in widgets else {}))
    settings = {
        name: options.get("default", (options.get("options") or [""])[0]) for name, (_, options) in inputs.items()
    } | {name: value for name, value in node.inputs.items() if name not in sources}
    values = [settings[name] if name else "fixed" for name in widgets]
    outputs = [{"name": name, "type": kind} for name, kind in zip(info["output_name"], info["output"], strict=True)]
    height = 20 * max(len(sockets), len(outputs)) + 24 * len(widgets) + 20 + _ROOM.get(node.type, 0)
    return {
        "id": node.id,
        "type": node.type,
        **({"title": node.title} if node.title else {}),
        "size": [_CANVAS_WIDTH if node.type == CANVAS else _WIDTH, height],
        "flags": {"collapsed": True} if node.collapsed else {},
        "mode": 0,
        "inputs": sockets,
        "outputs": outputs,
        "properties": _downloads(values) | ({"show": node.show} if node.show else {}),
        "widgets_values": values,
    }


def _arranged(members: dict[str, list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """The groups' boxes. Each node is given its position."""
    groups: list[dict[str, Any]] = []
    left = top = right = 0
    for title, nodes in members.items():
        heights = [_TITLE + (0 if node["flags"] else node["size"][1]) for node in nodes]
        height = sum(heights) + _GAP * 3 // 2
        if top and top + height > _TALLEST_COLUMN:
            left, top = right + _GAP, 0
        for index, node in enumerate(nodes):
            node["pos"] = [left + _GAP // 2, top + _GAP + _TITLE + sum(heights[:index])]
        width = _GAP + max(node["size"][0] for node in nodes)
        bounding, right = [left, top, width, height], max(right, left + width)
        groups.append(
            {"id": len(groups) + 1, "title": title, "bounding": bounding, "color": "#3f789e", "font_size": 24}
        )
        top += height + _GAP // 2
    return groups


def workflow_of(graph: Graph, infos: dict[str, Any]) -> dict[str, Any]:
    links: list[list[Any]] = []
    # Pictures go on top, as a node that samples grows downward to show its live preview.
    members = {
        title: [
            _node(node, infos[node.type], links)
            for node in sorted(nodes, key=lambda node: node.type not in ("PreviewImage", "SaveImage"))
        ]
        for title, nodes in graph.groups.items()
    }
    groups = _arranged(members)
    nodes = sorted((node for group in members.values() for node in group), key=lambda node: node["id"])
    note = {"id": len(nodes) + 1, "type": NOTE, "pos": [0, -120], "size": [3 * _WIDTH + 5 * _GAP, 100]}
    blank: dict[str, Any] = {"flags": {}, "mode": 0, "inputs": [], "outputs": [], "properties": {}}
    # As headings, since a note's plain text is too small to read once the template is fitted to the window.
    text = "\n\n".join(f"## {paragraph}" for paragraph in graph.note.split("\n\n"))
    nodes.append({**note, "title": "How to use it", **blank, "widgets_values": [text]})
    for order, node in enumerate(nodes):
        node["order"] = order
        for slot, output in enumerate(node["outputs"]):
            output["links"] = [link[0] for link in links if link[1:3] == [node["id"], slot]]
    counts = {"last_node_id": len(nodes), "last_link_id": len(links)}
    return {**counts, "nodes": nodes, "links": links, "groups": groups, "config": {}, "extra": {}, "version": 0.4}
