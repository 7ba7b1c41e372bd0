"""Fit a graph's weights to the covariances and the higher cumulants at once.

The misfit is the Gaussian χ², less the weighted squared size of the part of each cumulant tensor that the graph's
noises can build. For nearly Gaussian data that is twice the negative log-likelihood, to the first terms of its
Edgeworth series. Each noise's own cumulants enter linearly and are solved for; Gauss-Newton steps find the rest.

The parameters θ are a weight for each edge, and then half of each node's noise variance. The Gaussian part is the
likelihood of `engine.sem.fitter.likelihood`, and a property test holds the two equal.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Array, Indices
from engine.core.compiled import compiled, factorise, inner, inverted, solved, subroutine
from engine.search.climb.kernels.outline import Outline

_RIDGE = 1e-7
_LEAST_DAMPING, _MOST_DAMPING = 1e-9, 100.0
_LENGTHS = (1.0, 0.4, 0.12, 0.03)
_LEAST_VARIANCE = 1e-9
_MOST_SHRINKAGE = 0.97
"""The share of a variance that one step may take away."""
_TOLERANCE = 0.1
_ITERATIONS = 25


class Moments(NamedTuple):
    """A table, as the fit reads it. The cumulants are those of the whitened columns."""

    rows: float
    root: Array
    """The Cholesky factor of the correlations."""
    whitener: Array
    """Its inverse, transposed."""
    weights: Array
    """The weight of a unit of squared misfit in each tensor, on the scale of χ². It is empty if cumulants are left out.
    """
    of_leaves: Array
    """Each tensor applied to the direction of a childless column's noise, which no graph changes."""
    tensors: Array
    """For each pair of columns, its third moment with each column and then its fourth with each pair."""
    white: NDArray[np.float32]
    """The columns themselves, where `tensors` would be too large and is empty."""


class Point(NamedTuple):
    """The misfit at one θ, and what its derivatives need. Each matrix from `total` on has a row for each noise."""

    misfit: float
    chi2: float
    theta: Array
    whitener: Array
    """Of the implied covariances."""
    total: Array
    """The noises' total effects on all nodes."""
    implied: Array
    directions: Array
    """Their effects on the whitened columns."""
    gram: Array
    contracted: Array
    cumulants: Array
    roots: Array


@compiled
def contract(data: Moments, v: Array) -> Array:
    """K₃(·, v, v) and K₄(·, v, v, v) for each row of `v`."""
    count, columns = v.shape
    result = np.zeros((2, count, columns))
    if len(data.tensors):
        pairs = np.empty((count, len(data.tensors)))
        for i in range(count):
            at = 0
            for a in range(columns):
                for b in range(a, columns):
                    pairs[i, at + b - a] = 2 * v[i, a] * v[i, b]
                pairs[i, at] /= 2
                at += columns - a
        both = pairs @ data.tensors
        for i in range(count):
            at = columns
            for a in range(columns):
                result[0, i, a], total = both[i, a], both[i, at] * v[i, a]
                for b in range(a + 1, columns):
                    total += both[i, at + b - a] * v[i, b]
                    result[1, i, b] += both[i, at + b - a] * v[i, a]
                result[1, i, a] += total
                at += columns - a
    else:
        short, rows = np.empty(v.shape, np.float32), data.white.shape[1]
        for i in range(count):
            for a in range(columns):
                short[i, a] = v[i, a]
        y, powers = short @ data.white, np.empty((2 * count, rows), np.float32)
        for i in range(count):
            for row in range(rows):
                powers[i, row], powers[count + i, row] = y[i, row] * y[i, row], y[i, row] * y[i, row] * y[i, row]
        sums = powers @ data.white.T
        for i in range(count):
            for a in range(columns):
                result[0, i, a], result[1, i, a] = sums[i, a] / rows, sums[count + i, a] / rows
    for i in range(count):
        gaussian = 3 * inner(v[i], v[i])
        for a in range(columns):
            result[1, i, a] -= gaussian * v[i, a]
    return result


