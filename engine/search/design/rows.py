"""Turn a study's table into what the search needs: numeric columns, in independent rows of equal weight."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from engine.core.arrays import Array, Indices
from engine.core.dataset import Dataset, indicators
from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.numbers import Numbers, check_varying
from engine.search.columns import Columns
from engine.search.design.context import Level
from engine.search.design.regression import VANISHED, adjusted
from engine.search.design.serial import unlagged

_TRIMMED = 0.05
"""Trimming the largest weights may remove at most this share of the total weight."""
_TELLING, _BY_CHANCE = 4, 1e-3
"""A row counts as a copy if this many of its rarest values would recur together by chance less often than this."""
_STEADY = 0.02
"""A variable counts as constant within clusters if it differs from its cluster's mean in a smaller share of the rows.
"""


@dataclass(frozen=True, eq=False)
class Rows:
    numbers: Numbers
    """What the search over graphs reads."""
    outside: dict[str, Level]
    """The variables that it cannot read, each with the rows in which its links are looked for afterwards."""
    causes: tuple[str, ...]
    """The categories that the columns have been adjusted for."""
    warnings: tuple[Diagnostic, ...]
    series: bool
    """Whether time or earlier rows have been taken out."""
    contrasts: bool = False
    """Whether these are contrasts within clusters. A cluster's variance then affects all of its columns alike."""


def independent_rows(source: Dataset, effects: Collection[str] = ()) -> Rows:
    """In turn: count copies once, take out time, draw by weight, compare within clusters, adjust for categories.

    The categories among `effects` are not adjusted for, as that would relate their causes to one another.
    """
    source = without_copies(source)
    series = unlagged(source)
    data = representative(series or source)
    done = {"time": "the search takes out trends and earlier rows"} if series else {}
    done["weight"] = f"the search draws {len(data.full):,} by weight"
    categories = data.categories(data.chosen)
    if categories and len(categories) == len(data.chosen):
        raise InputError(f"{quoted(categories)} are all categories. A search needs some column of numbers.")
    numbers = data.numbers(data.numeric)
    if not categories and data.clusters is None:
        return Rows(numbers, {}, (), source.assumption(**done), series is not None)

    check_varying(frame := numbers.frame.reset_index(drop=True))
    blocks = {name: frame[[name]].to_numpy() for name in frame.columns}
    blocks |= {name: indicators(column).to_numpy() for name, column in categories.items()}
    outside: dict[str, Level] = {}
    contrasts = False
    if data.clusters is not None:
        order = np.lexsort((Columns.of(frame).lottery, data.clusters))
        blocks = {name: block[order] for name, block in blocks.items()}
        blocks, outside, contrasts = _by_cluster(blocks, data.clusters[order], numbers)
        done["cluster"] = "the search compares rows within each" if contrasts else "the search uses one row of each"
        done["cluster"] += f", and compares clusters for {quoted(outside)}" * bool(outside)
    names = [name for name in frame.columns if name in blocks]
    numbers = Numbers(pd.DataFrame({n: blocks[n][:, 0] for n in names}), {name: numbers.kinds[name] for name in names})
    causes, warnings = [], list(source.assumption(**done))
    if within := [name for name in categories if name in blocks]:
        level = Level.of(blocks)
        outside |= dict.fromkeys(within, level)
        if causes := [name for name in within if name not in effects and level.related(name, names)]:
            numbers = adjusted(numbers, np.column_stack([blocks[name] for name in causes]))
            said = f"The other columns were searched with the differences by {quoted(causes)} taken out."
            warnings.append(Diagnostic(said, "adjusted", "note", causes))
    return Rows(numbers, outside, tuple(causes), tuple(warnings), series is not None, contrasts)


def dataset_of(
    frame: pd.DataFrame | Dataset, search: Mapping[str, Any], columns: Iterable[str] | None = None
) -> tuple[Dataset, dict[str, Any]]:
    """The dataset that `discover` would make with these keywords, and the keywords that are not about it."""
    own = {name: value for name, value in search.items() if name in ("types", "weights", "cluster", "time")}
    rest = {name: value for name, value in search.items() if name not in own}
    return without_copies(Dataset.of(frame, columns, **own)), rest


