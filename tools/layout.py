"""A template as the workflow JSON that ComfyUI's front end saves."""

from typing import Any

from .server import inputs_of, widgets_of
from .templates import Graph, Node

_WIDTH, _GAP, _TITLE = 330, 30, 50
# The height that a node needs for its picture, canvas or text.
_ROOM = {"LoadImage": 330, "PreviewImage": 330, "SaveImage": 340, "CLIPTextEncode": 70, "Painter": 620}


def _node(node: Node, info: dict[str, Any], position: list[int], links: list[list[Any]]) -> dict[str, Any]:
    inputs, widgets = inputs_of(info), widgets_of(info)
    sockets: list[dict[str, Any]] = []
    for name, (kind, _) in inputs.items():
        if name not in widgets:
            source = node.inputs.get(name)
            if source:
                links.append([len(links) + 1, source[0].id, source[1], node.id, len(sockets), kind])
            shape = {"shape": 7} if name in info["input"].get("optional", {}) else {}
            sockets.append({"name": name, "type": kind, "link": len(links) if source else None, **shape})
    defaults = {
        name: options.get("default", (options.get("options") or [""])[0]) for name, (_, options) in inputs.items()
    }
    outputs = [{"name": name, "type": kind} for name, kind in zip(info["output_name"], info["output"], strict=True)]
    height = 20 * max(len(sockets), len(outputs)) + 24 * len(widgets) + 20 + _ROOM.get(node.type, 0)
    return {
        "id": node.id,
        "type": node.type,
        **({"title": node.title} if node.title else {}),
        "pos": position,
        "size": [_WIDTH, height],
        "inputs": sockets,
        "outputs": outputs,
        "widgets_values": [(defaults | node.inputs)[name] if name else "fixed" for name in widgets],
    }


def workflow_of(graph: Graph, infos: dict[str, Any]) -> dict[str, Any]:
    nodes: list[dict[str, Any]] = []
    links: list[list[Any]] = []
    groups = []
    for column, (title, members) in enumerate(graph.groups.items()):
        left, top = 100 + column * (_WIDTH + 2 * _GAP), 230
        bottom = top + _GAP
        # Pictures go on top, as a node that samples grows downward to show its live preview.
        for member in sorted(members, key=lambda node: node.type not in ("PreviewImage", "SaveImage")):
            nodes.append(_node(member, infos[member.type], [left + _GAP // 2, bottom + _TITLE], links))
            bottom += _TITLE + nodes[-1]["size"][1]
        bounding = [left, top, _WIDTH + _GAP, bottom + _GAP // 2 - top]
        groups.append({"id": column + 1, "title": title, "bounding": bounding, "color": "#3f789e", "font_size": 24})
    note = {"id": len(nodes) + 1, "type": "Note", "pos": [100, 120], "size": [2 * _WIDTH + 3 * _GAP, 88]}
    nodes.append({**note, "inputs": [], "outputs": [], "widgets_values": [graph.note]})
    nodes.sort(key=lambda node: node["id"])
    for order, node in enumerate(nodes):
        node |= {"flags": {}, "order": order, "mode": 0, "properties": {}}
        for slot, output in enumerate(node["outputs"]):
            output["links"] = [link[0] for link in links if link[1:3] == [node["id"], slot]]
    counts = {"last_node_id": len(nodes), "last_link_id": len(links)}
    return {**counts, "nodes": nodes, "links": links, "groups": groups, "config": {}, "extra": {}, "version": 0.4}
