"""A study as one HTML file with no scripts, which needs no network and prints as it stands."""

from collections.abc import Iterator
from importlib import metadata

import jinja2
from markupsafe import Markup

from engine import samples
from engine.formats import Figure, Panel
from engine.formats import charts as engine_charts
from engine.sem import Invariance
from explorer import ASSETS
from explorer.explore import charts, fit_tables, fit_wording, results, tables, wording
from explorer.explore.graph.knowledge import statements
from explorer.explore.report.findings import Findings
from explorer.explore.report.script import python_lines
from explorer.study.found import called
from explorer.study.work import FOUND

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(ASSETS),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def html_report(findings: Findings) -> str:
    study, found, table = findings.study, findings.found, findings.study.table
    fits = {name: part.fit for name, part in findings.models.done.items()} if findings.models else {}
    rivals = {results.RIVALS[key]: rival.fit for key, rival in findings.rivals.items()}
    confirmed = findings.confirmation
    return _TEMPLATES.get_template("report.html").render(
        vars(findings),
        sample=samples.table(table.sample) if table.sample else None,
        settings=dict(_settings(findings)),
        doubts=[note for note in study.notes if note.severity == "warning"],
        notes=[note for note in study.notes if note.severity == "note"],
        renamed={
            name: wording.in_full(study, column)
            for column, name in study.names.items()
            if column in table.columns and name != column
        },
        fits=fits,
        rival_fits=found and {FOUND: found.fit, **rivals},
        rival_titles=results.RIVALS,
        confirmed_names=confirmed and called(confirmed.graph, study.rows, study.work.latents)[0],
        invariant=findings.compared and isinstance(findings.compared.result, Invariance),
        python=python_lines(findings),
        svg=_svg,
        histograms=engine_charts.histograms,
        charts=charts,
        tables=tables,
        fit_tables=fit_tables,
        fit_wording=fit_wording,
        wording=wording,
    )


def _svg(drawn: Figure | Panel) -> Markup:
    return Markup((Figure.of(drawn) if isinstance(drawn, Panel) else drawn).svg)


def _settings(findings: Findings) -> Iterator[tuple[str, str]]:
    study, search = findings.study, findings.study.work.search
    if findings.found:
        yield "Rows used", f"{findings.found.fit.rows:,} of {len(study.table.frame):,}"
        yield "Search", f"Best estimate with the fast GIN test, {'with' if search.refine else 'without'} refinement"
        yield "α", f"{search.alpha:g}"
        if tiers := study.arguments.get("tiers"):
            yield "Time order", "; then ".join(", ".join(study.names[name] for name in tier) for tier in tiers)
        known = [words for *_, words in statements(study, findings.found)]
        yield "Taken as known", "; ".join(known + ["no column causes anything"] * search.indicators_only) or "nothing"
    try:
        yield "Made by", f"Hidden Causes {metadata.version('hidden-causes')}"
    except metadata.PackageNotFoundError:
        yield "Made by", "Hidden Causes"
