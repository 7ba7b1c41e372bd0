"""How a result shows itself: one line at a prompt, and that line above its picture in a notebook."""

import html
import os
from typing import Protocol


class Picture(Protocol):
    """What `engine.formats.Figure` is to the results that are built before it."""

    @property
    def svg(self) -> str: ...

    def save(self, path: str | os.PathLike[str]) -> None: ...


class Shown:
    def figure(self) -> Picture:
        raise NotImplementedError

    def _summary(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._summary()}>"

    def _repr_html_(self) -> str:
        doubts = (said for said in getattr(self, "warnings", ()) if said.severity == "warning")
        lines = "".join(f"<p>⚠ {html.escape(said)}</p>" for said in doubts)
        picture = self.figure().svg.replace("<svg ", '<svg style="max-width: 100%; height: auto" ', 1)
        return f"<div><p><b>{type(self).__name__}</b>: {html.escape(self._summary())}</p>{picture}{lines}</div>"
