"""Charts, each with its Save menu. Plotly's update in place, where `st.plotly_chart` remounts and so flickers."""

import json
from collections.abc import Callable
from typing import Any

from plotly.io.json import to_json_plotly

from engine.formats import Figure
from explorer.widgets.components import Event, mount
from explorer.widgets.saving import saved_chart


def plot(figure: Any, *, key: str, height: int = 300, on_click: Callable[[Event], None] | None = None) -> None:
    """Show a `go.Figure`, or a dict of `data` and `layout`, in the theme's colours.

    `on_click` gets the point's x, y, curve and customdata. Pass users' names through `plot_text`.
    """
    spec = json.loads(to_json_plotly(figure))
    spec.setdefault("layout", {}).pop("template", None)
    data = spec | {"height": height, "clickable": on_click is not None}
    mount("plot", key=key, data=data, on_event=on_click, on_save=saved_chart)


def show_figure(figure: Figure, *, key: str, on_click: Callable[[Event], None] | None = None) -> None:
    """One of the engine's own charts, just as the report has it. `on_click` gets a heatmap's `row` and `column`."""
    data = {"svg": figure.svg, "clickable": on_click is not None}
    mount("figure", key=key, data=data, on_event=on_click, on_save=lambda event: saved_chart(event | data))
