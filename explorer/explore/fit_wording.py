"""Plain sentences about fitted models. They hold users' names: show them as text."""

from collections.abc import Iterator, Mapping

import pandas as pd

from engine import Diagnostic
from engine.core import and_list, chosen, counted
from engine.evaluation import Confirmation
from engine.sem import Fault, Fit, Invariance
from explorer.explore.fit_tables import link
from explorer.explore.wording import p_text, quality
from explorer.study.names import reworded

ESTIMATORS = {
    "ML": "ML: maximum likelihood, for roughly normal columns",
    "MLR": "MLR: robust to skew and heavy tails",
    "WLSMV": "WLSMV: for rating scales and yes-or-no items",
}
INDICES = (
    "Each line is one more parameter, with the expected fall in χ². Among so many, some reach 10 by chance. Add one "
    "only if it makes sense, one at a time, and confirm the result on other rows."
)
RELIABILITY = (
    "Of the sum of a factor's items. ω is the share of its variance that all factors explain, and ωh, where it "
    "differs, the share that this one does. α assumes equal loadings. AVE is its share of the items' variances."
)
HTMT = "How alike two factors' items are, beside how alike each one's own are. Above 0.85 the two may be one."
STEPS = (
    "Configural: the groups share only which items belong to which factor. Metric: they also share the loadings, and "
    "any thresholds. Scalar: and the intercepts. A partial model frees the items at fault."
)
_INDICES = {
    "standard": "",
    "robust": " χ² and p are the scaled ones, and CFI, TLI and RMSEA the robust ones.",
    "scaled": " χ², p, CFI, TLI and RMSEA are the scaled ones.",
}
_FLATTERING = " With ordinal items those indices look better than they should, and no robust ones cover this one."
_HOW = {"loading": "is tied more strongly", "spacing": "has its thresholds further apart"}
_SMALL_LOSS = 0.01
"""A fall in CFI of less than this is usually taken not to matter (Cheung and Rensvold 2002)."""


def method(found: Fit) -> str:
    flatters = found.estimator == "WLSMV" and found.reported_kind == "scaled"
    return _fitted_by(found) + _INDICES[found.reported_kind] + _FLATTERING * flatters


def invariance_method(found: Invariance) -> str:
    first = found.fits["configural"]
    if first.estimator != "WLSMV":
        return method(first)
    return (
        f"{_fitted_by(first)} The table's χ², CFI and RMSEA are the scaled ones, as robust ones cannot see thresholds."
    )


def _fitted_by(found: Fit) -> str:
    gaps = {"listwise": "", "fiml": " with full information", "pairwise": " on each pair's own rows"}[found.missing]
    text = f"Fitted by {found.estimator}{gaps} to {counted(found.rows, 'row')}"
    text += f" in {counted(len(found.groups), 'group')}" * bool(found.groups)
    return text + f", adjusted for {and_list(found.covariates)}" * bool(found.covariates) + "."


def verdict(name: str, found: Fit, indices: pd.DataFrame) -> str:
    """Say whether the model holds. `indices` are its modification indices."""
    if not found.converged or not found.identified:
        return (
            f"“{name}” cannot be judged: {'it is not identified' if found.converged else 'its fit did not converge'}."
        )
    if found.df <= 0:
        return f"“{name}” has no degrees of freedom, so it fits any data and they cannot test it."
    said = f"“{name}” {(judged := quality(found))}"
    if judged.startswith("fits well") or indices.empty:
        return f"{said}."
    return f"{said}, and would gain most from {link(*indices.iloc[0][['lhs', 'op', 'rhs']])}."


def comparable(found: Invariance) -> str:
    """Say in one sentence whether the groups can be compared."""
    groups = and_list(found.groups, 3)
    if found.level == "scalar":
        return f"{groups} can be compared: each column measures its factor alike in every group."
    if found.level.endswith("scalar"):
        items = list(dict.fromkeys(fault.item for fault in found.faults))
        odd = f"{and_list(items, 4)} {'work' if items[1:] else 'works'} differently in them"
        return f"{groups} can be compared on the factors, but not by sums: {odd}."
    return f"{groups} cannot safely be compared: a difference may come from the columns and not the factors."


