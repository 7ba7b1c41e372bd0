import re

import pandas as pd
import pytest

from engine import Graph, crl, samples
from engine.crl import contest, paper
from engine.crl.nets import decoder, reducers
from engine.crl.settings import METHODS
from explorer.service import Spec
from explorer.shell.workspace import Workspace
from explorer.study import Kept, Study, StudyTable
from explorer.train import controls, figures, paper_figures, work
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
    return " ".join(e.value for e in (*page.markdown, *page.caption, *page.error, *page.info, *page.warning)).replace(
        "\\", ""
    )


def test_a_run_shows_one_score_and_its_floor_folds_the_rest_away_and_can_be_replayed(open_page):
    page = open_page("train", quick())
    first, *_, last = run(page).snapshots
    assert [metric.value for metric in page.metric] == [f"{last.scores.conditional_mcc:.3f}", f"{last.floor[1]:.3f}"]
    assert not page.dataframe
    assert "✓" not in text(page)  # 400 rows are too few
    page.select_slider[0].set_value(0).run()
    assert page.metric[0].value == f"{first.scores.conditional_mcc:.3f}"
    page.session_state["train.details"] = True
    assert "Assumption 3 holds" in text(page.run())
    assert page.dataframe[-1].value["Linear floor"][0] == last.floors["linear"].conditional_mcc


def test_the_auxiliaries_box_says_what_the_flow_is_told(open_page):
    page = open_page("train", quick())
    told = []
    for names in (["z4"], ["z2", "z4"], []):
        page.multiselect("train.auxiliaries").set_value(names).run()
        model = run(page).snapshots[-1].model
        told.append((model.auxiliaries, model.whole_graph))
    assert told == [(("z4",), False), (("z2", "z4"), False), (("z4",), True)]


def test_a_run_does_not_stay_under_a_graph_with_other_weights(open_page):
    ws = quick()
    run(page := open_page("train", ws))
    ws.graph = ws.graph.replace(weights={("z4", "z1"): 0.2})
    assert not page.run().metric


def test_a_run_that_diverges_says_so(open_page):
    page = open_page("train", quick(**{"graph-prior.learning_rate": 100.0, "graph-prior.steps": 1000}))
    run(page)
    assert "Training diverged at step" in text(page)
    assert page.metric


@pytest.mark.parametrize(
    ("example", "settings", "rows"),
    [
        ("crl_fig1a", {}, ["Today: {u}", "With z1 observed: {u}"]),
        ("crl_fig1c", {"kind": "methods"}, list(METHODS.values())),
        ("crl_fig1c", {}, ["{z4}", "{z2}", "{z2, z4}", contest.WHOLE_GRAPH]),
        (
            "crl_flow",
            {"kind": "measure", "measure": "hole", "pictures": 200},
            ["Today: {ball_size}", "With hole observed: {ball_size}"],
        ),
    ],
)
def test_one_click_compares(open_page, monkeypatch, example, settings, rows):
    monkeypatch.setattr(reducers, "STEPS", 1)
    page = open_page("train", quick(example, view="compare", seeds=1, **settings))
    assert text(page).count("Not yet run") == len(rows)
    results = run(page, job="train.compare").snapshots
    assert page.dataframe[0].value["entry"].tolist() == rows
    assert f"**{results[-1].scores.conditional_mcc:.3f}**, 1 of 1 seed" in text(page)
    assert "the median of 1 seed" in text(page)


def test_more_seeds_or_sets_keep_the_board_and_run_only_what_it_lacks(open_page):
    page = open_page("train", quick(view="compare", seeds=1, sets=[["z2"]]))
    run(page, job="train.compare")
    verdict = page.info[0].value
    page.number_input("setting.train.seeds").set_value(2).run()
    assert page.info[0].value == verdict
    assert "3 runs to do, beside the 3 below" in text(page)
    assert [result.seed for result in run(page, job="train.compare").snapshots] == [1, 1, 1]
    assert "the median of 2 seeds" in text(page)
    page.multiselect("train.rivals").select("{z2, z4}").run()
    assert "2 runs to do, beside the 6 below" in text(page)


def test_the_path_leads_from_training_to_comparing(open_page):
    page = open_page("train", quick())
    assert "Not yet run" in text(page.button_group("path.run").set_value("compare").run())


def test_steps_that_are_typed_are_the_steps_that_run(open_page):
    page = open_page("train", quick(**{"graph-prior.steps": 3000, "graph-prior.learning_rate": 100.0}))
    assert run(page).snapshots[0].steps == 3000


