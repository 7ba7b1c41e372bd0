import joblib
import pandas as pd
import pytest

from engine import Graph
from engine.evaluation.experiments import Experiment
from explorer.experiments import view as experiments
from explorer.shell.workspace import Workspace


def finished(page):
    next(button for button in page.button if button.label.startswith("Run")).click().run()
    page.session_state["jobs"]["experiments"].wait(100)
    return page.run()


def test_a_run_is_plotted_and_marked_stale_when_the_plan_changes(open_page, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    settings = {"experiments.smallest": 1000, "experiments.largest": 500, "experiments.seeds": 2}
    page = finished(open_page("experiments", Workspace(Graph(edges=[("a", "b")]), settings=settings)))
    assert "from **500 rows** on" in page.markdown[0].value
    assert not page.warning
    page.number_input[0].set_value(3).run()
    assert "earlier graph or earlier settings" in page.warning[0].value


def test_a_graph_with_nothing_to_find_is_refused(open_page):
    assert "fewer than two measured" in finished(open_page("experiments", Workspace(Graph(["a"])))).error[0].value


def scored(*f1, exact=1.0):
    runs = [{"mode": "best", "rows": 100 * (i + 1), "seed": 0, "f1": score} for i, score in enumerate(f1)]
    return Experiment(pd.DataFrame(runs), {"f1": exact})


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (scored(0.95, 0.5, 0.9, 1), "from **300 rows** on"),
        (scored(0.95, 0.5), "At 200 rows, Best estimate has a mean F1 of only **0.50**"),
        (scored(0.4, exact=0.6), "Even exact tests score 0.60"),
    ],
)
def test_the_conclusion_does_not_rest_on_one_lucky_size(result, words):
    assert words in experiments.conclusion(result)
