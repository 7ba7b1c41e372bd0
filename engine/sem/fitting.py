"""Fit any graph to a table by maximum likelihood, and say what is wrong with the result."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from engine.data import prepare, standardise
from engine.errors import InputError, quoted
from engine.graph import Edge, Graph
from engine.sem.changes import free_parameters
from engine.sem.estimates import choose_markers, estimates, signed
from engine.sem.indices import Indices, indices
from engine.sem.ml import fit_ml
from engine.sem.model import Array, Solution, Structure

__all__ = ["Fit", "fit"]

_RESTARTS = 4
_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class Fit(Indices):
    """A fitted graph. Read `warnings` before trusting it."""

    graph: Graph
    weights: dict[Edge, float]
    """Standardised, keyed by (parent, child)."""
    errors: dict[Edge, float]
    """The standard errors of `weights`: NaN where a weight is not identified."""
    correlations: dict[Edge, float]
    """For each of `graph.bidirected`, the correlation of the two residuals."""
    converged: bool
    identified: bool
    """If not, `parameters` and `df` count only the parameters that covariances can tell apart."""
    negative_variances: tuple[str, ...]
    warnings: tuple[str, ...]
    _solution: Solution = field(repr=False, compare=False)
    _columns: dict[str, Array] = field(repr=False, compare=False)
    _frame: pd.DataFrame = field(repr=False, compare=False)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Each weight, covariance and residual variance, in the data's units (scaled as in lavaan) and standardised."""
        graph, values = self.graph, self._columns
        rows = [
            *(("weight", *edge) for edge in graph.edges),
            *(("covariance", *pair) for pair in graph.bidirected),
            *(("variance", name, name) for name in (*self._frame.columns, *sorted(graph.latents))),
        ]
        with np.errstate(all="ignore"):
            p_values = 2 * special.ndtr(-np.abs(values["estimate"] / values["error"]))
        return pd.DataFrame(rows, columns=["kind", "from", "to"]).assign(**values, p=p_values)

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """The sample's correlations less the model's."""
        names, order = self._frame.columns, list(self.graph.measured)
        implied = self._solution.implied[: len(names), : len(names)]
        spread = np.sqrt(implied.diagonal())
        return pd.DataFrame(self._solution.cov - implied / spread / spread[:, None], names, names).loc[order, order]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Regression factor scores for each complete row, on the scale where a latent has variance 1."""
        values = self._solution.scoring[self._frame.shape[1] :] @ standardise(self._frame)[0]
        return pd.DataFrame(values.T, self._frame.index, sorted(self.graph.latents))[list(self.graph.latents)]


def fit(graph: Graph, frame: pd.DataFrame) -> Fit:
    """Fit `graph` to the columns of `frame` that its measured nodes name, leaving out rows with a gap in them.

    `a <-> b` is a covariance of residuals. Nodes that nothing joins are held to be uncorrelated, even roots.
    """
    if not isinstance(graph, Graph) or not isinstance(frame, pd.DataFrame):
        raise InputError("fit needs a graph and then a DataFrame, as in fit(read_graph(path), read_table(path).frame).")
    if not graph.measured:
        raise InputError("The graph has no measured node, so there is nothing to fit. Mark some as measured.")
    frame = frame.rename(columns=str)
    if absent := [name for name in graph.measured if name not in frame.columns]:
        raise InputError(
            f"The table has no column {quoted(absent)}. Rename those nodes, or mark them as latent. "
            f"Its columns are {quoted(frame.columns, 20)}."
        )
    data = prepare(frame[sorted(graph.measured)])
    values, spreads = standardise(data.frame)
    names = [*sorted(graph.measured), *sorted(graph.latents)]
    structure = Structure.named(names[: len(spreads)], names[len(spreads) :], graph.edges, graph.bidirected)
    parameters = free_parameters(structure)
    solution, bounded = _maximise(structure, values @ values.T / len(data.frame), len(data.frame), parameters)
    markers = choose_markers(solution, [names.index(name) for name in reversed(graph.order) if name in graph.latents])
    solution = signed(solution, markers)
    columns = estimates(solution, markers, spreads)

    links = [*(f"{a} → {b}" for a, b in graph.edges), *(f"{a} ↔ {b}" for a, b in graph.bidirected)]
    unknown = [link for link, flat in zip(links, columns.pop("flat"), strict=False) if flat]
    identified = parameters == len(links) + len(spreads) and not unknown
    lowest = 1e-8 if bounded else -1e-6
    negative = tuple(name for name, left in zip(names, solution.residuals.diagonal(), strict=True) if left < lowest)
    standard, errors = columns["standardised"].tolist(), columns["standardised error"].tolist()
    measures = indices(solution, parameters, spreads)
    return Fit(
        **asdict(measures),
        graph=graph,
        weights=dict(zip(graph.edges, standard, strict=False)),
        errors=dict(zip(graph.edges, errors, strict=False)),
        correlations=dict(zip(graph.bidirected, standard[len(graph.edges) :], strict=False)),
        converged=solution.converged and not bounded,
        identified=identified,
        negative_variances=negative,
        warnings=(*data.warnings, *_problems(solution, measures.df, bounded, negative, identified, unknown)),
        _solution=solution,
        _columns=columns,
        _frame=data.frame,
    )


def _maximise(structure: Structure, cov: Array, rows: int, parameters: int) -> tuple[Solution, bool]:
    """The best solution found, and whether its variances had to be held at zero for it to converge."""
    best = fit_ml(structure, cov, rows, max_iterations=200, tolerance=1e-3)
    df = len(cov) * (len(cov) + 1) // 2 - parameters
    rng = np.random.default_rng(0)
    for _ in range(_RESTARTS if structure.latents and structure.size <= 80 else 0):
        if best.converged and best.chi2 < df + 2 * np.sqrt(2 * df) + 0.01:
            break
        # A poor fit may be a local optimum.
        weights = (
            (best.weights != 0) * rng.uniform(0.3, 0.9, best.weights.shape) * rng.choice((-1, 1), best.weights.shape)
        )
        scrambled = replace(best, weights=weights, residuals=np.eye(structure.size) / 2)
        other = fit_ml(structure, cov, rows, start=replace(scrambled, structure=replace(structure, edges=())))
        best = other if other.chi2 < best.chi2 - 0.1 else best
    free = fit_ml(structure, cov, rows, start=best, nonnegative=False, max_iterations=500, tolerance=_TOLERANCE)
    runaway = not free.converged or free.residuals.diagonal().min() < -10 or free.implied.diagonal().min() <= 0
    if runaway and free.residuals.diagonal().min() < 0:
        return fit_ml(structure, cov, rows, start=best, max_iterations=500, tolerance=_TOLERANCE), True
    return free, False


def _problems(
    solution: Solution, df: int, bounded: bool, negative: tuple[str, ...], identified: bool, unknown: list[str]
) -> list[str]:
    found = []
    if bounded:
        found.append(
            f"The fit did not converge to a usable solution: the variance left in {quoted(negative) or 'a node'} runs "
            "far below zero. These figures hold it at zero. The model is probably wrong, or has too few indicators."
        )
    elif not solution.converged:
        found.append("The fit did not converge, so its figures may be wrong. Try a simpler model.")
    if negative and not bounded:
        found.append(
            f"The residual variance of {quoted(negative)} is negative (a Heywood case). "
            "The model may be wrong, or the rows too few."
        )
    if not negative and np.linalg.eigvalsh(solution.residuals)[0] < -1e-6:
        found.append("The fitted covariances are impossible, as with a correlation above 1. Two latents may be one.")
    if not identified:
        which = f"other values of {quoted(unknown)} fit" if unknown else "other values of its variances fit"
        found.append(
            f"The model is not identified by covariances: {which} just as well. More children for each latent, or "
            "fewer edges, would settle them."
        )
    if not df:
        found.append("The model has no degrees of freedom, so these data cannot test it.")
    return found
