"""All that a user says about a table. It is plain data, and is stored and shared just as it stands here.

A column goes by the name in its file, and a found latent by its key (see `names`), so that no renaming disturbs them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from msgspec import Meta

from engine.core import Edge
from engine.formats import limits
from engine.polingam import DEFAULT_ALPHA

FOUND = "The found graph"
"""What the search's result is called among the models."""
Relation = Literal["forbidden", "required", "before"]


@dataclass(frozen=True, kw_only=True)
class Search:
    """How the table is searched. A link to a sample table says this too."""

    alpha: Annotated[float, Meta(ge=1e-8, le=0.5)] = DEFAULT_ALPHA
    refine: bool = True
    indicators_only: bool = False


@dataclass(frozen=True, kw_only=True)
class Known:
    forbidden: tuple[Edge, ...] = ()
    required: tuple[Edge, ...] = ()
    before: tuple[Edge, ...] = ()
    """The first of each pair comes before the second."""
    tiers: Annotated[tuple[tuple[str, ...], ...], Meta(max_length=limits.COLUMNS)] = ()

    def told(self, relation: Relation | None, *pairs: Edge) -> "Known":
        """This knowledge with one statement in place of all others about the same two nodes."""
        ends = {frozenset(pair) for pair in pairs}

        def pairs_of(kind: Relation) -> tuple[Edge, ...]:
            return (*(pair for pair in getattr(self, kind) if frozenset(pair) not in ends), *pairs * (kind == relation))

        return replace(self, forbidden=pairs_of("forbidden"), required=pairs_of("required"), before=pairs_of("before"))

    def arguments(self, columns: Sequence[str]) -> dict[str, Any]:
        """What it says of these columns, as keywords of `engine.discover`."""

        def among(pairs: Iterable[Edge]) -> list[Edge]:
            return [(a, b) for a, b in dict.fromkeys(pairs) if a in columns and b in columns]

        tiers = [[name for name in tier if name in columns] for tier in self.tiers]
        said = {
            "tiers": list(filter(None, tiers)),
            "forbidden": among([*self.forbidden, *((b, a) for a, b in self.before)]),
            "required": among(self.required),
        }
        return {name: value for name, value in said.items() if value}


@dataclass(frozen=True)
class Model:
    name: str
    text: str
    """In lavaan's or DAGitty's syntax."""
    draft: str = ""
    """What was typed since, if it has an error."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """How the study's models are fitted."""

    estimator: Literal["ML", "MLR", "WLSMV"] = "ML"
    adjust: tuple[str, ...] = ()
    group: str = ""
    equal: tuple[str, ...] = ()
    bootstrap: bool = False
    rows: Annotated[int, Meta(ge=0, le=10**9)] = 0
    """The number of rows behind a table that is a covariance or correlation matrix."""

    def ungrouped(self) -> "Method":
        """For the tests that split the rows themselves."""
        return replace(self, group="", equal=(), bootstrap=False)


@dataclass(frozen=True, kw_only=True)
class Question:
    """What does changing `cause` do to `outcome`, by the graph of the model called `source`?"""

    source: str = FOUND
    cause: str = ""
    outcome: str = ""
    value: str = ""
    unknown: tuple[Edge, ...] = ()
    """The pairs whose order the user could not tell."""


@dataclass(frozen=True, kw_only=True)
class Check:
    """A long result that was asked for. It is seeded, so wherever the study is opened it can be worked out again."""

    mark: str
    """The `Study.mark` of the search that it is about."""
    resamples: Annotated[int, Meta(ge=0, le=2000)] = 0
    seed: Annotated[int, Meta(ge=0, le=999_999)] = 0
    by: str = ""
    on: str = ""


@dataclass(frozen=True, kw_only=True)
class Work:
    search: Search = Search()
    known: Known = Known()
    names: dict[str, str] = field(default_factory=dict)
    """The names that the user gave to columns."""
    latents: dict[str, str] = field(default_factory=dict)
    """The names that the user gave to latents, by key."""
    models: Annotated[tuple[Model, ...], Meta(max_length=100)] = ()
    current: str = FOUND
    method: Method = Method()
    compared: str = ""
    """The column by whose groups the current model was last compared."""
    question: Question = Question()
    checks: dict[str, Check] = field(default_factory=dict)
