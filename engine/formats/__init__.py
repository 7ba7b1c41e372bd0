"""Graph files and tables, in and out. docs/formats.md describes each format."""

from engine.formats import charts, limits
from engine.formats.dagitty import write as to_dagitty
from engine.formats.draft import GraphFile, checked_name
from engine.formats.export import GRAPH_FORMATS, Export, respelled, to_csv, write_graph
from engine.formats.figures import FIGURE_FORMATS, Figure, figure, svg_as
from engine.formats.graphs import load_graph, parse_graph, parse_model, read_graph, read_model
from engine.formats.panel import MARKS, Panel
from engine.formats.picture import to_svg
from engine.formats.source import ChoiceNeeded
from engine.formats.tables.delimiters import DELIMITERS
from engine.formats.tables.drafts import Column
from engine.formats.tables.notes import Wording
from engine.formats.tables.sheet import Origin
from engine.formats.tables.table import Table, read_table
from engine.formats.tables.workbook import sheet_names

__all__ = [
    "DELIMITERS",
    "FIGURE_FORMATS",
    "GRAPH_FORMATS",
    "MARKS",
    "ChoiceNeeded",
    "Column",
    "Export",
    "Figure",
    "GraphFile",
    "Origin",
    "Panel",
    "Table",
    "Wording",
    "charts",
    "checked_name",
    "figure",
    "limits",
    "load_graph",
    "parse_graph",
    "parse_model",
    "read_graph",
    "read_model",
    "read_table",
    "respelled",
    "sheet_names",
    "svg_as",
    "to_csv",
    "to_dagitty",
    "to_svg",
    "write_graph",
]
