"""The question that the user has asked of each table, her answers about its order, and the estimate."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

import engine
from engine import Graph, samples
from engine.core import Edge, Progress
from engine.effects import Identification, identify
from engine.effects.estimates import Effect
from engine.formats import Table
from engine.polingam import Discovery
from explorer.explore import state, study
from explorer.explore.study import Answered, Survey
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset, workspace
from explorer.widgets import latent_names

QUESTIONS: Setting[dict[str, Any]] = Setting("_explore.effects", {}, lasting=True)
"""By the table's name: the fields of a `Question`."""


class Question(msgspec.Struct, frozen=True):
    """A found latent stands here under its key, so that it is the same one after a renaming or another search."""

    source: str = "plain"
    cause: str = ""
    outcome: str = ""
    value: str = ""
    before: tuple[Edge, ...] = ()
    unknown: tuple[Edge, ...] = ()
    """The questions that she could not answer."""


class Source(NamedTuple):
    key: str
    """One of `study.CARDS`."""
    model: Graph | Discovery
    graph: Graph
    names: Mapping[str, str]
    """Each node, by what a `Question` calls it."""
    first_names: Mapping[str, str]


def question(table: Dataset) -> Question:
    """Until the user has asked one: a sample table's own."""
    try:
        return msgspec.convert(QUESTIONS.value[table.name], Question)
    except (KeyError, msgspec.ValidationError):
        cause, outcome = samples.table(table.sample).question if table.sample else ("", "")
        return Question(cause=cause, outcome=outcome)


def change(table: Dataset, **fields: Any) -> None:
    changed = msgspec.structs.replace(question(table), **fields)
    QUESTIONS.set(QUESTIONS.value | {table.name: msgspec.json.decode(msgspec.json.encode(changed))})


def suits(graph: Graph, table: Dataset) -> bool:
    """A node that is no column counts as unmeasured, so two columns are enough."""
    return sum(name in table.frame for name in graph.measured) >= 2


def ask_of_own_graph(table: Dataset, graph: Graph) -> None:
    change(table, source="own", cause=graph.marked("exposure")[0], outcome=graph.marked("outcome")[0])


def sources(table: Dataset) -> list[str]:
    own, given = workspace().own_graph, state.given_models(table)
    return [
        key for key in study.CARDS if key in (*study.SEARCHES, *given) or (key == "own" and own and suits(own, table))
    ]


def source_key(table: Dataset) -> str:
    """The one that was chosen, as long as it is there."""
    return key if (key := question(table).source) in sources(table) else "plain"


def source(table: Dataset, survey: Survey) -> Source | None:
    key = source_key(table)
    given = state.given_models(table).get(key, workspace().own_graph if key == "own" else None)
    if isinstance(given, Graph):
        return _given(key, given)
    if (model := state.model(table, survey, key)) is None:
        return None
    graph, claims = model.graph, model.claims
    if not model.method:
        return _given(key, graph)
    found = Discovery(
        graph=graph.replace(positions={}),
        steps=(),
        method=model.method,
        undetermined=claims.undetermined,
        beliefs={edge: one for edge, one in claims.beliefs.items() if not math.isnan(one.direction)},
        tiers=state.tiers(),
    )
    keys = latent_names.keys([graph])
    return Source(key, found, graph, {keys.get(name, name): name for name in graph.nodes}, model.first_names)


def _given(key: str, graph: Graph) -> Source:
    return Source(key, graph, graph, {name: name for name in graph.nodes}, {})


def values(table: Dataset, cause: str) -> list[str]:
    """Of a cause that is a category of three values or more."""
    category = table.described.categories([cause] if cause in table.frame else []).get(cause)
    return [] if category is None else list(category.cat.categories)


def _estimated(
    model: Graph | Discovery, data: Table, keywords: dict[str, Any], progress: Progress
) -> tuple[Effect, Identification]:
    found = engine.effect(model, data, **keywords, progress=progress)
    return found, identify(found.graph, adjusted=())


def answered(table: Dataset, chosen: Source) -> Answered | None:
    """None until both ends are chosen, and while the work is under way."""
    asked, names = question(table), chosen.names
    if not names.keys() >= {asked.cause, asked.outcome}:
        return None
    keywords: dict[str, Any] = {"cause": names[asked.cause], "outcome": names[asked.outcome]}
    if choices := values(table, asked.cause)[1:]:
        keywords["value"] = asked.value if asked.value in choices else choices[0]
    before = [(names[a], names[b]) for a, b in asked.before if a in names and b in names]
    keywords |= {"before": before} if before and chosen.key in study.SEARCHES else {}
    found = jobs.compute(
        "explore.effect", Spec(_estimated, chosen.model, table.described, keywords), title="Estimating"
    )
    return found and Answered(chosen.key, chosen.graph, keywords, chosen.first_names, *found)
