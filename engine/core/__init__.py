"""What every part of the engine shares: the graph, the dataset, steps, diagnostics, errors and progress."""
