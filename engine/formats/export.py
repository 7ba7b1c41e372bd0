"""Write graphs and tables for other programs."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from engine.core.errors import InputError, quoted
from engine.core.graph import Edge, Graph
from engine.core.links import chosen, leanings
from engine.formats import dagitty, dot, graph_json, lavaan_writing, limits, picture, tetrad, tikz

FORMULA = r"[\t\r]|\s*[=+\-@＝＋－＠]"
"""How a text begins that a spreadsheet would run. `to_csv` adds an apostrophe, and `read_table` takes it off."""


def _one_line(name: str) -> str:
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+", " ", name)


def _drawable(name: str) -> str:
    return line if (line := _one_line(name)).strip() else "_"


def _readable(name: str) -> str:
    """The name as the readers take it, and keep it."""
    return _drawable(unicodedata.normalize("NFC", name)[: limits.NAME_LENGTH])


class _Format(NamedTuple):
    title: str
    suffix: str
    mime: str
    write: Callable[[Graph, Collection[Edge]], str | bytes]
    respell: Callable[[str], str] = _drawable


GRAPH_FORMATS = {
    "dagitty": _Format("DAGitty", ".dag", "text/plain", dagitty.write, _readable),
    "lavaan": _Format(
        "lavaan", ".lav", "text/plain", lavaan_writing.write, lambda name: _readable(lavaan_writing.respell(name))
    ),
    "dot": _Format("DOT", ".dot", "text/vnd.graphviz", dot.write, _readable),
    "tetrad": _Format("Tetrad", ".txt", "text/plain", tetrad.write, lambda name: tetrad.respell(_readable(name))),
    "json": _Format("JSON", ".json", "application/json", graph_json.write, _readable),
    "svg": _Format("SVG", ".svg", "image/svg+xml", picture.to_svg),
    "png": _Format("PNG", ".png", "image/png", picture.to_png),
    "pdf": _Format("PDF", ".pdf", "application/pdf", lambda *drawn: picture.pdf_of(picture.to_svg(*drawn))),
    "tikz": _Format("TikZ", ".tex", "text/x-tex", tikz.write),
}


@dataclass(frozen=True)
class Export:
    """A file's contents. `renamed` maps each name that the format cannot spell to the one written.

    `notes` say so, and which directions were chosen for a format that needs them.
    """

    data: bytes
    suffix: str
    mime: str
    renamed: Mapping[str, str]
    notes: tuple[str, ...]

    @property
    def text(self) -> str:
        """The contents of any format but PNG and PDF."""
        return self.data.decode()


def respelled(names: Iterable[str], format: str) -> dict[str, str]:
    """A new and distinct name for each that the format cannot spell."""
    wanted = {name: GRAPH_FORMATS[format].respell(name) for name in names}
    taken = {name for name, spelled in wanted.items() if name == spelled}
    renamed = {}
    for name, spelled in wanted.items():
        if name != spelled:
            stem = spelled[: limits.NAME_LENGTH - 10]
            choices = itertools.chain([spelled], (f"{stem}_{number}" for number in itertools.count(2)))
            renamed[name] = next(choice for choice in choices if choice not in taken)
            taken.add(renamed[name])
    return renamed


def write_graph(
    graph: Graph, format: str = "dagitty", *, undetermined: Collection[Edge] = (), estimates: pd.DataFrame | None = None
) -> Export:
    """The graph in one of `GRAPH_FORMATS`, with no arrowhead on the `undetermined` edges wherever the format allows.

    If they map to the probabilities of their leanings, pictures and DOT show those.
    `estimates` are the `parameters` of a fit of the graph. lavaan gets them as starting values.

    >>> print(write_graph(Graph(edges=[("mood", "Q 1")], latents=["mood"]), "lavaan").text, end="")
    # Q_1 stands for Q 1
    # Covariances cannot tell Q_1 from its latent, so lavaan gives it no residual
    mood =~ Q_1
    """
    if format not in GRAPH_FORMATS:
        raise InputError(f"A graph cannot be written as '{format}'. Choose among {quoted(GRAPH_FORMATS)}.")
    kind = GRAPH_FORMATS[format]
    renamed = respelled(graph.nodes, format)
    doubtful = {(renamed.get(a, a), renamed.get(b, b)): share for (a, b), share in leanings(undetermined).items()}
    notes = [f"{kind.title} cannot spell '{old}', so it is written '{new}'." for old, new in renamed.items()]
    if graph.marks and format not in ("dagitty", "json"):
        notes.append(f"{kind.title} leaves out the marks on {quoted(graph.marks)}. DAGitty and JSON keep them.")
    if graph.weights and format not in ("dagitty", "json"):
        weighted = quoted(map(" → ".join, graph.weights))
        notes.append(f"{kind.title} leaves out the weights of {weighted}. DAGitty and JSON keep them.")
    if format == "lavaan":
        values = None if estimates is None else estimates.replace({"lhs": renamed, "rhs": renamed})
        comments = "".join(lavaan_writing.comment(f"{new} stands for {_one_line(old)}") for old, new in renamed.items())
        content: str | bytes = comments + lavaan_writing.write(graph.renamed(renamed), doubtful, values)
        notes += filter(None, [chosen([edge for edge in graph.edges if edge in undetermined], kind.title)])
    else:
        content = kind.write(graph.renamed(renamed), doubtful)
    data = content.encode() if isinstance(content, str) else content
    return Export(data, kind.suffix, kind.mime, renamed, tuple(notes))


def to_csv(frame: pd.DataFrame, *, index: bool = False, delimiter: str = ",") -> bytes:
    """A CSV file that spreadsheets open safely: text that would run as a formula gets an apostrophe in front.

    Numbers are left as they are. A byte-order mark is added where Excel needs it, for text that is not ASCII.
    """
    safe = frame.rename(columns=_inert, index=_inert if index else None)
    safe = safe.rename_axis(index=[str(_inert(name or "")) for name in safe.index.names], columns=None)
    for position, kind in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(_inert).to_numpy())
    text = safe.to_csv(index=index, sep=delimiter, lineterminator="\n")
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _inert(value: object) -> object:
    if not isinstance(value, str) or re.fullmatch(r"[+-]?[0-9.,]+([eE][+-]?[0-9]+)?", value):
        return value
    return f"'{value}" if re.match(f"'*(?:{FORMULA})", value) else value
