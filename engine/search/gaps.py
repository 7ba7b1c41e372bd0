"""Check a table that has gaps, and make the whole rows that the GIN tests need."""

import pandas as pd

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.numbers import Numbers, Prepared, check_collinearity, check_varying
from engine.search.columns import Columns

_SHARED_ROWS = 10
"""The fewest rows on which two columns must both be seen."""


def whole_rows(data: Numbers) -> Prepared:
    if not data.gappy:
        return data.complete()
    frame, complete = data.frame.dropna(how="all"), data.frame.dropna()
    _check(frame, data.rows_needed)
    warnings = []
    if lost := len(data.frame) - len(frame):
        warnings.append(Diagnostic(f"Dropped {lost:,} of {len(data.frame):,} rows as empty.", "empty-rows", "note"))
    if gappy := len(frame) - len(complete):
        warnings.append(
            Diagnostic(
                f"{gappy:,} of {len(frame):,} rows have missing values, in {quoted(data.gappy)}. They are kept, "
                "which assumes that whether a value is missing does not depend on that value.",
                "gaps-kept",
                columns=data.gappy,
            )
        )
    if len(complete) >= data.rows_needed and (complete.min() < complete.max()).all():
        warnings += check_collinearity(complete)
    draws = Columns.of(frame).frame()[frame.columns] * frame.std(ddof=0) + frame.mean()
    return Prepared(frame.where(frame.notna(), draws.set_axis(frame.index)), tuple(warnings))


def _check(frame: pd.DataFrame, needed: int) -> None:
    if len(sparse := frame.columns[frame.count() < needed]):
        raise InputError(
            f"Too few rows: {frame.count().min()} are complete in {quoted(sparse)}, and each of {frame.shape[1]} "
            f"columns needs at least {needed}. Add rows, or choose fewer columns."
        )
    check_varying(frame)
    seen = frame.notna().to_numpy(float)
    shared = seen.T @ seen
    if shared.min() < _SHARED_ROWS:
        pair = frame.columns[list(divmod(int(shared.argmin()), len(shared)))]
        raise InputError(
            f"{quoted(pair)} are both filled in on only {shared.min():.0f} rows, so nothing can be said of how they "
            "are related. Leave one of them out."
        )