@subroutine
def _causes(graph: Outline) -> Indices:
    """The nodes with children: only their noises' effects depend on the weights."""
    found, count = np.empty(len(graph.tails), np.intp), 0
    for tail in graph.tails:
        if not count or found[count - 1] != tail:
            found[count] = tail
            count += 1
    return found[:count]


@subroutine
def _on_columns(matrix: Array, columns: int) -> Array:
    part = np.empty((len(matrix), columns))
    for i in range(len(matrix)):
        for j in range(columns):
            part[i, j] = matrix[i, j]
    return part


@subroutine
def evaluate(data: Moments, graph: Outline, theta: Array) -> Point:
    columns, size, edges = len(data.root), len(graph.nodes), len(graph.tails)
    total, scaled = np.zeros((size, size)), np.empty((size, size))
    for at in range(size - 1, -1, -1):
        node = graph.order[at]
        total[node, node] = 1
        for k in range(edges):
            if graph.tails[k] == node:
                for j in range(size):
                    total[node, j] += theta[k] * total[graph.heads[k], j]
        for j in range(size):
            scaled[node, j] = 2 * theta[edges + node] * total[node, j]
    implied = total.T @ scaled
    whitener = _on_columns(implied[:columns], columns)
    chi2 = np.inf
    if factorise(whitener):
        whitener = inverted(whitener)
        ratio, chi2 = whitener @ data.root, 0.0
        for i in range(columns):
            chi2 += data.rows * (inner(ratio[i], ratio[i]) - 1 - 2 * math.log(ratio[i, i]))
    misfit, orders = chi2, len(data.weights) if chi2 < np.inf else 0
    directions, gram, cumulants, roots = total, total, np.empty((orders, size)), np.empty((orders, size, size))
    contracted = roots
    if orders:
        directions, causes = _on_columns(total, columns) @ data.whitener, _causes(graph)
        gram, moving = directions @ directions.T, np.empty((len(causes), columns))
        for i in range(len(causes)):
            for j in range(columns):
                moving[i, j] = directions[causes[i], j]
        contracted, seen = contract(data, moving), np.empty(size)
        for k in range(orders):
            for i in range(columns):
                seen[i] = data.of_leaves[k, i]
            for i in range(len(causes)):
                seen[causes[i]] = inner(contracted[k, i], moving[i])
            for i in range(size):
                for j in range(i + 1):
                    roots[k, i, j] = gram[i, j] * gram[i, j] * gram[i, j] * (gram[i, j] if k else 1.0)
                roots[k, i, i] *= 1 + _RIDGE
            if not factorise(roots[k]):
                misfit = np.inf
                break
            own = solved(roots[k], seen)
            misfit -= data.weights[k] * inner(own, seen)
            for i in range(size):
                cumulants[k, i] = own[i]
    misfit = misfit if math.isfinite(misfit) else np.inf
    return Point(misfit, chi2, theta, whitener, total, implied, directions, gram, contracted, cumulants, roots)


@subroutine
def quadratic(data: Moments, graph: Outline, point: Point) -> tuple[Array, Array]:
    """g and H, such that a step δ changes the misfit by about δᵀHδ - 2gᵀδ."""
    columns, size, edges = len(data.root), len(graph.nodes), len(graph.tails)
    # A parameter moves the implied covariances by abᵀ + baᵀ, where a and b are its rows of `effects`.
    effects = np.empty((2 * size, columns))
    for i in range(size):
        for j in range(columns):
            effects[i, j], effects[size + i, j] = point.total[i, j], point.implied[i, j]
    white = effects @ point.whitener.T
    products, sample = white @ white.T, white @ (point.whitener @ data.root)
    count = edges + size
    u, v = np.empty(count, np.uintp), np.empty(count, np.uintp)
    for k in range(count):
        u[k], v[k] = (graph.heads[k], size + graph.tails[k]) if k < edges else (k - edges, k - edges)
    slope, curvature = np.empty(count), np.empty((count, count))
    for k in range(count):
        a, b = products[u[k]], products[v[k]]
        slope[k] = data.rows * (inner(sample[u[k]], sample[v[k]]) - a[v[k]])
        for j in range(k + 1):
            curvature[k, j] = curvature[j, k] = data.rows * (a[u[j]] * b[v[j]] + a[v[j]] * b[u[j]])
    if len(data.weights) and edges:
        _add_cumulants(data, graph, point, slope, curvature)
    return slope, curvature


