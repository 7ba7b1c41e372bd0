"""Graphviz's DOT, parsed by pydot.

DOT has no mark for a latent node. The writer says `latent=true`, which the reader knows, as it does DoWhy's
`observed=no`. An edge's ends come from `dir`, `arrowhead` and `arrowtail`, which is how Tetrad writes them.
"""

import difflib
import html
import re
import threading
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from engine.core.diagnostics import Diagnostic
from engine.core.errors import quoted
from engine.core.forks import fork_waits_for
from engine.core.graph import Edge, Graph
from engine.core.links import leanings, percent
from engine.formats import limits
from engine.formats.draft import Draft, checked_name
from engine.formats.source import excerpt

NO_LATENTS = Diagnostic(
    "No node is marked as latent, so all were read as measured. Say which are latent.", "no-latents", "note"
)

_STRING, _HTML = r'"(?:[^"\\]|\\.)*+"?', r"<(?:[^<>]|<[^<>]*+>)*+>"
_PIECE = re.compile(
    rf"""{_STRING}|{_HTML}|(?P<comment>//[^\n]*|\#[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<edge>->|--)|(?P<word>-?(?:[\w.]|[^\x00-\x7f\s])++(?:-(?:[\w.]|[^\x00-\x7f\s])++)*+)|[{{}}\[\];:,=]""",
    re.VERBOSE | re.DOTALL,
)
_ID = rf"(?:{_STRING}(?:\s*\+\s*{_STRING})*+|{_HTML})"
_NODE = rf"{_ID}(?:\s*:\s*{_ID}){{0,2}}+"
_NODES = re.compile(rf"\[(?:{_ID}|[^\]])*+|{_NODE}(?P<more>\s*,\s*{_NODE})*+(?P<value>\s*=\s*{_ID})?", re.DOTALL)
_KEYWORDS = ("strict", "graph", "digraph", "subgraph", "node", "edge")
_NO = ("no", "false", "0")
_PARSER_LOCK = fork_waits_for(threading.Lock())

Attributes = dict[str, str]


def _prepared(text: str, draft: Draft) -> str:
    """The text with every name quoted, since pydot splits some bare ones and takes `--` for an arrow."""
    depth, work, in_list = 0, 0, False
    directed = False

    def piece(match: re.Match[str]) -> str:
        nonlocal depth, work, in_list, directed
        found = match[0]
        depth += (found == "{") - (found == "}")
        in_list = found == "[" or (in_list and found != "]")
        directed |= not depth and found.lower() == "digraph"
        # pydot reads a subgraph's contents twice for each level that it lies deep.
        work += 2 ** max(depth - 1, 0)
        if depth > limits.DOT_NESTING or work > limits.DOT_TOKENS:
            raise draft.error(
                "The DOT graph is too large or too deeply nested. Flatten it, or save it as an edge list."
            )
        if match["edge"] and (found == "->") != directed:
            draft.place = f"Line {text.count(chr(10), 0, match.start()) + 1}"
            if directed:
                raise draft.error("A digraph cannot hold '--'. Write an undirected edge as a -> b [dir=none].")
            raise draft.error("An arrow stands in an undirected graph. Begin the text with 'digraph'.")
        if match["comment"]:
            return " " + "\n" * found.count("\n")
        if match["word"] and found.lower() not in _KEYWORDS:
            return f'"{found}"'
        return "," if found == ";" and in_list else found

    return _PIECE.sub(piece, text)


def _parsed(text: str, draft: Draft) -> tuple[Mapping[str, Any], dict[str, list[str]]]:
    """The graph, and its lists of nodes. pydot knows no `a, b`, so a bare number stands in for each list."""
    import pyparsing
    from pydot.dot_parser import GraphParser

    lists: dict[str, list[str]] = {}

    def stand_in(match: re.Match[str]) -> str:
        if not match["more"] or match["value"]:
            return match[0]
        number = str(len(lists))
        lists[number] = re.findall(_NODE, match[0], re.DOTALL)
        return f" {number} " + "\n" * match[0].count("\n")

    prepared = _NODES.sub(stand_in, _prepared(text, draft))
    try:
        with _PARSER_LOCK:
            graphs = GraphParser.parser.parse_string(prepared, parse_all=True)
            lists = {key: [GraphParser.ID.parse_string(node)[0] for node in nodes] for key, nodes in lists.items()}
    except pyparsing.ParseBaseException as error:
        line = text.split("\n")[error.lineno - 1]
        raise draft.error(
            f"Line {error.lineno}: The DOT statement at {excerpt(line)} cannot be read. Check its quotes and brackets."
        ) from None
    except (TypeError, AttributeError, AssertionError, KeyError) as error:
        raise draft.error("The DOT text has an attribute that cannot be read. Remove unusual attributes.") from error
    if len(graphs) > 1:
        raise draft.error(f"The text holds {len(graphs)} graphs. Save each by itself.")
    return graphs[0].obj_dict, lists


