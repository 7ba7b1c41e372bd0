"""The fitted tables. A row is a feature, or a product of features, and a column is a sum that the search needs.

`python -m benchmarks.fit_search` writes them.
"""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent
TIMES = " * "


def value(term: str, features: Mapping[str, float]) -> float:
    return math.prod(features.get(name, 0.0) for name in term.split(TIMES))


@cache
def weights(table: str, column: str) -> dict[str, float]:
    found = pd.read_csv(FOLDER / f"{table}.csv", index_col=0, encoding="utf-8")[column].dropna()
    return {str(term): float(weight) for term, weight in found.items()}


def contributions(table: str, column: str, features: Mapping[str, float]) -> dict[str, float]:
    return {term: weight * value(term, features) for term, weight in weights(table, column).items()}


def total(table: str, column: str, features: Mapping[str, float]) -> float:
    return sum(contributions(table, column, features).values())
