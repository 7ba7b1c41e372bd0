import pytest

from engine.teaching import demonstrations


def test_the_residual_is_independent_at_the_true_weight_and_only_forwards():
    frame = demonstrations.sample({("a", "b"): 1.3}, seed=1)
    forwards = demonstrations.sweep(frame, "b", "a", ["a"])
    assert forwards.omegas[forwards.dependence[0] <= 1] == pytest.approx(1.3, abs=0.1)
    assert forwards.passes
    assert not demonstrations.sweep(frame, "a", "b", ["b"]).passes


def test_the_sweep_rejects_a_true_independence_as_seldom_as_it_claims(monkeypatch):
    monkeypatch.setattr(demonstrations, "ALPHA", 0.1)
    frames = (demonstrations.sample({("a", "b"): 1}, rows=500, seed=seed) for seed in range(300))
    assert 15 <= sum(demonstrations.sweep(frame, "b", "a", ["a"], [1]).dependence.item() > 1 for frame in frames) <= 45


def test_a_cancelling_mix_has_nothing_of_the_cause_left():
    frame = demonstrations.sample({("h", "a"): 1, ("h", "b"): 2}, scales={"a": 0.5}, rows=20_000)
    assert demonstrations.shares_left(frame, {"a": 2, "b": -1}, ["h"])["h"] < 0.001
    assert demonstrations.shares_left(frame, {"a": 1}, ["h"])["h"] == pytest.approx(0.8, abs=0.01)


def test_holding_a_collider_fixed_gives_the_partial_correlation():
    frame = demonstrations.sample({("a", "m"): 1, ("b", "m"): 1}, noise="gaussian", rows=20_000)
    assert demonstrations.held_fixed(frame, []).corr().loc["a", "b"] == pytest.approx(0, abs=0.02)
    assert demonstrations.held_fixed(frame, ["m"]).corr().loc["a", "b"] == pytest.approx(-0.5, abs=0.02)
