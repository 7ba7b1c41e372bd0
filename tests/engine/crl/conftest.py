import pytest

from engine import crl, samples


@pytest.fixture(scope="package")
def collider():
    """Data from Fig. 1c: z4 → z1 → z2 ← z3 ← z4, with z1 and z3 hidden."""
    return crl.generate(samples.example("crl_fig1c").graph, 6000, seed=3)
