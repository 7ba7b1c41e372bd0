"""Fitted models as tables of finished text, for the page, the report and the command line alike."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from engine.core import spelled
from engine.evaluation import Confirmation
from engine.sem import Fit, Invariance
from explorer.explore.tables import digits, faults, interval, measures, number, standings
from explorer.explore.wording import p_text

_KINDS = {"=~": "Loading", "~": "Regression", "<~": "Weight", "~1": "Intercept", "|": "Threshold", "~*~": "Scale"}
_ORDER = ["Defined", "Loading", "Regression", "Weight", "Covariance", "Variance", "Intercept", "Threshold", "Scale"]


def line(lhs: str, op: str, rhs: str) -> str:
    return f"{lhs} ~ 1" if op == "~1" else f"{lhs} {op} {rhs}"


def link(lhs: str, op: str, rhs: str) -> str:
    """A parameter as an arrow, where it is one."""
    arrows = {"=~": f"{lhs} → {rhs}", "~": f"{rhs} → {lhs}", "<~": f"{rhs} → {lhs}", "~1": f"the intercept of {lhs}"}
    if op == "~~":
        return f"the variance of {lhs}" if lhs == rhs else f"{lhs} ↔ {rhs}"
    return arrows.get(op, line(lhs, op, rhs))


def _test(chi2: float, df: float, p: float) -> dict[str, str]:
    tested = df > 0 and math.isfinite(chi2)
    return {"Δχ² (df)": f"{number(chi2, 3)} ({df:.0f})" if tested else "", "p of Δχ²": p_text(p) if tested else ""}


def _interval(row: Mapping[Any, Any]) -> str:
    return interval(row["ci_lower"], row["ci_upper"], lambda end: digits(end, 3))


def side_by_side(fits: Mapping[str, Fit], comparison: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, found in fits.items():
        test: Any = comparison.loc[name]
        row = {"Model": name, "Rows": f"{found.rows:,}"} | measures(found)
        row |= {"BIC": number(found.bic, 1)} if math.isfinite(found.bic) else {}
        if comparison["against"].astype(bool).any():
            row |= {"Nests in": test["against"]} | _test(test["chi2_diff"], test["df_diff"], test["p_diff"])
        kind = [f"{found.reported_kind} indices"] * (len({one.reported_kind for one in fits.values()}) > 1)
        rows.append(row | {"Note": ", ".join([*kind, *faults(found)])})
    table = pd.DataFrame(rows).fillna("")
    return table if table.empty or table["Note"].any() else table.drop(columns="Note")


def ranked(fits: Mapping[str, Fit], comparison: pd.DataFrame) -> pd.DataFrame:
    table = side_by_side(fits, comparison)
    return table.assign(Standing=list(standings(fits).values())) if len(fits) > 1 else table


def estimates(found: Fit) -> pd.DataFrame:
    rows, groups = [], ["", *found.groups]
    for row in found.parameters.to_dict("records"):
        pair = "Variance" if row["lhs"] == row["rhs"] else "Covariance"
        kind = _KINDS.get(row["op"], "Defined" if row["op"] == ":=" else pair)
        fixed = not row["free"] and kind != "Defined"
        if not fixed or kind not in ("Intercept", "Scale") or row["est"] not in (0, 1):
            rows.append(
                {"Kind": kind, "Parameter": line(row["lhs"], row["op"], row["rhs"])}
                | ({"Group": groups[row["group"]]} if found.groups else {})
                | {"Label": "" if kind == "Defined" else row["label"], "Estimate": digits(row["est"], 4)}
                | {"SE": "fixed" if fixed else digits(row["se"], 3)}
                | {"95% interval": _interval(row)}
                | {"p": p_text(row["pvalue"])}
                | {
                    "Standardised": number(row["std"], 3),
                    "Its interval": interval(row["std_ci_lower"], row["std_ci_upper"]),
                }
            )
    table = pd.DataFrame(sorted(rows, key=lambda row: _ORDER.index(row["Kind"])))
    return table if table["Label"].any() else table.drop(columns="Label")


def indices(found: Fit, table: pd.DataFrame) -> pd.DataFrame:
    groups = ["", *found.groups]
    return pd.DataFrame(
        {"Link": link(row["lhs"], row["op"], row["rhs"]), "Syntax": line(row["lhs"], row["op"], row["rhs"])}
        | ({"Group": groups[row["group"]]} if found.groups else {})
        | {"χ² falls by": number(row["mi"], 3), "Standardised change": number(row["std_epc"], 3)}
        for row in table.to_dict("records")
    )


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """The index as columns. A factor may have the name of one of them."""
    return table.rename_axis([str(name).capitalize() for name in table.index.names]).reset_index(allow_duplicates=True)


def _distinct(table: pd.DataFrame) -> pd.DataFrame:
    names = list(table.columns)
    return table.set_axis([name + " " * names[:at].count(name) for at, name in enumerate(names)], axis=1)


def loadings(table: pd.DataFrame) -> pd.DataFrame:
    return _distinct(_flat(table.map(lambda value: "" if math.isnan(value) else number(value))))


def correlations(table: pd.DataFrame) -> pd.DataFrame:
    """The lower triangle."""
    cells, size = table.map(number).astype(object), table.shape[1]
    for row in range(len(cells)):
        cells.iloc[row, row % size :] = ["—", *[""] * (size - 1 - row % size)]
    return _distinct(_flat(cells))


def reliability(table: pd.DataFrame) -> pd.DataFrame:
    names = {"alpha": "α", "omega": "ω", "omega_h": "ωh", "ave": "AVE"}
    cells = {title: table[name].map(lambda value: number(value, 3)) for name, title in names.items()}
    shown = _flat(pd.DataFrame({"Items": table["items"].map(str), **cells, "Reversed": table["reversed"]}))
    idle = {"ωh": cells["ωh"].equals(cells["ω"]), "Reversed": not any(table["reversed"])}
    return shown.drop(columns=[name for name in idle if idle[name]])


def invariance(found: Invariance) -> pd.DataFrame:
    rows = []
    for name, row in found.table.to_dict("index").items():
        own, tested = measures(found.fits[str(name)], found.measures(str(name))), bool(row["against"])
        holds = (
            "" if not tested or math.isnan(row["p_diff"]) else "✓ holds" if row["p_diff"] >= found.alpha else "✗ fails"
        )
        rows.append(
            {"Model": str(name).capitalize(), **{key: own[key] for key in list(own)[:2]}}
            | {"CFI": own["CFI"], "RMSEA": own["RMSEA"], "Against": row["against"]}
            | _test(row["chi2_diff"], row["df_diff"], row["p_diff"])
            | {"ΔCFI": number(row["cfi_diff"], 3) if tested else ""}
            | {"Verdict": ", ".join(filter(None, [holds, *faults(found.fits[str(name)])]))}
        )
    return pd.DataFrame(rows)


def items_at_fault(found: Invariance) -> pd.DataFrame:
    return pd.DataFrame(
        {"Item": fault.item, "Differs in its": fault.kind}
        | {f"In {group}": digits(value, 3) for group, value in fault.values.items()}
        | _test(*fault.test)
        for fault in found.faults
    )


def latent_means(found: Invariance) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Factor": row["factor"],
            "Group": row["group"],
            f"Difference from {next(iter(found.groups))}": digits(row["est"], 3),
        }
        | {"95% interval": _interval(row), "p": p_text(row["pvalue"]), "In SDs (d)": number(row["d"])}
        for row in found.means.to_dict("records")
    )


def confirmation(found: Confirmation) -> pd.DataFrame:
    pairs = zip(("Found in", "Tested on"), found.parts, (found.found, found.tested), strict=True)
    return pd.DataFrame(
        {"Part": f"{verb} {part}", "Rows": f"{fit.rows:,}"} | measures(fit) | {"Note": ", ".join(faults(fit))}
        for verb, part, fit in pairs
    )


def confirmed_links(found: Confirmation, names: Mapping[str, str]) -> pd.DataFrame:
    loose = found.claims.renamed(names).undetermined
    return pd.DataFrame(
        {"Link": spelled(ends, loose) if row["kind"] == "weight" else " ↔ ".join(ends)}
        | {"Where found": number(row["found"]), "Where tested": number(row["tested"])}
        | {"95% interval": interval(row["lower"], row["upper"]), "p": p_text(row["p"])}
        | {"Verdict": "✓ held" if row["held"] else "not identified" if math.isnan(row["p"]) else "✗ did not hold"}
        for row in found.links.to_dict("records")
        for ends in [(names.get(row["from"], row["from"]), names.get(row["to"], row["to"]))]
    )
