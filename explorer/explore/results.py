"""A study's results, as jobs. A function that returns None has drawn a progress bar or an error, or was not asked."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from engine import Graph, InputError, samples
from engine.core import Edge
from engine.evaluation import Confirmation, Stability, SweepPoint
from engine.formats import parse_model
from engine.polingam import Discovery, renamed
from explorer.explore import runs
from explorer.service import Job, Spec
from explorer.shell import jobs
from explorer.shell.workspace import change_study
from explorer.study import Check, Known, Method, Study, checks, drawn
from explorer.study.analysis import Analyses, analysed
from explorer.study.found import Found, Searched, called, presented, searched

RIVALS = {
    "published": "PO-LiNGAM as published",
    "paper": "What its paper reports",
    "indicators": "Assuming that no column is a cause",
    "plain": "Letting columns be causes",
}
_LONG = {"stability": "Resampling", "sweep": "Trying other α", "confirm": "Confirming on other rows"}


def survey(study: Study) -> checks.Survey | None:
    return jobs.compute("explore.survey", Spec(checks.survey, study.rows), title="Reading the table")


def arguments(study: Study, rival: str = "") -> dict[str, Any]:
    """The keywords of `engine.discover` for the study's search, or for one of `RIVALS`."""
    own = study.arguments
    if rival == "published":
        return {"mode": "paper"} | {name: own[name] for name in own.keys() & {"alpha"}}
    if rival == "indicators":
        return {name: value for name, value in own.items() if name != "required"} | {"indicators_only": True}
    return {name: value for name, value in own.items() if (name, rival) != ("indicators_only", "plain")}


def reported(study: Study) -> Graph | None:
    """The graph that the PO-LiNGAM paper gives for these columns."""
    sample = samples.table(study.table.sample) if study.table.sample else None
    return sample.reported if sample and set(sample.columns) == set(study.table.columns) else None


def found(study: Study, rival: str = "") -> Found | None:
    title, search = RIVALS.get(rival, "Searching for hidden causes"), None
    if rival == "paper" and (graph := reported(study)):
        search = Searched(Discovery(graph=graph, steps=()), None)
    else:
        spec = Spec(searched, study.table.described, arguments(study, rival))
        search = jobs.compute(f"explore.search.{rival}", spec, title=title)
    known = Known() if rival in ("published", "paper") else study.work.known
    return search and jobs.compute(
        f"explore.found.{rival}", Spec(presented, search, study.rows, study.work.latents, known), title="Fitting"
    )


def model_of(study: Study, name: str) -> Graph | str | None:
    if model := study.model(name):
        return model.text or None
    result = None if study.table.is_matrix else found(study)
    return result.graph if result else None


def undetermined(study: Study, model: Graph | str) -> tuple[Edge, ...]:
    """A model's undetermined links. Only the found graph has any, and it is the only model that is not text."""
    result = found(study) if isinstance(model, Graph) else None
    return result.claims.undetermined if result else ()


def analyses(study: Study, models: Mapping[str, Graph | str], method: Method | None = None) -> Analyses | None:
    spec = Spec(analysed, study.rows, models, method or study.work.method)
    return jobs.compute("explore.models", spec, title="Fitting")


def compared(study: Study, model: Graph | str, by: str) -> checks.Compared | None:
    spec = Spec(checks.compared, study.rows, model, study.work.method, study.names[by])
    return jobs.compute("explore.groups", spec, title="Comparing the groups")


def asked(study: Study, kind: str) -> Check | None:
    check = study.work.checks.get(kind)
    return check if check and check.mark == study.mark else None


def note_asked(study: Study, kind: str, **details: Any) -> Study:
    return study.noted(checks=study.work.checks | {kind: Check(mark=study.mark, **details)})


def check_keywords(study: Study, kind: str, check: Check) -> dict[str, Any]:
    if kind == "sweep":
        return {name: value for name, value in study.arguments.items() if name != "alpha"}
    if kind == "stability":
        return study.arguments | {"resamples": check.resamples, "seed": check.seed}
    rows = {"by": check.by, "on": check.on} if check.by else {"seed": check.seed}
    return study.arguments | rows | ({"missing": "fiml"} if study.table.described.has_gaps else {})


