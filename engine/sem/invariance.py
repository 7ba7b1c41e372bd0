"""Measurement invariance (Meredith 1993): do the items mean the same in every group, so that groups can be compared?

Three models are fitted, each inside the last. The configural one shares only the pattern. The metric one also shares
loadings, and the scalar one intercepts or thresholds as well. Where a step fails, the item with the largest score
statistic is set free, again and again, until the step holds (Byrne, Shavelson and Muthén 1989).
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core.dataset import Dataset
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.progress import Progress
from engine.sem.comparison import Difference, nested_difference
from engine.sem.fitting import fit_request, refit
from engine.sem.modification import release_test
from engine.sem.request import read
from engine.sem.result import Fit

STEPS = {"configural": (), "metric": ("loadings",), "scalar": ("loadings", "intercepts")}
_ANCHORS = 2
"""A factor must keep this many invariant indicators for its groups to be comparable."""


class Fault(NamedTuple):
    """An item whose `kind` of parameter differs between the groups, with the test of setting it free."""

    item: str
    kind: str
    """One of "loading", "intercept" or "thresholds"."""
    values: dict[str, float]
    """In each group, once it is free. For thresholds, their mean."""
    test: Difference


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

    @property
    def table(self) -> pd.DataFrame:
        """A row for each fit, with its test."""
        rows = {}
        for name, found in self.fits.items():
            own = found.reported
            rows[name] = {"chi2": own.chi2, "df": found.df, "cfi": own.cfi, "rmsea": own.rmsea, "bic": found.bic}
            if test := self.tests.get(name):
                change = own.cfi - self.fits[self.against[name]].reported.cfi
                rows[name] |= {"chi2_diff": test.chi2, "df_diff": test.df, "p_diff": test.p_value, "cfi_diff": change}
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("model")
        return table.assign(against=[self.against.get(name, "") for name in rows])


def invariance(
    model: Graph | str,
    frame: pd.DataFrame | Dataset,
    group: str,
    *,
    alpha: float = 0.05,
    estimator: str = "ML",
    missing: str = "listwise",
    ordered: Iterable[str] | bool = (),
    adjust: Iterable[str] = (),
    weights: str | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Invariance:
    """Test whether `model` measures the same thing for each value of the column `group`. See `fit` for the options."""
    if not 0 < alpha < 1 or group is None:
        raise InputError("Invariance needs the column that splits the rows, and an α between 0 and 1.")
    if isinstance(model, Graph) and group in model.measured:
        model = model.without([group])
    request = read(
        model,
        frame,
        estimator=estimator,
        missing=missing,
        ordered=ordered,
        group=group,
        adjust=adjust,
        weights=weights,
        cluster=cluster,
    )
    report, fits = progress or (lambda share, message: None), {}
    for number, (name, equal) in enumerate(STEPS.items()):
        report(number / 5, f"Fitting the {name} model")
        fits[name] = fit_request(request, request.design(equal))
        if not _indicators(fits[name]):
            raise InputError("Invariance is about factors and their indicators, and this model has none. Add one.")
    against = {"metric": "configural", "scalar": "metric"}
    faults: list[Fault] = []
    level, base = "configural", "configural"
    for number, step in enumerate(("metric", "scalar")):
        report((3 + number) / 5, "Looking for the items at fault")
        # An item with loadings of its own cannot be asked to share its intercept.
        inherited = {fault.item for fault in faults}
        rows = [at for item in inherited for ops in (["=~"], ["~1", "|"]) for at in _rows(fits[step], item, ops)]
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
        warnings=tuple(_warnings(fits, tests)),
    )


def _indicators(found: Fit) -> list[tuple[str, str]]:
    return [row.edge for row in found.table.present if row.edge and row.op == "=~" and row.rhs in found.table.measured]


def _rows(found: Fit, item: str, ops: Collection[str]) -> list[int]:
    """An item's loadings, or its intercept or thresholds, among the first group's rows."""
    return [
        at
        for at, row in enumerate(found.table.block)
        if row.op in ops and item == (row.rhs if row.op == "=~" else row.lhs) and not row.absent
    ]


def _released(found: Fit, rows: Collection[int]) -> Fit:
    """An item with thresholds of its own goes back to a scale of 1, or the two would trade off."""
    table, count = found.table, len(found.table.block)
    table = table.released({group * count + at for group in range(1, table.groups) for at in rows})
    items = {table.rows[at].lhs for at in rows if table.rows[at].op == "|"}
    scaled = tuple(row.fixed(1) if row.op == "~*~" and row.lhs in items else row for row in table.rows)
    return refit(found, replace(table, rows=scaled))


def _without_worst(found: Fit, step: str, freed: Collection[str], alpha: float) -> tuple[Fit, Fault] | None:
    """Free the item that differs most, if it is significant among so many and its factors can spare it."""
    kept = [(factor, item) for factor, item in _indicators(found) if item not in freed]
    anchors, chances = Counter(factor for factor, _ in kept), {}
    needed = {item for factor, item in kept if anchors[factor] <= _ANCHORS}
    ops = ["=~"] if step == "metric" else ["~1", "|"]
    for item in dict.fromkeys(item for _, item in kept if item not in needed):
        if rows := _rows(found, item, ops):
            statistic, df = release_test(found.inference, rows)
            if df:
                chances[item] = (statistic - df) / df**0.5
    if not chances:
        return None
    item = max(chances, key=chances.__getitem__)
    rows = _rows(found, item, ops)
    better = _released(found, rows)
    test = nested_difference(found, better)
    if not (better.converged and better.identified and test.p_value < alpha / len(chances)):
        return None
    values = better.parameters["est"].to_numpy()[: len(better.table.rows)].reshape(len(better.groups), -1)
    kind = "loading" if step == "metric" else "thresholds" if item in found.table.ordinal else "intercept"
    return better, Fault(item, kind, dict(zip(better.groups, values[:, rows].mean(axis=1).tolist(), strict=True)), test)


def _means(found: Fit) -> pd.DataFrame:
    table, layout, names = found.parameters, found.point.layout, list(found.groups)
    variances = 0
    for group in found.point.groups:
        total, residuals = layout.matrices(group.values)
        variances += ((total @ residuals) * total).sum(axis=1) * group.loss.rows / found.rows
    spreads = dict(zip(layout.at, np.sqrt(np.abs(variances)) * layout.scales, strict=True))
    rows = table[(table["op"] == "~1") & table["lhs"].isin(found.table.latents) & table["free"] & (table["group"] > 1)]
    return pd.DataFrame(
        {
            "factor": rows["lhs"],
            "group": [names[number - 1] for number in rows["group"]],
            **{name: rows[name] for name in ("est", "se", "pvalue")},
            "d": rows["est"] / [spreads[name] for name in rows["lhs"]],
        }
    ).reset_index(drop=True)


def _warnings(fits: dict[str, Fit], tests: dict[str, Difference]) -> Iterator[Diagnostic]:
    shared = [text for text in fits["configural"].warnings if all(text in found.warnings for found in fits.values())]
    yield from shared
    for name, found in fits.items():
        yield from (text.reworded(f"In the {name} model: {text}") for text in found.warnings if text not in shared)
        if name in tests and math.isnan(tests[name].p_value):
            cause = "it restricts nothing more" if tests[name].df <= 0 else "its robust correction is negative"
            yield Diagnostic(f"The {name} model cannot be tested against the one before: {cause}.", "untestable")
