"""A real ComfyUI with this pack in it, for the tests, the demo and the templates."""

import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NOTE = "MarkdownNote"
MUTED = 2
"""The mode of a node that is left out of a run."""
_WIDGET_TYPES = {"INT", "FLOAT", "STRING", "BOOLEAN", "COMBO", "COLOR"}


class WorkflowError(Exception):
    pass


def inputs_of(info: dict[str, Any]) -> dict[str, tuple[str, dict[str, Any]]]:
    """A node's inputs in the front end's order, each with its type and options."""
    found = {}
    for group in "required", "optional":
        for name in info["input_order"].get(group, []):
            declared: list[Any] = [*info["input"][group][name], {}]
            kind, options = declared[:2]
            found[name] = ("COMBO", {**options, "options": kind}) if isinstance(kind, list) else (kind, options)
    return found


def widgets_of(info: dict[str, Any]) -> list[str | None]:
    """The input that each saved widget value sets, or None for the front end's own widgets."""
    names: list[str | None] = []
    for name, (kind, options) in inputs_of(info).items():
        if kind in _WIDGET_TYPES:
            names += [name, None] if options.get("control_after_generate") else [name]
    return names


@dataclass
class Server:
    url: str
    base: Path

    def fetch(self, route: str, data: bytes | None = None) -> bytes:
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + route, data) as reply:
                return reply.read()
        except urllib.error.HTTPError as error:
            raise WorkflowError(error.read().decode()) from error

    def call(self, route: str, body: Any = None) -> Any:
        return json.loads(self.fetch(route, None if body is None else json.dumps(body).encode()) or "null")

    @cached_property
    def nodes(self) -> dict[str, Any]:
        return self.call("/object_info")

    def prompt_of(self, workflow: dict[str, Any]) -> dict[str, Any]:
        """What the front end would post for a saved workflow."""
        nodes = {node["id"]: node for node in workflow["nodes"] if node["type"] != NOTE and node["mode"] != MUTED}
        sources = {link[0]: [str(link[1]), link[2]] for link in workflow["links"] if link[1] in nodes}
        prompt = {}
        for key, node in nodes.items():
            values = zip(widgets_of(self.nodes[node["type"]]), node["widgets_values"], strict=False)
            inputs = {name: value for name, value in values if name}
            inputs |= {one["name"]: sources[one["link"]] for one in node["inputs"] if one["link"] in sources}
            prompt[str(key)] = {"class_type": node["type"], "inputs": inputs}
        return prompt

    def queue(self, prompt: dict[str, Any], workflow: dict[str, Any] | None = None) -> str:
        reply = self.call("/prompt", {"prompt": prompt, "extra_data": {"extra_pnginfo": {"workflow": workflow}}})
        if reply["node_errors"]:
            raise WorkflowError(json.dumps(reply["node_errors"]))
        return reply["prompt_id"]

    def wait(self, job: str) -> dict[str, list[Path]]:
        """The pictures and other files that each node saved or previewed."""
        while not (entry := self.call(f"/history/{job}").get(job)):
            time.sleep(0.05)
        for event, details in entry["status"]["messages"]:
            if event in ("execution_error", "execution_interrupted"):
                raise WorkflowError(f"{details['node_type']}: {details.get('exception_message', 'interrupted')}")
        return {
            node: [self.base / one["type"] / one["subfolder"] / one["filename"] for one in files]
            for node, output in entry["outputs"].items()
            if (files := output.get("images", []) + output.get("files", []))
        }

    def run(self, prompt: dict[str, Any], workflow: dict[str, Any] | None = None) -> dict[str, list[Path]]:
        return self.wait(self.queue(prompt, workflow))

    def forget(self) -> None:
        """Empty ComfyUI's cache, as a restart does. It does so after the next job at the latest."""
        self.call("/free", {"unload_models": True, "free_memory": True})
        self.run({"1": {"class_type": "PreviewAny", "inputs": {"source": "nothing"}}})


@contextmanager
def serve(comfyui: Path, base: Path, *flags: str, pack: Path = ROOT) -> Iterator[Server]:
    """Run ComfyUI on loopback, with all its folders under `base`."""
    (base / "custom_nodes").mkdir(parents=True, exist_ok=True)
    shutil.copytree(pack, base / "custom_nodes" / pack.name, ignore=shutil.ignore_patterns(".*", "build", "output"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        server = Server(f"http://127.0.0.1:{(port := probe.getsockname()[1])}", base)
    command = [sys.executable, "-E", str(comfyui.resolve() / "main.py"), "--listen", "127.0.0.1", "--port", str(port)]
    command += ["--disable-api-nodes", "--base-directory", str(base), "--database-url", "sqlite:///:memory:"]
    with (base / "server.log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--use-pytorch-cross-attention", *flags], stdout=log, stderr=log, cwd=base
        )
    try:
        while process.poll() is None:
            with suppress(urllib.error.URLError):
                server.call("/queue")
                break
            time.sleep(0.3)
        else:
            raise RuntimeError(f"ComfyUI did not start:\n{(base / 'server.log').read_text()}")
        yield server
    finally:
        process.kill()
        process.wait()
