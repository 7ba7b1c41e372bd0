"""lavaan's model syntax (Rosseel 2012), from text to statements. What they mean is left to the reader of those."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyparsing as pp

from engine.core.errors import InputError, quoted
from engine.formats import limits
from engine.formats.arithmetic import FUNCTIONS, Expression, compiled
from engine.formats.source import excerpt

_BLANKS = r"[^\S\n]*"
_OPERATORS = ("=~", "<~", "~*~", "~~", "~", ":=", "==", "<", ">", "|")
_CONSTRAINTS = (":=", "==", "<", ">")
_TOKEN = (
    pp.Regex(
        rf"""{_BLANKS}(?:(?P<comment>[#!][^\n]*)|(?P<end>[\n;]|\Z)
        |(?P<operator>{"|".join(_BLANKS.join(map(re.escape, operator)) for operator in _OPERATORS)})
        |(?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]+)?(?![\w.]))
        |(?P<name>(?:[\w.]|[^\x00-\x7f\s])+)
        |(?P<quoted>"[^"\n]*"|`[^`\n]*`|'[^'\n]*')
        |(?P<sign>.))""",
        re.VERBOSE,
        as_match=True,
    )
    .leave_whitespace()
    .parse_with_tabs()
)
_MODIFIERS = ("start", "label", "equal", "lower", "upper")
_LONGEST_EXPRESSION = 600


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


@dataclass(frozen=True)
class Statement:
    """One parameter as written. An intercept has the operator `~1` and no `rhs`."""

    lhs: str
    op: str
    rhs: str
    line: int = 0
    modifiers: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    """By kind: "fixed" (NaN for NA), "label", "start", "lower", "upper". One value in all, or one for each group."""

    def __str__(self) -> str:
        return f"{self.lhs} ~ 1" if self.op == "~1" else f"{self.lhs} {self.op} {self.rhs}"


class Constraint(NamedTuple):
    """`left == right`, `<` or `>`, or the definition `left := right`."""

    left: Expression
    op: str
    right: Expression
    line: int


class Syntax(NamedTuple):
    statements: list[Statement]
    constraints: list[Constraint]
    products: dict[str, tuple[str, ...]]
    """Each interaction `a:b`, with its columns."""


def parse(text: str) -> Syntax:
    syntax = Syntax([], [], {})
    for formula in _formulas(text):
        line, shown = formula[0].line, excerpt(" ".join(token.text for token in formula[:20]))
        at = next((index for index, token in enumerate(formula) if token.kind == "operator"), None)
        if len(formula) > 1 and formula[0].text in ("group", "level", "block", "class") and formula[1].text == ":":
            raise _error(
                line,
                f"{shown} starts a model of several groups or levels, in blocks, which is not supported. "
                "Write one model, and give each group its own value or label as in c(a, b)*x.",
            )
        if at is None:
            raise _error(line, f"{shown} has no operator. Write =~, ~ or ~~, or join it to the line above with '+'.")
        operator, left, right = formula[at].text, formula[:at], formula[at + 1 :]
        if operator in _CONSTRAINTS:
            arrow = operator == "<" and [token.kind for token in right] == ["sign", "name"] and right[0].text == "-"
            if arrow or formula[at - 1].text == "-":
                raise _error(line, f"{shown} is not lavaan syntax. Write an edge from x to y as y ~ x.")
            if operator == ":=" and [token.kind for token in left] != ["name"]:
                raise _error(line, f"{shown} must have one new name on its left.")
            syntax.constraints.append(Constraint(_expression(left, line), operator, _expression(right, line), line))
            continue
        lefts, rights = ([_term(part, line, syntax) for part in _split(side, "+")] for side in (left, right))
        if len(syntax.statements) + len(lefts) * len(rights) > 2 * limits.EDGES:
            raise _error(line, f"The model has more than {limits.EDGES:,} edges, the limit. Load a part of it.")
        for first in lefts:
            if not first.rhs:
                raise _error(line, f"{shown} has a number on its left. Put a name there.")
            if first.modifiers.keys() - {"efa"}:
                raise _error(line, f"{shown} has a modifier on its left. Put it before a name on the right.")
            syntax.statements.extend(_statement(first, operator, term) for term in rights)
    return syntax


def _error(line: int, message: str) -> InputError:
    return InputError(f"Line {line}: {message}")


def _formulas(text: str) -> Iterator[list[_Token]]:
    """Split into formulas. One goes on past a line's end when either side of the break asks for more."""
    formula: list[_Token] = []
    line, depth, broken = 1, 0, False
    text = text.replace("\u02dc", "~").replace("\u223c", "~").replace("\u2212", "-")
    for count, (found, _, _) in enumerate(_TOKEN.scan_string(text, always_skip_whitespace=False)):
        if count > limits.LAVAAN_TOKENS:
            raise _error(line, f"The model has over {limits.LAVAAN_TOKENS:,} names and signs. Load a part of it.")
        kind = found[0].lastgroup
        token = _Token(kind, "".join(found[0][0].split()) if kind == "operator" else found[0][kind], line)
        line += token.text == "\n"
        if kind == "end":
            broken = bool(formula)
        elif kind != "comment":
            joined = any(t.kind == "operator" or t.text in ("+", "-", "*", "/", "^") for t in (token, *formula[-1:]))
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


