import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist

from engine import Graph, InputError, crl, samples
from engine.crl import contest, study
from engine.crl.methods import graph_prior
from engine.crl.nets import decoder, reducers
from engine.crl.settings import METHODS, READINGS
from tests.chance import usually

QUICK = {"steps": 10, "starts": 1, "layers": 2}
STORED = Path(__file__).with_name("stored")


def scored(model, data, x=None):
    return crl.score(data.sources, model.encode(data.x if x is None else x), model.groups, model.auxiliaries)


def test_the_hidden_sources_are_recovered_on_new_rows(collider):
    def recovered(seed):
        data = crl.generate(collider.graph, 6000, seed=seed)
        training, test = data.rows(slice(5000)), data.rows(slice(5000, None))
        model = crl.train(data.graph, training.x, training.observed, steps=700, starts=4, volume="keep", seed=seed)
        found = model.encode(test.x)
        assert (model.auxiliaries, model.groups) == (("z4",), (("z1",), ("z3",)))
        assert (list(found), list(model.checks.agreement)) == (list(data.graph.nodes), ["z1", "z3"])
        return (
            scored(model, test).conditional_mcc > 0.95
            and ((found[["z2", "z4"]] - test.observed).std() / test.observed.std()).max() < 0.15
            and min(model.checks.tied.values()) > 0.98
            and max(model.checks.dependence[0][2:]) < 0.15
            and not model.warnings
        )

    assert usually(recovered)


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_repeats_exactly_and_a_saved_model_gives_the_same(collider, method, tmp_path):
    data = collider.rows(slice(400))
    states = torch.get_rng_state(), pickle.dumps(np.random.get_state()), torch.get_num_threads()  # noqa: NPY002
    first, other = (crl.train(data.graph, data.x, data.observed, method=method, seed=s, **QUICK) for s in (1, 2))
    # Looking at every snapshot, and being handed the hidden sources, must change nothing.
    *_, again = (s.model for s in crl.snapshots(data.graph, data.x, data.sources, method=method, seed=1, **QUICK))
    assert again.encode(data.x).equals(first.encode(data.x))
    assert not other.encode(data.x).equals(first.encode(data.x))
    assert torch.equal(states[0], torch.get_rng_state())
    assert states[1:] == (pickle.dumps(np.random.get_state()), torch.get_num_threads())  # noqa: NPY002

    first.save(tmp_path / "model")
    loaded = crl.load(tmp_path / "model")
    assert loaded.encode(data.x).equals(first.encode(data.x))
    assert (loaded.graph, loaded.settings, loaded.checks) == (first.graph, first.settings, first.checks)


@pytest.mark.parametrize("method", ["paper", "gin", "ivae"])
def test_each_baseline_learns(collider, method):
    first, *_, last = crl.snapshots(
        collider.graph, collider.x, collider.observed, method=method, steps=200, learning_rate=0.02, layers=2, starts=1
    )
    assert last.loss < first.loss - 1
    # iVAE reads the auxiliary with a network of its own, and need not give it a coordinate.
    assert method == "ivae" or last.model.checks.tied["z4"] > 0.8


@pytest.mark.parametrize(
    ("graph", "options"),
    [
        (Graph(edges=[("u", "h")], latents=["h"]), {}),
        (Graph(edges=[("u", "h")], latents=["h"]), {"method": "paper"}),
        (Graph(edges=[("a", "m"), ("b", "m")], latents=["a", "b"]), {}),
        (Graph(["alone", "u", "h"], latents=["alone", "h"]), {}),
        (Graph(edges=[("u", "a"), ("u", "b")], bidirected=[("a", "b"), ("b", "c")], latents=["a", "b"]), {}),
        (samples.example("crl_fig1c").graph, {"auxiliaries": ["z2"]}),
        (samples.example("case2").graph, {}),
    ],
)
def test_any_graph_can_be_drawn_from_and_trained_on(graph, options):
    data = crl.generate(graph, 400)
    model = crl.train(graph, data.x, data.observed, **QUICK | options)
    assert not model.diverged
    assert np.linalg.matrix_rank(model.encode(data.x)) == len(graph.nodes)
    assert crl.assumption_3(graph, auxiliaries=model.auxiliaries).needed == 2 * len(model.groups)