def _p(p: float) -> str:
    return f"p {p_text(p)}" if p < 0.001 else f"p = {p_text(p)}"


def invariance(found: Invariance) -> Iterator[tuple[str, str]]:
    """The tests of invariance, as questions and their answers."""
    groups = and_list(f"{name} ({rows:,} rows)" for name, rows in found.groups.items())
    yield "Do the groups have the same factors?", f"Fitted to {groups}, the model {quality(found.fits['configural'])}."
    yield "Is each item tied to its factor equally strongly?", _step(found, "metric")
    yield "Do people of equal standing get equal scores?", _step(found, "scalar")
    yield "Can the groups' averages be compared?", _means(found)


def _step(found: Invariance, step: str) -> str:
    test, shared = found.tests[step], "loadings" if step == "metric" else "intercepts"
    if step == "metric" and found.fits[step].estimator == "WLSMV":
        shared = "loadings and thresholds"
    if not test.p_value >= 0:
        return "These data cannot test that."
    figures = f"Δχ² = {test.chi2:.1f} on {test.df} df, {_p(test.p_value)}"
    if test.p_value >= found.alpha:
        return f"Yes, as far as these data can tell. Sharing the {shared} costs no more than chance would ({figures})."
    text = f"No. Sharing the {shared} makes the fit worse than chance would ({figures})."
    loss = found.measures(found.against[step]).cfi - found.measures(step).cfi
    if loss < _SMALL_LOSS:
        text += f" CFI falls by less than {_SMALL_LOSS}, so the difference may be too small to matter."
    faults = [fault for fault in found.faults if fault.step == step]
    named = []
    for fault in faults:
        # A higher threshold is a lower answer.
        top = (min if fault.kind == "thresholds" else max)(fault.values, key=lambda group: _size(fault, group))
        named.append(f"{fault.item} {_HOW.get(fault.kind, 'runs higher')} in {top}")
    if named:
        text += f" {'At the same level of the factor, ' * (step == 'scalar')}{and_list(named)}."
    if partial := found.tests.get(f"partial {step}"):
        rest = "agree" if partial.p_value >= found.alpha else "still differ, with no one of them to blame"
        return f"{text} With the items at fault set free, the others {rest} ({_p(partial.p_value)})."
    return f"{text} No single item that the model can spare is to blame."


def _size(fault: Fault, group: str) -> float:
    return abs(fault.values[group]) if fault.kind == "loading" else fault.values[group]


def _means(found: Invariance) -> str:
    first, rows = next(iter(found.groups)), found.means.to_dict("records")
    if not found.level.endswith("scalar"):
        usable = " Their correlations and regressions can be." if found.level.endswith("metric") else ""
        return f"Not safely: a difference between the groups may come from the items and not the factors.{usable}"
    text = "Yes." if found.level == "scalar" else "Factor means can, but not sum scores that include a biased item."
    gaps = [
        f"on {row['factor']}, {row['group']} is {abs(row['d']):.2f} standard deviations "
        f"{'above' if row['d'] > 0 else 'below'} {first} ({_p(row['pvalue'])})"
        for row in rows
        if row["pvalue"] < found.alpha
    ]
    if not gaps:
        return f"{text} No factor's mean differs from {first}'s by more than chance would explain."
    listed = "; ".join(gaps[:6]) + f"; and {len(gaps) - 6} more differ" * (len(gaps) > 6)
    return f"{text} O{listed[1:]}." + " The other differences are within chance." * (len(gaps) < len(rows))


def confirmation_warnings(found: Confirmation, names: Mapping[str, str]) -> list[Diagnostic]:
    return [reworded(said, names) for said in found.warnings]


def confirmation(found: Confirmation, names: Mapping[str, str]) -> str:
    held, loose = found.links["held"], found.claims.renamed(names).undetermined
    return (
        f"The graph found in {found.parts[0]}, with {counted(len(found.graph.latents), 'hidden cause')}, "
        f"{quality(found.tested).replace(' (', f' in {found.parts[1]} (', 1)}. "
        f"{held.sum()} of its {counted(len(held), 'link')} held there, with the same sign and p < 0.05. "
        f"This tests the links, and not which way they point. {chosen(loose, most=3)}"
    ).strip()
