"""The parts of the Draw page: edits and their history, loading files, and the verdict on the graph."""
