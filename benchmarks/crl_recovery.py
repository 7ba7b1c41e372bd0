"""How well, and how fast, the hidden sources are recovered: 20,000 rows, and seeds that nothing was tuned on.

python -m benchmarks.crl_recovery [PART ...] [--seeds N]

The parts are figures, pictures and methods. Each run is printed to standard error as it ends, and each row of the table
to standard output. The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from engine import Graph, samples
from engine.crl import study
from engine.crl.settings import METHODS

ROWS, FIRST_SEED = 20_000, 1000


@dataclass
class Case:
    title: str
    graphs: Iterable[Graph]
    process: str = "default"
    options: dict[str, Any] = field(default_factory=dict)
    target: tuple[str, float] = ("conditional_mcc", 0)
    limit: float = float("inf")


def cases(part: str, seeds: int) -> Iterator[Case]:
    def same(name: str) -> list[Graph]:
        return [samples.example(f"crl_{name}").graph] * seeds

    if part == "figures":
        for name, score in (("1a", "conditional_mcc"), ("1b", "block"), ("1c", "conditional_mcc")):
            yield Case(f"Fig. {name}", same(f"fig{name}"), target=(score, 0.97), limit=30)
    elif part == "pictures":
        yield Case("Flow", same("flow"), study.PICTURES, target=("conditional_mcc", 0.95), limit=180)
        yield Case("Pendulum", same("pendulum"), study.PICTURES, target=("conditional_mcc", 0.85), limit=180)
    else:
        for process in ("default", "gaussian", "paper", "squashed"):
            for method, title in METHODS.items():
                if (process, method) != ("default", "graph-prior"):  # which is under "figures"
                    yield Case(f"Fig. 1a, {process} data, {title}", same("fig1a"), process, {"method": method})


def measure(case: Case) -> bool:
    """Print the case's row, and say whether it meets its target. The time includes making the data."""
    ends, seconds = [], []
    for seed, graph in enumerate(case.graphs, FIRST_SEED):
        start = time.process_time()
        data = study.make_data(graph, case.process, ROWS, seed)
        *_, last = study.watch(data, seed=seed, live=False, **case.options)
        seconds.append(time.process_time() - start)
        assert last.scores
        assert last.floors
        ends.append({"trained": last.scores, **last.floors})
        print(f"{case.title}, seed {seed}: {last.scores.conditional_mcc:.3f} in {seconds[-1]:.0f} s", file=sys.stderr)

    def median(score: str, row: str = "trained") -> float:
        return statistics.median(getattr(end[row], score) for end in ends)

    each = [end["trained"].conditional_mcc for end in ends]
    cells = [
        case.title,
        f"{median('conditional_mcc'):.3f} ({min(each):.3f}-{max(each):.3f})",
        *(f"{median('conditional_mcc', floor):.2f}" for floor in ("linear", "untrained")),
        *(f"{median(score):.3f}" for score in ("block", "mcc", "disentanglement", "completeness")),
        f"{statistics.median(seconds):.1f} ({max(seconds):.0f})",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return median(case.target[0]) >= case.target[1] and max(seconds) <= case.limit


def warm_up() -> None:
    """Load torch and its optimisers, so that this is not timed."""
    data = study.make_data(samples.example("crl_fig1a").graph, "default", 300, 0)
    list(study.watch(data, steps=1))


def main() -> int:
    parts = ["figures", "pictures", "methods"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}; choose among {', '.join(parts)}")
    warm_up()

    print("| case | conditional MCC | linear | untrained | block | raw | D | C | CPU s (slowest) |")
    print("|---" * 9 + "|")
    missed = [case.title for part in args.parts or parts for case in cases(part, args.seeds) if not measure(case)]
    if missed:
        print(f"Missed the target: {'; '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
