"""Read a graph in whichever format it comes."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.formats import dagitty, dagitty_old, dot, graph_csv, graph_json, lavaan, limits, networks, pasted, tetrad
from engine.formats.draft import Draft, GraphFile
from engine.formats.lavaan_writing import EMPTY
from engine.formats.r_script import Call
from engine.formats.source import Source, decode, excerpt, garbled, opened

_READERS = {
    "dagitty": dagitty.read,
    "dagitty-old": dagitty_old.read,
    "lavaan": lavaan.read,
    "tetrad": tetrad.read,
    "dot": dot.read,
    "json": graph_json.read,
    "gml": networks.read_gml,
    "graphml": networks.read_graphml,
}
_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(?:#|//|(?:^|(?<=\s))!)[^\n]*|/\*[\s\S]*?(?:\*/|\Z)')
_HEADER = re.compile(rf"\s*(?:strict\s+)?({'|'.join(dagitty.HEADERS)})\b\s*+[^\s{{<>:\[]*+\s*+\{{", re.IGNORECASE)
_ONLY_DAGITTY = re.compile(
    r"<-[^-]|@-|-@|\[(?:[^\[\]]*,)?\s*(?:latent|unobserved|exposure|outcome|adjusted|selected|[ueoas])\s*[\],]"
)
_EMPTY = rf"(?i)\s*(\w+\s*\w*\s*\{{\s*((bb|graph|node)\W.*\s*)?\}}|graph nodes:\s*graph edges:|{EMPTY})\s*"
"""A graph that is empty on purpose."""
_BARE = re.compile(rf"{_HEADER.pattern}|\s*[{{\[<]|\s*graph\s*\[", re.IGNORECASE)


def load_graph(
    source: Source,
    *,
    name: str | None = None,
    format: str | None = None,
    matrix: str | None = None,
    header: bool | None = None,
    latents: Iterable[str] = (),
    encoding: str | None = None,
) -> GraphFile:
    """Read a path, bytes or an open file, and give the graph with its format and notes on what was assumed.

    `format` is detected unless given. `matrix` says which way an adjacency matrix points: "row-to-column" or
    "column-to-row". `header` says whether an edge list has one. `latents` names further latent nodes, for the formats
    that cannot mark them. `encoding` is as for `read_table`.
    """
    with opened(source, limits.GRAPH_BYTES, name) as data:
        if data.startswith(b"PK\x03\x04"):
            raise InputError("A workbook or an archive cannot be read as a graph. Save the edges as CSV.")
        text, used = decode(data, encoding)
        doubts = tuple(filter(None, [None if encoding else garbled([text], used)]))
        try:
            found = _load(text, format, matrix, header, latents)
        except InputError as error:
            error.args = (" ".join([str(error), *doubts]),)
            raise
        return replace(found, notes=(*doubts, *found.notes), losses=(*doubts, *found.losses))


def read_graph(
    source: Source,
    *,
    format: str | None = None,
    matrix: str | None = None,
    header: bool | None = None,
    latents: Iterable[str] = (),
    encoding: str | None = None,
) -> Graph:
    """The graph in a file of any format that `load_graph` reads, with its options."""
    return _announced(
        load_graph(source, format=format, matrix=matrix, header=header, latents=latents, encoding=encoding)
    )


def parse_graph(
    text: str,
    *,
    format: str | None = None,
    matrix: str | None = None,
    header: bool | None = None,
    latents: Iterable[str] = (),
) -> Graph:
    """The graph that a text describes. The options are those of `load_graph`.

    >>> parse_graph("f =~ a + b") == parse_graph("dag { f [latent]  f -> {a b} }")
    True
    """
    if not isinstance(text, str):
        raise InputError(f"A graph's text is needed, not {type(text).__name__}. Use read_graph for files and bytes.")
    return _announced(_load(text, format, matrix, header, latents))


class ModelText(NamedTuple):
    model: Graph | str
    """lavaan's syntax stays text, and any other becomes a graph."""
    notes: tuple[str, ...] = ()
    call: Call | None = None


