"""The part that each name plays in a lavaan model, from which `sem()` decides what to add to it."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from engine.core.graph import Edge
from engine.formats.lavaan_syntax import Statement, Syntax


class Roles(NamedTuple):
    """Each in lavaan's order."""

    latents: list[str]
    measured: list[str]
    exogenous: list[str]
    """Measured predictors that nothing else is said of. They are taken as given, with their sample moments."""
    root_factors: list[str]
    final_outcomes: list[str]


def roles(statements: Sequence[Statement], products: Mapping[str, tuple[str, ...]] | None = None) -> Roles:
    def names(side: str, *operators: str) -> dict[str, None]:
        return dict.fromkeys(getattr(s, side) for s in statements if s.op in operators)

    latents, indicators = names("lhs", "=~", "<~"), names("rhs", "=~") | names("rhs", "<~")
    outcomes, predictors = names("lhs", "~"), names("rhs", "~")
    described = names("lhs", "~~") | names("rhs", "~~") | names("lhs", "~1", "|", "~*~")
    measured = [name for name in indicators | outcomes | predictors | described if name not in latents]
    caused = indicators | outcomes
    derived = {name for name, parts in (products or {}).items() if not outcomes.keys().isdisjoint(parts)}
    final = [name for name in (*latents, *outcomes) if name in outcomes and name not in indicators]
    return Roles(
        latents=list(latents),
        measured=measured,
        exogenous=[name for name in measured if name not in caused and name not in described and name not in derived],
        root_factors=[name for name in latents if name not in caused],
        final_outcomes=[name for name in dict.fromkeys(final) if name not in predictors],
    )


def formative(syntax: Syntax) -> Syntax:
    """What `composites = FALSE` makes of each `<~`: a latent with no residual, regressed on its indicators."""
    statements = [replace(s, op="~") if s.op == "<~" else s for s in syntax.statements]
    for name, line in {s.lhs: s.line for s in syntax.statements if s.op == "<~"}.items():
        taken = {s.op for s in statements if s.lhs == name and (s.op == "=~" or s.rhs == name)}
        statements += [Statement(name, op, name, line, {"fixed": (0.0,)}) for op in ("=~", "~~") if op not in taken]
    return syntax._replace(statements=statements)


def unwritten(names: Iterable[str], statements: Sequence[Statement]) -> list[Edge]:
    """The pairs of these names whose covariance no statement mentions."""
    written = {frozenset((s.lhs, s.rhs)) for s in statements if s.op == "~~"}
    return [pair for pair in itertools.combinations(names, 2) if frozenset(pair) not in written]
