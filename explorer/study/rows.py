"""The rows of a study. Every fit on the page and in the report gets its rows, and its treatment of gaps, from here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import engine
from engine import Graph, InputError
from engine.core import Dataset, Progress, silent
from engine.formats import Table, parse_model
from engine.search import unlagged
from engine.sem import Fit, used_by
from explorer.study.work import Method

BOOTSTRAP_SAMPLES = 1000


def is_script(model: Graph | str) -> bool:
    return isinstance(model, str) and parse_model(model).call is not None


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table
    names: Mapping[str, str]
    """Of the columns that are not called as in the file."""

    @cached_property
    def data(self) -> Dataset:
        return self.table.renamed(self.names) if self.names else self.table

    @cached_property
    def series(self) -> Dataset | None:
        return None if self.table.matrix is not None else unlagged(self.data)

    def called(self, column: str) -> str:
        return self.names.get(column, column)

    def unlagged_for(self, model: Graph | str) -> bool:
        """In a series, a model of the searched columns gets the search's rows. One that names other columns, such as
        the time, cannot.
        """
        searched = not is_script(model) and set(used_by(model, self.data).columns) <= set(self.data.chosen)
        return searched and self.series is not None

    def of(self, model: Graph | str) -> Dataset:
        return (self.unlagged_for(model) and self.series) or self.data

    def keywords(self, model: Graph | str, method: Method) -> dict[str, Any]:
        """The keywords for `engine.fit` that are not at their defaults. Incomplete rows are kept, unless a script says
        otherwise.
        """
        data, (used, predictors) = self.data, used_by(model, self.data)
        adjust = [self.called(name) for name in method.adjust if name in self.table.full]
        if self.table.matrix is not None:
            return {"rows": method.rows} | ({"adjust": adjust} if adjust else {})
        wanted: dict[str, Any] = {"estimator": method.estimator} if method.estimator != "ML" else {}
        if method.estimator == "WLSMV":
            wanted["ordered"] = [name for name in used if data.type_of(name) == "ordinal"]
            if not wanted["ordered"]:
                raise InputError("WLSMV is for ordinal items, and this model has none. Set their type under Table.")
        if not is_script(model) and data.full[[*used, *adjust]].isna().any(axis=None):
            wanted["missing"] = "pairwise" if method.estimator == "WLSMV" else "fiml"
            if wanted["missing"] == "fiml" and data.full[[*predictors, *adjust]].isna().any(axis=None):
                wanted["fixed_x"] = False
        group = self.called(method.group) if method.group in self.table.full else ""
        more = {"adjust": adjust, "group": group, "equal": list(method.equal) if group else []}
        wanted |= {"bootstrap": BOOTSTRAP_SAMPLES} if method.bootstrap else {}
        return wanted | {name: value for name, value in more.items() if value}

    def fitted(self, model: Graph | str, method: Method = Method(), progress: Progress = silent) -> Fit:
        keywords, data = self.keywords(model, method), self.of(model)
        source: dict[str, Any] = {"covariance" if "rows" in keywords else "frame": data}
        found = engine.fit(model, **source, **keywords, progress=progress)
        if data is self.data:
            return found
        said = self.data.assumption(time="trends and earlier rows are taken out")
        return replace(found, warnings=(*said, *(other for other in found.warnings if other.code != "design")))
