"""The GRAPH argument, with the options that some file formats need."""

import argparse
from typing import TYPE_CHECKING

from engine import Graph
from explorer.cli import _output

if TYPE_CHECKING:
    from engine.formats import GraphFile


def add_arguments(parser: argparse.ArgumentParser, name: str = "graph") -> None:
    parser.add_argument(name, metavar="GRAPH", help="a file of DAGitty, lavaan, DOT, Tetrad, GML, GraphML, JSON or CSV")
    parser.add_argument("--latents", default="", metavar="A,B", help="further latent nodes, for DOT and CSV files")
    parser.add_argument("--matrix", choices=("row-to-column", "column-to-row"), help="which way a matrix points")


def read(args: argparse.Namespace) -> Graph:
    return load(args).graph


def load(args: argparse.Namespace) -> "GraphFile":
    """Read the file, and print what was assumed to standard error."""
    from engine.formats import load_graph

    loaded = load_graph(args.graph, matrix=args.matrix, latents=_output.names(args.latents))
    _output.tell("Note", loaded.notes)
    return loaded