def _run(study: Study, result: Found, kind: str, check: Check) -> tuple[str, Spec[Any], str, str]:
    table, keywords = study.table.described, check_keywords(study, kind, check)
    specs: dict[str, Spec[Any]] = {
        "stability": Spec(runs.resampled, table, keywords, result.search.result.graph),
        "sweep": Spec(runs.swept, table, keywords),
        "confirm": Spec(runs.confirmed, table, keywords),
    }
    return f"explore.{kind}", specs[kind], _LONG[kind], f"{_LONG[kind]}: {study.title}"


def begin(study: Study, result: Found, kind: str, **details: Any) -> None:
    """Start one of the long checks, and note in the study that it belongs to it."""
    change_study(note_asked, kind, **details)
    name, spec, title, label = _run(study, result, kind, Check(mark=study.mark, **details))
    jobs.start(name, spec, title=title, label=label)


def check(study: Study, result: Found, kind: str) -> Job[Any] | None:
    if (wanted := asked(study, kind)) is None:
        return None
    name, spec, title, label = _run(study, result, kind, wanted)
    return jobs.asked_for(name, spec, title=title, label=label)


def stability(study: Study, result: Found, *, watching: bool = False) -> Stability | None:
    """The finished resampling, if there is one. Its progress or error is drawn only when `watching`."""
    job = check(study, result, "stability")
    done = jobs.watch(job) if watching else job.result if job and job.state == "done" else None
    return result.stability(done) if done else None


def sweep(study: Study, result: Found) -> tuple[SweepPoint, ...] | None:
    points = jobs.watch(check(study, result, "sweep"))
    return points and tuple(
        replace(point, graph=point.graph.renamed(called(point.graph, study.rows, study.work.latents)[0]))
        for point in points
    )


def confirmation(study: Study, result: Found) -> Confirmation | None:
    return jobs.watch(check(study, result, "confirm"))


class Source(NamedTuple):
    """The graph by which an effect is estimated."""

    model: Graph | Discovery
    graph: Graph
    keys: Mapping[str, str]
    """What the study knows each node by."""
    found: Found | None = None

    def nodes(self, keys: Iterable[str]) -> dict[str, str]:
        return self.found.nodes(keys) if self.found else {key: name for name, key in self.keys.items()}


def source(study: Study) -> Source | None:
    if (model := study.model(study.work.question.source)) is None or not model.text:
        if (result := found(study)) is None:
            return None
        tiers = tuple(tuple(result.names[name] for name in tier) for tier in result.search.result.tiers)
        searched_for = renamed(result.search.result, result.names)
        amended = replace(searched_for, graph=result.graph, undetermined=result.claims.undetermined, tiers=tiers)
        return Source(amended, result.graph, result.keys, result)
    if isinstance(graph := parse_model(model.text).model, Graph):
        graph = graph.renamed({name: study.names[column] for name, column in drawn.columns_in(graph, study).items()})
    elif (fitted := analyses(study, {model.name: model.text}, Method())) is None:
        return None
    elif model.name in fitted.refused:
        raise InputError(f"“{model.name}” cannot be fitted. {fitted.refused[model.name]}")
    else:
        graph = fitted.done[model.name].fit.graph
    columns = {name: column for column, name in study.names.items()}
    return Source(
        graph, graph, {name: name if name in graph.latents else columns.get(name, name) for name in graph.nodes}
    )


def values(study: Study, cause: str) -> list[str]:
    """The values of a cause that is a category with three or more."""
    category = study.table.described.categories([cause] if cause in study.names else []).get(cause)
    return [] if category is None else list(category.cat.categories)


def answered(study: Study, by: Source) -> checks.Answered | None:
    """The answer to the study's question, or None until both its cause and its outcome are chosen."""
    question, known = study.work.question, study.work.known
    pairs = (*known.required, *known.before)
    nodes = by.nodes([question.cause, question.outcome, *(key for pair in pairs for key in pair)])
    if not nodes.keys() >= {question.cause, question.outcome}:
        return None
    keywords: dict[str, Any] = {"cause": nodes[question.cause], "outcome": nodes[question.outcome]}
    if choices := values(study, question.cause)[1:]:
        keywords["value"] = question.value if question.value in choices else choices[0]
    before = [(nodes[a], nodes[b]) for a, b in pairs if a in nodes and b in nodes]
    keywords |= {"before": before} if before and by.found else {}
    return jobs.compute("explore.effect", Spec(checks.answered, by.model, study.rows, keywords), title="Estimating")
