"""A category of three values or more is one variable to the user, and a block of indicator columns to the fitter."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.core.errors import InputError
from engine.core.graph import Edge, Graph
from engine.formats.lavaan_syntax import Statement, Syntax

Blocks = Mapping[str, Sequence[str]]
"""The indicator columns of each category."""


def owners(blocks: Blocks) -> dict[str, str]:
    """The category of each indicator column."""
    return {part: name for name, block in blocks.items() for part in block}


def expanded_graph(graph: Graph, blocks: Blocks) -> Graph:
    """Each indicator has all of its category's edges, and covaries with the others of its block."""

    def pairs(edges: Sequence[Edge]) -> list[Edge]:
        return [pair for a, b in edges for pair in itertools.product(blocks.get(a, [a]), blocks.get(b, [b]))]

    own = [block for name, block in blocks.items() if name in graph.nodes]
    within = [pair for block in own for pair in itertools.combinations(block, 2)]
    nodes = [part for name in graph.nodes for part in blocks.get(name, [name])]
    bidirected = [*pairs(graph.bidirected), *within]
    return Graph(nodes, pairs(graph.edges), latents=graph.latents, bidirected=bidirected) if own else graph


def expanded_syntax(syntax: Syntax, blocks: Blocks) -> Syntax:
    """A category may be a predictor, as in R's `lm`, and may covary. One label or value cannot serve all its parts."""

    def statements(s: Statement) -> Iterator[Statement]:
        for name in (name for name in (s.lhs, s.rhs) if name in blocks):
            plain = s.modifiers.keys() <= {"fixed", "start"} and not np.nan_to_num(s.modifiers.get("fixed", 0)).any()
            if not plain or not (s.op == "~~" or (s.op in ("~", "<~") and name != s.lhs)):
                raise InputError(
                    f"Line {s.line}: '{name}' is a category, which can only be a predictor, with no label or value, "
                    f"as in y ~ {name}. If its values have an order, number them and make its type ordinal."
                )
        pairs = itertools.product(blocks.get(s.lhs, [s.lhs]), blocks.get(s.rhs, [s.rhs]))
        yield from (replace(s, lhs=a, rhs=b) for a, b in pairs)
        # A covariance makes the indicators a part of the model, in which they must covary among themselves.
        for name in (s.lhs, s.rhs) if s.op == "~~" else ():
            yield from (Statement(a, "~~", b, s.line) for a, b in itertools.combinations(blocks.get(name, ()), 2))

    return syntax._replace(statements=[part for s in syntax.statements for part in statements(s)])


def collapsed(graph: Graph, blocks: Blocks) -> Graph:
    """The inverse of `expanded_graph`."""
    owner = {name: name for name in graph.nodes} | owners(blocks)

    def pairs(edges: Sequence[Edge]) -> list[Edge]:
        return list(dict.fromkeys((owner[a], owner[b]) for a, b in edges if owner[a] != owner[b]))

    nodes = dict.fromkeys(owner[name] for name in graph.nodes)
    return Graph(nodes, pairs(graph.edges), latents=graph.latents, bidirected=pairs(graph.bidirected))
