"""A study's models, fitted, with all that the page, the report and the command show of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from engine import Graph, InputError
from engine.core import Progress, part_of
from engine.formats import Panel
from engine.sem import Fit, compare_fits
from explorer.study.rows import Rows
from explorer.study.work import Method

MOST_INDICES = 10


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """A fit, with the tables that take work to make."""

    fit: Fit
    keywords: Mapping[str, Any]
    panel: Panel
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
            panel=found.panel(),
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


def analysed(rows: Rows, models: Mapping[str, Graph | str], method: Method, progress: Progress) -> Analyses:
    done, refused = {}, {}
    for number, (name, model) in enumerate(models.items()):
        report = part_of(progress, number / (len(models) + 1), (number + 1) / (len(models) + 1))
        report(0, name)
        try:
            found = rows.fitted(model, method, report)
            done[name] = Analysis.of(found, rows.keywords(model, method))
        except InputError as error:
            refused[name] = str(error)
    progress(len(models) / (len(models) + 1), "Comparing")
    return Analyses(done=done, refused=refused, comparison=compare_fits({name: one.fit for name, one in done.items()}))
