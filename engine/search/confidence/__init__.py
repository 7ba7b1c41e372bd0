"""From the evidence on a table and its edges to probabilities, by weights that were fitted on simulated tables."""
