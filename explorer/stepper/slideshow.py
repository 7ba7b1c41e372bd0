"""A whole run as one HTML file that needs no server and no network. It carries the page's own widgets."""

import base64
import html
import json
from string import Template

from explorer.components import asset_path, style_sheet
from explorer.player import timeline
from explorer.stepper.run import Run
from explorer.stepper.slides import PHASES, chapters, slide

_MODULES = ("theme", "geometry", "graph_view", "canvas", "player", "evidence", "slide", "stepper", "slideshow")


def slideshow(run: Run, *, title: str, truth: bool = False, intro: str = "") -> str:
    steps = run.found.steps
    data = {
        "index": 0,
        "timeline": timeline(steps, chapters(steps), PHASES),
        "slides": [slide(run, index, truth=truth, intro=intro) for index in range(len(steps))],
    }
    # A module that comes from a data: address has no folder, so the import map names each one.
    sources = {f"{name}.js": _read(f"{name}.js").replace(' from "./', ' from "') for name in _MODULES}
    sources["mount.js"] = "export const library = async () => {};"
    return Template(_read("slideshow.html")).substitute(
        title=html.escape(title),
        style=style_sheet("theme") + style_sheet("stepper"),
        vis=_address(_read("vis-network.min.js")),
        imports=json.dumps({"imports": {name: _address(source) for name, source in sources.items()}}),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _read(name: str) -> str:
    return asset_path(name).read_text(encoding="utf-8")


def _address(script: str) -> str:
    return "data:text/javascript;charset=utf-8;base64," + base64.b64encode(script.encode()).decode()
