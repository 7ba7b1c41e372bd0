"""Measurement invariance (Meredith 1993): do the items mean the same in every group, so that groups can be compared?

Three models are fitted, each inside the last. The configural one shares only the pattern. The metric one also shares
loadings, and the scalar one intercepts as well. Where a step fails, the item with the largest score statistic is set
free, again and again, until the step holds (Byrne, Shavelson and Muthén 1989).

An ordinal item's loading means nothing until its thresholds give it a unit. So the metric model shares those too, and
frees the item's intercept and scale in their place (Wu and Estabrook 2016).
"""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.graph import Graph
from engine.core.progress import Progress, silent
from engine.sem.comparison import Difference, nested_difference
from engine.sem.fitting import fit_request, refit
from engine.sem.model.table import Parameter
from engine.sem.request import read
from engine.sem.result import Fit
from engine.sem.results.indices import Measures
from engine.sem.results.modification import release_test

STEPS = {"configural": (), "metric": ("loadings", "thresholds"), "scalar": ("loadings", "thresholds", "intercepts")}
_ANCHORS = 2
"""A factor must keep this many invariant indicators for its groups to be comparable."""


class Fault(NamedTuple):
    """An item whose `kind` of parameter differs between the groups, with the test of setting it free."""

    item: str
    kind: str
    """In the metric step "loading", or an ordinal item's "spacing" of thresholds. In the scalar step "intercept", or
    "thresholds" that are all shifted."""
    values: dict[str, float]
    """In each group, once it is free. For thresholds their mean, and for their spacing the range."""
    test: Difference

    @property
    def step(self) -> str:
        return "metric" if self.kind in ("loading", "spacing") else "scalar"


@dataclass(frozen=True, kw_only=True)
class Invariance:
    fits: dict[str, Fit]
    """The three `STEPS`, then "partial metric" and "partial scalar" where items were set free."""
    tests: dict[str, Difference]
    """Each fit but the first, against the fit that `against` names."""
    against: dict[str, str]
    faults: tuple[Fault, ...]
    level: str
    """The last of `fits` that holds at `alpha`, along with the steps before it."""
    alpha: float
    means: pd.DataFrame
    """Each factor's mean in each group, less the first group's, from the last fit. `d` is in pooled standard
    deviations. They can be compared only if `level` is "scalar" or "partial scalar"."""
    warnings: tuple[Diagnostic, ...]

    @property
    def groups(self) -> dict[str, int]:
        return self.fits["configural"].groups

    def measures(self, name: str) -> Measures:
        """Those that can be compared from step to step. The robust indices of ordinal items cannot see thresholds."""
        found = self.fits[name]
        return found.scaled if found.scaled and found.estimator == "WLSMV" else found.reported

    @property
    def table(self) -> pd.DataFrame:
        """A row for each fit, with its test."""
        rows = {}
        for name, found in self.fits.items():
            own = self.measures(name)
            rows[name] = {"chi2": own.chi2, "df": found.df, "cfi": own.cfi, "rmsea": own.rmsea, "bic": found.bic}
            if test := self.tests.get(name):
                change = own.cfi - self.measures(self.against[name]).cfi
                rows[name] |= {"chi2_diff": test.chi2, "df_diff": test.df, "p_diff": test.p_value, "cfi_diff": change}
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("model")
        return table.assign(against=[self.against.get(name, "") for name in rows])


