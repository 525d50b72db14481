"""The tables that end each node's help page, made from its schema."""

from typing import Any

from .server import ROOT, inputs_of

_HEADING = "## Inputs\n"


def tables(info: dict[str, Any]) -> str:
    rows = []
    for name, (kind, options) in inputs_of(info).items():
        socket = "optional" if name in info["input"].get("optional", {}) else "required"
        default = options.get("default", "" if kind == "COMBO" else socket)
        rows.append(f"| `{name}` | {'' if name in ('bridge', 'checkpoint') else default} | {options['tooltip']} |\n")
    outputs = [
        f"| `{name}` | {tip} |\n" for name, tip in zip(info["output_name"], info["output_tooltips"], strict=True)
    ]
    inputs = "| Name | Default | Meaning |\n|---|---|---|\n" + "".join(rows)
    return f"{_HEADING}\n{inputs}\n## Outputs\n\n| Name | Meaning |\n|---|---|\n" + "".join(outputs)


def update(name: str, info: dict[str, Any]) -> None:
    page = ROOT / "web" / "docs" / f"{name}.md"
    page.write_text(page.read_text("utf-8").split(_HEADING)[0] + tables(info), "utf-8")