def _plain(word: object) -> str:
    """The text of an id, without its quotes or markup, and without a port."""
    text = "" if word is None else str(word)
    if match := re.match(r'"((?:[^"\\]|\\.)*)"', text, re.DOTALL):
        return re.sub(r'\\(["\\])', r"\1", match[1])
    return html.unescape(re.sub("<[^<>]*>", "", text[1:-1])) if text.startswith("<") else text


class _Walker:
    """Visits statements in their order, as defaults reach only what comes after them."""

    def __init__(self, draft: Draft, directed: bool, lists: Mapping[str, list[str]]) -> None:
        self.draft, self.directed, self.lists = draft, directed, lists
        self.nodes: dict[str, Attributes] = {}
        self.edges: list[tuple[str, str, Attributes]] = []

    def walk(self, graph: Mapping[str, Any], inherited: dict[str, Attributes]) -> list[str]:
        defaults = {kind: dict(values) for kind, values in inherited.items()}
        statements = [
            item for kind in ("nodes", "edges", "subgraphs") for group in graph[kind].values() for item in group
        ]
        names: list[str] = []
        for item in sorted(statements, key=lambda item: item["sequence"]):
            given = {_plain(key): _plain(value) for key, value in item["attributes"].items()}
            if "points" in item:
                tails, heads = (self.end(point, defaults) for point in item["points"])
                self.draft.count_written(len(tails) * len(heads))
                self.edges += [(tail, head, defaults["edge"] | given) for tail in tails for head in heads]
                names += tails + heads
            elif "nodes" in item:
                names += self.walk(item, defaults)
            elif item["name"].lower() in defaults:
                defaults[item["name"].lower()] |= given
            else:
                for name in self.end(item["name"], defaults):
                    names.append(name)
                    self.nodes[name] |= given
        return list(dict.fromkeys(names))

    def end(self, point: Any, defaults: dict[str, Attributes]) -> list[str]:
        if not isinstance(point, str):
            return self.walk(point, defaults)
        names = [_plain(node) for node in self.lists.get(point, [point])]
        for name in names:
            self.nodes.setdefault(name, dict(defaults["node"]))
        return names

    def mark(self, attributes: Attributes) -> str:
        direction = attributes.get("dir", "forward" if self.directed else "none")

        def tip(end: str, shown: bool, arrow: str) -> str:
            shape = attributes.get(end, "normal") if shown else "none"
            return "" if shape == "none" else "o" if "dot" in shape else arrow

        tail = tip("arrowtail", direction in ("back", "both"), "<")
        head = tip("arrowhead", direction in ("forward", "both"), ">")
        return f"{tail}-{head}" if tail or head else "--"


def is_latent(attributes: Mapping[str, object]) -> bool:
    latent, observed = (str(attributes.get(key, usual)).lower() for key, usual in (("latent", 0), ("observed", 1)))
    return latent not in _NO or observed in _NO


def _refuse_slips(text: str, draft: Draft) -> None:
    """To Graphviz a misspelt keyword is one more node: here one that occurs once, before a list or a block."""
    words = [found for found in _PIECE.finditer(text) if not found["comment"]]
    counts = Counter(found[0].strip('"') for found in words)
    for at, found in enumerate(words):
        word, after = found[0], [other[0] for other in words[at + 1 : at + 3]]
        if not found["word"] or counts[word] > 1 or word.lower() in _KEYWORDS or at < 2 or words[at - 1]["edge"]:
            continue
        wanted = ["node", "edge", "graph"] if after[:1] == ["["] else ["subgraph"] if "{" in after else []
        plain = word.isalpha() and after[1:] != ["label"] and words[at - 1][0].lower() not in ("=", ",", *_KEYWORDS)
        # With a letter of its own, as in mode or ledge, it may well be a name.
        wanted = [key for key in wanted if key == "subgraph" or set(word.lower()) <= set(f"{key}s")]
        if plain and (meant := difflib.get_close_matches(word.lower(), wanted, cutoff=0.75)):
            draft.place = f"Line {text.count(chr(10), 0, found.start()) + 1}"
            raise draft.error(f"'{word}' is no keyword. Write {meant[0]}, or put it in quotes if it is a node.")


