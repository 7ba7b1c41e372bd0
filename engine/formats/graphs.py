"""Read and write graphs."""

from engine.formats import dagitty, limits
from engine.formats.draft import Draft
from engine.formats.source import Source, decode, opened
from engine.graph import Graph

to_dagitty = dagitty.write


def parse_graph(text: str) -> Graph:
    draft = Draft()
    dagitty.read(text, draft)
    return draft.finish("dagitty").graph


def read_graph(source: Source) -> Graph:
    with opened(source, limits.GRAPH_BYTES) as (data, _):
        return parse_graph(decode(data)[0])
