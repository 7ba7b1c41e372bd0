"""Save panels, or a chart that is drawn already, in a format for slides or for print."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.formats import tikz
from engine.formats.panel import Panel
from engine.formats.picture import pdf_of, png_of, svg_of

FIGURE_FORMATS = {"svg": ".svg", "pdf": ".pdf", "png": ".png", "tikz": ".tex"}
MOST_CHART_LETTERS = 20_000_000


@dataclass(frozen=True)
class Figure:
    """A finished picture. A notebook shows it."""

    svg: str = field(repr=False)
    panel: Panel | None = field(default=None, repr=False)
    """What it was drawn from, if it is a graph."""

    @classmethod
    def of(cls, panel: Panel) -> "Figure":
        return cls(svg_of([panel]), panel)

    def data(self, format: str) -> bytes:
        """The contents of a file in one of `FIGURE_FORMATS`. Only a graph has TikZ."""
        return figure([self.panel], format) if self.panel else svg_as(self.svg, format)

    def save(self, path: str | os.PathLike[str]) -> None:
        """The name's suffix says the format."""
        formats = {suffix: name for name, suffix in FIGURE_FORMATS.items()}
        if (suffix := Path(path).suffix.lower()) not in formats:
            raise InputError(f"A figure cannot be saved as '{Path(path).name}'. End the name in {quoted(formats)}.")
        Path(path).write_bytes(self.data(formats[suffix]))

    def _repr_svg_(self) -> str:
        return self.svg


def figure(panels: Sequence[Panel], format: str, *, orientation: str = "auto") -> bytes:
    """The panels side by side, with each node in the same place in all of them."""
    if format not in FIGURE_FORMATS:
        raise InputError(f"A figure cannot be saved as '{format}'. Choose among {quoted(FIGURE_FORMATS)}.")
    whole = panels[-1].graph
    for panel in reversed(panels[:-1]):
        # A node that is dropped on the way keeps its edges, less any that would close a cycle.
        new = [name for name in panel.graph.nodes if name not in whole.nodes]
        edges = [edge for edge in panel.graph.edges if edge[0] in new]
        positions = {**panel.graph.positions, **whole.positions}
        whole = Graph([*whole.nodes, *new], [*whole.edges, *edges], bidirected=whole.bidirected, positions=positions)
    labels = {name: label for panel in panels for name, label in panel.labels.items()}
    places = Panel(whole, labels=labels).places(orientation)
    panels = [replace(panel, graph=panel.graph.replace(positions=places)) for panel in panels]
    if format == "tikz":
        return tikz.document(panels).encode()
    return _converted(svg_of(panels), format, sum(len(panel.graph.edges) for panel in panels))


def svg_as(svg: str, format: str) -> bytes:
    """A chart from a browser as SVG, PDF or PNG. One that refers to another file or address is refused."""
    if format not in ("svg", "pdf", "png") or len(svg) > MOST_CHART_LETTERS or "<!" in svg:
        raise InputError("This chart cannot be saved in that format, or is too large.")
    try:
        root = ElementTree.fromstring(svg)
    except ElementTree.ParseError:
        raise InputError("The chart did not arrive whole. Save it again.") from None
    targets = (value for part in root.iter() for name, value in part.items() if name.endswith("href"))
    if not all(target.startswith(("#", "data:image/png;")) for target in targets):
        raise InputError("The chart refers to something outside itself, so it cannot be saved.")
    try:
        return _converted(svg, format)
    except (ValueError, IndexError, ZeroDivisionError):
        raise InputError("The chart could not be drawn as a file. Save it again.") from None


def _converted(svg: str, format: str, edges: int = 0) -> bytes:
    return svg.encode() if format == "svg" else pdf_of(svg) if format == "pdf" else png_of(svg, edges)