def test_a_run_does_not_stay_under_another_tables_controls(open_page):
    data, ws = crl.generate(GRAPH, 300), quick(data="own")
    frame = pd.DataFrame(data.x, columns=list("abcd")).join(data.observed)
    first, second = (StudyTable(name=n, frame=frame * k, columns=tuple(frame)) for n, k in (("one", 1), ("two", 2)))
    ws.open(Kept(Study.of(first)))
    page = open_page("train", ws)
    run(page)
    assert "Finished**, step 10 of 10 · A collider spoils a choice · one (x is a, b, c and d)" in text(page)
    assert "may bear each other's names" in text(page)
    ws.open(Kept(Study.of(second)))
    assert "Finished" not in text(page.run())
    assert not page.get("download_button")
    ws.open(Kept(Study.of(first)))
    assert "Finished" in text(page.run())


@pytest.mark.parametrize(
    ("group", "numbers"),
    [("figures", {3, 4, 5, 6, 7, 12}), ("pictures", {8, 9, 10, 11}), ("duel", set()), ("ablation", set())],
)
def test_each_of_the_papers_figures_is_labelled_and_its_claims_are_judged_from_the_recorded_runs(
    open_page, group, numbers
):
    shown = text(open_page("train", quick(view="paper", part=group)))
    claims = paper.claims([trial for trial in paper_figures.recorded() if paper.PARTS[trial.part].group == group])
    assert claims
    assert all(f"{claim.standing}.** {claim.text}" in shown for claim in claims)
    assert {int(number) for number in re.findall(r"# Figure (\d+):", shown)} == numbers


def on_table(frame, example="crl_fig1c", **settings):
    ws = quick(example, data="own", **settings)
    ws.open(Kept(Study.of(StudyTable(name="mine", frame=frame, columns=tuple(frame)))))
    return ws


def test_a_users_table_is_checked_before_training_and_plotted_and_not_scored(open_page):
    data = crl.generate(GRAPH, 300)
    frame = pd.DataFrame(data.x, columns=list("abcd")).assign(z2=data.sources["z2"], cause=data.sources["z4"])
    page = open_page("train", on_table(frame.assign(visit=frame.index % 4)))
    assert button(page, "Start").disabled
    page.selectbox("setting._train.source.z4").select("cause").run()
    assert "Column 'visit' holds whole numbers among fractions" in text(page)
    last = run(page).snapshots[-1]
    assert (last.model.mixtures, last.model.whole_graph) == (tuple("abcd"), True)
    assert not page.metric
    assert len(figures.leading(last, raw=False)["data"]) == 3


def test_a_table_with_a_label_in_words_and_true_sources_is_scored_and_compared(open_page):
    data = crl.generate(samples.example("crl_classes").graph, 600, process="classes")
    frame = (
        pd.DataFrame(data.x, columns=list("abcde"))
        .join(data.sources)
        .assign(label="c" + data.sources["label"].astype(str))
    )
    page = open_page("train", on_table(frame, "crl_classes", kind="methods", seeds=1))
    assert "x is a, b, c, d and e. Not mixed into it: label. The true sources are known" in text(page)
    assert run(page).snapshots[-1].scores
    page.button_group("path.run").set_value("compare").run()
    run(page, job="train.compare")
    assert "conditional MCC" in page.dataframe[-1].value


def test_a_table_that_leaves_no_mixture_is_refused_before_start(open_page):
    page = open_page("train", on_table(crl.generate(GRAPH, 300).observed))
    assert "none is left for the mixtures" in text(page)
    assert button(page, "Start").disabled


def test_the_table_opens_after_a_run_on_generated_data_and_says_why_start_is_off(open_page):
    page = open_page("train", quick())
    run(page)
    page.selectbox("setting.train.data").select("own").run()
    assert page.expander[0].proto.expanded
    assert "First say which columns hold what" in text(page)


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
    assert "300 rows are few for this" in text(page)
    assert "recovered from a, b, c and d" in text(page)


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
    runs = [(entry, 0) for entry in contest.of_methods(GRAPH, ["z4"])]
    default = Spec(work.compared, (GRAPH, "pictures", controls.PICTURES.default), runs)
    assert default.cost.memory < pool.config.memory
    page = open_page("train", quick("crl_pendulum", pictures=50_000))
    button(page, "Start").click().run()
    assert "the limit for a job is 1,500 MB. Use fewer pictures" in text(page)


def test_pictures_end_with_a_slider_for_each_source(open_page, monkeypatch):
    monkeypatch.setattr(reducers, "STEPS", 10)
    monkeypatch.setattr(decoder, "STEPS", 10)
    page = open_page("train", quick("crl_pendulum", pictures=300))
    assert run(page).snapshots[-1].model.has_decoder
    assert sorted(slider.label.replace("\\", "").split()[0] for slider in page.slider) == sorted(
        samples.example("crl_pendulum").graph.nodes
    )
    assert not page.slider[0].set_value(page.slider[0].max).run().exception


@pytest.mark.parametrize(
    ("graph", "message"),
    [(Graph(), "no hidden source"), (Graph(edges=[("a", "b")], latents=["a", "b"]), "no observed source")],
)
def test_a_graph_that_cannot_be_trained_on_is_explained(open_page, graph, message):
    assert message in text(open_page("train", Workspace(graph=graph, example=None)))
