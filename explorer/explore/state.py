"""The page's settings, and its results so far. A function that returns None has drawn a progress bar or an error."""

import hashlib
from typing import Any

import pandas as pd

from engine import Graph, samples
from engine.core import Edge, Progress
from engine.evaluation import ALPHAS, Stability, SweepPoint, bootstrap, sweep_alpha
from engine.formats import Table, to_dagitty
from engine.polingam import DEFAULT_ALPHA
from explorer.explore import renaming, study
from explorer.explore.study import Candidate, Options, Survey
from explorer.service import Cost, Job, Spec, costs
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset, workspace
from explorer.widgets import latent_names

VIEW = Setting(
    "explore.view",
    "models",
    choices=("columns", "overview", "tests", "models", "fit", "stability", "groups", "effect", "report"),
)
ALPHA = Setting("explore.alpha", DEFAULT_ALPHA, low=1e-8, high=0.5)
REFINE = Setting("explore.refine", True)
FORBIDDEN: Setting[list[Any]] = Setting("_explore.forbidden", [])
REQUIRED: Setting[list[Any]] = Setting("_explore.required", [])
TIERS: Setting[list[Any]] = Setting("_explore.tiers", [])
KNOWN_FOR = Setting("_explore.known_for", "")
"""The name of the table that the tiers and the forbidden and required edges are about."""
SEARCH = Setting("explore.search", "indicators", choices=tuple(study.SEARCHES))
RESAMPLES = Setting("explore.resamples", 200, low=10, high=2000)
TYPED = Setting("_explore.typed", "")
TYPED_WITH = Setting("_explore.typed_with", "")
"""The `typed_mark` at which the typed text became the user's model. A graph that is drawn later takes its place."""
SEED = Setting("explore.seed", 0, low=0, high=999_999)


def known_edges(setting: Setting[list[Any]]) -> tuple[Edge, ...]:
    """The stored edges whose ends are both chosen columns of this table."""
    table = workspace().table
    columns = table.columns if table.name == KNOWN_FOR.value else ()
    pairs = (pair for pair in setting.value if isinstance(pair, list) and len(pair) == 2)
    return tuple((a, b) for a, b in pairs if a in columns and b in columns)


def tiers() -> tuple[tuple[str, ...], ...]:
    """The stored tiers, of the chosen columns of this table. Until there are any, a sample table has its own."""
    table = workspace().table
    usual = samples.table(table.sample).tiers if table.sample else ()
    stored = [tier for tier in TIERS.value if isinstance(tier, list)] if table.name == KNOWN_FOR.value else usual
    return tuple(filter(None, (tuple(name for name in tier if name in table.columns) for tier in stored)))


def options() -> Options:
    return Options(
        alpha=ALPHA.value,
        refine=REFINE.value,
        forbidden=known_edges(FORBIDDEN),
        required=known_edges(REQUIRED),
        tiers=tiers(),
    )


def survey(table: Dataset) -> Survey | None:
    return jobs.compute("explore.survey", Spec(study.survey, table), title="Reading the table")


def pairs(table: Dataset, found: Survey) -> pd.DataFrame | None:
    return jobs.compute("explore.pairs", Spec(study.pairs, found.data.frame, ALPHA.value), title="Testing")


def model(table: Dataset, found: Survey, key: str) -> Candidate | None:
    """The result of a search, or the fit of the textbook's or the user's graph, which must exist."""
    if key in study.SEARCHES:
        spec = Spec(study.searched, table.described, key, options())
    else:
        spec = Spec(study.stated, table, key, given_models(table)[key])
    result = jobs.compute(f"explore.{key}", spec, title=study.TITLES[key])
    if result and isinstance(result.fit.model, Graph) and (names := latent_names.given([result.graph])):
        spec = Spec(renaming.candidate, result, names, table.described)
        return jobs.compute(f"explore.{key}.renamed", spec, title=study.TITLES[key])
    return result


def typed_mark(table: Dataset) -> str:
    own = workspace().own_graph or Graph()
    return hashlib.sha256(f"{table.name} {to_dagitty(own.bare())}".encode()).hexdigest()[:16]


def given_models(table: Dataset) -> dict[str, Graph | str]:
    """The textbook model, and the user's: the text that they typed, or their graph if the table has its columns."""
    own = workspace().own_graph
    fitting: Graph | str | None = own if own and own.measured and set(own.measured) <= set(table.frame) else None
    if TYPED_WITH.value == typed_mark(table):
        fitting = TYPED.value
    return {key: model for key, model in (("textbook", study.textbook(table)), ("own", fitting)) if model}


@costs(lambda data, graph, keywords: Cost.of_cells(len(data.full) * len(data.chosen), keywords["resamples"]))
def _resampled(
    data: Table, graph: Graph, keywords: dict[str, Any], progress: Progress, scheduler: str | None
) -> Stability:
    return bootstrap(data, graph, progress=progress, scheduler=scheduler, **keywords)


@costs(lambda data, keywords: Cost.of_cells(len(data.full) * len(data.chosen), len(ALPHAS)))
def _swept(data: Table, keywords: dict[str, Any], progress: Progress, scheduler: str | None) -> tuple[SweepPoint, ...]:
    return sweep_alpha(data, progress=progress, scheduler=scheduler, **keywords)


def _resampling_inputs(table: Dataset) -> object:
    return table.fingerprint, options(), RESAMPLES.value, SEED.value


def resampling(table: Dataset, search: str) -> Job[Stability] | None:
    return jobs.get(f"explore.resampling.{search}", about=_resampling_inputs(table))


def stability(table: Dataset, model: Candidate, *, watching: bool = False) -> Stability | None:
    """The finished resampling of this model, if there is one. Nothing is started, and only `watching` draws."""
    job = resampling(table, model.key)
    found = watch(job) if watching else job.result if job and job.state == "done" else None
    return renaming.stability(found, model) if found else None


def resample(table: Dataset, found: Survey, result: Candidate) -> None:
    keywords = options().arguments(result.key) | {"resamples": RESAMPLES.value, "seed": SEED.value}
    jobs.start(
        f"explore.resampling.{result.key}",
        Spec(_resampled, table.described, result.graph, keywords),
        title=result.title,
        label=f"{RESAMPLES.value} resamples of {table.name}: {result.title.lower()}",
        about=_resampling_inputs(table),
    )


def sweeping(table: Dataset, search: str) -> Job[Any] | None:
    return jobs.get(f"explore.sweep.{search}", about=(table.fingerprint, options()))


def sweep(table: Dataset, found: Survey, search: str) -> None:
    jobs.start(
        f"explore.sweep.{search}",
        Spec(_swept, table.described, options().arguments(search)),
        title="Trying other α",
        label=f"Other α on {table.name}: {study.SEARCHES[search].lower()}",
        about=(table.fingerprint, options()),
    )


def busy() -> bool:
    """Whether something that belongs in the report is still being worked out."""
    return jobs.awaited("explore.")


watch = jobs.watch
