"""lavaan's model syntax (Rosseel 2012), read as a graph and written from one.

`f =~ x` is f -> x with f latent, `y ~ x` is x -> y, `a ~~ b` is a <-> b, and `c <~ x` is x -> c with c latent.
A parameter fixed at zero is no edge. lavaan's cfa() and sem() free some covariances that the text never shows. The
reader adds those among exogenous factors, and names the rest in a note. The writer fixes at zero all of them that the
graph lacks.
"""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from engine.errors import quoted
from engine.formats.draft import Draft
from engine.formats.source import excerpt
from engine.graph import Edge, Graph

__all__ = ["read", "respell", "write"]

_TOKEN = re.compile(
    r"""(?P<comment>[#!][^\n]*)|(?P<space>[^\S\n]+)|(?P<end>[\n;])
    |(?P<operator>=[ \t]*~|<~|~\*~|~~|~|:=|==|<|>|\|)
    |(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]+)?(?![\w.]))
    |(?P<name>(?:[\w.]|[^\x00-\x7f\s])+)
    |(?P<quoted>"[^"\n]*"|`[^`\n]*`|'[^'\n]*')
    |(?P<sign>.)""",
    re.VERBOSE,
)
_CONSTRAINTS = (":=", "==", "<", ">")
_RESERVED = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL"}
_RESERVED |= {"Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_", "..."}
_UNDETERMINED = "# direction undetermined"

Relation = tuple[str, str, str]


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


class _Term(NamedTuple):
    name: str | None  # None for the 1 of an intercept, or the 0 of a factor without indicators
    zero: bool
    constrained: bool


def _formulas(text: str) -> Iterator[list[_Token]]:
    """Split into formulas. One goes on past a line's end when either side of the break asks for more."""
    formula: list[_Token] = []
    line, depth, broken = 1, 0, False
    for match in _TOKEN.finditer(text.replace("\u02dc", "~").replace("\u223c", "~")):
        token = _Token(match.lastgroup or "", match[0], line)
        line += token.text == "\n"
        if token.kind == "end":
            broken = bool(formula)
        elif token.kind not in ("comment", "space"):
            joined = any(t.kind == "operator" or t.text in "+*" for t in (token, *formula[-1:]))
            if broken and not joined and depth <= 0:
                yield formula
                formula, depth = [], 0
            formula.append(token)
            depth, broken = depth + (token.text == "(") - (token.text == ")"), False
    if formula:
        yield formula


