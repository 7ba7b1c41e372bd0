"""The gradient of the graph-prior flow's loss, worked out by hand in NumPy.

On networks this small, autograd spends most of a step on its own bookkeeping. `Flow` and `Prior` remain the definition,
and a test holds these gradients to autograd's. As there, values are laid out starts × coordinates × rows. `d_name` is
the derivative of the loss, summed over the rows, with respect to `name`.
"""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from engine.crl.descent import Gradients, Values
from engine.crl.flow import MAX_KINK, MIN_SOFTNESS, PIECES, SOFTNESS, Flow
from engine.crl.prior import MAX_LOG_PRECISION, NodeNetworks, Prior

Backward = Callable[[Values], Gradients]

_NEGLIGIBLE = -30.0
"""A log-odds below which a component counts as absent. Arithmetic on smaller numbers is very slow."""


def covers(flow: Flow) -> bool:
    return flow.linear.device.type == "cpu" and not flow.scales.any()


@np.errstate(all="ignore")  # a start that diverges must not stop the others
def of_loss(flow: Flow, prior: Prior, x: Values, observed: list[int], labels: Values, tie: float) -> Gradients:
    """Of the mean over the rows of ‖z_o − labels‖² / (2·tie²) − log p(z) − log|det J|, where z = flow(x)."""
    z, backward = _flow(flow, x)
    d_z, gradients = _prior(prior, z)
    d_z[:, observed] += (z[:, observed] - labels) / tie**2
    return {parameter: total / x.shape[1] for parameter, total in (gradients | backward(d_z)).items()}


def _view(tensor: Tensor) -> Values:
    return (tensor.data if tensor.requires_grad else tensor).numpy()


def _row_sums(values: Values) -> Values:
    return np.einsum("...i->...", values)[..., None]  # several times as fast as `sum`


def _through_tanh(d_output: Values, output: Values) -> Values:
    slope = np.square(output)
    d_output *= np.subtract(1, slope, out=slope)
    return d_output


def _flow(flow: Flow, x: Values) -> tuple[Values, Backward]:
    """The sources, and the way from their derivative to the parameters', with that of −log|det J| added."""
    size, layers, moved, rows = flow.size, flow.layers, flow.halves[1], x.shape[1]
    starts, whiten, couples, kinks = len(flow.linear), _view(flow.whiten), _view(flow.couples), _view(flow.kinks)
    coupling, kinking, warping = couples.any(), kinks.any(), _view(flow.warps).any()
    # Each layer swaps its halves. Rolling its parameters does that once for all rows: (moved, kept, 1 for the bias).
    rolled = (np.arange(size) + flow.halves[0]) % size
    unrolled = np.argsort(rolled)
    linear = _view(flow.linear).copy()
    linear[:, :-1] = linear[:, :-1, rolled]
    values = np.empty((layers + 1, starts, size + 1, rows), x.dtype)
    values[:, :, size] = 1
    if coupling:
        inner, shift = _view(flow.inner), _view(flow.shift) * couples[..., None]
        units = np.empty((layers, starts, flow.width, rows), x.dtype)
    if kinking:
        tilt, spread = (
            np.tanh(_view(flow.kink)[:, :, rolled]),
            SOFTNESS * np.exp(_view(flow.log_softness)[:, :, rolled]),
        )
        kink, softness = MAX_KINK * tilt * kinks[..., None], spread + MIN_SOFTNESS
        radii, leans = np.empty((2, layers, starts, size, rows), x.dtype)

    warped, warp_backward = _warp(flow, x) if warping else (x, lambda _: {})
    values[0, :, :size] = whiten @ warped
    for layer in range(layers):
        y = np.matmul(linear[:, layer], values[layer], out=values[layer + 1, :, :size])
        if kinking:
            radius = np.sqrt(y * y + softness[:, layer] ** 2, out=radii[layer])
            np.divide(y, radius, out=leans[layer])
            y += kink[:, layer] * radius
        if coupling:
            np.tanh(inner[:, layer] @ values[layer + 1, :, moved:], out=units[layer])
            y[:, :moved] += shift[:, layer, :, :-1] @ units[layer] + shift[:, layer, :, -1:]

    def backward(d_z: Values) -> Gradients:
        d_linear, d_y = np.empty_like(linear), d_z
        gradients: Gradients = {}
        if coupling:
            d_inner = gradients[flow.inner] = np.empty_like(inner)
            d_shift = np.empty_like(shift)
        if kinking:
            d_kink, d_square = np.empty_like(kink), np.empty_like(kink)
        for layer in reversed(range(layers)):
            d_linear[:, layer + 1] = d_y @ values[layer + 1].mT
            d_y = linear[:, layer + 1, :, :size].mT @ d_y
            if coupling:
                d_moved, active = d_y[:, :moved], units[layer]
                d_shift[:, layer, :, :-1], d_shift[:, layer, :, -1:] = d_moved @ active.mT, _row_sums(d_moved)
                d_units = _through_tanh(shift[:, layer, :, :-1].mT @ d_moved, active)
                d_inner[:, layer] = d_units @ values[layer + 1, :, moved:].mT
                d_y[:, moved:] += inner[:, layer, :, :-1].mT @ d_units
            if kinking:
                a, radius, lean = kink[:, layer], radii[layer], leans[layer]
                slope = 1 + a * lean
                bend = 1 / (radius * slope)
                d_kink[:, layer] = _row_sums(radius * (d_y - lean * bend))
                d_square[:, layer] = a / 2 * _row_sums((d_y + lean * bend) / radius)
                d_y = d_y * slope - a * (1 - lean * lean) * bend
        d_linear[:, 0] = d_y @ values[0].mT
        d_linear[..., :size] -= rows * np.linalg.inv(linear[..., :size]).mT
        d_linear[:, :-1] = d_linear[:, :-1, unrolled]
        gradients[flow.linear] = d_linear
        if coupling:
            gradients[flow.shift] = d_shift * couples[..., None]
        if kinking:
            gradients[flow.kink] = (d_kink * MAX_KINK * (1 - tilt**2) * kinks[..., None])[:, :, unrolled]
            gradients[flow.log_softness] = (d_square * 2 * softness * spread)[:, :, unrolled]
        return gradients | warp_backward((linear[:, 0, :, :size] @ whiten).mT @ d_y)

    return linear[:, -1] @ values[-1], backward


