import pandas as pd
import pytest

from engine import Graph, crl, samples
from engine.crl import decoder, paper, reducers
from engine.crl.settings import METHODS
from explorer.service import Spec
from explorer.shell.workspace import Workspace
from explorer.study import Kept, Study, StudyTable
from explorer.train import controls, paper_figures, work
from tests.explorer import chores

GRAPH = samples.example("crl_fig1c").graph


def quick(example="crl_fig1c", **settings):
    ws = Workspace()
    ws.load_example(example)
    ws.settings |= {f"train.{method}.{name}": n for method in METHODS for name, n in (("steps", 10), ("layers", 2))}
    ws.settings |= {f"train.{method}.starts": 1 for method in METHODS}
    ws.settings |= {"train.rows": 400} | {f"train.{k}": v for k, v in settings.items()}
    return ws


def button(page, label):
    return next(button for button in page.button if button.label == label)


def run(page, label="Start", job="train"):
    button(page, label).click().run()
    found = page.session_state["jobs"][job]
    assert found.wait(100)
    assert not page.run().exception
    return found


def text(page):
    return " ".join(e.value for e in (*page.markdown, *page.caption, *page.error, *page.info)).replace("\\", "")


def test_a_run_shows_its_scores_beside_the_floors_and_can_be_replayed(open_page):
    page = open_page("train", quick())
    assert "Assumption 3 holds" in text(page)
    first, *_, last = run(page).snapshots
    assert page.metric[0].value == f"{last.scores.conditional_mcc:.3f}"
    assert f"linear {last.floors['linear'].conditional_mcc:.2f}, untrained {first.scores.conditional_mcc:.2f}" in text(
        page
    )
    page.select_slider[0].set_value(0).run()
    assert page.metric[0].value == f"{first.scores.conditional_mcc:.3f}"

    page.multiselect("train.auxiliaries").select("z2").run()
    assert run(page).snapshots[-1].model.auxiliaries == ("z2", "z4")
    assert page.dataframe[-1].value["Conditional MCC"].tolist() == [last.scores.conditional_mcc]


def test_a_run_that_diverges_says_so(open_page):
    page = open_page("train", quick(**{"graph-prior.learning_rate": 100.0, "graph-prior.steps": 1000}))
    run(page)
    assert "Training diverged at step" in page.error[0].value
    assert page.metric


@pytest.mark.parametrize(
    ("example", "settings", "rows"),
    [
        ("crl_fig1c", {"kind": "methods"}, list(METHODS.values())),
        ("crl_fig1c", {}, ["{z4}", "{z2, z4}"]),
        ("crl_fig1b", {"kind": "measure", "measure": "z4"}, ["Today: {z3}", "With z4 observed: {z3}"]),
    ],
)
def test_one_click_compares(open_page, example, settings, rows):
    page = open_page("train", quick(example, view="compare", seeds=2, **settings))
    assert text(page).count("Measured: not yet run") == len(rows)
    results = run(page, job="train.compare").snapshots
    table = page.dataframe[0].value
    assert table["run"].tolist() == rows
    low, high = sorted(result.scores.conditional_mcc for result in results if result.label == rows[-1])
    assert table["Conditional MCC"].iloc[-1] == f"{(low + high) / 2:.3f} ({low:.3f}–{high:.3f})"
    assert "2 seeds" in page.info[0].value


def test_the_board_follows_the_auxiliaries_box_and_offers_every_subset(open_page):
    page = open_page("train", quick(view="compare"))
    page.multiselect("train.auxiliaries").set_value(["z2"]).run()
    assert "**{z2}**  \nPredicted: 1 group, {z1, z3}" in text(page)
    page = open_page("train", quick(view="compare"))
    assert "**{z2}**" not in text(page)
    button(page, "All subsets").click().run()
    assert text(page).count("Predicted:") == 3
    assert "**{z4}**  \nPredicted: 2 groups, {z1} {z3}" in text(page)


def test_there_is_nothing_to_compare_with_one_observed_source(open_page):
    assert "there is only one set" in text(open_page("train", quick("crl_fig1a", view="compare")))


