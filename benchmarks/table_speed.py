"""CPU time of `read_table` on CSV files of 50 MB, beside that of `pandas.read_csv` when it is told the dialect.

Run with `python -m benchmarks.table_speed`. Each figure is the least of three runs.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.formats import limits, read_table

SIZE = 50 * limits.MB
ANSWERS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def tables() -> dict[str, tuple[pd.DataFrame, dict[str, Any]]]:
    """A block of rows for each file, which repeats it, and the file's dialect."""
    rng = np.random.default_rng(0)
    normal = pd.DataFrame(rng.normal(size=(5000, 30))).add_prefix("x")
    ratings = pd.DataFrame(rng.integers(1, 6, (5000, 100))).add_prefix("q")
    people = {"id": rng.integers(10**6, size=5000), "town": rng.choice(["Ulm", "Hof, Saale"], 5000)}
    return {
        "30 columns, 6 decimals": (normal.round(6), {}),
        "30 columns, 17 digits": (normal, {}),
        "30 columns such as 52.731": ((50 + 10 * normal).round(3), {"float_format": "%.3f"}),
        "decimal commas": (normal.round(6), {"sep": ";", "decimal": ","}),
        "a tenth gaps, an id and text": (normal.round(4).mask(rng.random(normal.shape) < 0.1).assign(**people), {}),
        "100 ratings": (ratings, {}),
        "100 answers in words": (ratings.apply(lambda column: ANSWERS[column - 1]), {}),
        "1,000 columns": (pd.DataFrame(rng.normal(size=(500, 1000)).round(6)).add_prefix("x"), {}),
    }


def least_time(read: Callable[..., object], path: Path, **options: Any) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        read(path, **options)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    print("| 50 MB of | `read_table` | pandas | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for title, (block, dialect) in tables().items():
            header, body = block.to_csv(index=False, lineterminator="\n", **dialect).split("\n", 1)
            path.write_text(f"{header}\n{body * round(SIZE / len(body))}")
            dialect.pop("float_format", None)
            own, theirs = least_time(read_table, path), least_time(pd.read_csv, path, **dialect)
            print(f"| {title} | {own:.2f} s | {theirs:.2f} s | {own / theirs:.1f} |", flush=True)


if __name__ == "__main__":
    main()