def _statement(left: Statement, operator: str, term: Statement) -> Statement:
    modifiers = {**left.modifiers, **term.modifiers}
    if term.rhs:
        return Statement(left.rhs, operator, term.rhs, term.line, modifiers)
    if term.op == "0":
        modifiers["fixed"] = (0.0,)
    if operator == "~":
        return Statement(left.rhs, "~1", "", term.line, modifiers)
    if operator == "=~" and term.op == "0":
        return Statement(left.rhs, operator, left.rhs, term.line, modifiers)
    raise _error(term.line, f"A name must follow '{operator}', not a number. An intercept is written {left.rhs} ~ 1.")


def _term(tokens: list[_Token], line: int, syntax: Syntax) -> Statement:
    """A name, as `rhs`, with its modifiers. A 0 or a 1 in its place is given as `op`."""
    if not tokens:
        raise _error(line, "A name is missing beside a '+' or an operator. Add it, or remove the sign.")
    line, modifiers = tokens[0].line, {}
    *guesses, rest = _split(tokens, "?")
    *prefixes, last = _split(rest, "*")
    for guess in guesses:
        modifiers["start"] = tuple(_number(part, line) for part in _values(guess))
    for prefix in prefixes:
        modifiers.update(_modifier(prefix, line))
    written, factors = "".join(token.text for token in last), _split(last, ":")
    if len(factors) > 2 or any(len(factor) != 1 or factor[0].kind in ("sign", "operator") for factor in factors):
        if len(factors) > 2:
            raise _error(line, f"{excerpt(written)} is an interaction of three or more. Add it to the table instead.")
        if "-" in written:
            raise _error(line, f"{excerpt(written)} has a hyphen, which lavaan does not allow. Use '_' in its place.")
        shown = excerpt(" ".join(token.text for token in tokens))
        raise _error(line, f"{shown} is not one name. Join names with '+', and put modifiers before a '*'.")
    if last[0].kind == "number":
        if written not in ("0", "1"):
            raise _error(line, f"{excerpt(written)} is a number, not a name. Put it before a name, as in {written}*x.")
        return Statement("", written, "", line, modifiers)
    names = tuple(_name(token) for (token,) in factors)
    if len(names) > 1:
        syntax.products[":".join(names)] = names
    return Statement("", "", ":".join(names), line, modifiers)


def _name(token: _Token) -> str:
    if token.kind == "quoted":
        if not token.text[1:-1].strip():
            raise _error(token.line, "A name is empty. Put one between the quotes.")
    elif not token.text.isalnum() and any(unicodedata.category(c)[0] in "PS" and c not in "._" for c in token.text):
        raise _error(token.line, f"{excerpt(token.text)} holds a sign that lavaan does not allow in a name. Remove it.")
    return unicodedata.normalize("NFC", token.text[1:-1] if token.kind == "quoted" else token.text)