def without_copies(data: Dataset) -> Dataset:
    """Even with no id, equal rows count as one record if their values are too unusual to recur by chance.

    To every test, copies look like dependence. A fit keeps such rows, since they may be a bootstrap sample.
    """
    if len(data.numeric) < 2:
        return data
    frame = data.numbers(data.numeric).frame.reset_index(drop=True)[data.counts]
    return replace(data, repeats=(*data.repeats, *copies)) if (copies := _copies(frame)) else data


def distinct(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the rows that are copies in these columns."""
    return frame.iloc[np.delete(np.arange(len(frame)), _copies(frame.reset_index(drop=True)))]


def _copies(frame: pd.DataFrame) -> list[int]:
    suspects = frame[frame.sum(axis=1).duplicated(keep=False)]
    if not len(copies := suspects[suspects.duplicated()]):
        return []
    rest = frame.drop(index=copies.index)
    shares = np.column_stack([copies[name].map(rest[name].value_counts() / len(rest)) for name in frame.columns])
    chance = len(rest) * np.sort(np.nan_to_num(shares, nan=1), axis=1)[:, :_TELLING].prod(axis=1)
    return list(copies.index[chance < _BY_CHANCE].tolist())


def representative(data: Dataset) -> Dataset:
    """The rows to use. With weights, each row is kept with a probability in proportion to its weight.

    The result is a simple random sample of the population, on which every test is valid without change.
    """
    data = data.counted()
    if (weights := data.weights) is None:
        return data
    ordered = np.sort(weights)
    left = ordered.cumsum() + ordered * np.arange(len(ordered))[::-1]
    # The bias from trimming must stay below the sampling error, which is one over the root of Kish's effective size.
    trimmed = min(_TRIMMED * ordered.sum(), float(np.linalg.norm(ordered)))
    cap = ordered[min(np.searchsorted(left, ordered.sum() - trimmed), len(left) - 1)]
    frame = data.numbers(data.numeric).frame
    check_varying(frame)
    keys = np.column_stack((frame, weights)) if weights.min() < 1 else frame
    kept = data.take(Columns.of(pd.DataFrame(keys)).lottery < weights / cap)
    return kept.without_role(data.column_for("weight"))


def _by_cluster(
    blocks: dict[str, Array], clusters: Indices, numbers: Numbers
) -> tuple[dict[str, Array], dict[str, Level], bool]:
    """From rows sorted by cluster: independent rows, the clusters' own variables, and whether the rows are contrasts.

    A cluster of m rows gives m - 1 orthonormal contrasts, in which its own level cancels. These are the ones that lie
    nearest to the rows, by Householder's reflection, and so they keep most of the skew that shows directions.
    """
    means = {name: pd.DataFrame(block).groupby(clusters) for name, block in blocks.items()}
    last = np.append(np.diff(clusters) > 0, True)
    shrink = 1 + np.sqrt(np.bincount(clusters))[clusters, None]
    contrasts = {}
    for name, groups in means.items():
        apart = np.where(groups.transform("count") > 1, blocks[name] - groups.transform("mean"), np.nan)
        if (np.abs(apart) > np.sqrt(VANISHED) * np.nanstd(blocks[name], axis=0)).any(axis=1).mean() > _STEADY:
            contrasts[name] = (apart - np.nan_to_num(apart[last][clusters]) / shrink)[~last]
    if (~last).sum() < last.sum() / 2 or len(contrasts.keys() & numbers.kinds.keys()) < min(2, len(numbers.kinds)):
        return {name: block[last] for name, block in blocks.items()}, {}, False
    if steady := [name for name in blocks if name not in contrasts]:
        between = Level.of({name: groups.mean().to_numpy() for name, groups in means.items()})
        return contrasts, dict.fromkeys(steady, between), True
    return contrasts, {}, True
