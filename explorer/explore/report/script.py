"""The Python lines that repeat an analysis."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine import Graph
from engine.core import chosen
from engine.sem import Invariance
from explorer.explore import results
from explorer.explore.report.findings import Findings
from explorer.study import Method, Study, StudyTable


def _keywords(values: Mapping[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in values.items())


def python_lines(findings: Findings) -> str:
    """Every name and value goes through `repr`, so none can become code."""
    study = findings.study
    imports = ["import dataclasses", ""] * bool(findings.answered and findings.source and findings.source.found)
    reading = [
        *_reading(study.table),
        f"data = table.renamed({study.rows.names!r})" if study.rows.names else "data = table",
    ]
    parts = [list(part(findings)) for part in (_searched, _checks, _models, _groups, _effect)]
    return "\n\n".join("\n".join(part) for part in ([*imports, "import engine"], reading, *parts) if part) + "\n"


def _reading(table: StudyTable) -> list[str]:
    source = f"engine.samples.table({table.sample!r}).path" if table.sample else repr(table.name)
    options = [f"    {name}={_by_column(value)}," for name, value in table.reading.items()]
    return ["table = engine.read_table(", f"    {source},", f"    columns={list(table.columns)!r},", *options, ")"]


def _by_column(option: object) -> str:
    """An option's value, with the columns that share a setting named together."""
    if not isinstance(option, Mapping):
        return repr(option)
    sharing: dict[str, list[str]] = {}
    for name, value in option.items():
        sharing.setdefault(repr(value), []).append(name)
    parts = (
        f"dict.fromkeys({names!r}, {value})" if names[1:] else f"{{{names[0]!r}: {value}}}"
        for value, names in sharing.items()
    )
    return " | ".join(parts) if len(sharing) < len(option) else repr(dict(option))


def _rows(study: Study, model: Graph | str) -> str:
    return "engine.search.unlagged(data)" if study.rows.unlagged_for(model) else "data"


def _searched(findings: Findings) -> Iterator[str]:
    study, found = findings.study, findings.found
    if found is None:
        return
    yield f"found = engine.discover(table{_keywords(study.arguments)})"
    yield f"names = { ({old: new for old, new in found.names.items() if old != new})!r}"
    if found.edited:
        yield "# The found graph, with what is known of its hidden causes"
    yield from _model_lines("graph", found.graph) if found.edited else ["graph = found.graph.renamed(names)"]
    if said := chosen(found.claims.undetermined, most=None):
        yield f"# {repr(said)[1:-1]}"
    yield f"fit = engine.fit(graph, {_rows(study, found.graph)}{_keywords(study.rows.keywords(found.graph, Method()))})"
    yield 'print(found, found.links.to_string(), fit, fit.weights, sep="\\n")'
    for key in findings.rivals.keys() - {"paper"}:
        yield f"print(engine.discover(table{_keywords(results.arguments(study, key))}).graph)"


def _checks(findings: Findings) -> Iterator[str]:
    study = findings.study
    calls = {
        "stability": (findings.stability, "print(engine.bootstrap(table, found.graph{}).links)"),
        "sweep": (findings.sweep, "print([(point.alpha, point.bic) for point in engine.sweep_alpha(table{})])"),
        "confirm": (findings.confirmation, "confirmed = engine.confirm(table{})"),
    }
    for kind, (done, call) in calls.items():
        if done:
            yield call.format(_keywords(results.check_keywords(study, kind, study.work.checks[kind])))
    if findings.confirmation:
        yield 'print(confirmed.found, confirmed.tested, confirmed.links.to_string(), sep="\\n")'


def _models(findings: Findings) -> Iterator[str]:
    if not findings.models or not findings.models.done:
        return
    yield "fits = {}"
    for name, part in findings.models.done.items():
        data = "covariance=data" if "rows" in part.keywords else _rows(findings.study, part.fit.model)
        yield from _model_lines("model", part.fit.model)
        yield f"fits[{name!r}] = engine.fit(model, {data}{_keywords(part.keywords)})"
    yield "print(engine.sem.compare_fits(fits).to_string())"
    yield "for name, own in fits.items():"
    yield "    tables = own.parameters, own.loadings, own.factor_correlations, own.reliability, own.htmt"
    yield '    print(name, *(t.to_string() for t in (*tables, own.modification_indices[:10])), sep="\\n")'


def _groups(findings: Findings) -> Iterator[str]:
    if not (compared := findings.compared) or not findings.grouped:
        return
    rest = f"{_rows(findings.study, findings.grouped)}, {compared.by!r}{_keywords(compared.keywords)}"
    yield from _model_lines("model", findings.grouped)
    if isinstance(compared.result, Invariance):
        yield f"steps = engine.invariance(model, {rest})"
        yield 'print(steps.table.to_string(), steps.faults, steps.means.to_string(), sep="\\n")'
    else:
        yield f"print(engine.compare_groups(engine.fit(model, data).graph, {rest}).p_values)"


def _effect(findings: Findings) -> Iterator[str]:
    if not findings.answered or not (source := findings.source):
        return
    if isinstance(model := source.model, Graph):
        yield from _model_lines("model", model)
        yield from [f"model = model.replace(marks={model.marks!r})"] * bool(model.marks)
    else:
        known = {"undetermined": model.undetermined, "tiers": model.tiers}
        yield f"model = dataclasses.replace(engine.polingam.renamed(found, names), graph=graph{_keywords(known)})"
    yield f"effect = engine.effect(model, data{_keywords(findings.answered.keywords)})"
    yield 'print(effect.paragraph, effect.table.to_string(), sep="\\n")'


def _model_lines(target: str, model: Graph | str) -> list[str]:
    if isinstance(model, str):
        return [f"{target} = (", *(f"    {line!r}" for line in model.splitlines(keepends=True)), ")"]
    graph = model
    lone = [name for name in graph.measured if not graph.parents(name) and not graph.children(name)]
    parts = {"nodes": lone, "edges": graph.edges, "latents": graph.latents, "bidirected": graph.bidirected}
    lines = [f"{target} = engine.Graph("]
    for name, items in parts.items():
        if items:
            start = f"    {name}=["
            rows = [", ".join(map(repr, items[first : first + 3])) for first in range(0, len(items), 3)]
            lines.append(start + (",\n" + " " * len(start)).join(rows) + "],")
    return [*lines, ")"]
