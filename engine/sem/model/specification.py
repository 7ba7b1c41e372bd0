"""From lavaan's statements, or from a graph, to the full table of parameters, with what `sem()` adds unasked."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from engine.core.errors import InputError, counted
from engine.core.graph import Graph
from engine.formats.lavaan_defaults import Roles, roles
from engine.formats.lavaan_syntax import Statement, Syntax, bound
from engine.sem.model import labels
from engine.sem.model.layout import anchors
from engine.sem.model.table import Parameter, ParameterTable, tied

_UNSUPPORTED = {"efa": "exploratory blocks", "prior": "priors", "rv": "random slopes"}


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What lavaan adds to a model by default. Each field is the option of that name, as `sem()` has it."""

    auto_fix_first: bool = True
    auto_fix_single: bool = True
    auto_var: bool = True
    auto_cov_lv_x: bool = True
    auto_cov_y: bool = True
    auto_th: bool = True
    auto_delta: bool = True
    int_ov_free: bool = True
    int_lv_free: bool = False
    std_lv: bool = False
    orthogonal: bool = False
    orthogonal_x: bool = False
    orthogonal_y: bool = False
    fixed_x: bool = True
    composites: bool = True
    meanstructure: bool | None = None
    bad_marker_crit: float = 0.1

    def marks(self, op: str) -> bool:
        """Whether a latent's first row with this operator is fixed at 1."""
        return {"=~": self.auto_fix_first and not self.std_lv, "<~": self.auto_fix_first or self.std_lv}.get(op, False)


@dataclass(frozen=True, kw_only=True)
class Design:
    """What the data and the options add to a model."""

    defaults: Defaults = Defaults()
    groups: int = 1
    means: bool = False
    levels: Mapping[str, int] = field(default_factory=dict)
    """How many answers each ordinal item has."""
    equal: frozenset[str] = frozenset()
    partial: tuple[str, ...] = ()
    labels_apart: bool = False
    """Whether the text's labels and constraints hold within each group, and tie no group to another."""
    covariates: tuple[str, ...] = ()
    markers: Mapping[str, str] = field(default_factory=dict)
    """In place of a latent's first indicator."""


def from_syntax(syntax: Syntax, design: Design) -> ParameterTable:
    syntax = labels.apart(syntax, design.groups) if design.labels_apart else syntax
    parts, auto = roles(syntax.statements, syntax.products), design.defaults
    order = {name: at for at, name in enumerate((*parts.latents, *parts.measured))}
    statements = _merged(syntax.statements, order, design)
    composites = _composites(statements, parts.latents, design)
    written = [Parameter(s.lhs, s.op, s.rhs, role="written") for s in statements]

    markers = {s.lhs: s.rhs for s in reversed(statements) if auto.marks(s.op)} | dict(design.markers)
    written = [row.fixed(1) if auto.marks(row.op) and markers[row.lhs] == row.rhs else row for row in written]
    design = replace(design, means=design.means or any(s.op == "~1" for s in statements))
    added = list(_variances(statements, parts, composites, auto))
    table = _completed(written, added, parts.measured, parts.latents, parts.exogenous, design)

    rows, constraints, count = list(table.rows), list(syntax.constraints), len(table.block)
    for group, (at, statement) in itertools.product(range(design.groups), enumerate(statements)):
        at += group * count
        for kind in sorted(statement.modifiers):
            value = statement.modifiers[kind][group % len(statement.modifiers[kind])]
            if kind == "fixed":
                rows[at] = (rows[at].freed() if math.isnan(value) else rows[at].fixed(value))._replace(role="written")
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
    if design.labels_apart and "loadings" in design.equal:
        # Shared loadings set the scale of the later groups, so a fixed variance would also make the variances equal.
        scaled = {row[:3] for _, row in anchors(table) if row.op == "~~"}
        table = replace(table, rows=tuple(row.freed() if row.group > 1 and row[:3] in scaled else row for row in rows))
    return tied(labels.checked(table), design.equal, design.partial, design.labels_apart)


def _variances(
    statements: Sequence[Statement], parts: Roles, composites: Mapping[str, list[str]], auto: Defaults
) -> Iterator[Parameter]:
    """And the covariances."""
    loadings = [s for s in statements if s.op == "=~"]
    indicators, parents = Counter(s.lhs for s in loadings), Counter(s.rhs for s in loadings)
    lone = {s.rhs for s in loadings if indicators[s.lhs] == 1 == parents[s.rhs] and s.lhs != s.rhs}
    for name in (*(name for name in parts.measured if name not in parts.exogenous), *parts.latents):
        row = Parameter(name, "~~", name)
        yield row if auto.auto_var and not (auto.auto_fix_single and name in lone) else row.fixed(0)
    for names, covary, orthogonal in (
        (parts.root_factors, auto.auto_cov_lv_x, auto.orthogonal_x),
        (parts.final_outcomes, auto.auto_cov_y, auto.orthogonal_y),
    ):
        for a, b in itertools.combinations(names if covary else (), 2):
            row = Parameter(a, "~~", b)
            yield row.fixed(0) if (orthogonal or auto.orthogonal) and a in parts.latents and b in parts.latents else row
    for own in composites.values():
        yield from (Parameter(a, "~~", b) for a, b in itertools.combinations(own, 2))