# A knot's height is the middle knot's, plus this matrix times the rises of the pieces.
_CLIMB = np.tri(PIECES, k=-1, dtype=np.float32) - (np.arange(PIECES) < PIECES // 2)


def _warp(flow: Flow, x: Values) -> tuple[Values, Backward]:
    knots, warps = _view(flow.knots), _view(flow.warps)
    slopes = np.exp(_view(flow.log_slopes) * warps)
    rises = slopes * np.diff(knots)
    heights = rises @ _CLIMB.T + knots[:, PIECES // 2, None]
    piece = np.array([own[1:-1].searchsorted(column) for own, column in zip(knots, x, strict=True)])
    past = x - knots[np.arange(len(x))[:, None], piece]
    places = piece + np.arange(0, slopes.size, PIECES).reshape(len(slopes), -1, 1)

    def by_piece(weights: Values | None) -> Values:
        sums = np.bincount(places.ravel(), weights if weights is None else weights.ravel(), slopes.size)
        return sums.reshape(slopes.shape).astype(x.dtype)

    def backward(d_warped: Values) -> Gradients:
        d_log_slopes = by_piece(d_warped) @ _CLIMB * rises + by_piece(d_warped * past) * slopes - by_piece(None)
        return {flow.log_slopes: d_log_slopes * warps}

    return heights.take(places) + slopes.take(places) * past, backward


def _prior(prior: Prior, z: Values) -> tuple[Values, Gradients]:
    """The derivatives of −log p(z), with respect to z and to the parameters."""
    rows, mask, curved = z.shape[2], _view(prior.linear_mask), np.flatnonzero(_view(prior.curved))
    linear = _view(prior.linear) * mask
    noise = linear @ z
    if len(curved):
        bend, bend_backward = _node_networks(prior.bend, z, curved)
        noise[curved] += bend
    log_precision, precision_backward = _node_networks(prior.log_precision, z, slice(None))
    precision = np.exp(log_precision)
    standard = noise * precision

    logits, log_sharpness = _view(prior.logits), _view(prior.sharpness)
    sharpness = np.exp(capped := np.minimum(log_sharpness, MAX_LOG_PRECISION))
    distance = (standard[:, :, None] - _view(prior.centres)) * sharpness
    shares = logits + capped - 0.5 * distance * distance
    shares -= shares.max(2, keepdims=True)
    np.exp(np.maximum(shares, _NEGLIGIBLE, out=shares), out=shares)
    shares /= shares.sum(2, keepdims=True)
    pull, counts, weights = shares * distance, _row_sums(shares), np.exp(logits - logits.max(2, keepdims=True))
    d_standard = (sharpness.mT @ pull)[:, :, 0]
    d_noise = d_standard * precision
    d_z, gradients = precision_backward(d_standard * standard - 1)
    d_z += linear.mT @ d_noise
    gradients |= {
        prior.logits: rows * weights / weights.sum(2, keepdims=True) - counts,
        prior.centres: -sharpness * _row_sums(pull),
        prior.sharpness: (np.vecdot(pull, distance)[..., None] - counts) * (log_sharpness <= MAX_LOG_PRECISION),
        prior.linear: (d_noise @ z.mT - rows * np.linalg.inv(linear).mT) * mask,
    }
    if len(curved):
        d_bent, of_bend = bend_backward(d_noise[curved])
        d_z[curved] += d_bent
        for parameter, part in of_bend.items():
            gradients[parameter] = np.zeros(parameter.shape, z.dtype)
            gradients[parameter][curved] = part
    return d_z, gradients


def _node_networks(
    networks: NodeNetworks, z: Values, starts: Values | slice
) -> tuple[Values, Callable[[Values], tuple[Values, Gradients]]]:
    z, reads, writes = z[starts], _view(networks.reads), _view(networks.writes)
    inner, outer = _view(networks.inner)[starts] * reads, _view(networks.outer)[starts] * writes
    units = inner @ z
    units += _view(networks.bias)[starts]
    np.tanh(units, out=units)

    def backward(d_output: Values) -> tuple[Values, Gradients]:
        d_units = _through_tanh(outer.mT @ d_output, units)
        return inner.mT @ d_units, {
            networks.inner: d_units @ z.mT * reads,
            networks.bias: _row_sums(d_units),
            networks.outer: (d_output @ units.mT * writes).sum(1, keepdims=True),
        }

    return outer @ units, backward
