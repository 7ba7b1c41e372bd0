"""Structural equation models: how well a graph explains a table's covariances."""

from engine.sem.fitting import Fit, fit

__all__ = ["Fit", "fit"]