def invariance(
    model: Graph | str,
    frame: pd.DataFrame | Dataset,
    group: str | None = None,
    *,
    alpha: float = 0.05,
    estimator: str | None = None,
    missing: str | None = None,
    ordered: Iterable[str] | bool = (),
    groups: Iterable[str] = (),
    adjust: Iterable[str] = (),
    fixed_x: bool | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Invariance:
    """Test whether `model` measures the same thing for each value of the column `group`. See `fit` for the options.

    Groups of very few rows are left out. The text's labels and constraints hold within each group.
    """
    if isinstance(model, Graph) and group in model.measured:
        model = model.without([group])
    request = read(
        model,
        frame,
        only_large=True,
        estimator=estimator,
        missing=missing,
        ordered=ordered,
        group=group,
        groups=groups,
        adjust=adjust,
        fixed_x=fixed_x,
        weights=weights,
        cluster=cluster,
    )
    if not 0 < alpha < 1 or len(request.observed.groups) < 2:
        raise InputError("Invariance needs the column that splits the rows, and an α between 0 and 1.")
    unused = {
        "group.equal": request.options.equal,
        "group.partial": request.options.partial,
        "se": request.options.bootstrap,
    }
    if named := [name for name, value in unused.items() if value]:
        said = Diagnostic(
            f"Invariance has its own models and tests, so the script's {quoted(named)} was not used.",
            "script-overruled",
            "note",
        )
        request = replace(request, notes=(*request.notes, said), options=replace(request.options, bootstrap=0))
    design = replace(request.design, means=True, partial=(), labels_apart=True)
    report, fits = progress or silent, {}
    for number, (name, equal) in enumerate(STEPS.items()):
        report(number / 5, f"Fitting the {name} model")
        fits[name] = fit_request(request, replace(design, equal=frozenset(equal)))
        if not _indicators(fits[name]):
            raise InputError("Invariance is about factors and their indicators, and this model has none. Add one.")
    against = {"metric": "configural", "scalar": "metric"}
    faults: list[Fault] = []
    level, base = "configural", "configural"
    for number, step in enumerate(("metric", "scalar")):
        report((3 + number) / 5, "Looking for the items at fault")
        # An item with loadings of its own cannot be asked to share its intercept.
        kinds = [(fault.item, kind) for fault in faults for kind in (fault.kind, "intercept")]
        rows = [at for item, kind in kinds for at in _rows(fits[step], item, kind)]
        found = _released(fits[step], rows) if rows else fits[step]
        while nested_difference(found, fits[base]).p_value < alpha:
            report((3 + number) / 5, "Looking for the items at fault")
            if not (better := _without_worst(found, step, {fault.item for fault in faults}, alpha)):
                break
            found = better[0]
            faults.append(better[1])
        name = step if found is fits[step] else f"partial {step}"
        fits[name], against[name] = found, base
        if level == base and found.converged and nested_difference(found, fits[base]).p_value >= alpha:
            level = name
        base = name
    tests = {name: nested_difference(fits[name], fits[other]) for name, other in against.items()}
    return Invariance(
        fits=fits,
        tests=tests,
        against=against,
        faults=tuple(faults),
        level=level,
        alpha=alpha,
        means=_means(fits[base]),
        warnings=tuple(_warnings(fits, tests, against)),
    )


def _indicators(found: Fit) -> list[tuple[str, str]]:
    return [row.edge for row in found.table.present if row.edge and row.op == "=~" and row.rhs in found.table.measured]


def _rows(found: Fit, item: str, kind: str) -> list[int]:
    """Among the first group's rows: those of one kind of fault, and any that a label ties to them."""
    table, ops = found.table, {"loading": ["=~"], "spacing": ["=~", "|"]}.get(kind, ["~1"])
    own = [
        row
        for row in table.block
        if row.op in ops
        and item == (row.rhs if row.op == "=~" else row.lhs)
        and (row.lhs in table.ordinal or not row.absent)
    ]
    labels = {row.label for row in own} - {""}
    return [at for at, row in enumerate(table.block) if row in own or row.label in labels]


def _released(found: Fit, rows: Collection[int]) -> Fit:
    """An item with thresholds of its own goes back to a scale of 1 and an intercept of 0, or they would trade off."""
    table, count = found.table, len(found.table.block)
    items = {table.rows[at].lhs for at in rows if table.rows[at].op == "|"}

    def later(at: int, row: Parameter) -> Parameter:
        if row.lhs in items and row.op in ("~*~", "~1"):
            return row.fixed(row.op == "~*~")
        return row.freed()._replace(tie=row.label) if at % count in rows else row

    return refit(found, replace(table, rows=(*table.block, *itertools.starmap(later, enumerate(table.rows[count:])))))


def _without_worst(found: Fit, step: str, freed: Collection[str], alpha: float) -> tuple[Fit, Fault] | None:
    """Free the item that differs most, if that is significant after correction and its factors keep enough invariant
    items.
    """
    kept = [(factor, item) for factor, item in _indicators(found) if item not in freed]
    anchors, chances, levels = Counter(factor for factor, _ in kept), {}, found.request.observed.levels
    needed = {item for factor, item in kept if anchors[factor] <= _ANCHORS}
    for item in dict.fromkeys(item for _, item in kept if item not in needed):
        # An intercept and a scale can match any two thresholds.
        metric = ["loading", *["spacing"] * (levels.get(item, 0) > 3)]
        for kind in metric if step == "metric" else ["thresholds" if item in levels else "intercept"]:
            if (rows := _rows(found, item, kind)) and (test := release_test(found.inference, rows))[1]:
                chances[item, kind] = (test[0] - test[1]) / test[1] ** 0.5
    if not chances:
        return None
    item, kind = max(chances, key=chances.__getitem__)
    better = _released(found, rows := _rows(found, item, kind))
    difference = nested_difference(found, better)
    if not (better.identified and difference.p_value < alpha / len(chances)):
        return None
    values = better.parameters["est"].to_numpy()[: len(better.table.rows)].reshape(len(better.groups), -1)
    cuts = values[:, [at for at, row in enumerate(better.table.block) if row[:2] == (item, "|")]]
    own = values[:, rows].mean(axis=1)
    own = np.ptp(cuts, axis=1) if kind == "spacing" else cuts.mean(axis=1) - own if kind == "thresholds" else own
    return better, Fault(item, kind, dict(zip(better.groups, own.tolist(), strict=True)), difference)


def _means(found: Fit) -> pd.DataFrame:
    table, layout, names = found.parameters, found.point.layout, list(found.groups)
    variances = np.average(found.point.variances()[0], 0, list(found.groups.values()))
    spreads = dict(zip(layout.at, np.sqrt(np.abs(variances)) * layout.scales, strict=True))
    rows = table[(table["op"] == "~1") & table["lhs"].isin(found.table.latents) & table["free"] & (table["group"] > 1)]
    return pd.DataFrame(
        {
            "factor": rows["lhs"],
            "group": [names[number - 1] for number in rows["group"]],
            **{name: rows[name] for name in ("est", "se", "pvalue", "ci_lower", "ci_upper")},
            "d": rows["est"] / [spreads[name] for name in rows["lhs"]],
        }
    ).reset_index(drop=True)


def _warnings(fits: dict[str, Fit], tests: dict[str, Difference], against: dict[str, str]) -> Iterator[Diagnostic]:
    shared = [text for text in fits["configural"].warnings if all(text in found.warnings for found in fits.values())]
    yield from shared
    for name, found in fits.items():
        yield from (text.reworded(f"In the {name} model: {text}") for text in found.warnings if text not in shared)
        if name in tests and math.isnan(tests[name].p_value):
            other = fits[against[name]]
            causes = {
                "it restricts nothing more": tests[name].df <= 0,
                "one of the two did not converge": not (found.converged and other.converged),
                "that one fits worse, so it stopped at a local optimum": found.chi2 < other.chi2,
            }
            cause = next((cause for cause, holds in causes.items() if holds), "its robust correction is negative")
            yield Diagnostic(f"The {name} model cannot be tested against the one before: {cause}.", "untestable")
