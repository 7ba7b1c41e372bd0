"""`hidden-causes simulate GRAPH`: a table drawn from a linear model on the graph."""

import argparse
from pathlib import Path

from engine.simulation import KINDS, NOISES, simulate
from explorer.cli import _graph_input, _output

HELP = "draw a CSV table from a linear model on a graph"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _graph_input.add_arguments(parser)
    parser.add_argument("--rows", type=int, default=5000, metavar="N", help="default: 5000")
    parser.add_argument("--kind", choices=KINDS, default="paper", help="all but paper resemble real tables")
    parser.add_argument("--noise", choices=NOISES, default=NOISES[0], help=f"default: {NOISES[0]}")
    parser.add_argument("--gaussian", type=_output.names, default=[], metavar="A,B", help="nodes with Gaussian noise")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="fixes the weights and the rows (default: 0)")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")


def run(args: argparse.Namespace) -> None:
    from engine.formats import to_csv

    _output.check(args.output, source=args.graph)
    frame = simulate(
        _graph_input.read(args), args.rows, kind=args.kind, noise=args.noise, gaussian=args.gaussian, seed=args.seed
    )
    _output.write(to_csv(frame), args.output)