def _split(tokens: list[_Token], signs: str) -> list[list[_Token]]:
    """Split at these signs, outside parentheses."""
    parts: list[list[_Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if not depth and token.kind == "sign" and token.text in signs:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _term(tokens: list[_Token], draft: Draft) -> _Term:
    if not tokens:
        raise draft.error("A name is missing beside a '+' or an operator. Add it, or remove the sign.")
    draft.place = f"Line {tokens[0].line}"
    *modifiers, last = _split(tokens, "*?")
    written = "".join(token.text for token in last)
    if len(last) != 1 or last[0].kind in ("sign", "operator"):
        if ":" in written:
            raise draft.error(f"{excerpt(written)} is an interaction, which a linear graph cannot hold. Remove it.")
        if "-" in written:
            raise draft.error(f"{excerpt(written)} has a hyphen, which lavaan does not allow. Use '_' in its place.")
        shown = " ".join(token.text for token in tokens)
        raise draft.error(f"{excerpt(shown)} is not one name. Join names with '+', and put modifiers before a '*'.")
    if last[0].kind == "number" and written not in ("0", "1"):
        raise draft.error(f"{excerpt(written)} is a number, not a name. Put it before a name, as in {written}*x.")
    if last[0].kind == "name" and any(unicodedata.category(c)[0] in "PS" and c not in "._" for c in written):
        raise draft.error(f"{excerpt(written)} holds a sign that lavaan does not allow in a name. Remove it.")
    values = ["".join(token.text for token in modifier) for modifier in modifiers]
    if any(token.text == "?" for token in tokens):  # 0.5?x gives a starting value
        values = values[1:]
    zero = any(re.fullmatch(r"(c?\()?(-?(0++\.?0*+|\.0++),?)++\)?", value) for value in values)
    constrained = any(value != "NA" and not value.startswith("start(") for value in values)
    name = {"number": None, "quoted": written[1:-1]}.get(last[0].kind, written)
    return _Term(name, zero, constrained and not zero)


def read(text: str, draft: Draft) -> None:
    marked = {number for number, line in enumerate(text.split("\n"), 1) if line.rstrip().endswith(_UNDETERMINED)}
    relations: list[Relation] = []
    constrained: dict[str, None] = {}
    for formula in _formulas(text):
        draft.place = f"Line {formula[0].line}"
        at = next((index for index, token in enumerate(formula) if token.kind == "operator"), None)
        shown = excerpt(" ".join(token.text for token in formula[:20]))
        if len(formula) > 1 and formula[0].text in ("group", "level", "block", "class") and formula[1].text == ":":
            raise draft.error(f"{shown} starts a model of several groups or levels. Load one of them at a time.")
        if at is None:
            raise draft.error(f"{shown} has no operator. Write =~, ~ or ~~, or join it to the line above with '+'.")
        operator = re.sub(r"\s", "", formula[at].text)
        if operator in _CONSTRAINTS:
            if "".join(token.text for token in formula[at : at + 2]) == "<-" or formula[at - 1].text == "-":
                raise draft.error(f"{shown} is not lavaan syntax. Write an edge from x to y as y ~ x.")
            constrained[formula[0].text] = None
            continue
        lefts = [_term(part, draft).name for part in _split(formula[:at], "+")]
        rights = [] if operator in ("|", "~*~") else [_term(part, draft) for part in _split(formula[at + 1 :], "+")]
        draft.count_written(len(lefts) * len(rights))
        for left in lefts:
            if left is None:
                raise draft.error(f"{shown} has a number on its left. Put a name there.")
            left = draft.node(left, latent=operator in ("=~", "<~"))
            for term in rights:
                if term.name is None:
                    continue
                right = draft.node(term.name)
                relations.append((left, operator, right))
                if term.constrained:
                    constrained[f"{left} {operator} {right}"] = None
                if not term.zero and (operator != "~~" or left != right):
                    mark = {"=~": "->", "~~": "<->"}.get(operator, "<-")
                    draft.edge(left, mark, right, undetermined=formula[-1].line in marked)
    draft.place = ""
    factors, others = _implicit(draft.nodes, draft.latents, relations)
    for a, b in factors:
        draft.edge(a, "<->", b)
    if factors:
        draft.notes.append(
            f"As in lavaan's cfa() and sem(), factors that nothing causes are correlated: {_listed(factors)}. "
            "Write a ~~ 0*b to remove such an edge."
        )
    if others:
        draft.notes.append(
            f"lavaan's sem() would also correlate these predictors or final outcomes: {_listed(others)}. "
            "They were not added: write those lines to have them."
        )
    if constrained:
        draft.notes.append(
            f"A graph holds no fixed values, labels or constraints. Dropped for {quoted(constrained, 4)}."
        )


def _listed(pairs: list[Edge]) -> str:
    return quoted((f"{a} ~~ {b}" for a, b in pairs), 6)


def _implicit(
    nodes: Iterable[str], latents: Collection[str], relations: Collection[Relation]
) -> tuple[list[Edge], list[Edge]]:
    """The unwritten covariances of sem(): among exogenous factors; and among measured predictors or final outcomes."""
    indicators = {right for _, operator, right in relations if operator == "=~"}
    outcomes = {left for left, operator, _ in relations if operator in ("~", "<~")}
    predictors = {right for _, operator, right in relations if operator in ("~", "<~")}
    written = {frozenset((left, right)) for left, operator, right in relations if operator == "~~"}
    free = [name for name in nodes if name not in indicators]

    def pairs(names: Iterable[str]) -> list[Edge]:
        return [pair for pair in itertools.combinations(names, 2) if frozenset(pair) not in written]

    return (
        pairs(name for name in free if name in latents and name not in outcomes),
        pairs(name for name in free if name in predictors and name not in outcomes and name not in latents)
        + pairs(name for name in free if name in outcomes and name not in predictors),
    )


def respell(name: str) -> str:
    """The name as R allows it: letters, digits, dots and underscores, starting with a letter."""
    kept = (c if c in "._" or c.isalpha() or unicodedata.category(c) in ("Mn", "Mc", "Nd") else " " for c in name)
    spelled = "_".join("".join(kept).split())
    return spelled if spelled[:1].isalpha() and spelled not in _RESERVED else f"v_{spelled}"


def write(graph: Graph, undetermined: Collection[Edge] = ()) -> str:
    """A model for lavaan's sem() with exactly the graph's edges. Names must be spelled as `respell` does."""
    latents = set(graph.latents)
    indicated = {parent for parent, child in graph.edges if child not in latents}
    lines: dict[tuple[str, str, bool], list[str]] = {}
    for parent, child in graph.edges:
        loading = parent in latents and (child not in latents or parent not in indicated)
        left, operator, right = (parent, "=~", child) if loading else (child, "~", parent)
        lines.setdefault((left, operator, (parent, child) in undetermined), []).append(right)
    for a, b in graph.bidirected:
        lines.setdefault((a, "~~", False), []).append(b)
    relations = [(left, operator, right) for (left, operator, _), rights in lines.items() for right in rights]
    mentioned = {name for left, _, right in relations for name in (left, right)}

    text = [f"{name} =~ 0" for name in graph.latents if not graph.children(name)]
    for (left, operator, doubtful), rights in sorted(lines.items(), key=lambda line: line[0][1]):
        text.append(f"{left} {operator} {' + '.join(rights)}" + f"  {_UNDETERMINED}" * doubtful)
    text += [f"{name} ~~ {name}" for name in graph.measured if name not in mentioned]
    if absent := list(itertools.chain(*_implicit(graph.nodes, latents, relations))):
        text.append("# Not in the graph, but lavaan would add them:")
        for left, pairs in itertools.groupby(absent, key=lambda pair: pair[0]):
            text.append(f"{left} ~~ {' + '.join(f'0*{right}' for _, right in pairs)}")
    return "\n".join(text) + "\n"