def test_each_reading_of_the_papers_loss_is_a_loss_of_its_own(collider):
    data = collider.rows(slice(400))
    models = [crl.train(data.graph, data.x, data.observed, method="paper", reading=r, **QUICK) for r in READINGS]
    assert len({model.checks.loss for model in models}) == len(READINGS)


def test_the_papers_flow_recovers_gaussian_sources_whose_spread_changes(collider):
    def recovered(seed):
        data = crl.generate(collider.graph, 6000, process="gaussian", seed=seed)
        model = crl.train(data.graph, data.x, data.observed, method="paper", steps=400, seed=seed)
        return scored(model, data).conditional_mcc > 0.9

    assert usually(recovered)


def test_starts_that_have_learned_nothing_are_not_trusted():
    data = crl.generate(samples.example("crl_fig1a").graph, 2500, process="paper")
    model = crl.train(data.graph, data.x, data.observed, steps=10, starts=6, layers=2)
    assert min(model.checks.agreement.values()) < 0.9
    assert "independent starts disagree" in model.warnings[0]
    assert crl.load(model.to_bytes()).checks == model.checks


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("method", METHODS)
def test_a_gpu_gives_what_the_cpu_gives(collider, method):
    gently = {"method": method, "steps": 20, "starts": 2, "learning_rate": 1e-5}  # training amplifies rounding errors
    cpu, gpu = (crl.train(collider.graph, collider.x, collider.observed, device=d, **gently) for d in ("cpu", "cuda"))
    assert gpu.checks.loss == pytest.approx(cpu.checks.loss, rel=0.01, abs=0.02)
    np.testing.assert_allclose(gpu.encode(collider.x[:200]), cpu.encode(collider.x[:200]), atol=0.02)


def test_a_binary_observed_source_is_tolerated_and_remarked_on():
    sources = np.random.default_rng(0).exponential(size=(2000, 3))
    sources[:, 0] = sources[:, 0] > 0.7
    x, graph = sources @ [[1, 2, 0], [0, 1, 1], [1, 0, 1]], Graph(edges=[("u", "a"), ("u", "b")], latents=["a", "b"])
    truth = pd.DataFrame(sources, columns=["u", "a", "b"])
    model = crl.train(graph, x, truth[["u"]], steps=200, starts=1, layers=2)
    assert "'u' takes only 2 values" in model.warnings[0]
    saved = crl.load(model.to_bytes()).warnings[0]
    assert (saved.code, saved.columns) == ("few-values", ("u",))
    assert model.encode(x)["u"].corr(truth["u"]) > 0.95


def test_units_do_not_matter(collider):
    data = collider.rows(slice(400))
    moved = data.x * [1e-6, 1, 1e6, 3] + [0, 1e7, 0, -5]
    gently = QUICK | {"learning_rate": 1e-5}  # training amplifies rounding errors
    plain = crl.train(data.graph, data.x, data.observed, **gently).encode(data.x)
    found = crl.train(data.graph, moved, data.observed * 1e3, **gently).encode(moved)
    found /= [1e3 if name in data.graph.measured else 1 for name in found]
    # The graph treats z1 and z3 alike, so rounding may decide which gets which name.
    either = (found, found.rename(columns={"z1": "z3", "z3": "z1"}))
    assert min((named - plain).abs().to_numpy().max() for named in either) < 0.002


