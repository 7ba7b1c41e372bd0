"""From lavaan's statements, or from a graph, to the full table of parameters, with what `sem()` adds unasked."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from engine.core.errors import InputError, counted, quoted
from engine.core.graph import Graph
from engine.formats.lavaan_defaults import roles
from engine.formats.lavaan_syntax import Constraint, Statement, Syntax, bound
from engine.sem.table import Parameter, ParameterTable, tied

_UNSUPPORTED = {"efa": "exploratory blocks", "prior": "priors", "rv": "random slopes"}


@dataclass(frozen=True, kw_only=True)
class Design:
    """What the data and the options add to a model."""

    groups: int = 1
    means: bool = False
    growth: bool = False
    """As in `growth()`, the latents have free means and the columns have no intercepts."""
    levels: Mapping[str, int] = field(default_factory=dict)
    """How many answers each ordinal item has."""
    equal: frozenset[str] = frozenset()
    partial: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()


def from_syntax(syntax: Syntax, design: Design) -> ParameterTable:
    parts = roles(syntax.statements, syntax.products)
    order = {name: at for at, name in enumerate((*parts.latents, *parts.measured))}
    statements = _merged(syntax.statements, order, design)
    loadings = [s for s in statements if s.op == "=~"]
    markers = {s.lhs: s.rhs for s in reversed(loadings)}
    indicators, parents = Counter(s.lhs for s in loadings), Counter(s.rhs for s in loadings)
    exact = {s.rhs for s in loadings if indicators[s.lhs] == 1 == parents[s.rhs] and s.lhs != s.rhs}
    exact |= {s.lhs for s in statements if s.op == "<~"}

    written = [Parameter(s.lhs, s.op, s.rhs, role="written") for s in statements]
    written = [row.fixed(1) if row.op == "=~" and markers[row.lhs] == row.rhs else row for row in written]
    endogenous = [name for name in parts.measured if name not in parts.exogenous]
    variances = [Parameter(name, "~~", name) for name in (*endogenous, *parts.latents)]
    covariances = [
        Parameter(a, "~~", b)
        for names in (parts.root_factors, parts.final_outcomes)
        for a, b in itertools.combinations(names, 2)
    ]
    added = [row.fixed(0) if row.lhs in exact else row for row in variances] + covariances
    design = replace(design, means=design.means or any(s.op == "~1" for s in statements))
    table = _completed(written, added, parts.measured, parts.latents, parts.exogenous, design)

    rows, constraints, count = list(table.rows), list(syntax.constraints), len(table.block)
    for group, (at, statement) in itertools.product(range(design.groups), enumerate(statements)):
        at += group * count
        for kind in sorted(statement.modifiers):
            value = statement.modifiers[kind][group % len(statement.modifiers[kind])]
            if kind == "fixed":
                rows[at] = rows[at].freed() if math.isnan(value) else rows[at].fixed(value)
            elif kind == "label":
                rows[at] = rows[at]._replace(label=value)
            elif kind == "start":
                rows[at] = rows[at] if "fixed" in statement.modifiers and not rows[at].free else _start(rows[at], value)
            elif not math.isnan(value):
                constraints.append(bound(f".p{at + 1}.", ">" if kind == "lower" else "<", value, statement.line))
    table = replace(
        table,
        rows=tuple(rows),
        constraints=tuple(c for c in constraints if c.op != ":="),
        definitions=tuple(c for c in constraints if c.op == ":="),
    )
    return tied(_check_labels(table), design.equal, design.partial)


def _start(row: Parameter, value: float) -> Parameter:
    """As in lavaan, a starting value on a marker becomes the value that it is fixed at."""
    return row if math.isnan(value) else row._replace(value=value)


def from_graph(graph: Graph, markers: Mapping[str, str], design: Design) -> ParameterTable:
    """Exactly the graph's edges. A latent takes its scale from its child in `markers`, or has variance 1."""
    latents, written = set(graph.latents), []
    for parent, child in graph.edges:
        if parent in latents and (child not in latents or markers.get(parent) in latents):
            row = Parameter(parent, "=~", child, role="written")
        else:
            row = Parameter(child, "~", parent, role="written")
        written.append(row.fixed(1) if markers.get(parent) == child else row)
    order = {name: at for at, name in enumerate((*graph.latents, *graph.measured))}
    for pair in graph.bidirected:
        a, b = sorted(pair, key=order.__getitem__)
        written.append(Parameter(a, "~~", b, role="written"))
    variances = [Parameter(name, "~~", name) for name in (*sorted(graph.measured), *sorted(latents))]
    added = [row.fixed(1) if row.lhs in latents and row.lhs not in markers else row for row in variances]
    return tied(_completed(written, added, graph.measured, graph.latents, (), design), design.equal, design.partial)


