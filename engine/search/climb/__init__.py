"""A local search over graphs with latents: its graphs, edits, starts, score and prior."""
