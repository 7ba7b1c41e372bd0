import pytest

from engine import crl, samples


@pytest.fixture(scope="package")
def collider():
    """Data from Fig. 1c: z4 → z1 → z2 ← z3 ← z4, with z1 and z3 hidden."""
    return crl.generate(samples.example("crl_fig1c").graph, 6000, seed=3)


@pytest.fixture(scope="package")
def trained(collider):
    training = collider.rows(slice(5000))
    return crl.train(collider.graph, training.x, training.observed, steps=700, starts=2, volume="keep")