def test_steps_that_are_typed_are_the_steps_that_run(open_page):
    page = open_page("train", quick(**{"graph-prior.steps": 3000, "graph-prior.learning_rate": 100.0}))
    assert run(page).snapshots[0].steps == 3000


def test_a_run_does_not_stay_under_another_tables_controls_and_keeps_its_model(open_page):
    data, ws = crl.generate(GRAPH, 300), quick(data="own")
    frame = pd.DataFrame(data.x, columns=list("abcd")).join(data.observed)
    first, second = (StudyTable(name=n, frame=frame * k, columns=tuple(frame)) for n, k in (("one", 1), ("two", 2)))
    ws.open(Kept(Study.of(first)))
    page = open_page("train", ws)
    run(page)
    assert "Finished**, step 10 of 10 · A collider spoils a choice · one (x is a, b, c, d)" in text(page)
    assert "may bear each other's names" in text(page)
    ws.open(Kept(Study.of(second)))
    assert "Finished" not in text(page.run())
    assert [found.proto.label for found in page.get("download_button")] == ["Download its model"]
    ws.open(Kept(Study.of(first)))
    assert "Finished" in text(page.run())


@pytest.mark.parametrize("part", ["figures", "ablation"])
def test_the_papers_claims_are_judged_from_the_recorded_runs(open_page, part):
    page = open_page("train", quick(view="paper", part=part))
    trials = [trial for trial in paper_figures.recorded() if ("ablation" in trial.part) == (part == "ablation")]
    holds = [claim.holds for claim in paper.claims(trials)]
    assert holds
    assert (len(page.success), len(page.warning)) == (sum(holds), len(holds) - sum(holds))


def test_a_users_table_is_checked_and_not_scored(open_page):
    data = crl.generate(GRAPH, 300)
    frame = pd.DataFrame(data.x, columns=list("abcd")).assign(z2=data.sources["z2"], cause=data.sources["z4"])
    ws = quick(data="own")
    ws.open(Kept(Study.of(StudyTable(name="mine", frame=frame, columns=tuple(frame)))))
    page = open_page("train", ws)
    assert button(page, "Start").disabled
    page.selectbox("setting._train.source.z4").select("cause").run()
    model = run(page).snapshots[-1].model
    assert model.columns == tuple("abcd")
    assert not page.metric
    assert page.dataframe[-2].value.set_index("observed source").iloc[:, 0].to_dict() == model.checks.tied


def test_the_table_opens_after_a_run_on_generated_data_and_says_why_start_is_off(open_page):
    page = open_page("train", quick())
    run(page)
    page.selectbox("setting.train.data").select("own").run()
    assert page.expander[0].proto.expanded
    assert "First give each observed source a column" in text(page)


def applied(open_page, model, frame, mixtures=()):
    ws = quick(data="own")
    ws.settings["_train.mixtures"] = list(mixtures)
    ws.open(Kept(Study.of(StudyTable(name="mine", frame=frame, columns=tuple(name for name in frame if name != "id")))))
    page = open_page("train", ws)
    page.file_uploader(key="train.saved").set_value(("model.npz", model.to_bytes(), "application/zip")).run()
    assert not page.exception
    return page


@pytest.mark.parametrize(
    ("named", "columns", "mixtures"),
    [
        (True, "id d c b a z2 z4", ""),
        (False, "id a b c d z2 z4", ""),
        (False, "id a b c d", ""),
        (False, "d c b a z2", "abcd"),
    ],
)
def test_a_saved_model_reads_the_right_columns(open_page, named, columns, mixtures):
    data = crl.generate(GRAPH, 300)
    x = pd.DataFrame(data.x, columns=list("abcd"))
    model = crl.train(GRAPH, x if named else data.x, data.observed, steps=5, layers=2, starts=1)
    page = applied(open_page, model, x.join(data.observed).assign(id=range(300))[columns.split()], mixtures)
    shown, expected = page.dataframe[-1].value, model.encode(x).head(3).add_suffix("_estimate")
    pd.testing.assert_frame_equal(shown[list(expected)], expected)
    assert ("id" in shown) == ("id" in columns)
    assert any("does not know its columns" in warning.value for warning in page.warning) != named
    assert "recovered from a, b, c, d" in text(page)


