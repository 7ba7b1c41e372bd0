"""DAGitty's current syntax (Textor et al. 2016), as in `dag { L [latent]  L -> {a b}  a <-> c }`.

The reader also takes comments, bare names in any script, and hyphens inside bare names, which stay whole.
The writer quotes every name that DAGitty itself could not read bare.
"""

import difflib
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple, get_args

from engine.core.errors import InputError, quoted
from engine.core.graph import Edge, Graph, Mark
from engine.formats import limits
from engine.formats.draft import Draft
from engine.formats.source import excerpt

HEADERS = ("dag", "pdag", "mag", "pag", "digraph", "graph")

_LETTER = r"(?:[A-Za-z0-9_.]|[^\x00-\x7f\s→←↔“”„])"
_TOKEN = re.compile(
    rf"""(?P<space>[^\S\n]+|(?:\#|//)[^\n]*|/\*[\s\S]*?\*/|\n)
    |(?P<mark><->|<-@|@->|@-@|--@|@--|->|<-|--|-@|@-|[→←↔])
    |"(?P<quoted>(?:[^"\\\n]|\\[\s\S])*+)"
    |[“„](?P<curly>[^“”\n]*)[”“]
    |(?P<bare>(?:-(?=[0-9.]))?{_LETTER}++(?:-{_LETTER}++)*+)
    |(?P<sign>[{{}}\[\];,=])""",
    re.VERBOSE,
)
_ARROWS = {"→": "->", "←": "<-", "↔": "<->"}
_LATENT = {"latent", "l", "unobserved", "u"}
MARKS: dict[str, Mark] = {word: mark for mark in get_args(Mark) for word in (mark, mark[0])}
MARKS |= {"source": "exposure", "target": "outcome"}
_GRAPH_SETTINGS = {"bb", "rankdir", "label", "layout", "size", "splines"}


class _Token(NamedTuple):
    kind: str
    text: str
    line: int
    is_quoted: bool = False


def _tokens(text: str, draft: Draft) -> Iterator[_Token]:
    at, line = 0, 1
    while at < len(text):
        match = _TOKEN.match(text, at)
        draft.place = f"Line {line}"
        if not match:
            if text[at] in '"“„':
                raise draft.error(f"The quote that opens {excerpt(text[at:])} is never closed. Close it on that line.")
            raise draft.error(
                f"{excerpt(text[at:].partition(chr(10))[0])} cannot be read. Write edges as a -> b or a <-> b, "
                "and put names with spaces or signs in double quotes."
            )
        kind = match.lastgroup or ""
        value = match[kind]
        if kind == "bare":
            if odd := next((c for c in value if not (c.isascii() or _fits_bare(c))), None):
                raise draft.error(f"{excerpt(value)} holds the sign {odd!r}. Remove it, or put the name in quotes.")
            yield _Token("name", value, line)
        elif kind in ("quoted", "curly"):
            yield _Token("name", _unescape(value), line, is_quoted=True)
        elif kind != "space":
            yield _Token(value if kind == "sign" else kind, _ARROWS.get(value, value), line)
        at, line = match.end(), line + match[0].count("\n")
    while True:
        yield _Token("end", "", line)


def _fits_bare(letter: str) -> bool:
    category = unicodedata.category(letter)
    return category[0] in "LMN" or category == "So" or letter in "\u200c\u200d·・′"


