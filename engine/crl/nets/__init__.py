"""The networks and their optimiser."""
