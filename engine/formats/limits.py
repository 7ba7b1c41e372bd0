"""How large an input may be. Each limit is far above real use, and is checked before the memory is spent."""

__all__ = ["COLUMNS", "EDGES", "GRAPH_BYTES", "MB", "NAME_LENGTH", "NESTING", "NODES", "ROWS", "TABLE_BYTES"]

MB = 1_000_000

GRAPH_BYTES = 2 * MB
NODES = 1_000
EDGES = 10_000
NESTING = 12
DOT_TOKENS = 30_000
DOT_NESTING = 7
LAVAAN_TOKENS = 100_000
NAME_LENGTH = 200

TABLE_BYTES = 250 * MB
UNPACKED_BYTES = 400 * MB
COLUMNS = 5_000
ROWS = 2_000_000
CELLS = 30_000_000
ROW_LENGTH = 1 * MB
