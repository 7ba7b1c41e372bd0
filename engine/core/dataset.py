"""The dataset that every estimator takes: a table's values, with each column's type and role.

A study is seldom a matrix of independent rows. Its rows may carry survey weights, come in clusters, follow each other
in time, or have been entered twice. All of that is decided here, once, so that searches, fits, resamples and training
see the same rows.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list, counted, quoted
from engine.core.numbers import FEW_VALUES, MAX_COLUMNS, Kind, Numbers, square_matrix
from engine.core.values import MOST_CATEGORIES, Floats, Type, as_category, as_floats, as_times, type_of

Role = Literal["item", "group", "id", "weight", "cluster", "time", "unused"]
DESIGN: tuple[Role, ...] = ("weight", "cluster", "time")
"""The roles that say how the rows were collected. At most one column has each."""
Mask = NDArray[np.bool_]

_ID = r"(?i)(.*[ _.])?(id|subject|participant|respondent|person|case|pid)([ _.]?(id|no|nr|number))?|(?-i:.*[a-z]I[Dd])"


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    full: pd.DataFrame
    """Every column and every row."""
    chosen: tuple[str, ...]
    """The variables that a search reads."""
    types: Mapping[str, Type] = field(default_factory=dict)
    """A column that is not here has the type that its values suggest."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    repeats: tuple[int, ...] = ()
    """The places of the rows that only repeat an earlier record."""
    questions: Mapping[str, str] = field(default_factory=dict)
    """What the user must answer about a column before it can be analysed."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The present name of each column that was renamed. A model may use either."""

    @staticmethod
    def of(
        source: "pd.DataFrame | Dataset",
        columns: Iterable[Hashable] | None = None,
        *,
        types: Mapping[str, str] | None = None,
        weights: str | None = None,
        cluster: str | None = None,
        time: str | None = None,
    ) -> "Dataset":
        """A plain frame or a dataset, with what the arguments say of its columns."""
        data = source if isinstance(source, Dataset) else _plain(source)
        design = {role: str(name) for role, name in zip(DESIGN, (weights, cluster, time), strict=True) if name}
        wanted = data.chosen if columns is None else tuple(dict.fromkeys(map(str, columns)))
        if not design and not types and wanted == data.chosen:
            return data
        data.require([*design.values(), *(() if columns is None else wanted)])
        if len(set(design.values())) < len(design):
            raise InputError("The weights, the cluster and the time must be different columns.")
        known: dict[str, Any] = {str(name): kind for name, kind in (types or {}).items()}
        if odd := [name for name, kind in known.items() if name not in data.full or kind not in get_args(Type)[:3]]:
            raise InputError(
                f"'types' cannot be used for {quoted(odd)}. "
                "Give a column's name, and 'number', 'ordinal' or 'category'."
            )
        roles = {name: role for name, role in data.roles.items() if role not in design}
        return replace(
            data,
            chosen=tuple(name for name in wanted if name not in design.values()),
            types={**data.types, **known},
            roles=roles | {name: role for role, name in design.items()},
        )

    def require(self, names: Iterable[str], cure: str = "") -> None:
        counts, names = Counter(self.full.columns.tolist()), list(dict.fromkeys(names))
        if absent := [name for name in names if not counts[name]]:
            raise InputError(f"The table has no column {quoted(absent)}. {cure}Its columns are {quoted(counts, 20)}.")
        if twice := [name for name in names if counts[name] > 1]:
            raise InputError(f"Several columns are named {quoted(twice)}. Rename them.")

    def column_for(self, role: Role) -> str | None:
        """A column that is chosen as a variable has no other role."""
        return next((name for name, own in self.roles.items() if own == role and name not in self.chosen), None)

    def type_of(self, name: str) -> Type:
        """A column's type. A cluster's codes are always a category, even where a model names them."""
        if self.roles.get(name) == "cluster" and name not in self.chosen:
            return "category"
        return self.types.get(name) or type_of(self.full[name])

    def category(self, name: str) -> "pd.Series[Any]":
        self._check_settled([name])
        return as_category(self.full[name])

    def categories(self, names: Iterable[str]) -> dict[str, "pd.Series[Any]"]:
        """Those of these columns that are categories of three values or more, which need several indicator columns."""
        found = {name: self.category(name) for name in names if self.type_of(name) == "category"}
        for name, column in found.items():
            if (count := column.nunique()) > MOST_CATEGORIES:
                raise InputError(
                    f"Column '{name}' has {count:,} different values, and a category may have {MOST_CATEGORIES}. "
                    "Use it only as the cluster, or leave it out."
                )
        return {name: column for name, column in found.items() if column.nunique() > 2}

    @cached_property
    def numeric(self) -> list[str]:
        """The chosen columns that are no such categories."""
        self.require(self.chosen)
        categories = self.categories(self.chosen)
        return [name for name in self.chosen if name not in categories]

    def numbers(self, names: Iterable[str] | None = None) -> Numbers:
        """These columns, or the chosen ones, as floats in every row. A category of two values is 0 and 1."""
        names = list(self.chosen if names is None else names)
        self.require(names)
        self._check_settled(names)
        if not 1 <= len(names) <= MAX_COLUMNS:
            raise InputError(f"The table has {len(names)} columns. Choose between 1 and {MAX_COLUMNS} of them.")
        if blank := [i + 1 for i, name in enumerate(names) if not name.strip()]:
            raise InputError(f"Column {blank[0]} has no name. Name it, or leave it out.")
        values, kinds = np.empty((len(names), len(self.full))), {}
        for own, name in zip(values, names, strict=True):
            kind = self.type_of(name)
            own[:] = self._two_valued(name) if kind == "category" else as_floats(self.full[name])
            kinds[name] = "continuous" if self.types.get(name) == "number" else _kind(own, kind == "ordinal")
        return Numbers(pd.DataFrame(values.T, self.full.index, pd.Index(names), copy=False), kinds)

    def _two_valued(self, name: str) -> Floats:
        column = self.category(name)
        if len(labels := column.cat.categories) > 2:
            raise InputError(
                f"Column '{name}' is a category ({quoted(labels, 4)}), and a number is needed here. "
                "If its values have an order, number them and make its type ordinal. Otherwise leave it out."
            )
        return np.where(column.isna(), np.nan, column.cat.codes)

    def _check_settled(self, names: Iterable[str]) -> None:
        if asked := [self.questions[name] for name in names if name in self.questions]:
            raise InputError(" ".join(asked[:3]))

    @cached_property
    def weights(self) -> Floats | None:
        if (name := self.column_for("weight")) is None:
            return None
        values = as_floats(self.full[name])
        if (values < 0).any() or not (values > 0).any():
            raise InputError(f"The weights in '{name}' are negative, or all zero. Correct them, or use no weights.")
        return values / np.nanmax(values)

    @cached_property
    def clusters(self) -> NDArray[np.intp] | None:
        """Each row's cluster, numbered in the order of their labels, and -1 for none."""
        name = self.column_for("cluster")
        return None if name is None else np.asarray(pd.factorize(self.full[name].astype("str"), sort=True)[0])

    @cached_property
    def times(self) -> Floats | None:
        return None if (name := self.column_for("time")) is None else as_times(self.full[name])

    @cached_property
    def counts(self) -> Mask:
        """Whether each row counts: it is no repeat, and it has a weight and a cluster if the table has those."""
        kept = np.ones(len(self.full), bool) if self.weights is None else self.weights > 0
        kept[list(self.repeats)] = False
        return kept if self.clusters is None else kept & (self.clusters >= 0)

    @property
    def has_gaps(self) -> bool:
        """Whether the chosen columns have gaps."""
        return bool(self.full[list(self.chosen)].isna().any(axis=None))

    def take(self, rows: Mask | NDArray[np.intp]) -> "Dataset":
        """Those of these rows that count."""
        places = np.arange(len(self.full))[rows]
        places = places[self.counts[places]]
        whole = len(places) == len(self.full) and (np.diff(places) == 1).all()
        full = self.full if whole else self.full.iloc[places]
        kept: dict[str, Any] = {part: getattr(self, part) for part in ("types", "roles", "questions", "aliases")}
        return Dataset(full=full, chosen=self.chosen, **kept)

    def renamed(self, names: Mapping[str, str]) -> "Dataset":
        """With each key of `names` called by its value, in every result. A model may still use the old names."""
        self.require(names)
        new = {name: names.get(name, name) for name in self.full.columns}
        if clashes := [name for name, count in Counter(new.values()).items() if count > 1]:
            raise InputError(f"Two columns would be named {quoted(clashes)}. Choose another name.")
        by_column: dict[str, Any] = {
            part: {new[name]: value for name, value in getattr(self, part).items()}
            for part in ("types", "roles", "questions")
        }
        aliases = {old: new[name] for old, name in (*self.aliases.items(), *zip(new, new, strict=True))}
        return Dataset(
            full=self.full.rename(columns=new),
            chosen=tuple(new[name] for name in self.chosen),
            repeats=self.repeats,
            aliases={old: name for old, name in aliases.items() if old not in new.values()},
            **by_column,
        )

    def without_role(self, name: str | None) -> Self:
        return replace(self, roles={other: role for other, role in self.roles.items() if other != name})

    def counted(self) -> "Dataset":
        return self.take(self.counts)

    def draw(self, share: float, rng: np.random.Generator) -> Mask:
        """A random share of the rows that count, without replacement and with each cluster whole or not at all."""
        units = np.arange(len(self.full)) if self.clusters is None else self.clusters
        every = np.unique(units[self.counts])
        return self.counts & np.isin(units, every[rng.permutation(len(every)) < int(share * len(every))])

    def replaced(self, columns: Mapping[str, Any]) -> Self:
        """With other values in some columns, or with more columns."""
        full = self.full.drop(columns=list(columns), errors="ignore")
        return replace(self, full=pd.concat([full, pd.DataFrame(dict(columns), full.index)], axis=1))

    def revalued(self, numbers: Numbers) -> Self:
        """With these values in place of the same columns'. An ordinal column stays one, whatever it has lost."""
        types: dict[str, Type] = {
            n: "number" if kind == "continuous" else "ordinal" for n, kind in numbers.kinds.items()
        }
        data = self.replaced({name: numbers.frame[name].to_numpy() for name in types})
        return replace(data, types={**self.types, **types})

    def carried(self, used: Collection[str]) -> pd.DataFrame:
        """The columns that go beside what is computed for each row, as they were typed.

        Here they are the cluster, the time, and the first other column that is called an id, or else the first of text
        that differs in every row.
        """
        others = [name for name, count in Counter(self.full.columns.tolist()).items() if count == 1]
        others = [name for name in others if name not in used]
        named = (name for name in others if re.fullmatch(_ID, name))
        texts = (name for name in others if pd.api.types.is_string_dtype(self.full[name]) and self.full[name].is_unique)
        design = (name for name in others if self.roles.get(name) in ("cluster", "time"))
        return self.full[list(dict.fromkeys([*itertools.islice(itertools.chain(named, texts), 1), *design]))]

    def assumption(self, **done: str) -> tuple[Diagnostic, ...]:
        """One sentence on how the rows were taken, or none. `done` says, by role, what an estimator made of each."""
        weight, cluster, time = (self.column_for(role) for role in DESIGN)
        clusters = 0 if self.clusters is None else len(np.unique(self.clusters[self.counts]))
        facts = {
            "weight": weight and f"are weighted by '{weight}'",
            "cluster": cluster and f"fall into {clusters:,} clusters by '{cluster}'",
            "time": "time" in done and (f"are ordered in time by '{time}'" if time else "follow each other in time"),
        }
        parts = [f"{fact} ({done[role]})" if done.get(role) else fact for role, fact in facts.items() if fact]
        clauses = [f"the rows {and_list(parts)}"] * bool(parts)
        if self.repeats:
            clauses.append(
                f"records that were repeated whole count once, which leaves out {counted(len(self.repeats), 'row')}"
            )
        if lacking := len(self.full) - int(self.counts.sum()) - len(self.repeats):
            what = " or ".join(role for role, name in (("weight", weight), ("cluster", cluster)) if name)
            clauses.append(f"{counted(lacking, 'row')} with no {what} cannot be used")
        text, names = "; ".join(clauses), filter(None, (weight, cluster, time))
        return (Diagnostic(f"{text[0].upper()}{text[1:]}.", "design", "note", names),) if text else ()


def indicators(category: "pd.Series[Any]") -> pd.DataFrame:
    """A column of 0 and 1 for each value but the first, with NaN at the gaps."""
    marks = pd.get_dummies(category, drop_first=True, dtype=float)
    return marks.mul(np.where(category.isna(), np.nan, 1), axis=0).rename(
        columns=lambda value: f"{category.name}_{value}"
    )


def _plain(frame: pd.DataFrame) -> Dataset:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The data are a {type(frame).__name__}. Pass a pandas DataFrame with a column per variable.")
    if len(frame) > 2 and square_matrix(frame) is not None:
        raise InputError(
            "This is a correlation or covariance matrix, and not rows of cases. Give it with the number of rows "
            "(n) that it came from, as fit(model, covariance=matrix, rows=n) or find_factors(matrix, n)."
        )
    names = [str(name) for name in frame.columns.tolist()]
    return Dataset(full=frame.set_axis(names, axis=1), chosen=tuple(dict.fromkeys(names)))


def _kind(column: Floats, ordered: bool) -> Kind:
    for part in (column[:200], column):
        levels = len(np.unique(part[~np.isnan(part)]))
        if levels > FEW_VALUES and not ordered:
            return "continuous"
    return "binary" if levels <= 2 else "ordinal"