def _call(tokens: list[_Token]) -> str:
    return tokens[0].text if len(tokens) > 2 and (tokens[1].text, tokens[-1].text) == ("(", ")") else ""


def _values(tokens: list[_Token]) -> list[list[_Token]]:
    """The members of c(...) or rep(x, n), or the one value."""
    if _call(tokens) not in ("c", "rep"):
        return [tokens]
    parts = _split(tokens[2:-1], ",")
    if _call(tokens) == "rep" and len(parts) == 2:
        return parts[:1]
    return parts


def _modifier(tokens: list[_Token], line: int) -> dict[str, tuple[Any, ...]]:
    call = _call(tokens)
    if call in ("efa", "prior", "rv"):
        return {call: ()}
    if call in _MODIFIERS:
        parts = [value for part in _split(tokens[2:-1], ",") for value in _values(part)]
        if call in ("label", "equal"):
            return {"label": tuple(map(_label, parts))}
        return {call: tuple(_number(part, line) for part in parts)}
    parts = _values(tokens)
    labels = [_label(part) if len(part) == 1 and part[0].kind != "number" else None for part in parts]
    if all(labels):
        return {"label": tuple(labels)}
    if not any(labels) and not any(part and part[0].kind == "quoted" for part in parts):
        return {"fixed": tuple(_number(part, line) for part in parts)}
    if any(label is None for label in labels):
        raise _error(line, "c(...) mixes numbers and labels. Write the name twice, as in c(1, NA)*x + c(a, b)*x.")
    return {"label": tuple(labels)}


def _label(tokens: list[_Token]) -> str:
    written = "".join("".join(token.text.split()).strip("\"'`") for token in tokens)
    return "" if written == "NA" else written


def _number(tokens: list[_Token], line: int) -> float:
    if [token.text for token in tokens] == ["NA"]:
        return math.nan
    expression = _expression(tokens, line)
    if expression.labels or not math.isfinite(value := float(expression({}))):
        raise _error(line, f"{excerpt(expression.text)} is neither a finite number nor one label. Correct it.")
    return value


def _expression(tokens: list[_Token], line: int) -> Expression:
    if not tokens:
        raise _error(line, "A number or a label is missing beside a sign. Add it, or remove the sign.")
    text, labels, words = "".join(token.text for token in tokens), dict[str, int](), []
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        if token.kind in ("name", "quoted") and after and after.text == "(":
            if token.text not in FUNCTIONS:
                raise _error(line, f"The function {excerpt(token.text)} is not supported. Use {quoted(FUNCTIONS, 20)}.")
            words.append(token.text)
        elif token.kind in ("name", "quoted"):
            words.append(f"_{labels.setdefault(token.text.strip('`'), len(labels))}")
        else:
            words.append(repr(float(token.text)) if token.kind == "number" else token.text.replace("^", "**"))
    try:
        if len(tokens) > _LONGEST_EXPRESSION:
            raise SyntaxError
        return Expression(text, tuple(labels), compiled(" ".join(words)))
    except (SyntaxError, ValueError, RecursionError):
        raise _error(
            line, f"{excerpt(text)} cannot be read as arithmetic. Use numbers, labels and + - * / ^."
        ) from None


def renamed(syntax: Syntax, names: Mapping[str, str]) -> Syntax:
    """The same model, with each key of `names` called by its value."""
    statements = [replace(s, lhs=names.get(s.lhs, s.lhs), rhs=names.get(s.rhs, s.rhs)) for s in syntax.statements]
    products = {name: tuple(names.get(part, part) for part in parts) for name, parts in syntax.products.items()}
    return Syntax(statements, syntax.constraints, products)


def bound(label: str, op: str, value: float, line: int) -> Constraint:
    """The constraint `label op value`."""
    sides = [_Token("name", label, line)], [_Token("number", repr(value), line)]
    return Constraint(_expression(sides[0], line), op, _expression(sides[1], line), line)