def _unescape(text: str) -> str:
    """As in DAGitty, a backslash is itself, except before a quote or a line break."""

    def plain(match: re.Match[str]) -> str:
        run, after = match.groups()
        return run if after is None else run[: len(run) // 2] + after.strip("\n")

    return re.sub(r'(\\+)("|\n|\Z)?', plain, text)


class _Parser:
    """Recursive descent. A statement is a chain of terms joined by edges; a term is a name or a group in braces."""

    def __init__(self, text: str, draft: Draft) -> None:
        self.draft = draft
        self.stream = _tokens(text, draft)
        self.ahead: list[_Token] = []
        self.unknown: dict[str, None] = {}

    def peek(self, offset: int = 0) -> _Token:
        while len(self.ahead) <= offset:
            self.ahead.append(next(self.stream))
        return self.ahead[offset]

    def take(self, kind: str, wanted: str = "") -> _Token:
        token = self.peek()
        self.draft.place = f"Line {token.line}"
        if token.kind != kind:
            found = "the text ends" if token.kind == "end" else f"{excerpt(token.text)} stands"
            raise self.draft.error(f"{wanted} is expected where {found}.")
        return self.ahead.pop(0)

    def graph(self) -> None:
        start = int(self.peek().text.lower() == "strict")
        if self.peek(start).text.lower() in HEADERS:
            if self.peek(start + 1).kind == "{":
                del self.ahead[: start + 1]
            elif self.peek(start + 1).kind == "name" and self.peek(start + 2).kind == "{":
                del self.ahead[: start + 2]
            if not self.ahead or self.peek().kind == "{":
                self.term(-1)
                self.skip_separators()
                self.take("end", "Nothing after the graph's closing brace")
                return
        self.refuse_slip()
        self.statements(0)
        self.take("end", "A node's name")

    def refuse_slip(self) -> None:
        """Without a known header, words before a brace would be lone nodes."""
        words = list(itertools.takewhile(lambda token: token.kind == "name", map(self.peek, range(4))))
        if not words or words[0].is_quoted:
            return
        first, wrong = words[0].text, words[words[0].text.lower() == "strict" and len(words) > 1].text
        self.draft.place = f"Line {words[0].line}"
        if first.lower() in HEADERS and len(words) > 1:
            raise self.draft.error(f"'{first}' must be followed by the graph in braces, as in {first} {{ a -> b }}.")
        meant, after = difflib.get_close_matches(wrong.lower(), ["dag", "digraph", "strict"]), self.peek(len(words))
        if after.kind == "{" and words[-1].line == words[0].line and (meant or after.line == words[0].line):
            cure = f"Write {meant[0]}." if meant else "Begin with dag, or with digraph for DOT."
            raise self.draft.error(f"{excerpt(wrong)} is no keyword. {cure}")

    def skip_separators(self) -> None:
        while self.peek().kind in (";", ","):
            self.ahead.pop(0)

    def statements(self, depth: int) -> list[str]:
        names: dict[str, None] = {}
        self.skip_separators()
        while self.peek().kind in ("name", "{"):
            if self.peek().kind == "name" and self.peek(1).kind == "=":
                self.setting()
            else:
                names.update(dict.fromkeys(self.chain(depth)))
            self.skip_separators()
        return list(names)

    def setting(self) -> None:
        key = self.take("name").text
        if key not in _GRAPH_SETTINGS:
            raise self.draft.error(f"{excerpt(key + ' =')} is not DAGitty syntax. Write an edge as a -> b.")
        self.take("=")
        self.take("name", "A value")

    def chain(self, depth: int) -> list[str]:
        first = self.peek()
        if not first.is_quoted and first.text in ("node", "edge", "graph") and self.peek(1).kind == "[":
            self.take("name")
            if first.text == "graph" and self.attributes().keys() <= _GRAPH_SETTINGS:
                return []
            self.draft.place = f"Line {first.line}"
            raise self.draft.error(f"'{first.text} [...]' is DOT. Begin with digraph, or put the name in quotes.")
        left = self.term(depth)
        if self.peek().kind == "[":
            self.mark_nodes(left, self.attributes())
        names = dict.fromkeys(left)
        edges: list[tuple[str, str, str]] = []
        while self.peek().kind == "mark":
            mark = self.take("mark").text
            right = self.term(depth)
            self.draft.count_written(len(left) * len(right))
            for a in left:
                for b in right:
                    self.draft.edge(a, mark, b)
                    edges.append((a, mark, b))
            names.update(dict.fromkeys(right))
            left = right
        if edges and self.peek().kind == "[":
            attributes = self.attributes()
            if _LATENT & attributes.keys():
                raise self.draft.error(f"[latent] follows an edge. Mark the node on its own line: {left[0]} [latent]")
            if "undetermined" in attributes:
                for a, mark, b in edges:
                    self.draft.edge(a, mark, b, undetermined=True)
            if "beta" in attributes:
                # A decimal comma ends the value, and its digits would pass for another attribute.
                beta = ",".join([attributes["beta"] or "", *filter(str.isdigit, attributes)])
                for a, mark, b in edges:
                    self.draft.weight(a, mark, b, beta)
        return list(names)

    def term(self, depth: int) -> list[str]:
        if self.peek().kind != "{":
            return [self.draft.node(self.take("name", "A node's name").text)]
        opening = self.take("{")
        if depth >= limits.NESTING:
            raise self.draft.error(f"Braces are nested more than {limits.NESTING} deep, the limit. Flatten them.")
        names = self.statements(depth + 1)
        self.take("}", f"A '}}' to close the '{{' of line {opening.line}")
        return names

    def attributes(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        while self.peek().kind == "[":
            self.take("[")
            self.skip_separators()
            while self.peek().kind == "name":
                key = self.take("name").text.lower()
                found[key] = None
                if self.peek().kind == "=":
                    self.take("=")
                    found[key] = self.take("name", "A value").text
                self.skip_separators()
            self.take("]", "A closing ']'")
        return found

    def mark_nodes(self, names: list[str], attributes: dict[str, str | None]) -> None:
        for key, value in attributes.items():
            if key == "pos":
                for name in names:
                    self.draft.position(name, value or "")
            elif key in _LATENT:
                if (value or "").lower() not in ("0", "false", "no"):
                    self.draft.latents.update(dict.fromkeys(names))
            elif key in MARKS:
                for name in names:
                    self.draft.mark(name, MARKS[key])
            else:
                self.unknown[key] = None


def read(text: str, draft: Draft) -> None:
    parser = _Parser(text, draft)
    parser.graph()
    linked = {name for edge in (*draft.edges, *draft.bidirected) for name in edge}
    slip = re.search(r"(?m)(?:^|[{;])[ \t]*(latents?)[ \t]+(\w+)", text)
    if slip and slip[1] in draft.nodes and slip[1] not in linked:
        raise InputError(f"'{slip[1]}' before a name is no keyword. Write {slip[2]} [latent].")
    if parser.unknown:
        note = f"These marks on nodes are not known, and were ignored: {quoted(parser.unknown)}."
        if difflib.get_close_matches("latent", parser.unknown, cutoff=0.8):
            draft.lose(f"{note} For a hidden cause, write [latent].")
        else:
            draft.notes.append(note)


def _spell(name: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9_.]+", name) and name.lower() not in (*HEADERS, "strict", "node", "edge"):
        return name
    escaped = re.sub(r'(\\*)("|\Z)', lambda match: 2 * match[1] + (match[2] and '\\"'), name)
    return f'"{escaped}"'


def write(graph: Graph, undetermined: Collection[Edge] = (), *, positions: bool = True) -> str:
    """The graph in DAGitty syntax. Without positions, a node is declared only if its edges do not say enough.

    An undetermined edge is `a -- b`, leaning from a to b. DAGitty allows that in a `pdag`, and not in a `dag`.
    """
    latents = set(graph.latents)
    implied = set() if positions else {name for edge in (*graph.edges, *graph.bidirected) for name in edge}
    lines = []
    for name in graph.nodes:
        marks = ["latent"] if name in latents else []
        marks += [graph.marks[name]] if name in graph.marks else []
        if positions and name in graph.positions:
            marks.append('pos="{}"'.format(",".join(repr(v).removesuffix(".0") for v in graph.positions[name])))
        if marks or name not in implied:
            lines.append(f"{_spell(name)} [{','.join(marks)}]" if marks else _spell(name))
    for a, b in graph.edges:
        weight = repr(graph.weights.get((a, b))).removesuffix(".0").replace("+", "")
        beta = f" [beta={weight}]" if (a, b) in graph.weights else ""
        lines.append(f"{_spell(a)} {'--' if (a, b) in undetermined else '->'} {_spell(b)}{beta}")
    lines += [f"{_spell(a)} <-> {_spell(b)}" for a, b in graph.bidirected]
    header = "pdag" if any(edge in undetermined for edge in graph.edges) else "dag"
    return "\n".join([f"{header} {{", *lines, "}\n"])
