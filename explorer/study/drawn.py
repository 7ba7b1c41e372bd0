"""A graph from the Draw page, as one of a study's models."""

from dataclasses import replace

from engine import Graph
from engine.formats import to_dagitty
from explorer.study.study import Study


def columns_in(graph: Graph, study: Study) -> dict[str, str]:
    """The file's name for each node that is a column, under whichever name it was drawn."""
    known = {name: column for column, called in study.names.items() for name in (study.written[called], called, column)}
    return {name: known[name] for name in graph.measured if name in known}


def suits(graph: Graph, study: Study) -> bool:
    """Whether the graph can be a model of the study. A node that is no column counts as unmeasured, so two columns are
    enough.
    """
    return len(columns_in(graph, study)) >= 2


def _text(graph: Graph, study: Study) -> str:
    """In lavaan's syntax, unless it has marks, which only DAGitty's can hold."""
    columns = columns_in(graph, study)
    graph = graph.replace(latents=[name for name in graph.nodes if name not in columns])
    return to_dagitty(graph, positions=False) if graph.marks else study.as_text(graph)


def added(study: Study, graph: Graph) -> Study:
    text = _text(graph, study)
    same = next((model for model in study.work.models if model.text == text), None)
    return study.noted(current=same.name) if same else study.with_model("Drawn graph", text)


def asked_of(study: Study, graph: Graph) -> Study:
    """The study with the question that the graph's marks ask."""
    study, columns = added(study, graph), columns_in(graph, study)
    cause, outcome = (columns.get(name, name) for name in (graph.marked("exposure")[0], graph.marked("outcome")[0]))
    return study.noted(question=replace(study.work.question, source=study.work.current, cause=cause, outcome=outcome))