@subroutine
def _add_cumulants(data: Moments, graph: Outline, point: Point, slope: Array, curvature: Array) -> None:
    """A change in the weight j → i moves the direction of each noise l by T[l, j] times that of noise i."""
    columns, size, edges, causes = len(data.root), len(graph.nodes), len(graph.tails), _causes(graph)
    count, gram, own, heads = len(causes), point.gram, point.cumulants, graph.heads
    reach = np.empty((edges, count))
    for k in range(edges):
        for i in range(count):
            reach[k, i] = point.total[causes[i], graph.tails[k]]

    seen, built, among = np.empty((count, columns)), np.empty((count, size)), np.empty((count, count))
    swapped, crossed = np.empty((count, count)), np.empty((2, count, size))
    for i in range(count):
        cause = causes[i]
        third, fourth = 3 * data.weights[0] * own[0, cause], 4 * data.weights[1] * own[1, cause]
        scales = third / math.sqrt(data.weights[0]), fourth / math.sqrt(data.weights[1])
        for j in range(columns):
            seen[i, j] = third * point.contracted[0, i, j] + fourth * point.contracted[1, i, j]
        for j in range(size):
            g = gram[cause, j]
            built[i, j] = g * g * (third * own[0, j] + fourth * own[1, j] * g)
            crossed[0, i, j], crossed[1, i, j] = scales[0] * g * g, scales[1] * g * g * g
        for j in range(count):
            g = gram[cause, causes[j]]
            among[i, j] = built[i, causes[j]]
            swapped[i, j] = g * (2 * third * own[0, causes[j]] + 3 * fourth * own[1, causes[j]] * g)

    wanted, made = seen @ point.directions.T, built @ gram
    forward, backward = np.empty((edges, count * count)), np.empty((edges, count * count))
    near = np.empty(count)
    for k in range(edges):
        for i in range(count):
            slope[k] += reach[k, i] * (wanted[i, heads[k]] - made[i, heads[k]])
            near[i] = gram[heads[k], causes[i]]
        for i in range(count):
            for j in range(count):
                forward[k, i * count + j] = reach[k, i] * near[j] * swapped[i, j]
                backward[k, i * count + j] = near[i] * reach[k, j]
    straight, turned = reach @ among @ reach.T, forward @ backward.T
    for k in range(edges):
        for j in range(edges):
            curvature[k, j] += gram[heads[k], heads[j]] * straight[k, j] + turned[k, j]

    # The noises' own cumulants are solved for again after each step, which absorbs part of the step.
    for order in range(2):
        taken = reach @ crossed[order]
        for k in range(edges):
            for j in range(size):
                taken[k, j] *= gram[heads[k], j]
        taken = taken @ inverted(point.roots[order]).T
        lost = taken @ taken.T
        for k in range(edges):
            for j in range(edges):
                curvature[k, j] -= lost[k, j]


@subroutine
def _step(slope: Array, curvature: Array, theta: Array, edges: int, damping: float) -> tuple[Array, float]:
    """A damped step, and its predicted gain. A variance that would fall too low is held at a bound, and the rest
    adjust.
    """
    count = len(slope)
    extra, target, step, floor = np.empty(count), slope.copy(), np.zeros(count), np.empty(count)
    held = np.zeros(count, np.intp)
    for k in range(count):
        extra[k] = damping * (abs(curvature[k, k]) + 1e-10)
        floor[k] = -np.inf if k < edges else max(-_MOST_SHRINKAGE * theta[k], _LEAST_VARIANCE - theta[k])
    for _ in range(4):
        system = curvature.copy()
        for k in range(count):
            system[k, k] += extra[k]
        if not factorise(system):
            for k in range(count):
                extra[k] *= 1000
            continue
        step, settled = solved(system, target), True
        for k in range(edges, count):
            if held[k] or step[k] < floor[k] - 1e-3 * abs(floor[k]) - 1e-12:
                settled &= held[k] == 1
                held[k], extra[k] = 1, 1e6 * (abs(curvature[k, k]) + 1e-10)
                target[k] = extra[k] * floor[k]
            step[k] = floor[k] if held[k] else max(step[k], floor[k])
        if settled:
            break
    promise = 0.0
    for k in range(count):
        promise += step[k] * (2 * slope[k] - inner(curvature[k], step))
    return step, promise