def _composites(statements: Sequence[Statement], latents: Sequence[str], design: Design) -> dict[str, list[str]]:
    """The indicators of each, in the order of the text."""
    owners: dict[str, str] = {}
    for s in statements:
        if s.op == "<~":
            owners.setdefault(s.rhs, s.lhs)
    for s in sorted(statements, key=lambda s: s.op != "<~") if owners else ():
        own = {owners.get(name) for name in (s.lhs, s.rhs) if name}
        if s.op == "<~" and (design.levels or s.rhs in latents):
            problem = "needs measured indicators, and a model with no ordinal item"
        elif s.lhs in owners.values() and (s.op in ("=~", "~1") or s.lhs == s.rhs):
            problem = "describes a composite, which its indicators alone define"
        elif own != {None} and (owners[s.rhs] != s.lhs if s.op == "<~" else len(own) > 1 or s.op not in ("~~", "~1")):
            problem = "links a composite's indicator, which meets other variables only through its composite"
        else:
            continue
        raise InputError(
            f"Line {s.line}: '{s}' {problem}. For a latent that its predictors cause, write c ~ 1*a + b and c ~~ 0*c, "
            "with c =~ 0 if it has no indicators. A script can set composites = FALSE."
        )
    return {name: [part for part in owners if owners[part] == name] for name in dict.fromkeys(owners.values())}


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
    predictors: Sequence[str],
    design: Design,
) -> ParameterTable:
    """Add thresholds, scales, means and covariates, in lavaan's order, and repeat the rows for each group."""
    endogenous, auto = [name for name in measured if name not in predictors], design.defaults
    ordinal = [name for name in endogenous if name in design.levels]
    predictors, measured = (*predictors, *design.covariates), (*measured, *design.covariates)
    owners = {row.rhs: row.lhs for row in written if row.op == "<~"}
    composites, given = set(owners.values()), set(predictors if auto.fixed_x else ())
    explained = [owners.get(name, name) for name in endogenous]

    def defaults() -> Iterator[Parameter]:
        yield from (Parameter(name, "~", other) for other in design.covariates for name in dict.fromkeys(explained))
        yield from (Parameter(name, "|", f"t{k}") for name in ordinal for k in range(1, design.levels[name]))
        yield from added
        yield from (Parameter(a, "~~", b) for a, b in itertools.combinations_with_replacement(predictors, 2))
        yield from (Parameter(name, "~*~", name).fixed(1) for name in ordinal)
        for name in (*measured, *latents) if design.means else ():
            free = auto.int_lv_free if name in latents else auto.int_ov_free and name not in ordinal
            yield Parameter(name, "~1", "") if free else Parameter(name, "~1", "").fixed(0)

    def settled(row: Parameter) -> Parameter:
        """What no default and no text can choose."""
        variance = row.op == "~~" and row.lhs == row.rhs
        if row.lhs in given or (row.op == "~~" and row.lhs in owners):
            return row._replace(free=False, value=math.nan, role="given")
        if (variance and row.lhs in ordinal) or (row.lhs in composites and (variance or row.op == "~1")):
            return row._replace(free=False, value=math.nan, role="derived")
        return row.fixed(1) if variance and auto.std_lv and row.lhs in latents else row

    def shifts(row: Parameter) -> bool:
        """Whether what the groups share lets the later ones estimate this."""
        if row.op == "~*~":
            return auto.auto_delta and "thresholds" in design.equal and design.levels[row.lhs] > 2
        if row.role != "default":
            return False
        if row.op == "~1" and row.lhs in latents:
            return "intercepts" in design.equal and "means" not in design.equal
        if row.op == "~1":
            return row.lhs in ordinal and "thresholds" in design.equal and not auto.int_lv_free
        scale = auto.std_lv and row.op == "~~" and row.lhs == row.rhs and row.lhs in latents
        return scale and "loadings" in design.equal and "lv.variances" not in design.equal

    taken = {row[:3] for row in written}
    block = [settled(row) for row in (*written, *(row for row in defaults() if row[:3] not in taken))]
    if not auto.auto_th and any(row.op == "|" and row.role == "default" for row in block):
        raise InputError("The script's call leaves thresholds out of the model. Add auto.th = TRUE to it.")
    later = [row.freed() if shifts(row) else row for row in block] if design.groups > 1 else []
    rows = (*block, *(row._replace(group=group) for group in range(2, design.groups + 1) for row in later))
    return ParameterTable(rows, tuple(measured), tuple(latents), tuple(predictors), design.groups)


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
