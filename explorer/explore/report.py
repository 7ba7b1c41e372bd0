"""The whole analysis as one HTML file with no scripts, which needs no network and prints as it stands."""

from collections.abc import Callable, Collection, Iterator
from importlib import metadata
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from engine import Graph, samples
from engine.core import Edge, chosen
from engine.effects.estimates import Effect
from engine.formats import Panel, figure, to_svg, write_graph
from engine.sem import Fit
from explorer import ASSETS
from explorer.explore import figures, fit_tables, fit_wording, published, tables, wording
from explorer.explore.script import python_lines
from explorer.explore.study import SEARCHES, TITLES, Answered, Candidate, Findings, label

_MOST_NUMBERED = 26


def html_report(findings: Findings) -> str:
    table, survey, models, alpha = findings.table, findings.survey, findings.models, findings.options.alpha
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("report.html")
    pairs, said = findings.pairs, () if table.sample else table.described.notes
    doubts = [note for note in table.described.warnings if note.severity == "warning" and not table.sample]
    return template.render(
        findings=findings,
        sample=samples.table(table.sample) if table.sample else None,
        settings=dict(_settings(findings)),
        doubts=doubts,
        notes=[*(note for note in said if note not in doubts), *(survey.data.warnings if survey else ())],
        histograms=[
            (label(table, name), _histogram(table.numbers[name].dropna().to_numpy(float)))
            for name in table.numbers.columns
        ]
        if survey
        else [],
        correlations=survey and _heatmap(survey.correlations),
        pairs=pairs is not None
        and _heatmap(pairs, figures.pass_strength(pairs, alpha), lambda p: figures.pass_text(p, alpha)),
        difference=wording.difference(models) if models.keys() >= SEARCHES.keys() else "",
        models=[_model(findings, model) for model in models.values()],
        python=python_lines(findings),
        titles=TITLES,
        verdict=published.verdict(table),
        named=findings.named,
        named_fits={name: part.fit for name, part in findings.named.done.items()} if findings.named else {},
        picture=_picture,
        forest=findings.effect and _forest(findings.effect.effect),
        effect_picture=findings.effect and _effect_picture(findings.effect),
        tables=tables,
        fit_tables=fit_tables,
        fit_wording=fit_wording,
        wording=wording,
    )


def _settings(findings: Findings) -> Iterator[tuple[str, str]]:
    options, table = findings.options, findings.table
    if findings.survey:
        yield "Rows used", f"{len(findings.survey.data.frame):,} of {len(table.frame):,}"
        yield "Columns", ", ".join(table.columns)
        yield "Search", f"Best estimate with the fast GIN test, {'with' if options.refine else 'without'} refinement"
        yield "α", f"{options.alpha:g}"
        if options.tiers:
            yield "Time order", "; then ".join(", ".join(tier) for tier in options.tiers)
        for title, edges in (("Forbidden edges", options.forbidden), ("Required edges", options.required)):
            yield title, ", ".join(f"{a} → {b}" for a, b in edges) or "none"
        resampled = f"{findings.resamples:,} resamples, seed {findings.seed}"
        yield "Resampling", resampled if findings.stability else "not run"
    try:
        yield "Made by", f"Hidden Causes {metadata.version('hidden-causes')}"
    except metadata.PackageNotFoundError:
        yield "Made by", "Hidden Causes"


def _picture(fit: Fit, undetermined: Collection[Edge] = ()) -> Markup:
    return Markup(
        to_svg(fit.graph, undetermined, labels=tables.edge_labels(fit) if len(fit.graph.edges) <= 40 else None)
    )


def _effect_picture(asked: Answered) -> Markup:
    effect, paths = asked.effect, asked.paths
    panel = Panel(
        effect.graph,
        undetermined=effect.undetermined,
        badges=dict.fromkeys(effect.adjusted, "✓"),
        active=(effect.cause, effect.outcome),
        changed=paths.causal.edges,
        ghosts=paths.biasing.edges - paths.causal.edges,
    )
    return Markup(figure([panel], "svg").decode())


def _forest(effect: Effect) -> list[tuple[str, str, bool, list[float]]]:
    """Each row's title, its figures, whether it is a comparison, and the pixels of zero, its value and its two ends."""
    rows = effect.table
    low, high = min([0, *rows["lower"]]), max([0, *rows["upper"]])
    return [
        (title, effect.spelled(one), aside, [round(10 + 310 * (x - low) / (high - low or 1), 1) for x in (0, *one)])
        for (title, one), aside in zip(effect.estimates.items(), rows["comparison"], strict=True)
    ]


def _model(findings: Findings, model: Candidate) -> dict[str, Any]:
    stability, residuals = findings.stability.get(model.key), model.fit.residuals
    fit, leanings = model.fit, model.claims.leanings
    return {
        "model": model,
        "picture": _picture(fit, leanings),
        "chosen": chosen(leanings, most=None),
        "weights": tables.weights(model, stability),
        "residuals": _heatmap(residuals, residuals.to_numpy() / 0.25),
        "lavaan": write_graph(model.graph, "lavaan", undetermined=leanings, estimates=fit.parameters).text
        if isinstance(fit.model, Graph)
        else fit.model,
        "stability": stability,
        "together": stability and _heatmap(stability.together, cell="{:.0%}".format),
        "sweep": findings.sweeps.get(model.key),
    }


def _heatmap(
    table: pd.DataFrame, strength: np.ndarray | None = None, cell: Callable[[float], str] = figures.two_digits
) -> dict[str, Any]:
    """Each cell's shade, from -8 to 8, and its text."""
    values = table.to_numpy(dtype=float, copy=True)
    np.fill_diagonal(values, np.nan)
    shades = np.where(np.isnan(values), 0, values if strength is None else strength).clip(-1, 1)
    numbered = len(table) <= _MOST_NUMBERED
    rows = [
        [
            (round(8 * shade), cell(value) if numbered and not np.isnan(value) else "")
            for shade, value in zip(*row, strict=True)
        ]
        for row in zip(shades, values, strict=True)
    ]
    return {"names": list(table.columns), "rows": rows, "numbered": numbered}


def _histogram(values: np.ndarray) -> list[tuple[float, float, float]]:
    """Each bar's left edge, width and height, in a box of 100 by 40."""
    counts, edges = figures.bins(values)
    edges = 100 * (edges - edges[0]) / (edges[-1] - edges[0])
    heights = counts / np.diff(edges)
    bars = np.round([edges[:-1], 0.9 * np.diff(edges), 40 * heights / heights.max()], 1)
    return list(map(tuple, bars.T.tolist()))
