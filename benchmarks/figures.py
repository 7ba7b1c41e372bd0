"""What a benchmark gives, and how that is written into a page.

A benchmark is a function from a `Size` to `Figures`. It yields tuples, which are the rows of a table with its header
first, and strings, which are paragraphs. A paragraph ends a table.
"""

import itertools
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Figure = tuple[object, ...] | str
Figures = Iterator[Figure]

ROOT = Path(__file__).resolve().parents[1]
FIRST_SEED = 1000
"""Tuning uses the seeds below this."""
MISSED = "**missed**"
BLOCK = re.compile(r"^<!-- figures: (\S+) -->\n(.*?)^<!-- end -->$", re.DOTALL | re.MULTILINE)


class Skipped(Exception):
    """This computer lacks what the message names."""


@dataclass(frozen=True)
class Size:
    """A quick run only shows that the code works: it takes two seeds and the first case."""

    quick: bool = False

    def count(self, whole: int) -> int:
        return min(whole, 2) if self.quick else whole

    def seeds(self, count: int, first: int = FIRST_SEED) -> range:
        return range(first, first + self.count(count))

    def cases(self, cases: Iterable[T]) -> list[T]:
        return list(cases)[: 1 if self.quick else None]


def at_least(value: float, target: float, form: str = "{:.2f}") -> str:
    return f"≥ {form.format(target)}: {'met' if value >= target else MISSED}"


def at_most(value: float, target: float, form: str = "{:g} s") -> str:
    return f"≤ {form.format(target)}: {'met' if value <= target else MISSED}"


def share(count: float, total: float, form: str = ".0%") -> str:
    return f"{count:,.0f} of {total:,.0f}" + (f" ({count / total:{form}})" if total else "")


def timed(work: Callable[..., T], *args: object, **options: object) -> tuple[T, float]:
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    return work(*args, **options), time.process_time() - start


def least_time(repeats: int, work: Callable[..., object], *args: object, **options: object) -> float:
    return min(timed(work, *args, **options)[1] for _ in range(repeats))


def peak_megabytes() -> float:
    """Of this whole process, since it started."""
    import resource  # which Windows lacks

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def need_r(*packages: str) -> None:
    command = ["Rscript", "-e", "; ".join(f"library({name})" for name in packages)]
    if not shutil.which("Rscript") or subprocess.run(command, capture_output=True).returncode:
        raise Skipped(f"R with {', '.join(packages)}")


def r_version(package: str) -> str:
    return subprocess.check_output(["Rscript", "-e", f"cat(packageDescription('{package}')$Version)"], text=True)


def line(figure: Figure) -> str:
    return figure if isinstance(figure, str) else f"| {' | '.join(map(str, figure))} |"


def markdown(figures: Iterable[Figure]) -> str:
    parts: list[str] = []
    for is_text, run in itertools.groupby(figures, lambda figure: isinstance(figure, str)):
        if is_text:
            parts += map(line, run)
            continue
        header, *rows = run
        if uneven := [row for row in rows if len(row) != len(header)]:
            raise ValueError(f"The row {uneven[0]} does not fit the header {header}.")
        parts.append("\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)]))
    return "\n\n".join(parts)


def blocks(page: Path) -> dict[str, str]:
    """The text between each pair of markers, by its name."""
    return {name: text.strip() for name, text in BLOCK.findall(page.read_text(encoding="utf-8"))}


def write(page: Path, name: str, text: str) -> None:
    old = page.read_text(encoding="utf-8")
    (block,) = (found for found in BLOCK.finditer(old) if found[1] == name)
    page.write_text(f"{old[: block.start(2)]}\n{text}\n\n{old[block.end(2) :]}", encoding="utf-8", newline="\n")
