"""The user's named models, the way they are fitted, and all that the page, the report and the command show of them."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from engine import Graph, InputError, fit
from engine.core import Progress, part_of
from engine.formats import Table, respelled
from engine.sem import Fit, compare_fits

MOST_INDICES = 10
BOOTSTRAP_SAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class Method:
    """How every model of one table is fitted."""

    estimator: str = "ML"
    gaps: bool = False
    """Whether rows with gaps are used."""
    adjust: tuple[str, ...] = ()
    group: str = ""
    equal: tuple[str, ...] = ()
    bootstrap: bool = False
    rows: int = 0
    """Behind a table that is a covariance or correlation matrix."""
    ordinal: tuple[str, ...] = field(default=(), compare=False)
    """The table's columns of that type."""

    def ungrouped(self) -> "Method":
        """For the views that split the rows themselves, and test as they must."""
        return replace(self, group="", equal=(), bootstrap=False)

    def keywords(self, frame: pd.DataFrame, model: Graph | str) -> dict[str, Any]:
        """For `engine.fit`, less those that say nothing."""
        if self.rows:
            return {"rows": self.rows} | ({"adjust": list(self.adjust)} if self.adjust else {})
        wanted: dict[str, Any] = {"estimator": self.estimator} if self.estimator != "ML" else {}
        if self.estimator == "WLSMV":
            wanted["ordered"] = [name for name in named_in(model, frame) if name in self.ordinal]
            if not wanted["ordered"]:
                raise InputError("WLSMV is for ordinal items, and this model has none. Set their type under Columns.")
        if self.gaps:
            wanted["missing"] = "pairwise" if self.estimator == "WLSMV" else "fiml"
        more = {"adjust": list(self.adjust), "group": self.group, "equal": list(self.equal) if self.group else []}
        wanted |= {"bootstrap": BOOTSTRAP_SAMPLES} if self.bootstrap else {}
        return wanted | {name: value for name, value in more.items() if value}


def named_in(model: Graph | str, frame: pd.DataFrame) -> list[str]:
    """The columns that a model mentions, outside its comments."""
    if isinstance(model, Graph):
        return [name for name in model.measured if name in frame]
    text = re.sub(r"[#!].*", "", model)
    words = set(re.findall(r"[^\s~=+*:;|<>(){}\[\],\"'`-]+", text))
    spelled = respelled(frame.columns, "lavaan")
    return [name for name in frame.columns if {name, spelled.get(name)} & words or f"`{name}`" in text]


def example_model(frame: pd.DataFrame, columns: Sequence[str]) -> str:
    """A factor behind the first three columns, in lavaan's spelling of their names."""
    spelled = respelled(frame.columns, "lavaan")
    factor = next(name for size in itertools.count(1) if (name := "ability".ljust(6 + size, "_")) not in frame)
    return f"{factor} =~ " + " + ".join(spelled.get(name, name) for name in columns[:3])


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """A fit, with the tables that take work to make."""

    fit: Fit
    keywords: Mapping[str, Any]
    indices: pd.DataFrame
    reliability: pd.DataFrame
    htmt: pd.DataFrame
    loadings: pd.DataFrame
    correlations: pd.DataFrame
    residuals: pd.DataFrame

    @classmethod
    def of(cls, found: Fit, keywords: Mapping[str, Any]) -> "Analysis":
        return cls(
            fit=found,
            keywords=keywords,
            indices=found.modification_indices.head(MOST_INDICES),
            reliability=found.reliability,
            htmt=found.htmt,
            loadings=found.loadings,
            correlations=found.factor_correlations,
            residuals=found.residuals,
        )


@dataclass(frozen=True, kw_only=True)
class Analyses:
    """By the models' names."""

    done: Mapping[str, Analysis]
    refused: Mapping[str, str]
    comparison: pd.DataFrame


def analysed(table: Table, texts: Mapping[str, str], method: Method, progress: Progress) -> Analyses:
    done, refused = {}, {}
    for number, (name, text) in enumerate(texts.items()):
        report = part_of(progress, number / (len(texts) + 1), (number + 1) / (len(texts) + 1))
        report(0, name)
        try:
            keywords = method.keywords(table.full, text)
            found = fit(text, **{"covariance" if method.rows else "frame": table}, **keywords, progress=report)
            done[name] = Analysis.of(found, keywords)
        except InputError as error:
            refused[name] = str(error)
    progress(len(texts) / (len(texts) + 1), "Comparing")
    return Analyses(done=done, refused=refused, comparison=compare_fits({name: one.fit for name, one in done.items()}))
