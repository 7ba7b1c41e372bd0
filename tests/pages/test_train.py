import pandas as pd
import pytest

from engine import Graph, crl, samples
from engine.crl import decoder, reducers
from engine.crl.settings import METHODS
from explorer.workspace import Dataset, Workspace

GRAPH = samples.example("crl_fig1c").graph


def quick(example="crl_fig1c", **settings):
    ws = Workspace()
    ws.load_example(example)
    ws.settings |= {f"train.{method}.{name}": n for method in METHODS for name, n in (("steps", 10), ("layers", 2))}
    ws.settings |= {"train.rows": 400, "train.graph-prior.starts": 1} | {f"train.{k}": v for k, v in settings.items()}
    return ws


def run(page, label="Start", job="train"):
    next(button for button in page.button if button.label == label).click().run()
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
    ("label", "rows"),
    [
        ("All four methods", list(METHODS.values())),
        ("The selected auxiliaries against all of them", ["Selected auxiliaries", "All observed sources"]),
    ],
)
def test_one_click_compares(open_page, label, rows):
    page = open_page("train", quick(view="compare", seeds=2))
    results = run(page, label, "train.compare").snapshots
    table = page.dataframe[0].value
    assert table.iloc[:, 0].tolist() == [*rows, "Linear floor", "Untrained floor"]
    low, high = sorted(result.scores.conditional_mcc for result in results if result.label == rows[0])
    assert table["Conditional MCC"][0] == f"{(low + high) / 2:.3f} ({low:.2f}–{high:.2f})"


def test_there_is_nothing_to_compare_when_all_are_selected(open_page):
    page = open_page("train", quick("crl_fig1a", view="compare"))
    next(button for button in page.button if "against all" in button.label).click().run()
    assert "already takes every observed source" in text(page)


def test_a_users_table_is_checked_and_not_scored(open_page):
    data = crl.generate(GRAPH, 300)
    frame = pd.DataFrame(data.x, columns=list("abcd")).assign(z2=data.sources["z2"], cause=data.sources["z4"])
    ws = quick(data="own")
    ws.set_table(Dataset(name="mine", frame=frame, columns=tuple(frame)))
    page = open_page("train", ws)
    assert next(button for button in page.button if button.label == "Start").disabled
    page.selectbox("setting._train.source.z4").select("cause").run()
    model = run(page).snapshots[-1].model
    assert model.columns == tuple("abcd")
    assert not page.metric
    assert page.dataframe[-2].value.set_index("observed source").iloc[:, 0].to_dict() == model.checks.tied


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
