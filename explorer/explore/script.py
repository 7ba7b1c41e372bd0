"""The Python lines that repeat an analysis."""

from collections.abc import Mapping
from typing import Any

from engine import Graph
from explorer.explore.study import SEARCHES, Findings


def _keywords(values: Mapping[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in values.items())


def python_lines(findings: Findings) -> str:
    """Every name and value goes through `repr`, so none can become code."""
    table, options = findings.table, findings.options
    imports, lines = ["import engine"], [f"columns = {list(table.columns)!r}"]
    if table.sample:
        imports.append("from engine import samples")
        lines.append(f"table = samples.table({table.sample!r}).frame")
    else:
        lines.append(f"table = engine.read_table({table.name!r}{_keywords(findings.reading)}).full")
    lines += ["table = table.dropna(subset=columns)", "frame = table[columns]", "", "graphs = {}"]

    for key, model in findings.models.items():
        if key in SEARCHES:
            lines.append(f"graphs[{key!r}] = engine.discover(frame{_keywords(options.arguments(key))}).graph")
        else:
            lines += _graph_lines(key, model.graph)
    lines += [
        "for name, graph in graphs.items():",
        "    fit = engine.fit(graph, table)",
        "    print(name, fit.chi2, fit.df, fit.cfi, fit.rmsea, fit.bic)",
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
        lines += ["", f"print(engine.compare_groups(graphs[{groups.model!r}], table, {groups.by!r}).p_values)"]
    return "\n".join([*imports, "", *lines, ""])


def _graph_lines(key: str, graph: Graph) -> list[str]:
    lone = [name for name in graph.measured if not graph.parents(name) and not graph.children(name)]
    parts = {"nodes": lone, "edges": graph.edges, "latents": graph.latents, "bidirected": graph.bidirected}
    lines = [f"graphs[{key!r}] = engine.Graph("]
    for name, items in parts.items():
        if items:
            start = f"    {name}=["
            rows = [", ".join(map(repr, items[first : first + 3])) for first in range(0, len(items), 3)]
            lines.append(start + (",\n" + " " * len(start)).join(rows) + "],")
    return [*lines, ")"]