def read(text: str, draft: Draft) -> None:
    graph, lists = _parsed(text, draft)
    _refuse_slips(text, draft)
    walker = _Walker(draft, graph["type"] == "digraph", lists)
    walker.walk(graph, {"node": {}, "edge": {}, "graph": {}})
    names = _names(walker.nodes, draft)
    said = False
    for node, attributes in walker.nodes.items():
        draft.node(names[node], latent=is_latent(attributes))
        said |= "latent" in attributes or "observed" in attributes
        if attributes.get("pos"):
            draft.position(names[node], attributes["pos"].rstrip("!"), y_sign=-1)
    shown = [edge for edge in walker.edges if "invis" not in edge[2].get("style", "")]
    for tail, head, attributes in shown:
        doubtful = attributes.get("undetermined") == "true"
        draft.edge(names[tail], walker.mark(attributes), names[head], undetermined=doubtful)
        if "beta" in attributes:
            draft.weight(names[tail], walker.mark(attributes), names[head], attributes["beta"])
    if len(shown) < len(walker.edges):
        draft.notes.append("Invisible edges only steer the layout, and were left out.")
    if any(attributes.get("label") and "undetermined" not in attributes for _, _, attributes in shown):
        draft.notes.append("Labels on edges, such as weights or time lags, are not used.")
    if not said:
        draft.notes.append(NO_LATENTS)


def _names(nodes: dict[str, Attributes], draft: Draft) -> dict[str, str]:
    """A node is named by its id, unless the ids are mere numbers and the labels tell the nodes apart."""
    labels = {node: attributes.get("label", "").replace("\\N", node) or node for node, attributes in nodes.items()}
    differing = [node for node, label in labels.items() if node not in (label, html.unescape(label))]
    if differing and all(re.fullmatch(r"(n|node)?_?[0-9]+", node, re.IGNORECASE) for node in nodes):
        names = {node: checked_name(" ".join(re.split(r"\\[nlr]|\s+", text))) for node, text in labels.items()}
        if len(set(names.values())) == len(names):
            draft.notes.append("The ids are only numbers, so the nodes are named by their labels.")
            return names
    if differing:
        draft.notes.append(f"Nodes are named by their ids. The labels of {quoted(differing)} are not used.")
    return {node: node for node in nodes}


def _spell(text: str) -> str:
    return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"'))


def _doubt(head: str, probability: float | None) -> str:
    label = f"leans to {head.replace('&', '&amp;')}" + ("" if probability is None else f", {percent(probability)}")
    return f" [dir=none, style=dashed, label={_spell(label)}, fontsize=10, undetermined=true]"


def write(graph: Graph, undetermined: Collection[Edge] = ()) -> str:
    """Latents are ellipses and measured nodes boxes. An undetermined edge has no arrowhead, and says its leaning."""
    lines = ["node [shape=box, latent=false]"]
    for name in graph.nodes:
        marks = ["shape=ellipse", "latent=true"] if name in graph.latents else []
        # Graphviz would show &lt; as <, and takes an id that starts with % for one of its own.
        if "&" in name or name.startswith("%"):
            marks.append(f"label={_spell(name.replace('&', '&amp;'))}")
        if name in graph.positions:
            x, y = graph.positions[name]
            marks.append(f'pos="{x!r},{0.0 - y!r}"')
        lines.append(_spell(name) + f" [{', '.join(marks)}]" * bool(marks))
    doubts = {edge: _doubt(edge[1], share) for edge, share in leanings(undetermined).items()}
    lines += [f"{_spell(a)} -> {_spell(b)}{doubts.get((a, b), '')}" for a, b in graph.edges]
    lines += [f"{_spell(a)} -> {_spell(b)} [dir=both, constraint=false]" for a, b in graph.bidirected]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"
