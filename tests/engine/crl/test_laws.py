"""Mathematical laws of the layers, the flows, the prior and the optimiser."""

from typing import get_args

import numpy as np
import pytest
import torch
from FrEIA.framework import SequenceINN
from FrEIA.modules import InvertibleModule
from torch.autograd.functional import jacobian

from engine import crl
from engine.crl.nets.flow import Flow, Kind, stack
from engine.crl.nets.optimiser import Soap, descend
from engine.crl.nets.prior import Prior, Reads

EVERY = (*get_args(Kind), "linear")


def shaken(module, amount=0.3):
    generator = torch.Generator().manual_seed(0)
    module.double()
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += amount * torch.randn(parameter.shape, generator=generator, dtype=torch.float64)
    return module


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize("kinds", [*((kind,) for kind in get_args(Kind)), EVERY])
def test_each_layer_and_all_together_invert_and_have_autograds_jacobian(kinds, size):
    flow = shaken(Flow(size, kinds, width=8, clamp=1, starts=2))
    x = torch.tensor(3 * np.random.default_rng(size).standard_normal((size, 4)))  # some beyond the warp's outer knots
    z, log_det = flow(x.expand(2, -1, -1))
    back, back_log_det = flow(z, rev=True)
    assert not torch.allclose(z[0], x, atol=0.01)
    torch.testing.assert_close(back, x.expand(2, -1, -1))
    for row, point in enumerate(x.T):
        wanted = torch.linalg.slogdet(jacobian(lambda at: flow(at[:, None].expand(2, -1, -1))[0][..., 0], point))[1]
        for found in (log_det, -back_log_det):
            torch.testing.assert_close((found + torch.zeros(2, 4, dtype=torch.float64))[:, row], wanted)


@pytest.mark.parametrize(("block", "keeps"), [("shift", True), ("gin", True), ("scale", False), ("kink", False)])
def test_which_flows_keep_volume(block, keeps):
    log_det = shaken(Flow(5, stack([block], 2), 8, clamp=1)).sources(torch.linspace(-2, 2, 30).double().view(5, 6))[1]
    assert bool(log_det.std() < 1e-9) == keeps


def test_the_starts_begin_as_their_maps_can_be_taken_out_and_do_not_touch_each_other():
    rng = np.random.default_rng(0)
    x, maps = rng.standard_normal((50, 3)) * [1, 2, 3], rng.standard_normal((3, 3, 3))
    flow = Flow(3, EVERY, width=8, clamp=1, starts=3).begin_as(x, maps, rng)
    np.testing.assert_allclose(flow.kept()(1).encode(torch.tensor(x).float()).detach(), x @ maps[1].T, atol=1e-3)
    middle = sum(part[1].sum() for part in shaken(flow).sources(torch.tensor(x.T)))
    for gradient in torch.autograd.grad(middle, [one for one in flow.parameters() if one.requires_grad]):
        assert [bool(start.any()) for start in gradient] == [False, True, False]


@pytest.mark.parametrize("method", ["graph-prior", "paper", "gin"])
def test_every_flow_that_is_trained_is_made_of_freias_modules(collider, method):
    data = collider.rows(slice(200))
    flow = crl.train(data.graph, data.x, data.observed, method=method, steps=1, starts=2, layers=1)._networks.encoder
    assert isinstance(flow, SequenceINN)
    assert all(isinstance(layer, InvertibleModule) for layer in flow)


@pytest.mark.parametrize(
    "reads",
    [
        [Reads([2, 3], [2, 3], [2, 3]), Reads([0, 2, 3], [0, 2, 3], [0, 2, 3])],  # a chain, under a class label
        [Reads([], [], []), Reads([0], [0], [])],
        [Reads([1], [], []), Reads([0], [], [])],  # each reads the other, as observed sources do in a relaxed prior
    ],
)
def test_the_prior_is_a_density(reads):
    prior = shaken(Prior(reads, 4, [2, 3], [False, True], np.random.default_rng(0)), 0.15)
    axis = torch.linspace(-14, 14, 141, dtype=torch.float64)
    grid = torch.cartesian_prod(axis, axis).T
    with torch.no_grad():
        mass = prior(grid.expand(2, -1, -1), torch.eye(2, 1).double().expand(-1, grid.shape[1])).exp().sum(1) * 0.2**2
    np.testing.assert_allclose(mass, 1, atol=0.01)


def test_a_start_whose_gradient_is_not_finite_leaves_the_others_alone():
    wide, tall, vector = (torch.zeros(2, *shape, requires_grad=True) for shape in ((2, 4), (3, 1), (3,)))

    def loss():
        each = (wide - 1).square().sum((1, 2)) + (tall - 3).square().sum((1, 2)) + (vector + 2).square().sum(1)
        return each * torch.tensor([1, torch.nan])

    assert list(descend(loss, Soap([wide, tall], [vector], 0.1), 220)) == [50, 100, 150, 200, 220]
    for found, wanted in ((wide, 1), (tall, 3), (vector, -2)):
        np.testing.assert_allclose(found[0].detach(), wanted, atol=0.05)
        assert not found[1].any()


@pytest.mark.parametrize("schedule", ["cosine", "constant"])
def test_table_1s_schedules_are_torchs(schedule):
    ours, theirs = (torch.ones(1, requires_grad=True) for _ in range(2))
    list(descend(ours.square, torch.optim.Adam([ours], 0.01), 20, schedule))
    adam = torch.optim.Adam([theirs], 0.01)
    rates = torch.optim.lr_scheduler.CosineAnnealingLR(adam, 20 if schedule == "cosine" else 10**9)
    for _ in range(20):
        adam.zero_grad()
        theirs.square().backward()
        adam.step()
        rates.step()
    torch.testing.assert_close(ours, theirs)
