"""Warnings about data that do not suit the method."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.diagnostics import Diagnostic
from engine.core.numbers import Kind
from engine.gin.sample import SampleTest
from engine.polingam.steps import Evidence

NOT_LINEAR = (
    "The data are plainly not linear with independent noises, or their graph is beyond this method: {}. Do not trust "
    "this graph. If the relations are nonlinear, as with raw concentrations or counts, try transforming the columns."
)
_FEW_ROWS = 500
"""Below this, the GIN test lacks the power to reject many false statements."""
_NEARLY_GAUSSIAN = 30
"""A Jarque-Bera statistic. Gaussian columns average 2; directions begin to show at a few times this value."""
PLAINLY = 1e-6
"""The p-value below which a statement fails beyond doubt."""
_PLAIN_SHARE = 0.25


@dataclass(frozen=True)
class Signal:
    """How much a table can say beyond its correlations. What holds of most columns is taken to hold of the table."""

    rows: int
    columns: int
    gaussian_columns: int
    """Those that show little non-Gaussianity, both as they are and as regression residuals."""
    coarse_columns: int
    """Those that take only a few values, as rating scales do."""

    @classmethod
    def of(cls, test: SampleTest, kinds: Mapping[str, Kind]) -> "Signal":
        precision = np.linalg.inv(test.correlation)
        residuals = itertools.chain.from_iterable(
            part @ test.x for part in np.array_split(precision / np.sqrt(precision.diagonal())[:, None], 8)
        )
        gaussian = sum(max(map(_jarque_bera, pair)) < _NEARLY_GAUSSIAN for pair in zip(test.x, residuals, strict=True))
        coarse = sum(kind != "continuous" for kind in kinds.values())
        return cls(test.x.shape[1], len(test.x), gaussian, coarse)

    @property
    def gaussian(self) -> bool:
        return 2 * self.gaussian_columns > self.columns

    @property
    def rounded(self) -> bool:
        return 2 * self.coarse_columns > self.columns

    @property
    def uninformative(self) -> bool:
        return self.gaussian or self.rounded

    @property
    def scant(self) -> bool:
        """Whether the table says so little that a long search would only fit the noise."""
        return self.uninformative and self.rows < _FEW_ROWS

    def cautions(self) -> Iterator[Diagnostic]:
        if self.rows < _FEW_ROWS:
            yield (
                Diagnostic(
                    f"{self.rows} rows are few for independence tests: a wrong statement often passes for lack of "
                    "power. Read the graph as a suggestion, and look at its stability.",
                    "few-rows",
                )
            )
        if self.gaussian:
            yield (
                Diagnostic(
                    f"{self.gaussian_columns} of the {self.columns} columns are too close to Gaussian, at this many "
                    "rows, for the noise to reveal directions. Clusters can still be found.",
                    "gaussian",
                )
            )
        if self.rounded:
            yield (
                Diagnostic(
                    f"{self.coarse_columns} of the {self.columns} columns take only a few values, as rating scales do. "
                    "Rounding makes them non-Gaussian in a way that says nothing about directions, so the graph rests "
                    "on their correlations.",
                    "rating-scales",
                )
            )


def plain_failures(statements: Sequence[Evidence]) -> list[Evidence]:
    """Those of a graph's statements that plainly fail, if they are too many to blame on a few wrong edges."""
    failed = [evidence for evidence in statements if evidence.test.p_value < PLAINLY]
    return failed if len(failed) >= _PLAIN_SHARE * len(statements) else []


def model_cautions(statements: Sequence[Evidence]) -> Iterator[Diagnostic]:
    """`statements` are those that the final graph makes."""
    if failed := plain_failures(statements):
        why = f"{len(failed)} of the graph's {len(statements)} GIN statements fail, such as “{failed[0].claim}”"
        yield Diagnostic(NOT_LINEAR.format(why), "not-linear")


def _jarque_bera(x: np.ndarray) -> float:
    square = x * x
    return float((square @ x) ** 2 / 6 + (square @ square - 3 * len(x)) ** 2 / 24) / len(x)
