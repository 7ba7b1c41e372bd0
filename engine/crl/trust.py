"""How far to trust each recovered source, when there is no truth to score it against.

Starts that begin in different places end at the same source only if the data lead there. Agreement is needed for
recovery and does not prove it: starts can share a mistake, as they do where the graph leaves a source open.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.auxiliary import braced
from engine.core.arrays import Array
from engine.core.diagnostics import Diagnostic
from engine.core.errors import quoted
from engine.core.graph import Graph
from engine.crl.linear import correlations, residuals, standardised
from engine.crl.structure import Structure

RIVALS = 3
"""The fewest other starts for which one failed start cannot move the median."""
TRUSTED = 0.9
"""Failed runs have an agreement below this, and few good ones do. docs/benchmarks.md has the counts."""
WEAK_TIE = 0.9
"""A model that works reads an observed source from x with a higher correlation than this."""
DEPENDENT = 0.2
"""Groups count as not separated if their correlation exceeds the level of chance by this much."""


@dataclass(frozen=True)
class Checks:
    """What can be checked without the truth, on rows that were not trained on. Passing is no proof of recovery.

    `loss` is the method's own objective, in nats a row. `tied` is the correlation of each observed source in x with its
    coordinate. `dependence` has, for each pair of groups, their names and the largest absolute correlation left given
    the auxiliaries, first of the values and then of their sizes. `agreement` is each hidden source's correlation with
    what other starts found: empty for a run of one start, or one that did not finish.
    """

    rows: int
    loss: float
    tied: dict[str, float]
    dependence: tuple[tuple[str, str, float, float], ...]
    agreement: dict[str, float] = field(default_factory=dict)


def agreement(found: Array, rivals: Sequence[Array], observed: Array, blended: Sequence[bool] = (False,)) -> Array:
    """For each column of `found`, the median over the other starts of its absolute correlation with its match there.

    The match of a `blended` column is the best linear combination of their columns. The observed sources are regressed
    out first, since any function of them may be added to an estimate.
    """
    left, matched = standardised(residuals(found, observed)), []
    for rival in rivals:
        theirs = residuals(np.nan_to_num(rival), observed)
        likeness = np.abs(correlations(left, theirs))
        blends = (theirs @ np.linalg.lstsq(theirs, left)[0]).std(axis=0)
        matched.append(np.where(blended, blends, likeness[linear_sum_assignment(-likeness)]))
    return np.asarray(np.median(matched, axis=0))


def verdicts(hidden: Sequence[str], checks: Checks, warnings: Sequence[Diagnostic]) -> dict[str, str]:
    """For each hidden source, "✓ starts agree" if no warning concerns it. A warning that names no
    source concerns all.
    """
    found = {}
    for name in hidden:
        doubts = [
            said
            for said in warnings
            if said.severity == "warning" and (name in said.columns or not {*said.columns}.intersection(hidden))
        ]
        if doubts:
            found[name] = f"✕ {doubts[0]}"
        else:
            found[name] = "✓ starts agree" if name in checks.agreement else "? no other start has checked it"
    return found


def doubts(structure: Structure, checks: Checks, tied: Sequence[str]) -> Iterator[Diagnostic]:
    """The warnings about a finished run, whose method predicts these `tied` sources from x."""
    if names := [name for name, value in checks.agreement.items() if not value >= TRUSTED]:
        yield Diagnostic(
            f"Do not rely on {quoted(names)}: independent starts disagree (agreement down to "
            f"{min(checks.agreement.values()):.2f}, where {TRUSTED} is wanted). More rows may help.",
            "starts-disagree",
            columns=names,
        )
    if loose := [name for name in tied if checks.tied[name] < WEAK_TIE]:
        yield Diagnostic(
            f"The model cannot predict {quoted(loose)} well from x. If it is not mixed in, say that it is outside x.",
            "unread-source",
            columns=loose,
        )
    groups = {", ".join(group): group for group in structure.groups}
    for first, second, *left in checks.dependence:
        if max(left) > DEPENDENT + 3 / checks.rows**0.5:
            yield Diagnostic(
                f"{{{first}}} and {{{second}}} should be independent given the auxiliaries, but their estimates still "
                f"correlate at {max(left):.2f}.",
                "dependence-left",
                columns=[*groups[first], *groups[second]],
            )
    yield from open_questions(structure)


def open_questions(structure: Structure) -> Iterator[Diagnostic]:
    """The commonest things that the likelihood cannot settle about the hidden sources, however well a run goes."""
    graph = structure.graph

    def bearing(name: str) -> Sequence[str]:
        """The estimates that may be this source's: without the whole graph, any."""
        return [name] if structure.whole else graph.latents

    for group in structure.groups:
        if len(group) > 1:
            block = f"Bayes-ball leaves {braced(group)} in one group, so each estimate may be a blend of them."
            yield Diagnostic(block, "in-a-block", columns=group)
    for name, children in undecided(graph).items():
        for child in (child for child in children if child in structure.names):
            yield Diagnostic(
                f"The data may not tell '{name}' from the noise of '{child}'. "
                f"Observing another effect of '{name}' helps.",
                "source-or-noise",
                columns=bearing(name),
            )
    for name in graph.latents:
        for parent in graph.parents(name):
            settled = structure.whole and any(parent not in graph.parents(child) for child in graph.children(name))
            if parent in graph.measured and parent not in structure.auxiliaries and not settled:
                yield Diagnostic(
                    f"The data cannot say how much of '{parent}' is in '{name}'. "
                    f"Regress '{parent}' out before you use it.",
                    "mixed-with-parent",
                    columns=bearing(name),
                )


def undecided(graph: Graph) -> Mapping[str, list[str]]:
    """The hidden sources that may trade places with an observed child's noise, each with those children."""
    found: dict[str, list[str]] = {}
    for name in graph.latents:
        parents, children = set(graph.parents(name)), set(graph.children(name))
        for child in graph.children(name):
            others, feeds = children - {child}, {name, child, *graph.parents(child)}
            if (
                child in graph.measured
                and parents <= feeds
                and all(feeds <= set(graph.parents(other)) for other in others)
            ):
                found.setdefault(name, []).append(child)
    return found


def caveats(graph: Graph, whole: bool) -> list[str]:
    """What a reader of the estimates must know about their names.

    Only the whole graph names any, by their observed descendants. Parents do not tell sources apart, because a source
    that the graph gives a parent need not depend on it much.
    """
    alike = defaultdict(list)
    for name in graph.latents:
        alike[frozenset(graph.descendants([name]).intersection(graph.measured) if whole else ())].append(name)
    return [
        *(
            f"Nothing says which of {quoted(names)} is which, so their estimates may bear each other's names. "
            "Tell them apart by what you know of them."
            for names in alike.values()
            if len(names) > 1
        ),
        "The estimate of a hidden source has mean 0, variance 1 and an arbitrary sign.",
    ]
