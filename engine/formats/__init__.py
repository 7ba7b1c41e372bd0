"""Graph files and tables, in and out."""

from engine.formats.graphs import parse_graph, read_graph, to_dagitty
from engine.formats.tables import Table, read_table

__all__ = ["Table", "parse_graph", "read_graph", "read_table", "to_dagitty"]
