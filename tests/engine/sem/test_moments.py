import numpy as np
import pytest
from scipy import stats

from engine.sem.observed.gaps import saturated
from engine.sem.observed.polychoric import joint_chance, mixed_correlations

TRUTH = np.array([[1, 0.6, -0.4, 0.2], [0.6, 1, -0.3, 0.7], [-0.4, -0.3, 1, 0.0], [0.2, 0.7, 0.0, 1]])


def normal_rows(rows):
    return np.random.default_rng(0).multivariate_normal(np.zeros(4), TRUTH, rows)


def test_without_gaps_the_saturated_moments_are_the_samples():
    values = normal_rows(200) * 30 + 1e4
    mean, cov = saturated(values)
    assert mean == pytest.approx(values.mean(axis=0))
    assert cov == pytest.approx(np.cov(values.T, bias=True))


def test_gaps_in_one_column_give_the_regression_estimate():
    values = normal_rows(400)[:, :2]
    values[values[:, 0] > 0.3, 1] = np.nan
    seen = values[~np.isnan(values[:, 1])]
    slope, intercept = np.polyfit(*seen.T, 1)
    mean, cov = saturated(values, 1e-10)
    assert mean[1] == pytest.approx(intercept + slope * values[:, 0].mean())
    assert cov[0, 1] == pytest.approx(slope * values[:, 0].var())


@pytest.mark.parametrize(("h", "k", "rho"), [(0, 0, 0.5), (0, -1, -0.3), (1.2, -0.4, 0.97), (-2, -1, 0), (8.5, 1, 0.2)])
def test_the_bivariate_normal_chance(h, k, rho):
    expected = stats.multivariate_normal([0, 0], [[1, rho], [rho, 1]]).cdf([h, k])
    assert joint_chance(*np.array([[h], [k], [rho]], float))[0] == pytest.approx(expected, abs=1e-7)


def test_mixed_correlations_see_through_cuts_and_gaps():
    values = normal_rows(40_000)
    values[:, 0] = values[:, 0] > 0.8
    values[:, 1] = 10 * np.digitize(values[:, 1], [-1.5, -1, 0.2, 0.4])
    values[np.random.default_rng(1).random(values.shape) < 0.1] = np.nan
    assert mixed_correlations(values, np.array([True, True, False, False])) == pytest.approx(TRUTH, abs=0.03)


def test_a_median_split_has_the_closed_form_correlation():
    values = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [40, 10, 10, 40], axis=0)
    assert mixed_correlations(values, np.ones(2, bool))[0, 1] == pytest.approx(np.sin(2 * np.pi * (0.4 - 0.25)))
