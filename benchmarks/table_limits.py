"""Time and peak memory of `read_table` on an everyday file, at the limits, and past them.

Run with `python -m benchmarks.table_limits`. Each file is read in a process of its own, so that its peak stands alone.
"""

import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from engine import InputError
from engine.formats import limits, read_table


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


def measure(path: str) -> None:
    start = time.process_time()
    try:
        read_table(path)
        outcome = "read"
    except InputError:
        outcome = "refused"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{outcome} | {time.process_time() - start:.1f} s | {peak / limits.MB:.0f} MB |")


def main() -> None:
    print("| file | outcome | CPU time | peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for title, write in FILES.items():
            write(path := Path(folder) / "table")
            print(f"| {title} | ", end="", flush=True)
            subprocess.run([sys.executable, "-m", "benchmarks.table_limits", path], check=True)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
