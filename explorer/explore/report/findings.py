"""All that a study's report holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from engine import Graph
from engine.core import Edge
from engine.evaluation import Confirmation, Stability, SweepPoint
from explorer.explore import results
from explorer.explore.graph import rivals
from explorer.study import Study
from explorer.study.analysis import Analyses
from explorer.study.checks import Answered, Compared, Survey
from explorer.study.found import Found
from explorer.study.work import FOUND
from explorer.text import shown_errors


@dataclass(kw_only=True)
class Findings:
    study: Study
    survey: Survey | None = None
    found: Found | None = None
    """None for a table that cannot be searched, but that models can still be fitted to."""
    rivals: Mapping[str, Found] = field(default_factory=dict)
    stability: Stability | None = None
    sweep: Sequence[SweepPoint] | None = None
    confirmation: Confirmation | None = None
    models: Analyses | None = None
    grouped: Graph | str | None = None
    """The model by which the groups are `compared`."""
    compared: Compared | None = None
    loose_in_groups: tuple[Edge, ...] = ()
    source: results.Source | None = None
    answered: Answered | None = None


def gather(study: Study) -> Findings:
    """Whatever is not ready draws its progress."""
    work, own = study.work, Findings(study=study)
    if not study.table.is_matrix and (found := results.found(study)):
        asked = (key for key in rivals.offered(study) if results.asked(study, key))
        own.found, own.survey = found, results.survey(study)
        own.rivals = {key: rival for key in asked if (rival := results.found(study, key))}
        own.stability = results.stability(study, found, watching=True)
        own.sweep, own.confirmation = results.sweep(study, found), results.confirmation(study, found)
    texts: dict[str, Graph | str] = {model.name: model.text for model in work.models if model.text}
    if texts and (work.method.rows or not study.table.is_matrix):
        own.models = results.analyses(study, {FOUND: own.found.graph, **texts} if own.found else texts)
    own.grouped = texts.get(work.current) or (own.found.graph if own.found else None)
    if own.grouped and work.compared in study.names:
        own.compared = results.compared(study, own.grouped, work.compared)
        own.loose_in_groups = results.undetermined(study, own.grouped)
    if work.question.cause and work.question.outcome and (own.found or work.question.source in texts):
        with shown_errors():
            own.source = results.source(study)
            own.answered = own.source and results.answered(study, own.source)
    return own
