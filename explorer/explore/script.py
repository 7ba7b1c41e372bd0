"""The Python lines that repeat an analysis."""

from collections.abc import Mapping
from typing import Any

from engine import Graph
from engine.core import chosen
from explorer.explore.study import SEARCHES, Findings, is_script, missing
from explorer.shell.workspace import Dataset


def _keywords(values: Mapping[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in values.items())


def python_lines(findings: Findings) -> str:
    """Every name and value goes through `repr`, so none can become code."""
    table = findings.table
    imports, lines = (
        ["import engine", *["import engine.sem"] * bool(findings.named)],
        [f"columns = {list(table.columns)!r}"],
    )
    if table.sample:
        imports.append("from engine import samples")
        lines += [f"table = samples.table({table.sample!r}).frame", "frame = table[columns]"]
    else:
        lines += _reading(table)
    searched = _searched(findings) if findings.models else []
    further = [*_named(findings), *_invariance(findings), *_confirmation(findings), *_effect(findings)]
    return "\n".join([*imports, "", *lines, *searched, *further, ""])


def _reading(table: Dataset) -> list[str]:
    options = [f"    {name}={_by_column(value)}," for name, value in table.reading.items()]
    return ["table = frame = engine.read_table(", f"    {table.name!r},", "    columns=columns,", *options, ")"]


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


def _searched(findings: Findings) -> list[str]:
    options, lines = (
        findings.options,
        ["", "graphs = {}"],
    )
    for key, model in findings.models.items():
        if said := chosen(model.claims.undetermined, most=None):
            lines.append(f"# {repr(said)[1:-1]}")
        if model.method:
            lines.append(f"graphs[{key!r}] = engine.discover(frame{_keywords(options.arguments(key))}).graph")
        else:
            lines += _model_lines(f"graphs[{key!r}]", model.fit.model)
    data = findings.table.described
    fitting = [f"    fit = engine.fit(graph, table{_keywords(missing(data))})"]
    if missing(data) and (own := findings.models.get("own")) and is_script(own.fit.model):
        fitting += ['    if name == "own":', "        fit = engine.fit(graph, table)"]
    if not findings.table.sample and findings.survey and findings.survey.series:
        again = f"        fit = engine.fit(graph, engine.search.unlagged(table){_keywords(missing(data))})"
        fitting += ["    if set(fit.graph.measured) == set(columns):", again]
    lines += [
        "for name, graph in graphs.items():",
        *fitting,
        "    print(name, fit.chi2, fit.df, fit.cfi, fit.tli, fit.rmsea, fit.srmr, fit.bic, fit.weights)",
    ]

    if findings.stability or findings.sweeps:
        lines.append("")
    for key in findings.stability:
        keywords = {"resamples": findings.resamples, "seed": findings.seed} | options.arguments(key)
        lines.append(f"print(engine.bootstrap(frame, graphs[{key!r}]{_keywords(keywords)}).links)")
    for key in findings.sweeps:
        keywords = {name: value for name, value in options.arguments(key).items() if name != "alpha"}
        lines.append(f"print([(point.alpha, point.bic) for point in engine.sweep_alpha(frame{_keywords(keywords)})])")
    if groups := findings.groups:
        graph = f"engine.fit(graphs[{groups.model!r}], table).graph"
        lines += ["", f"print(engine.compare_groups({graph}, table, {groups.by!r}).p_values)"]
    return lines


def _named(findings: Findings) -> list[str]:
    if not findings.named or not findings.named.done:
        return []
    lines = ["", "fits = {}"]
    for name, part in findings.named.done.items():
        data = "covariance=table" if "rows" in part.keywords else "table"
        lines += [
            *_model_lines("model", part.fit.model),
            f"fits[{name!r}] = engine.fit(model, {data}{_keywords(part.keywords)})",
        ]
    return [
        *lines,
        "print(engine.sem.compare_fits(fits).to_string())",
        "for name, fit in fits.items():",
        "    tables = fit.parameters, fit.loadings, fit.factor_correlations, fit.reliability, fit.htmt",
        '    print(name, *(t.to_string() for t in (*tables, fit.modification_indices[:10])), sep="\\n")',
    ]


def _invariance(findings: Findings) -> list[str]:
    if not (tested := findings.invariance):
        return []
    return [
        "",
        *_model_lines("model", tested.result.fits["configural"].model),
        f"steps = engine.invariance(model, table{_keywords(tested.keywords)})",
        'print(steps.table.to_string(), steps.faults, steps.means.to_string(), sep="\\n")',
    ]


def _effect(findings: Findings) -> list[str]:
    if not (asked := findings.effect):
        return []

    def first(name: str) -> str:
        return asked.first_names.get(name, name)

    keywords = {**asked.keywords, "cause": first(asked.effect.cause), "outcome": first(asked.effect.outcome)}
    if "before" in keywords:
        keywords["before"] = [(first(a), first(b)) for a, b in keywords["before"]]
    if asked.source in SEARCHES:
        model = [f"model = engine.discover(frame{_keywords(findings.options.arguments(asked.source))})"]
    else:
        model = _model_lines("model", asked.graph)
        model += [f"model = model.replace(marks={asked.graph.marks!r})"] * bool(asked.graph.marks)
    call = f"effect = engine.effect(model, table{_keywords(keywords)})"
    return ["", *model, call, 'print(effect.paragraph, effect.table.to_string(), sep="\\n")']


def _confirmation(findings: Findings) -> list[str]:
    if not findings.confirmed:
        return []
    return [
        "",
        f"confirmed = engine.confirm(table{_keywords(findings.confirmed.keywords)})",
        'print(confirmed.found.reported, confirmed.tested.reported, confirmed.links.to_string(), sep="\\n")',
    ]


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
