"""A whole run as one HTML file that needs no server and no network. It carries the page's own widgets."""

import base64
import html
import json
from string import Template
from typing import Any

from explorer.stepper.run import Run
from explorer.stepper.slides import PHASES, chapters, slide
from explorer.widgets.components import asset_path, style_sheet
from explorer.widgets.player import timeline
from explorer.widgets.saving import saved_scene

_MODULES = (
    "theme",
    "geometry",
    "graph_view",
    "saving",
    "canvas",
    "player",
    "cloud",
    "evidence",
    "panels",
    "slide",
    "stepper",
    "slideshow",
)


def slideshow(run: Run, *, title: str, truth: bool = False, intro: str = "", index: int = 0) -> str:
    steps = run.found.steps
    slides = [slide(run, at, truth=truth, intro=intro) for at in range(len(steps))]
    for shown in slides:
        shown["scene"] |= {"offline": True, "clickable": False, "renamable": []}
    data = {
        "index": index,
        "timeline": timeline(steps, chapters(steps), PHASES),
        "slides": slides,
        "show": ["timeline", "code", "rivals"],
    }
    # A module that comes from a data: address has no folder, so the import map names each one.
    sources = {f"{name}.js": _read(f"{name}.js").replace(' from "./', ' from "') for name in _MODULES}
    sources["mount.js"] = "export const library = async () => {};"
    return Template(_read("slideshow.html")).substitute(
        title=html.escape(title),
        style=style_sheet("theme") + style_sheet("stepper"),
        pages="".join(_page(title, shown) for shown in slides),
        vis=_address(_read("vis-network.min.js")),
        imports=json.dumps({"imports": {name: _address(source) for name, source in sources.items()}}),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _page(title: str, shown: dict[str, Any]) -> str:
    """One step as it is printed."""
    places = {node["id"]: (node["x"], node["y"]) for node in shown["scene"]["nodes"]}
    looks = {"places": places, "format": "svg", "orientation": "screen", "weights": True, "labels": True}
    lines = [f"{term}: {text}" for term, text in (*shown.get("terms", ()), *shown.get("result", ()))]
    for test in shown["evidence"]:
        z, y = (", ".join(name for name, _ in test[side]) for side in "zy")
        lines.append(f"{'Passes' if test['holds'] else 'Fails'}: {test['claim']}. Z: {z}. Y: {y}. {test.get('p', '')}")
    heading = f"{title} · Step {shown['index']} · {shown['phase']}"
    items = "".join(f"<li>{html.escape(line)}</li>" for line in [*lines, *shown.get("warnings", ())])
    return (
        f'<section class="page"><h2>{html.escape(heading)}</h2><p>{html.escape(shown["why"])}</p>'
        f"{saved_scene(shown['scene'], looks)[1].decode()}<ul>{items}</ul></section>"
    )


def _read(name: str) -> str:
    return asset_path(name).read_text(encoding="utf-8")


def _address(script: str) -> str:
    return "data:text/javascript;charset=utf-8;base64," + base64.b64encode(script.encode()).decode()