def test_a_saved_model_that_does_not_fit_the_table_says_what_to_do(open_page, monkeypatch):
    data = crl.generate(GRAPH, 300)
    frame = pd.DataFrame(data.x, columns=list("abcd")).join(data.observed).assign(e=data.x[:, 0] ** 2)
    model = crl.train(GRAPH, data.x, data.observed, steps=5, layers=2, starts=1)
    assert "reads 4 columns, and x has 5. Choose them under “Mixtures (x)”" in text(applied(open_page, model, frame))

    frame.loc[50, "b"] = float("inf")
    assert "Column 'b' is infinite in row 51" in text(applied(open_page, model, frame, "abcd"))

    monkeypatch.setattr(reducers, "STEPS", 1)
    scene = crl.generate_images("pendulum", 200)
    model = crl.train(scene.graph, scene.x, scene.observed, steps=1, layers=2, starts=1, decoder=False)
    assert "trained on pictures, so it cannot read a table" in text(applied(open_page, model, frame))


@pytest.fixture
def other_tab(pool, tmp_path):
    """Other users' jobs fill the queue, until this file exists."""
    for lane, seconds in enumerate((5, 5, 500)):
        pool.submit("other", Spec(chores.wait_for, str(tmp_path / "go"), lane, seconds=seconds))
    return tmp_path / "go"


def test_a_queued_run_says_so_can_be_stopped_and_runs_in_its_turn(open_page, other_tab):
    page = open_page("train", quick())
    button(page, "Start").click().run()
    assert page.get("progress")[0].proto.text == "Waiting for 1 other job to end"
    assert "Press Start" not in text(page)
    stopped = page.session_state["jobs"]["train"]
    button(page, "Stop").click().run()
    assert stopped.wait(100)
    assert (stopped.state, stopped.snapshots) == ("cancelled", [])

    button(page, "Start").click().run()
    other_tab.touch()
    assert page.session_state["jobs"]["train"].wait(100)
    assert "**Finished**, step 10 of 10" in text(page.run())


@pytest.mark.usefixtures("other_tab")
@pytest.mark.parametrize(("view", "start", "name"), [("run", "Start", "train"), ("compare", "Start", "train.compare")])
def test_a_click_that_arrives_twice_is_not_undone(open_page, view, start, name):
    """The browser sends a click again with a timed rerun that falls in the same moment."""
    page = open_page("train", quick(view=view))
    button(page, start).click().run()
    job = page.session_state["jobs"][name]
    for label, state in [("Pause", "paused"), ("Resume", "queued"), ("Pause", "paused"), ("Stop", "cancelled")]:
        button(page, label).click()
        click = page._tree.get_widget_states()
        page._run(click)
        page._run(click)
        assert job.state == state
    assert job.wait(100)


def test_the_default_pictures_fit_the_budget_and_the_most_are_refused_at_once(open_page, pool):
    variants = {method: {"method": method} for method in METHODS}
    default = Spec(work.compared, GRAPH, variants, range(3), "pictures", controls.PICTURES.default)
    assert default.cost.memory < pool.config.memory
    page = open_page("train", quick("crl_pendulum", pictures=50_000))
    button(page, "Start").click().run()
    assert "the limit for a job is 1,500 MB. Use fewer pictures" in text(page)


def test_pictures_end_with_a_slider_for_each_source(open_page, monkeypatch):
    monkeypatch.setattr(reducers, "STEPS", 10)
    monkeypatch.setattr(decoder, "STEPS", 10)
    page = open_page("train", quick("crl_pendulum", pictures=300))
    assert run(page).snapshots[-1].model.has_decoder
    assert [slider.label.replace("\\", "").split()[0] for slider in page.slider] == list(
        samples.example("crl_pendulum").graph.nodes
    )
    assert not page.slider[0].set_value(page.slider[0].max).run().exception


@pytest.mark.parametrize(
    ("graph", "message"),
    [(Graph(), "no hidden source"), (Graph(edges=[("a", "b")], latents=["a", "b"]), "no observed source")],
)
def test_a_graph_that_cannot_be_trained_on_is_explained(open_page, graph, message):
    assert message in text(open_page("train", Workspace(graph=graph, example=None)))
