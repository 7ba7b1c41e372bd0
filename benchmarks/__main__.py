"""Run the benchmarks one after another: python -m benchmarks [--quick] [WORD ...]

With words, only those whose names hold one. A benchmark that fails or misses its target does not stop the rest.
"""

import argparse
import shutil
import subprocess
import sys
from typing import NamedTuple


class Benchmark(NamedTuple):
    name: str
    whole: str = ""
    quick: str | None = None
    """Small arguments, where `whole` takes minutes."""
    needs: str = ""


BENCHMARKS = [
    Benchmark("gin_calibration"),
    Benchmark("discovery_accuracy", quick="limits"),
    Benchmark("discovery_speed", quick="phases 120-column"),
    Benchmark("hard_cases"),
    Benchmark("real_tables", "kinds peers", "kinds --seeds 1"),
    Benchmark("probabilities", "calibration noise paper sparse", "noise paper --seeds 1"),
    Benchmark("study_designs", quick="drifting --seeds 4"),
    Benchmark("effect_coverage", "weak hidden unordered --lingam", "hidden --seeds 10"),
    Benchmark("effect_coverage", "related weak_unordered hidden_unordered", "related --seeds 10"),
    Benchmark("adjustment_sets"),
    Benchmark("real_data", quick="speed"),
    Benchmark("published_holzinger"),
    Benchmark("first_mistakes"),
    Benchmark("lavaan_reference", "speed", needs="R"),
    Benchmark("lavaan_reference", "bootstrap", needs="R"),
    Benchmark("fit_limits"),
    Benchmark("lavaan_reference", "exports", needs="R"),
    Benchmark("auxiliary_selection"),
    Benchmark("crl_recovery", quick="figures --seeds 1"),
    Benchmark("crl_robustness", quick="hard --seeds 1"),
    Benchmark("crl_contest", quick="random --graphs 1"),
    Benchmark("table_limits"),
    Benchmark("table_speed"),
    Benchmark("crl_first_heatmap", needs="Chromium"),
    Benchmark("next_redraw", needs="Chromium"),
    Benchmark("classroom", "lessons", "lessons --users 2 --only case2"),
    Benchmark("classroom", "busy", "busy --users 2 --seconds 5"),
    Benchmark("classroom", "memory"),
]


def present(need: str) -> bool:
    if need == "R":
        libraries = "library(lavaan); library(semTools); library(jsonlite)"
        found = shutil.which("Rscript")
        return bool(found) and not subprocess.run([found, "-e", libraries], capture_output=True).returncode
    from playwright.sync_api import sync_playwright

    from tests.browser.driver import find_chromium

    with sync_playwright() as playwright:
        return bool(find_chromium(playwright))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--quick", action="store_true", help="use small arguments where there are some")
    args = parser.parse_args()
    chosen = [one for one in BENCHMARKS if not args.words or any(word in one.name for word in args.words)]
    if not chosen:
        parser.error(f"choose among {', '.join(dict.fromkeys(one.name for one in BENCHMARKS))}")
    failed = []
    for one in chosen:
        command = [f"benchmarks.{one.name}", *(one.quick if args.quick and one.quick else one.whole).split()]
        print(f"\n## python -m {' '.join(command)}\n", flush=True)
        if one.needs and not present(one.needs):
            print(f"Skipped: it needs {one.needs}. See docs/benchmarks.md.")
        elif subprocess.run([sys.executable, "-m", *command]).returncode:
            failed.append(" ".join(command))
    if failed:
        print(f"\nFailed, or missed a target: {'; '.join(failed)}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