def parse_model(text: str) -> ModelText:
    """A model to fit, with notes on what was assumed, and its script's call of lavaan."""
    draft = Draft()
    bare, call = _cleaned(text, draft)
    if _detected(bare) == "lavaan":
        return ModelText(bare, tuple(draft.notes), call)
    found = _load(text, None, None, None, ())
    return ModelText(found.graph, found.notes)


def read_model(source: Source, encoding: str | None = None) -> str:
    """The text of a model's file, once it is known to hold a model."""
    with opened(source, limits.GRAPH_BYTES) as data:
        parse_model(text := decode(data, encoding)[0])
        return text


def _announced(found: GraphFile) -> Graph:
    for loss in found.losses:
        warnings.warn(loss, stacklevel=3)
    return found.graph


def _cleaned(text: str, draft: Draft) -> tuple[str, Call | None]:
    if len(text) > limits.GRAPH_BYTES:
        raise InputError(f"The text is longer than the limit of {limits.GRAPH_BYTES:,} characters. Load a part of it.")
    text = re.sub("\r\r?\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a"))
    text, call = pasted.unwrapped(text, draft, bare=_BARE)
    if not text.strip():
        raise InputError("There is no graph here. Write one, such as dag { a -> b }.")
    return text, call


def _load(text: str, format: str | None, matrix: str | None, header: bool | None, latents: Iterable[str]) -> GraphFile:
    if format not in (None, "csv", *_READERS):
        raise InputError(f"There is no graph format '{format}'. Choose among {quoted([*_READERS, 'csv'])}.")
    if matrix not in (None, *graph_csv.MATRIX_WAYS):
        raise InputError(f"A matrix cannot point '{matrix}'. Choose between {quoted(graph_csv.MATRIX_WAYS)}.")
    draft = Draft()
    text, call = _cleaned(text, draft)
    options = [name for name in call.arguments if name != "model"] if call else []
    if call and call.function not in ("cfa", "sem"):
        options.append(call.function)
    if options:
        draft.lose(f"A graph cannot hold what the call sets: {quoted(options)}. To keep that, fit the script itself.")
    format = format or _detected(text)
    if format == "csv":
        format = graph_csv.read(text, draft, matrix=matrix, header=header)
    else:
        _READERS[format](text, draft)
    if not draft.nodes and format != "json" and not re.fullmatch(_EMPTY, text):
        raise InputError(f"Nothing in {excerpt(text)} names a node. Write a graph such as a -> b, or f =~ a + b + c.")
    found = draft.finish(format)
    if latents := [latents] if isinstance(latents, str) else list(latents):
        found.graph.require(latents)
        notes = tuple(note for note in found.notes if note != dot.NO_LATENTS)
        return replace(found, graph=found.graph.replace(latents=[*found.graph.latents, *latents]), notes=notes)
    return found


def _detected(text: str) -> str:
    bare = _QUOTED_OR_COMMENT.sub(lambda match: '""' if match[0][0] == '"' else "", text)
    if networks.GRAPHML_START.match(text):
        return "graphml"
    if networks.GML_START.match(bare):
        return "gml"
    if re.match(r'\s*(\{\s*""\s*:|\[)', bare):
        return "json"
    if start := _HEADER.match(bare):
        is_dot = start[1].lower() in ("digraph", "graph") and not _ONLY_DAGITTY.search(bare)
        return "dot" if is_dot else "dagitty"
    if tetrad.START.search(text):
        return "tetrad"
    if slip := re.search(r"(?im)^[ \t]*graph[ \t]*(nodes?|edges?)\b.*", text):
        raise InputError(f"{excerpt(slip[0])} looks like Tetrad's text, which begins with the line 'Graph Nodes:'.")
    vertices, *edges = re.split(r"\n[^\S\n]*\n", text.strip(), maxsplit=1)
    if all(map(dagitty_old.VERTEX.fullmatch, vertices.split("\n"))) and (edges or "@" in vertices):
        return "dagitty-old"
    if re.search("[~\u02dc\u223c]", bare) or text.strip() == EMPTY:
        return "lavaan"
    if re.search(r"[,;\t] *(<-+>?|-+>|---?|[o<]-[o>]|[→←↔]) *([,;]|$)", bare, re.MULTILINE):
        return "csv"
    return "dagitty" if re.search(r"->|<-|--|@-|-@|[→←↔{]|\[\s*[a-z]", bare) else "csv"
