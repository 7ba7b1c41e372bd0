"""Results as tables of finished text, for the page and the report alike."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence

import pandas as pd

from engine import Graph
from engine.core import Edge, spelled
from engine.evaluation import Stability, SweepPoint
from engine.sem import Fit, GroupComparison, Measures
from explorer.explore.wording import link, p_text
from explorer.study.checks import Survey
from explorer.study.found import Found


def number(value: float, digits: int = 2) -> str:
    return f"{value:z,.{digits}f}" if math.isfinite(value) else "–"


def digits(value: float, count: int) -> str:
    """So many significant digits, with no exponent in the thousands and millions."""
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 999 < abs(value) < 1e12 else f"{value:#.{count}g}".removesuffix(".")


def columns(survey: Survey) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Column": name,
            "Mean": digits(row["mean"], 4),
            "SD": digits(row["sd"], 3),
            "Values": f"{row['distinct']:,}",
            "Skew": number(row["skew"]),
            "Kurtosis": number(row["kurtosis"]),
            "p (Gaussian)": p_text(row["p"]),
            "Shape": row["shape"],
        }
        for name, row in survey.shapes.iterrows()
    )


def interval(low: float, high: float, shown: Callable[[float], str] = number) -> str:
    """An interval as text. It is empty for a value that is fixed or not identified."""
    return f"{shown(low)} to {shown(high)}" if high - low > 1e-9 * abs(high) else ""


def measures(fit: Fit, own: Measures | None = None) -> dict[str, str]:
    own = own or fit.reported
    low, high = (number(end, 3) for end in own.rmsea_interval)
    return {
        "Scaled χ²" if fit.scaled else "χ²": number(own.chi2, 3),
        "df": str(fit.df),
        "p": p_text(own.p_value),
        "CFI": number(own.cfi, 3),
        "TLI": number(own.tli, 3),
        "RMSEA": f"{number(own.rmsea, 3)} ({low}–{high})",
        "SRMR": number(fit.srmr, 3),
    }


def faults(fit: Fit) -> list[str]:
    possible = {
        "not converged": not fit.converged,
        "not identified": not fit.identified,
        "negative variance": fit.negative_variances,
    }
    return [fault for fault, present in possible.items() if present]


def standings(fits: Mapping[str, Fit]) -> dict[str, str]:
    """lavaan's BIC leaves out measured predictors and may count means, so the differences come from χ² and df."""
    footings = {
        name: (frozenset(f.graph.measured), f.rows, len(f.groups)) for name, f in fits.items() if math.isfinite(f.bic)
    }
    scores = {name: fits[name].chi2 - fits[name].df * math.log(fits[name].rows) for name in footings}

    def standing(name: str) -> str:
        rivals = [scores[other] for other in footings if footings[other] == footings.get(name)]
        if len(rivals) < 2:
            return "not comparable: other columns, rows or estimator" * (len(fits) > 1)
        return "best" if (behind := scores[name] - min(rivals)) < 0.05 else f"{behind:,.1f} behind"

    return {name: standing(name) for name in fits}


def fits(by_name: Mapping[str, Fit]) -> pd.DataFrame:
    standing = standings(by_name)
    return pd.DataFrame(
        {"Graph": name}
        | measures(fit)
        | {"BIC": number(fit.bic, 1), "Standing": ", ".join(filter(None, [standing[name], *faults(fit)]))}
        for name, fit in by_name.items()
    )


def estimates(found: Found) -> pd.DataFrame:
    """The fit's estimates, to download. Each weight says whether its direction was only chosen, and not found."""
    table = found.fit.estimates
    rows = zip(table["kind"], table["from"], table["to"], strict=True)
    return table.assign(undetermined=[kind == "weight" and (a, b) in found.claims.undetermined for kind, a, b in rows])


def weights(found: Found, stability: Stability | None = None) -> pd.DataFrame:
    """Each link with its probabilities and its weight. A column that would be empty is left out."""
    rows, claims = [], found.claims
    for row in found.fit.estimates.to_dict("records"):
        edge, directed = (row["from"], row["to"]), row["kind"] == "weight"
        if row["kind"] == "variance":
            continue
        cells = {"Link": spelled(edge, claims.undetermined) if directed else f"{edge[0]} ↔ {edge[1]}"}
        cells |= {name: cell * directed for name, cell in claims.cells(edge).items()}
        cells |= {
            "Standardised": number(row["standardised"], 3),
            "SE": number(row["standardised error"], 3),
            "95% interval": interval(row["standardised lower"], row["standardised upper"]),
            "In the data's units": digits(row["estimate"], 4),
        }
        rows.append(cells | {"Recurs": f"{stability.links[edge]:.0%}" if stability and edge in stability.links else ""})
    table = pd.DataFrame(rows)
    return table.loc[:, table.ne("").any()]


def clusters(stability: Stability) -> pd.DataFrame:
    graph = stability.graph
    claimed = [edge for edge in graph.edges if edge[1] in graph.measured or edge not in stability.undetermined]
    children = {name: [b for a, b in claimed if a == name] or graph.children(name) for name in stability.clusters}
    return pd.DataFrame(
        {"Hidden cause": latent, "Children": ", ".join(children[latent]), "Recurs": f"{share:.0%}"}
        for latent, share in stability.clusters.items()
    )


def recurrence(stability: Stability) -> pd.DataFrame:
    """Each link of the graph, and then the edges that it lacks which came up in a tenth of the resamples or more."""
    rows = [
        {
            "Link": link(stability.graph, edge, stability.undetermined),
            "In the graph": "yes",
            "Recurs": f"{share:.0%}",
            "This way round": f"{stability.edges[edge]:.0%}" if edge in stability.edges else "",
        }
        for edge, share in stability.links.items()
    ]
    rows += [
        {"Link": f"{a} — {b}", "In the graph": "no", "Recurs": "", "This way round": f"{share:.0%}"}
        for (a, b), share in stability.absent.items()
        if share >= 0.1
    ]
    return pd.DataFrame(rows)


def children_text(graph: Graph) -> str:
    return "; ".join(f"{latent}: {', '.join(graph.children(latent))}" for latent in graph.latents) or "none"


def sweep(points: Sequence[SweepPoint]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "α": f"{point.alpha:g}",
            "Edges": str(len(point.graph.edges)),
            "Undetermined": str(len(point.undetermined)),
            "χ²": number(point.chi2, 1),
            "df": str(point.df),
            "BIC": number(point.bic, 1),
            "Hidden causes and their children": children_text(point.graph),
        }
        for point in points
    )


def group_fits(by_group: Mapping[str, Fit]) -> pd.DataFrame:
    rows = [
        {"Group": name, "Rows": f"{fit.rows:,}"} | measures(fit) | {"Note": ", ".join(faults(fit))}
        for name, fit in by_group.items()
    ]
    total = {
        "Group": "All, each with its own weights",
        "Rows": f"{sum(fit.rows for fit in by_group.values()):,}",
        "χ²": number(sum(fit.chi2 for fit in by_group.values()), 3),
        "df": str(sum(fit.df for fit in by_group.values())),
    }
    return pd.DataFrame([*rows, total]).fillna("")


def group_weights(comparison: GroupComparison, undetermined: Collection[Edge]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Edge": spelled(edge, undetermined)}
        | {
            f"{name} (95% interval)": f"{number(fit.weights[edge])} ({interval(*fit.intervals[edge]) or '–'})"
            for name, fit in comparison.fits.items()
        }
        | {"p (all equal)": p_text(p)}
        for edge, p in comparison.p_values.items()
    )
