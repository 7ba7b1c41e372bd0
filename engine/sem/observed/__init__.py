"""What a fit reads from a table: each group's moments, with their gaps, weights and clusters."""
