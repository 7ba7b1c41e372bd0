"""The time of `read_table` beside that of pandas, and its time and memory at the limits and past them."""

import multiprocessing
import tempfile
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.figures import Figures, Size, at_most, least_time, peak_megabytes, timed
from engine import InputError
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
        "a tenth missing, with an id and text": (
            normal.round(4).mask(rng.random(normal.shape) < 0.1).assign(**people),
            {},
        ),
        "100 ratings": (ratings, {}),
        "100 answers in words": (ratings.apply(lambda column: ANSWERS[column - 1]), {}),
        "1,000 columns": (pd.DataFrame(rng.normal(size=(500, 1000)).round(6)).add_prefix("x"), {}),
    }


def beside_pandas(size: Size) -> Figures:
    yield "50 MB of", "`read_table`", "pandas", "ratio", "target"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for title, (block, dialect) in size.cases(tables().items()):
            header, body = block.to_csv(index=False, lineterminator="\n", **dialect).split("\n", 1)
            path.write_text(f"{header}\n{body * round(SIZE / len(body))}")
            dialect.pop("float_format", None)
            own, theirs = least_time(3, read_table, path), least_time(3, pd.read_csv, path, **dialect)
            yield title, f"{own:.2f} s", f"{theirs:.2f} s", f"{own / theirs:.1f}", at_most(own / theirs, 3, "{}")


def repeated(rows: int, columns: int, digits: int = 6, sep: str = ",", decimal: str = ".") -> Callable[[Path], None]:
    def write(path: Path) -> None:
        block = pd.DataFrame(np.random.default_rng(0).normal(size=(100, columns)).round(digits)).add_prefix("x")
        header, body = block.to_csv(index=False, sep=sep, decimal=decimal).split("\n", 1)
        with path.open("w") as file:
            file.write(header + "\n")
            file.writelines([body] * (rows // 100))

    return write


def one_row_too_many(path: Path) -> None:
    path.write_text("a,b\n" + "1.5,2.25\n" * (limits.ROWS + 1))


def swollen_workbook(path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("xl/sheet1.xml", "w") as member:
        member.writelines([b" " * limits.MB] * (limits.UNPACKED_BYTES // limits.MB + 1))


FILES: dict[str, Callable[[Path], None]] = {
    "50,000 rows, 30 columns": repeated(50_000, 30),
    "the same, with decimal commas": repeated(50_000, 30, sep=";", decimal=","),
    "1,000 rows, 5,000 columns": repeated(1_000, 5_000),
    "10,000 rows, 1,000 columns, 17 digits": repeated(10_000, 1_000, digits=17),
    "30 million cells": repeated(300_000, 100, digits=4),
    "40 million cells": repeated(400_000, 100, digits=0),
    "2,000,001 rows": one_row_too_many,
    "a file of 280 MB": repeated(300_000, 100),
    "a workbook that unpacks to 401 MB": swollen_workbook,
}


def outcome(path: Path) -> str:
    try:
        read_table(path)
    except InputError:
        return "refused"
    return "read"


def measure(path: Path) -> tuple[str, str, str]:
    said, seconds = timed(outcome, path)
    return said, f"{seconds:.1f} s", f"{peak_megabytes():,.0f} MB"


def at_the_limits(size: Size) -> Figures:
    yield "file", "outcome", "time", "peak memory"
    # Each file is read in a process of its own, so that the peak is its alone.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        for title, write in size.cases(FILES.items()):
            write(path := Path(folder) / "table")
            yield title, *pool.submit(measure, path).result()
