"""The user's named models, the way they are fitted, and all that the page, the report and the command show of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from engine import Graph, InputError, fit
from engine.core import Progress
from engine.formats import write_graph
from engine.sem import Fit, compare_fits

MOST_INDICES = 10
_MOST_ANSWERS = 11


@dataclass(frozen=True, kw_only=True)
class Method:
    """How every model of one table is fitted."""

    estimator: str = "ML"
    gaps: bool = False
    """Whether rows with gaps are used."""
    adjust: tuple[str, ...] = ()
    group: str = ""
    equal: tuple[str, ...] = ()
    rows: int = 0
    """Behind a table that is a covariance or correlation matrix."""

    def ungrouped(self) -> "Method":
        return replace(self, group="", equal=())

    def keywords(self, frame: pd.DataFrame, model: Graph | str) -> dict[str, Any]:
        """For `engine.fit`, less those that say nothing. WLSMV takes each column of few answers as ordinal."""
        if self.rows:
            return {"rows": self.rows} | ({"adjust": list(self.adjust)} if self.adjust else {})
        wanted: dict[str, Any] = {"estimator": self.estimator} if self.estimator != "ML" else {}
        if self.estimator == "WLSMV":
            wanted["ordered"] = [name for name in named_in(model, frame) if frame[name].nunique() <= _MOST_ANSWERS]
            if not wanted["ordered"]:
                raise InputError(f"WLSMV is for items with up to {_MOST_ANSWERS} answers, and this model has none.")
        if self.gaps:
            wanted["missing"] = "pairwise" if self.estimator == "WLSMV" else "fiml"
        more = {"adjust": list(self.adjust), "group": self.group, "equal": list(self.equal) if self.group else []}
        return wanted | {name: value for name, value in more.items() if value}


def named_in(model: Graph | str, frame: pd.DataFrame) -> list[str]:
    """The columns that a model mentions, outside its comments."""
    if isinstance(model, Graph):
        return [name for name in model.measured if name in frame]
    text = re.sub(r"[#!].*", "", model)
    words = set(re.findall(r"[^\s~=+*:;|<>(){}\[\],\"'`-]+", text))
    return [name for name in frame.columns if {name, spelled(name)} & words or f"`{name}`" in text]


def spelled(column: str) -> str:
    """A column's name as lavaan's syntax can hold it."""
    return write_graph(Graph([column]), "lavaan").renamed.get(column, column) if not column.isidentifier() else column


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """A fit, with the tables that take work to make."""

    fit: Fit
    keywords: Mapping[str, Any]
    indices: pd.DataFrame
    reliability: pd.DataFrame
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


def analysed(frame: pd.DataFrame, texts: Mapping[str, str], method: Method, progress: Progress) -> Analyses:
    done, refused = {}, {}
    for number, (name, text) in enumerate(texts.items()):
        progress(number / (len(texts) + 1), name)
        try:
            keywords = method.keywords(frame, text)
            found = fit(text, covariance=frame, **keywords) if method.rows else fit(text, frame, **keywords)
            done[name] = Analysis.of(found, keywords)
        except InputError as error:
            refused[name] = str(error)
    progress(len(texts) / (len(texts) + 1), "Comparing")
    return Analyses(done=done, refused=refused, comparison=compare_fits({name: one.fit for name, one in done.items()}))
