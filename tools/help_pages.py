"""The lists that end each node's help page, made from its schema. ComfyUI's side panel is too narrow for tables."""

from typing import Any

from .server import ROOT, inputs_of

_HEADING = "## Inputs\n"


def reference(info: dict[str, Any]) -> str:
    text = f"{_HEADING}\n"
    for name, (kind, options) in inputs_of(info).items():
        socket = "optional" if name in info["input"].get("optional", {}) else "required"
        default = options.get("default", "" if kind == "COMBO" else socket)
        shown = "" if name in ("bridge", "checkpoint") or default == "" else f" ({default})"
        text += f"- **{name}**{shown}: {options['tooltip']}\n"
    outputs = zip(info["output_name"], info["output_tooltips"], strict=True)
    return text + "\n## Outputs\n\n" * bool(info["output"]) + "".join(f"- **{name}**: {tip}\n" for name, tip in outputs)


def update(name: str, info: dict[str, Any]) -> None:
    page = ROOT / "web" / "docs" / f"{name}.md"
    page.write_text(page.read_text("utf-8").split(_HEADING)[0] + reference(info), "utf-8")
