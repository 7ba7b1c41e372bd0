"""Run the benchmarks, and write their figures into the manual and the README.

The manual is the list: each `<!-- figures: module.function -->` in it names a benchmark and holds its figures.
The exit status is 1 if one crashes. A missed target is a result, and is written like any other.
"""

import argparse
import importlib
import multiprocessing
import os
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.figures import MISSED, ROOT, Size, Skipped, blocks, line, markdown, write
from benchmarks.headline import headline

MANUAL, README = ROOT / "docs" / "benchmarks.md", ROOT / "README.md"


def measure(name: str, size: Size) -> str:
    module, _, function = name.rpartition(".")
    figures = []
    for figure in getattr(importlib.import_module(f"benchmarks.{module}"), function)(size):
        print(line(figure), flush=True)
        figures.append(figure)
    return markdown([*figures, f"<sub>`make bench ARGS={name}`</sub>"])


def run(names: list[str], size: Size, manual: Path = MANUAL, readme: Path = README) -> int:
    notes, crashed = [], False
    for name in names:
        print(f"\n## {name}\n", flush=True)
        start, before = time.monotonic(), os.times().children_user
        try:
            # In a process of its own, so that neither its memory nor its death reaches the next.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                text = pool.submit(measure, name, size).result()
            if not size.quick:
                write(manual, name, text)
                write(readme, "headline", headline(blocks(manual)))
                notes += [f"{name} misses a target."] * (MISSED in text)
        except Skipped as need:
            notes.append(f"{name} was skipped, and its figures stay as they were: it needs {need}.")
        except Exception:
            traceback.print_exc()
            notes.append(f"{name} crashed.")
            crashed = True
        print(f"\n{time.monotonic() - start:.0f} s ({os.times().children_user - before:.0f} s of CPU)", flush=True)
    print("", *notes, sep="\n")
    return int(crashed)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="run only the benchmarks whose names hold one")
    parser.add_argument("--quick", action="store_true", help="try each on a few cases, and write nothing")
    args, names = parser.parse_args(arguments), list(blocks(MANUAL))
    if unknown := [word for word in args.words if not any(word in name for name in names)]:
        parser.error(f"no name holds '{unknown[0]}'. The benchmarks are {', '.join(names)}")
    return run([name for name in names if any(word in name for word in args.words or [""])], Size(args.quick))
