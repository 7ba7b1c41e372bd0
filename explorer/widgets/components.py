"""Mount the JavaScript widgets of assets/, and serve them with the two libraries that they use.

The browser fetches scripts from this server once, so a rerun sends only data. See assets/mount.js for the other half.
"""

import base64
import importlib.util
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Route
from streamlit.runtime.scriptrunner import StopException

from engine import InputError
from explorer import ASSETS
from explorer.shell.workspace import uninterrupted
from explorer.text import plain

Event = dict[str, Any]

_FOLDER = "hidden-causes-assets"
_LIBRARIES = {
    "vis-network.min.js": ("pyvis", "lib/vis-9.1.2/vis-network.min.js"),
    "plotly.min.js": ("plotly", "package_data/plotly.min.js"),
}
# Windows takes file types from its registry, where .js is often plain text, which browsers refuse as a module.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_LOADER = """
const load = (name) => import(new URL(`{folder}/${{name}}.js`, document.baseURI));
const [{{ adapt }}, widget] = await Promise.all([load("mount"), load("{name}")]);
export default adapt(widget.default);
"""


def asset_path(name: str) -> Path:
    """A file of assets/, or one of the libraries that pyvis and Plotly ship."""
    if name not in _LIBRARIES:
        return ASSETS / name
    package, inside = _LIBRARIES[name]
    spec = importlib.util.find_spec(package)
    assert spec is not None and spec.origin is not None  # noqa: PT018
    return Path(spec.origin).parent / inside


def style_sheet(name: str) -> str:
    """assets/<name>.css, if there is one, with the sheets that it imports written in."""
    path = ASSETS / f"{name}.css"
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return re.sub(r'@import "(\w+)\.css";', lambda found: style_sheet(found[1]), text)


def routes() -> list[BaseRoute]:
    """The route that serves the assets, under whatever base path the app has."""

    def serve(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in {*_LIBRARIES, *(path.name for path in ASSETS.iterdir() if path.is_file())}:
            return Response(status_code=404)
        path = asset_path(name)
        cache_control = "max-age=86400" if name in _LIBRARIES else "no-cache"
        return FileResponse(path, media_type=_MEDIA_TYPES.get(path.suffix), headers={"Cache-Control": cache_control})

    return [Route(f"{base}/{_FOLDER}/{{name}}", serve) for base in ("", "/{base:path}")]


def mount(
    name: str,
    *,
    key: str,
    data: Any,
    on_event: Callable[[Event], None] | None = None,
    on_save: Callable[[Event], tuple[str, bytes]] | None = None,
) -> None:
    """Show assets/<name>.js with this data. `on_event` gets what the widget sends: each once, in order.

    An event of the type "save" goes to `on_save` instead, and the browser downloads the file that it names and gives.
    """
    widget = f"{name}-{key}".replace("__", "_-")  # Streamlit keeps "__" for itself
    inboxes: dict[str, _Inbox] = st.session_state.setdefault("components.inboxes", {})
    new, inbox = widget not in inboxes, inboxes.setdefault(widget, _Inbox())

    def handle(event: Event) -> None:
        if event.get("type") == "save" and on_save is not None:
            try:
                file_name, content = on_save(event)
                inbox.file = {"event": inbox.handled, "name": file_name, "content": base64.b64encode(content).decode()}
            except InputError as error:
                st.toast(plain(error))
        elif event.get("type") == "saved":
            inbox.file = None
        elif on_event is not None:
            on_event(event)

    def receive() -> bool:
        # An event that arrives before the widget was ever drawn was sent to the server before it restarted.
        return inbox.deliver(st.session_state[widget].get("events") or [], None if new else handle)

    sent = {"data": data, "handled": inbox.handled, "file": inbox.file}
    _component(name)(key=widget, data=sent, on_events_change=receive)
    # The run that brought an event may have been stopped before it came to the callback.
    received, new = receive(), False
    if received:
        st.rerun()


@dataclass
class _Inbox:
    """How far a widget's events have been handled. In a burst, a stopped run and its successor both come here."""

    handled: int = 0
    file: dict[str, Any] | None = None
    """The file that the widget asked to save, until the browser has saved it."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def deliver(self, events: list[tuple[int, Event]], on_event: Callable[[Event], None] | None) -> bool:
        """Hand over the new events, and say whether there were any."""
        with uninterrupted(), self.lock:
            new = [(number, event) for number, event in events if number > self.handled]
            for number, event in new:
                earlier, self.handled = self.handled, number
                try:
                    if on_event is not None:
                        on_event(event)
                except StopException:
                    self.handled = earlier
                    raise
        return bool(new)


@cache
def _component(name: str) -> Callable[..., object]:
    css = style_sheet("theme") + style_sheet(name)
    return st.components.v2.component(f"hidden_causes_{name}", js=_LOADER.format(folder=_FOLDER, name=name), css=css)
