"""Tune the paper's method, the GIN flow and iVAE, on the default data of Fig. 1a and 1c with seed 0.

python -m benchmarks.crl_tuning [METHOD ...]

The first row of each flow is the paper's Table 1 (20 epochs of batch 1,024 are 300 steps). The other rows take the
method's default sizes, except where they say otherwise.
"""

import sys

from engine import samples
from engine.crl import study

TABLE_1: dict[str, float] = {"steps": 300, "learning_rate": 0.01, "batch": 1024, "layers": 8, "width": 32}
FLOWS = [TABLE_1, *({"learning_rate": rate} for rate in (0.003, 0.01, 0.03))]
GRIDS: dict[str, list[dict[str, float]]] = {
    "paper": FLOWS,
    "gin": FLOWS,
    "ivae": [
        *({"learning_rate": rate} for rate in (0.001, 0.004, 0.015)),
        {"learning_rate": 0.004, "layers": 4, "width": 32},
    ],
}


def main(methods: list[str]) -> None:
    print("| method | settings | Fig. 1a | Fig. 1c | CPU seconds |\n|---|---|---|---|---|")
    for method in methods or GRIDS:
        for settings in GRIDS[method]:
            variant = {method: {"method": method, **settings}}
            a, c = (next(study.compare(samples.example(f"crl_fig1{n}").graph, variant, [0])) for n in "ac")
            named = ", ".join(f"{name} {value}" for name, value in settings.items())
            scores = f"{a.scores.conditional_mcc:.3f} | {c.scores.conditional_mcc:.3f}"
            print(f"| {method} | {named} | {scores} | {a.seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