def _completed(
    written: list[Parameter],
    added: list[Parameter],
    measured: Sequence[str],
    latents: Sequence[str],
    exogenous: Sequence[str],
    design: Design,
) -> ParameterTable:
    """Add thresholds, scales, means and covariates, in lavaan's order, and repeat the rows for each group."""
    endogenous = [name for name in measured if name not in exogenous]
    ordinal = [name for name in endogenous if name in design.levels]
    exogenous, measured = (*exogenous, *design.covariates), (*measured, *design.covariates)

    def defaults() -> Iterator[Parameter]:
        yield from (Parameter(name, "~", other) for other in design.covariates for name in endogenous)
        yield from (Parameter(name, "|", f"t{k}") for name in ordinal for k in range(1, design.levels[name]))
        for row in added:
            yield row._replace(free=False, role="derived") if row.lhs == row.rhs and row.lhs in ordinal else row
        for a, b in itertools.combinations_with_replacement(exogenous, 2):
            yield Parameter(a, "~~", b, free=False, role="given")
        yield from (Parameter(name, "~*~", name).fixed(1) for name in ordinal)
        for name in (*measured, *latents) if design.means else ():
            row = Parameter(name, "~1", "")
            given = row._replace(free=False, role="given")
            zero = name in ordinal or (name in latents) != design.growth
            yield given if name in exogenous else row.fixed(0) if zero else row

    taken = {row[:3] for row in written}
    block = written + [row for row in defaults() if row[:3] not in taken]
    shifted = "intercepts" in design.equal and "means" not in design.equal
    rows = list(block)
    for group, row in itertools.product(range(2, design.groups + 1), block):
        mean = row.op == "~1" and row.lhs in latents and row.role == "default"
        loose = (mean and shifted) or (row.op == "~*~" and "thresholds" in design.equal)
        rows.append((row.freed() if loose else row)._replace(group=group))
    return ParameterTable(tuple(rows), tuple(measured), tuple(latents), tuple(exogenous), design.groups)


def _merged(statements: Sequence[Statement], order: Mapping[str, int], design: Design) -> list[Statement]:
    """One statement for each parameter, with all of its modifiers."""
    merged: dict[object, Statement] = {}
    for s in statements:
        if s.op == "~~" and order[s.lhs] > order[s.rhs]:
            s = replace(s, lhs=s.rhs, rhs=s.lhs)
        _check(s, design)
        key = Parameter(s.lhs, s.op, s.rhs).edge or (s.lhs, s.op, s.rhs)
        first = merged.setdefault(key, s)
        shared = first.modifiers.keys() & s.modifiers.keys()
        if first.op != s.op or any(str(first.modifiers[kind]) != str(s.modifiers[kind]) for kind in shared):
            raise InputError(f"Line {s.line}: '{s}' is already in line {first.line}, in another way. Keep one of them.")
        merged[key] = replace(first, modifiers={**first.modifiers, **s.modifiers}) if first is not s else s
    return list(merged.values())


def _check(s: Statement, design: Design) -> None:
    def refuse(problem: str) -> InputError:
        return InputError(f"Line {s.line}: '{s}' {problem}")

    for kind, values in s.modifiers.items():
        if kind in _UNSUPPORTED:
            raise refuse(f"uses {kind}(), and {_UNSUPPORTED[kind]} are not supported. Remove it.")
        if len(values) not in (1, design.groups):
            groups = counted(design.groups, "group")
            raise refuse(
                f"has {len(values)} values in c(...), for {groups}. Give one a group, and name the groups' column."
            )
    if s.lhs == s.rhs and s.op in ("=~", "~", "<~") and s.modifiers.get("fixed") != (0,):
        raise refuse("makes a variable its own cause. Remove it.")
    if s.op in ("|", "~*~") and s.lhs not in design.levels:
        raise refuse(f"is about an ordinal item, which '{s.lhs}' is not. Name it in `ordered`, or remove this.")
    if s.op == "|" and s.rhs not in [f"t{k}" for k in range(1, design.levels[s.lhs])]:
        raise refuse(f"names no threshold: this item has t1 to t{design.levels[s.lhs] - 1}.")
    if s.op == "~*~" and s.lhs != s.rhs:
        raise refuse("must name the same item twice.")
    if s.op == "~~" and s.lhs == s.rhs and s.lhs in design.levels:
        raise refuse(
            "sets an ordinal item's residual variance, which needs the theta parameterisation. That is not supported: "
            "remove this line."
        )


def _check_labels(table: ParameterTable) -> ParameterTable:
    """Each label must be a parameter's, or be defined. Each definition is put after those that it uses."""
    known, ordered, waiting = set(table.labels), [], list(table.definitions)
    while ready := next((c for c in waiting if known.issuperset(c.right.labels)), None):
        if ready.left.text in known:
            raise InputError(f"Line {ready.line}: '{ready.left.text}' is already a label. Choose another name.")
        known.add(ready.left.text)
        ordered.append(ready)
        waiting.remove(ready)
    for c in (*waiting, *table.constraints):
        if unknown := [name for name in _labels(c) if name not in known]:
            raise InputError(f"Line {c.line}: no parameter has the label {quoted(unknown)}. Label one, as in y ~ a*x.")
    return replace(table, definitions=tuple(ordered))


def _labels(constraint: Constraint) -> tuple[str, ...]:
    return constraint.right.labels + (() if constraint.op == ":=" else constraint.left.labels)
