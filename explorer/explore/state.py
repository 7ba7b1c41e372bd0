"""The page's settings, and its results so far. A function that returns None has drawn a progress bar or an error."""

from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from engine import Graph
from engine.graph import Edge
from engine.polingam import DEFAULT_ALPHA
from engine.stability import Stability, bootstrap, sweep_alpha
from explorer import jobs
from explorer.explore import study
from explorer.explore.study import Model, Options, Survey
from explorer.runner import Control, Job
from explorer.settings import Setting
from explorer.workspace import Dataset, workspace

T = TypeVar("T")

ALPHA = Setting("explore.alpha", DEFAULT_ALPHA, low=1e-8, high=0.5)
REFINE = Setting("explore.refine", True)
FORBIDDEN: Setting[list[Any]] = Setting("_explore.forbidden", [])
REQUIRED: Setting[list[Any]] = Setting("_explore.required", [])
KNOWN_FOR = Setting("_explore.known_for", "")
"""The name of the table that the forbidden and required edges are about."""
SEARCH = Setting("explore.search", "indicators", choices=tuple(study.SEARCHES))
RESAMPLES = Setting("explore.resamples", 200, low=10, high=2000)
SEED = Setting("explore.seed", 0, low=0, high=999_999)


def known_edges(setting: Setting[list[Any]]) -> tuple[Edge, ...]:
    """The stored edges whose ends are both chosen columns of this table."""
    table = workspace().table
    columns = table.columns if table.name == KNOWN_FOR.value else ()
    pairs = (pair for pair in setting.value if isinstance(pair, list) and len(pair) == 2)
    return tuple((a, b) for a, b in pairs if a in columns and b in columns)


def options() -> Options:
    return Options(
        alpha=ALPHA.value, refine=REFINE.value, forbidden=known_edges(FORBIDDEN), required=known_edges(REQUIRED)
    )


def survey(table: Dataset) -> Survey | None:
    return jobs.compute("explore.survey", table.fingerprint, lambda _: study.survey(table), title="Reading the table")


def pairs(table: Dataset, found: Survey) -> pd.DataFrame | None:
    alpha = ALPHA.value
    return jobs.compute(
        "explore.pairs",
        (table.fingerprint, alpha),
        lambda control: study.pairs(found.data.frame, alpha, control.progress),
        title="Testing",
    )


def model(table: Dataset, found: Survey, key: str) -> Model | None:
    """The result of a search, or the fit of the textbook's or the user's graph, which must exist."""
    title, chosen = study.TITLES[key], options()
    if key in study.SEARCHES:
        return jobs.compute(
            f"explore.{key}",
            (table.fingerprint, chosen),
            lambda control: study.searched(found.data.frame, key, chosen, control.progress),
            title=title,
        )
    graph = given_graphs(table)[key]
    inputs = table.fingerprint, graph, graph.positions
    return jobs.compute(f"explore.{key}", inputs, lambda _: study.stated(table, key, graph), title=title)


def given_graphs(table: Dataset) -> dict[str, Graph]:
    """The textbook model, and the user's own graph if the table has all of its measured nodes."""
    own = workspace().own_graph
    fitting = own if own and own.measured and set(own.measured) <= set(table.frame.columns) else None
    return {key: graph for key, graph in (("textbook", study.textbook(table)), ("own", fitting)) if graph}


def _asked(key: str, inputs: object) -> Job[Any] | None:
    """The job that a button started under `key`, if it was for these inputs. One for other inputs is stopped."""
    job = jobs.get(key)
    if job and st.session_state.get(f"{key}.inputs") != inputs:
        job.cancel()
        return None
    return job


def _ask(key: str, inputs: object, work: Callable[[Control], Any], title: str) -> None:
    st.session_state[f"{key}.inputs"] = inputs
    jobs.start(key, work, title=title, heavy=True)


def _resampling_inputs(table: Dataset) -> object:
    return table.fingerprint, options(), RESAMPLES.value, SEED.value


def resampling(table: Dataset, search: str) -> Job[Stability] | None:
    return _asked(f"explore.resampling.{search}", _resampling_inputs(table))


def stability(table: Dataset, key: str) -> Stability | None:
    """The finished resampling of this model, if there is one. Nothing is drawn or started."""
    job = resampling(table, key)
    return job.result if job and job.state == "done" else None


def resample(table: Dataset, found: Survey, result: Model) -> None:
    keywords: dict[str, Any] = options().arguments(result.key) | {"resamples": RESAMPLES.value, "seed": SEED.value}
    _ask(
        f"explore.resampling.{result.key}",
        _resampling_inputs(table),
        lambda control: bootstrap(found.data.frame, result.graph, progress=control.progress, **keywords),
        result.title,
    )


def sweeping(table: Dataset, search: str) -> Job[Any] | None:
    return _asked(f"explore.sweep.{search}", (table.fingerprint, options()))


def sweep(table: Dataset, found: Survey, search: str) -> None:
    keywords = options().arguments(search)
    _ask(
        f"explore.sweep.{search}",
        (table.fingerprint, options()),
        lambda control: sweep_alpha(found.data.frame, progress=control.progress, **keywords),
        "Trying other α",
    )


def busy() -> bool:
    """Whether something that belongs in the report is still being worked out."""
    keys = [
        *study.TITLES,
        "pairs",
        *(f"{job}.{key}" for job in ("resampling", "sweep") for key in study.SEARCHES),
    ]
    return any(job.active for key in keys if (job := jobs.get(f"explore.{key}")))


def watch(job: Job[T] | None) -> T | None:
    """The result of a job that a button started; until then, its progress or its error."""
    if job is None:
        return None
    if job.active:
        jobs.show_progress(job)
    elif job.state == "failed" and job.error:
        jobs.show_error(job.error)
    elif job.state == "cancelled":
        st.caption("Cancelled.")
    return job.result if job.state == "done" else None