def test_a_wide_table_is_reduced_and_its_columns_are_found_by_name(collider):
    wide = collider.sources.to_numpy() @ np.random.default_rng(0).standard_normal((4, 12))
    x = pd.DataFrame(wide, index=range(100, 6100)).add_prefix("x").assign(constant=7.0)
    model = crl.train(collider.graph, x, collider.observed, steps=300, starts=1, layers=1)
    assert scored(model, collider, x).conditional_mcc > 0.95
    assert model.encode(x.iloc[:, ::-1].assign(note="text")).equals(model.encode(x))
    assert model.encode(x).index.equals(x.index)
    with pytest.raises(InputError, match="no column 'x3'"):
        model.encode(x.drop(columns="x3"))


def test_rows_with_gaps_are_counted_and_keep_their_place(collider):
    data = collider.rows(slice(400))
    x, observed = data.x.copy(), data.observed.copy()
    x[3, 0], observed.iloc[5, 0] = np.nan, np.nan
    model = crl.train(data.graph, x, observed, **QUICK)
    assert "2 of 400 rows have missing values" in model.warnings[0]
    assert list(np.flatnonzero(model.encode(x).isna().any(axis=1))) == [3]


@pytest.mark.parametrize("method", METHODS)
def test_a_run_that_diverges_says_so_and_keeps_its_last_good_state(collider, method):
    with pytest.warns(RuntimeWarning, match="diverged at step"):
        model = crl.train(
            collider.graph, collider.x, collider.observed, method=method, learning_rate=500, starts=1, layers=2
        )
    assert model.diverged
    assert model.steps < model.settings.steps
    assert np.isfinite(model.encode(collider.x).to_numpy()).all()


def test_progress_rises_to_one_and_its_exception_cancels(collider):
    shares = []
    crl.train(collider.graph, collider.x, collider.observed, progress=lambda share, _: shares.append(share), **QUICK)
    assert shares == sorted(shares)
    assert shares[-1] == 1

    def cancel(share, message):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crl.train(collider.graph, collider.x, collider.observed, progress=cancel)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"x": d.x[:, :1]}, "1 columns, and the graph has 2 hidden sources"),
        (lambda d: {"outside": ["z1"]}, "Only an observed source can be outside x, and not 'z1'"),
        (lambda d: {"observed": d.observed.assign(z2="r" + d.observed.index.astype(str))}, "'z2' has 6,000 classes"),
        (lambda d: {"x": d.x[:-1]}, "5,999 rows and the observed sources 6,000"),
        (lambda d: {"x": d.x[:, 0]}, r"shape \(6000,\)"),
        (lambda d: {"x": d.x[:, [0, 1, 2, 2]]}, "only 3 independent directions"),
        (lambda d: {"x": d.x * 0}, "only 0 independent directions"),
        (lambda d: {"x": d.x * [1, np.inf, 1, 1]}, "Row 1 of column '2' of x is infinite"),
        (lambda d: {"x": pd.DataFrame(d.x).assign(name="a")}, "Column 'name' of x is not numeric"),
        (lambda d: {"x": np.zeros((6000, 8, 8, 3))}, "1 to 4 channels, first"),
        (lambda d: {"x": np.zeros((6000, 1, 8, 8))}, "pictures vary in fewer ways"),
        (lambda d: {"x": d.x[:50], "observed": d.observed[:50]}, "50 complete rows"),
        (lambda d: {"x": d.x[:0], "observed": d.observed[:0]}, "0 complete rows"),
        (lambda d: {"observed": d.observed[["z4"]]}, "no column for the observed source 'z2'"),
        (lambda d: {"observed": d.observed.to_numpy()}, "must be a DataFrame"),
        (lambda d: {"observed": d.observed.assign(z2=1)}, "'z2' is constant"),
        (lambda d: {"auxiliaries": ["z1"]}, "hidden source cannot be an auxiliary: 'z1'"),
        (lambda d: {"auxiliaries": ["q"]}, "no node 'q'"),
        (lambda d: {"auxiliaries": []}, "No auxiliary"),
        (lambda d: {"method": "magic"}, "no method 'magic'"),
        (lambda d: {"steps": 0}, "'steps' is 0"),
        (lambda d: {"seed": 1.5}, "'seed' is 1.5"),
        (lambda d: {"learning_rate": float("nan")}, "'learning_rate' is nan"),
        (lambda d: {"epochs": 3}, "no setting 'epochs'"),
        (lambda d: {"device": "abacus"}, "no device 'abacus'"),
    ],
)
def test_bad_input_is_named(collider, change, message):
    with pytest.raises(InputError, match=message):
        crl.train(**({"graph": collider.graph, "x": collider.x, "observed": collider.observed} | change(collider)))


