"""Results as tables of finished text, for the page and the report alike."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence

import pandas as pd

from engine import Graph
from engine.core import Edge, spelled
from engine.evaluation import Stability, SweepPoint
from engine.polingam import METHODS
from engine.sem import Fit, GroupComparison, Measures
from explorer.explore.study import Candidate, Survey, label
from explorer.explore.wording import ground_words, link, p_text
from explorer.shell.workspace import Dataset


def number(value: float, digits: int = 2) -> str:
    return f"{value:z,.{digits}f}" if math.isfinite(value) else "–"


def digits(value: float, count: int) -> str:
    """So many significant digits, with no exponent in the thousands and millions."""
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 999 < abs(value) < 1e12 else f"{value:#.{count}g}".removesuffix(".")


def columns(table: Dataset, survey: Survey) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Column": label(table, str(name)),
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
    """Nothing for a value that is fixed, or that the data do not settle."""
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


_ORIGINS: dict[str | None, str] = {
    **dict.fromkeys(METHODS, "score search"),
    "phases": "PO-LiNGAM's phases",
    "measurement": "factor analysis",
    None: "given",
}


def fits(models: Sequence[Candidate]) -> pd.DataFrame:
    rivals = [model.bic for model in models if model.comparable]
    rows = []
    for model in models:
        behind = model.bic - min(rivals, default=0)
        standing = (
            "not comparable" if not model.comparable else "lowest BIC" if behind < 0.05 else f"BIC +{behind:,.1f}"
        )
        rows.append(
            {"Model": model.title, "Method": _ORIGINS[model.method], "Latents": str(len(model.graph.latents))}
            | measures(model.fit)
            | {"BIC": number(model.bic, 1), "Note": ", ".join([standing, *faults(model.fit)])}
        )
    return pd.DataFrame(rows)


def edge_labels(fit: Fit) -> dict[Edge, str]:
    """The weight of each edge and two-headed edge."""
    return {edge: number(weight) for edge, weight in (fit.correlations | fit.weights).items()}


def estimates(model: Candidate) -> pd.DataFrame:
    """The fit's own, to download. For a search, each weight says whether its direction was only chosen."""
    table = model.fit.estimates
    rows = zip(table["kind"], table["from"], table["to"], strict=True)
    loose = [kind == "weight" and (a, b) in model.claims.undetermined for kind, a, b in rows]
    return table.assign(undetermined=loose) if model.method else table


def transforms(model: Candidate) -> pd.DataFrame:
    return pd.DataFrame({"Column": curve.column, "Its curve": curve.shape} for curve in model.transforms)


def weights(model: Candidate, stability: Stability | None = None) -> pd.DataFrame:
    """Each link with its probabilities and its weight. A column that would be empty is left out."""
    rows, claims, words = [], model.claims, ground_words(model)
    for row in model.fit.estimates.to_dict("records"):
        edge, directed = (row["from"], row["to"]), row["kind"] == "weight"
        if row["kind"] == "variance":
            continue
        cells = {"Link": spelled(edge, claims.undetermined) if directed else f"{edge[0]} ↔ {edge[1]}"}
        if model.method:
            cells |= {name: cell * directed for name, cell in claims.cells(edge, words).items()}
        cells |= {
            "Standardised": number(row["standardised"], 3),
            "SE": number(row["standardised error"], 3),
            "95% interval": interval(row["standardised lower"], row["standardised upper"]),
            "In the data's units": digits(row["estimate"], 4),
        }
        rows.append(cells | ({"Recurs": f"{stability.links[edge]:.0%}"} if stability else {}))
    table = pd.DataFrame(rows)
    return table.loc[:, table.ne("").any()]


def clusters(stability: Stability) -> pd.DataFrame:
    return pd.DataFrame(
        {"Hidden cause": latent, "Children": ", ".join(stability.graph.children(latent)), "Recurs": f"{share:.0%}"}
        for latent, share in stability.clusters.items()
    )


def recurrence(stability: Stability) -> pd.DataFrame:
    """Each link of the graph, and then the edges that it lacks which came up in a tenth of the resamples or more."""
    rows = [
        {
            "Link": link(stability.graph, edge, stability.undetermined),
            "In the graph": "yes",
            "Recurs": f"{share:.0%}",
            "First to second": f"{stability.edges[edge]:.0%}" if edge in stability.edges else "",
        }
        for edge, share in stability.links.items()
    ]
    rows += [
        {"Link": f"{a} — {b}", "In the graph": "no", "Recurs": "", "First to second": f"{share:.0%}"}
        for (a, b), share in stability.absent.items()
        if share >= 0.1
    ]
    return pd.DataFrame(rows)


def children_text(graph: Graph) -> str:
    return "; ".join(f"{latent}: {' '.join(graph.children(latent))}" for latent in graph.latents) or "none"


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
