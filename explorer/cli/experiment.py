"""`hidden-causes experiment GRAPH`: accuracy against sample size."""

import argparse
import json

from engine.simulation import KINDS, NOISES
from explorer.cli import _graph_input, _output

HELP = "simulate from a graph at several sample sizes, and score what discovery finds"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _graph_input.add_arguments(parser)
    parser.add_argument("--rows", type=_sizes, metavar="N,N", help="sample sizes (default: 200,500,1000,2000,5000)")
    parser.add_argument("--seeds", type=int, metavar="N", help="data sets at each size (default: 10)")
    parser.add_argument("--kind", choices=KINDS, default="paper", help="all but paper resemble real tables")
    parser.add_argument("--noise", choices=NOISES, default=NOISES[0])
    parser.add_argument("--mode", choices=("best", "paper"), help="run this mode alone (default: both)")
    parser.add_argument("--workers", type=int, metavar="N", help="processes to use (default: one a core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    parser.add_argument("--json", action="store_true", help="print every run's scores as JSON")


def run(args: argparse.Namespace) -> None:
    from engine.evaluation import DEFAULT_SEEDS, DEFAULT_SIZES, MODES, accuracy_by_rows

    graph = _graph_input.read(args)
    with _output.progress_bar() as progress:
        result = accuracy_by_rows(
            graph,
            args.rows or DEFAULT_SIZES,
            seeds=DEFAULT_SEEDS if args.seeds is None else args.seeds,
            kind=args.kind,
            noise=args.noise,
            modes=[args.mode] if args.mode else MODES,
            workers=args.workers,
            scheduler=args.scheduler,
            progress=progress,
        )
    if args.json:
        print(json.dumps({"version": 1, "exact": result.exact, "runs": result.runs.to_dict("records")}))
        return
    print("Directed-edge F1 over the seeds")
    print(result.summary("f1").to_string(index=False, float_format="{:.3f}".format, na_rep="-"))
    print(f"With exact tests: {result.exact['f1']:.3f}")


def _sizes(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is no list of sizes. Write it as 500,1000,5000.") from None