@compiled
def descend(
    data: Moments, graph: Outline, theta: Array, mark: float, slack: float
) -> tuple[float, int, float, Array, Array, Array]:
    """The misfit, the number of evaluations, χ², θ, its curvature, and the covariances of all nodes given the data.

    With a finite `mark` to beat, fitting stops as soon as the outcome is clear. If the misfit cannot come within
    `slack` of the mark, χ² is infinite and the misfit is an estimate.
    """
    point, evaluations, damping = evaluate(data, graph, theta), 1, _LEAST_DAMPING
    curvature, misfits = point.total, np.empty(_ITERATIONS + 1)
    if point.misfit == np.inf:
        return np.inf, evaluations, np.inf, theta, curvature, curvature
    for iteration in range(_ITERATIONS + 1):
        slope, curvature = quadratic(data, graph, point)
        step, promise = _step(slope, curvature, point.theta, len(graph.tails), damping)
        misfits[iteration] = misfit = point.misfit
        if misfit - (2.5 if iteration < 2 else 1.2) * promise > mark + slack:
            return misfit - promise, evaluations, np.inf, theta, curvature, curvature
        enough = _TOLERANCE if mark == np.inf else max(3 * _TOLERANCE, abs(misfit - mark) / 8)
        # Along a curved valley, each step gains less than was predicted.
        if promise < enough or (iteration > 2 and misfits[iteration - 3] - misfit < enough) or iteration == _ITERATIONS:
            break
        for length in _LENGTHS:
            moved = point.theta.copy()
            for k in range(len(moved)):
                moved[k] += length * step[k]
            trial = evaluate(data, graph, moved)
            evaluations += 1
            if misfit - trial.misfit > 0.1 * length * promise:
                point = trial
                break
        damping = max(damping / 10, _LEAST_DAMPING) if length == 1 else max(damping * 10, 1e-5 / length)
        if damping > _MOST_DAMPING:
            break

    white = _on_columns(point.implied, len(data.root)) @ point.whitener.T
    sample = white @ (point.whitener @ data.root)
    joint, expected = sample @ sample.T, white @ white.T
    for i in range(len(joint)):
        for j in range(len(joint)):
            joint[i, j] += point.implied[i, j] - expected[i, j]
    theta, curvature, joint = _standardised(graph, len(data.root), point, curvature, joint)
    return point.misfit, evaluations, point.chi2, theta, curvature, joint


@subroutine
def _standardised(
    graph: Outline, columns: int, point: Point, curvature: Array, joint: Array
) -> tuple[Array, Array, Array]:
    """With each latent scaled to variance 1."""
    size, edges = len(graph.nodes), len(graph.tails)
    spread, scale, theta = np.empty(size), np.empty(edges + size), point.theta.copy()
    for i in range(size):
        spread[i] = 1 if i < columns else math.sqrt(max(point.implied[i, i], 1e-100))
        scale[edges + i] = spread[i] * spread[i]
    for i in range(size):
        for j in range(size):
            joint[i, j] /= spread[i] * spread[j]
    for k in range(edges):
        scale[k] = spread[graph.heads[k]] / spread[graph.tails[k]]
    for k in range(len(theta)):
        theta[k] /= scale[k]
        for j in range(len(theta)):
            curvature[k, j] *= scale[k] * scale[j]
    return theta, curvature, joint
