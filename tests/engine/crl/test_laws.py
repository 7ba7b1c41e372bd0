"""Mathematical laws of the flows, the prior and the optimiser."""

import numpy as np
import pytest
import torch
from torch.autograd.functional import jacobian

from engine import Graph
from engine.crl import gradients
from engine.crl.baselines import GinFlow
from engine.crl.descent import descend
from engine.crl.flow import Flow
from engine.crl.prior import Prior
from engine.crl.settings import Settings
from engine.crl.structure import Structure


def shaken(module, amount=0.2):
    generator = torch.Generator().manual_seed(0)
    module.double()
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += amount * torch.randn(parameter.shape, generator=generator, dtype=torch.float64)
    return module


def three_starts(size):
    """One start keeps volume, one warps, and one does all. Some rows lie beyond the warp's outer knots."""
    rng = np.random.default_rng(size)
    x = rng.standard_normal((200, size)) @ rng.standard_normal((size, size))
    flow = Flow(size, layers=3, width=8, starts=3)
    flow.initialise(x, rng.standard_normal((3, size, size)), rng)
    flow.warps[1:], flow.scales[2:], flow.kinks[2:] = 1, 1, 1
    return shaken(flow), torch.tensor(2 * x[:8].T)


@pytest.mark.parametrize("size", [2, 5])
def test_the_inverse_undoes_the_flow(size):
    flow, x = three_starts(size)
    z, _ = flow(x)
    assert not torch.allclose(z[0], x, atol=0.1)
    torch.testing.assert_close(flow.inverse(z), x.expand(3, -1, -1))


@pytest.mark.parametrize("size", [2, 5])
def test_the_log_determinant_matches_autograd(size):
    flow, x = three_starts(size)
    log_det = flow(x)[1]
    for row in range(x.shape[1]):
        slopes = jacobian(lambda point: flow(point[:, None])[0][..., 0], x[:, row])
        torch.testing.assert_close(log_det[:, row], torch.linalg.slogdet(slopes)[1])
    assert [bool(start.std() > 1e-9) for start in log_det] == [False, True, True]


def test_a_flow_of_kinks_alone_inverts_and_is_the_same_in_a_batch_with_couplings():
    flow, x = three_starts(5)
    flow.couples[2] = 0
    alone = Flow(5, layers=3, width=8).double()
    alone.load_state_dict({k: v if k in ("knots", "whiten") else v[2:] for k, v in flow.state_dict().items()})
    for own, batched in zip(alone(x), flow(x), strict=True):
        torch.testing.assert_close(own[0], batched[2])
    torch.testing.assert_close(alone.inverse(alone(x)[0])[0], x)


def test_the_starts_of_a_gin_flow_begin_as_their_maps_and_do_not_touch_each_other():
    rng = np.random.default_rng(0)
    flow, maps = GinFlow(4, Settings.of("gin", clamp=1), rng, starts=3).double(), rng.standard_normal((3, 4, 4))
    flow.begin_as(maps)
    x = torch.tensor(rng.standard_normal((7, 4)))
    np.testing.assert_allclose(flow(x)[0].detach().view(3, 7, 4), x.numpy() @ maps.swapaxes(1, 2), atol=1e-6)
    middle = shaken(flow)(x)[0].view(3, 7, 4)[1].sum()
    for gradient in torch.autograd.grad(middle, list(flow.parameters())):
        assert [bool(start.any()) for start in gradient] == [False, True, False]


def test_a_start_begins_as_its_linear_map_and_can_be_taken_out():
    rng = np.random.default_rng(0)
    x, maps = rng.standard_normal((50, 3)) * [1, 2, 3], rng.standard_normal((2, 3, 3))
    flow = Flow(3, layers=4, width=8, starts=2)
    flow.initialise(x, maps, rng)
    flow.warps[:] = flow.scales[:] = 1
    np.testing.assert_allclose(flow.only(1).encode(torch.tensor(x).float()).detach(), x @ maps[1].T, atol=1e-3)


@pytest.mark.parametrize("size", [2, 5])
def test_the_gin_flow_inverts_and_keeps_volume(size):
    flow = shaken(GinFlow(size, Settings.of("gin", layers=2, clamp=1), np.random.default_rng(0)))
    x = torch.tensor(np.random.default_rng(1).standard_normal((4, size)))
    z, log_det = flow(x)
    torch.testing.assert_close(flow.inverse(z), x)
    for row in x:
        torch.testing.assert_close(torch.linalg.slogdet(jacobian(lambda p: flow(p[None])[0][0], row))[1], log_det[0])


@pytest.mark.parametrize("make", [Prior.of_graph, Prior.relaxed])
@pytest.mark.parametrize("edge", [("u", "h"), ("h", "u")])
def test_the_prior_is_a_density(make, edge):
    prior = shaken(make(Structure.of(Graph(edges=[edge], latents=["h"])), 2, np.random.default_rng(0)), 0.15)
    prior.curved[1] = 1
    axis = torch.linspace(-14, 14, 141, dtype=torch.float64)
    with torch.no_grad():
        mass = prior(torch.cartesian_prod(axis, axis).T.expand(2, -1, -1)).exp().sum(1) * 0.2**2
    np.testing.assert_allclose(mass, 1, atol=0.01)


def test_a_start_whose_gradient_is_not_finite_leaves_the_others_alone():
    matrix, vector = torch.zeros(2, 2, 2, requires_grad=True), torch.zeros(2, 3, requires_grad=True)

    def loss():
        return ((matrix - 1).square().sum((1, 2)) + (vector + 2).square().sum(1)) * torch.tensor([1, torch.nan])

    assert list(descend(loss, [matrix], [vector], 220, 0.1)) == [50, 100, 150, 200, 220]
    np.testing.assert_allclose(matrix[0].detach(), 1, atol=0.02)
    np.testing.assert_allclose(vector[0].detach(), -2, atol=0.02)
    assert not matrix[1].any()


@pytest.mark.parametrize("size", [2, 5])
@pytest.mark.parametrize("switches", [(), ("couples",), ("kinks", "warps"), ("couples", "kinks", "warps", "curved")])
def test_the_gradients_by_hand_are_autograds(size, switches):
    flow, x = three_starts(size)
    names = [f"z{number}" for number in range(size)]
    graph = Graph(names, [(names[0], name) for name in names[1:]], latents=names[1:4])
    structure = Structure.of(graph, None)
    prior = shaken(Prior.relaxed(structure, 3, np.random.default_rng(0)))
    prior.sharpness.data[0, 0, 0] = 5  # past its cap
    for name in ("couples", "kinks", "warps", "scales", "curved"):
        getattr(prior if name == "curved" else flow, name)[:, 0, 0] = torch.tensor([0, 1, 1]) * (name in switches)
    labels, parameters = x[structure.observed].cos(), [*flow.parameters(), *prior.parameters()]
    z, log_det = flow(x)
    loss = (z[:, structure.observed] - labels).square().sum(1) / (2 * 0.5**2) - prior(z) - log_det
    found = gradients.of_loss(flow, prior, x.numpy(), structure.observed, labels.numpy(), 0.5)
    wanted = torch.autograd.grad(loss.mean(1).sum(), parameters, materialize_grads=True)
    for parameter, gradient in zip(parameters, wanted, strict=True):
        np.testing.assert_allclose(found.get(parameter, 0), gradient, rtol=1e-6, atol=1e-7)
