"""Structural equation models: how well a graph explains a table's covariances."""
