"""The GIN test: one interface, with an exact, a fast and an HSIC implementation."""

from collections.abc import Iterable

import pandas as pd

from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.gin.base import GinResult, GinTest
from engine.gin.fast import FastTest
from engine.gin.hsic import HsicTest
from engine.gin.oracle import OracleTest
from engine.gin.sample import DEFAULT_ALPHA, SampleTest

__all__ = ["GinResult", "GinTest", "OracleTest", "gin_test", "sample_test"]

_TESTS: dict[str, type[FastTest | HsicTest]] = {"fast": FastTest, "hsic": HsicTest}


def sample_test(name: str, frame: pd.DataFrame, alpha: float | None) -> SampleTest:
    """The test of this name, on a prepared table."""
    if name not in _TESTS:
        raise InputError(f"There is no GIN test called '{name}'. Choose among {quoted(_TESTS)}.")
    return _TESTS[name](frame, DEFAULT_ALPHA if alpha is None else alpha)


def gin_test(
    frame: pd.DataFrame, z: Iterable[str], y: Iterable[str], *, test: str = "fast", alpha: float | None = None
) -> GinResult:
    """Is some mix of the columns `y` independent of the columns `z`? Rows with a gap in those columns are left out.

    >>> import engine
    >>> data = engine.simulate(engine.Graph(edges=[("cause", "effect")]))
    >>> gin_test(data, ["cause"], ["cause", "effect"]).holds, gin_test(data, ["effect"], ["cause", "effect"]).holds
    (True, False)
    """
    z, y = ([names] if isinstance(names, str) else list(names) for names in (z, y))
    if not z or not y:
        raise InputError("Z and Y each need at least one column.")
    rows = Dataset.of(frame, [*z, *y]).numbers().complete().frame
    return sample_test(test, rows, alpha)(map(str, z), map(str, y))