@pytest.mark.parametrize(
    "name", [*METHODS, "pictures", "graph-prior-v2", "paper-v2", "kinks-v2", "scales-v2", "classes-v3"]
)
def test_a_file_of_each_version_still_loads_and_means_the_same(name):
    model = crl.load(STORED / f"{name}.npz")
    expected = {
        k: v for file in STORED.glob("*.json") for k, v in json.loads(file.read_text(encoding="utf-8")).items()
    }[name]
    x = np.sin(np.arange(2 * np.prod(model.shape))).reshape(2, *model.shape) / 2 + 0.5
    np.testing.assert_allclose(model.encode(x), expected["sources"], rtol=1e-3, atol=1e-3)
    assert crl.load(model.to_bytes()).encode(x).equals(model.encode(x))
    if name == "pictures":
        assert model.decode(model.encode(x) * 0).mean() == pytest.approx(expected["brightness"], abs=0.1)


def rewritten(model, arrays=None, **changes):
    stored = dict(np.load(io.BytesIO(model.to_bytes()))) | (arrays or {})
    header = json.loads(stored["header"].tobytes()) | changes
    np.savez(file := io.BytesIO(), **stored | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return file.getvalue()


def test_files_that_are_not_sound_models_are_refused(collider, tmp_path):
    trained = crl.train(collider.graph, collider.x, collider.observed, **QUICK)
    assert crl.load(rewritten(trained)).steps == trained.steps
    for data in (
        b"",
        trained.to_bytes()[:-200],
        pickle.dumps({"version": 1}),
        rewritten(trained, {"centre": np.array([{}], dtype=object)}),
        rewritten(trained, {"centre": np.full(4, np.nan)}),
        rewritten(trained, {"centre": np.zeros(9)}),
        rewritten(trained, shape=[10**12]),
        rewritten(trained, auxiliaries=["q"]),
        rewritten(trained, graph=None),
        rewritten(trained, layers=["linear"] * 10**5),
        rewritten(trained, left_out=[7]),
    ):
        with pytest.raises(InputError, match="not a Hidden Causes model, or is damaged"):
            crl.load(data)
    with pytest.raises(InputError, match="version 4"):
        crl.load(rewritten(trained, version=4))
    with pytest.raises(InputError, match="Cannot read"):
        crl.load(tmp_path / "absent.npz")


def test_a_comparison_gives_each_seeds_runs_the_same_data(collider):
    found = crl.compare(collider.graph, [["z4"], ["z4", "z2"], ["z2", "z4"]], seeds=2, rows=400, **QUICK)
    assert list(found.table["entry"]) == ["{z4}", "{z2, z4}", contest.WHOLE_GRAPH] * 2
    assert [run.record.whole_graph for run in found.results] == [False, False, True] * 2
    floors = found.table["linear floor"]
    assert floors[0] == floors[2] != floors[3] == floors[5]


def test_with_no_truth_sets_are_compared_by_the_agreement_of_their_starts(collider):
    data = crl.Data(collider.graph, collider.x[:400], collider.observed[:400])
    found = crl.compare(data, [["z4"], ["z2"]], seeds=1, **QUICK | {"starts": 2})
    assert found.medians["{z2}"] == min(found.results[1].record.checks.agreement.values())
    assert "true sources are unknown" in found.verdict
    assert "Bayes-ball" not in repr(found)


@pytest.mark.parametrize("chosen", [["u"], ["v"], None])
def test_renaming_a_source_changes_no_run(chosen):
    """Bayes-ball ties {u} with {v}, and selects whichever comes first by name."""
    graph = Graph(edges=[("u", "v"), ("v", "a"), ("u", "b"), ("a", "m"), ("b", "m")], latents=["a", "b"])
    found = []
    for names in ({}, {"u": "w", "a": "z"}):
        data, given = crl.generate(graph.renamed(names), 400), chosen and [names.get(name, name) for name in chosen]
        found.append(crl.train(data.graph, data.x, data.observed, auxiliaries=given, **QUICK).encode(data.x))
    np.testing.assert_array_equal(*found)


def test_a_class_label_outside_x_recovers_what_ica_cannot():
    """Within a class and over all of them, the sources are close to Gaussian."""
    graph = Graph(edges=[("label", name) for name in "abc"], latents="abc")

    def recovered(seed):
        rng = np.random.default_rng(seed)
        label = rng.integers(8, size=4000)
        truth = pd.DataFrame(rng.standard_normal((4000, 3)) * rng.uniform(0.6, 1.6, (8, 3))[label], columns=list("abc"))
        x, truth = truth.to_numpy() @ rng.standard_normal((3, 3)), truth.assign(label=[f"c{one}" for one in label])
        model = crl.train(graph, x, truth[["label"]], steps=200, starts=1, layers=1, seed=seed)
        assert (list(model.encode(x)), model.outside) == (list("abc"), ("label",))
        return crl.score(truth, model.encode(x), model.groups, model.auxiliaries).conditional_mcc > 0.95

    assert usually(recovered)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("hidden", ["a", "ab"])
def test_every_method_takes_a_class_label(method, hidden):
    data = crl.generate(Graph(edges=[("label", name) for name in hidden], latents=hidden), 400, process="classes")
    model = crl.load(crl.train(data.graph, data.x, data.observed, method=method, **QUICK).to_bytes())
    assert np.linalg.matrix_rank(model.encode(data.x)) == len(hidden)


@pytest.mark.parametrize(
    ("enough", "options", "steps"), [(2, {"tries": 2}, 15 + 30 + 5), (0, {"tries": 2}, 20), (2, {}, 20)]
)
def test_starts_that_disagree_try_again_for_longer_unless_the_steps_were_given(
    monkeypatch, collider, enough, options, steps
):
    monkeypatch.setattr(graph_prior, "ENOUGH", enough)
    data = collider.rows(slice(400))
    *_, last = crl.snapshots(data.graph, data.x, data.observed, steps=20, starts=4, layers=1, **options)
    assert last.step == last.steps == steps
    assert crl.Settings.of().tries > 1


def test_pictures_are_read_saved_and_drawn_again(monkeypatch):
    """So short a run often mixes the hidden sources. benchmarks/crl_recovery.py measures a whole one."""
    monkeypatch.setattr(reducers, "STEPS", 250)
    monkeypatch.setattr(decoder, "STEPS", 200)
    data = crl.generate_images("flow", 1500)
    *_, last = study.watch(data, steps=200, starts=2, layers=2, live=False)
    assert min(last.model.checks.tied.values()) > 0.98

    model = crl.load(last.model.to_bytes())
    sources = model.encode(data.x[:100])
    assert sources.equals(last.model.encode(data.x[:100]))
    drawn = model.decode(sources).astype(float).reshape(100, -1)
    seen = data.x[:100].reshape(100, 4, 48, 2, 48, 2).mean(axis=(3, 5)).reshape(100, -1)
    assert (cdist(drawn, seen).argmin(axis=1) == np.arange(100)).mean() > 0.5  # chance gives 0.01
