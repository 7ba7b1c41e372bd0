"""A study as a value: its Undo, its names, and its rows."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Diagnostic, Graph, InputError, read_table, simulate
from engine.core import silent
from engine.polingam import Discovery
from explorer.study import Known, Method, Study, StudyTable, checks, drawn, names
from explorer.study.found import Searched, presented

ASKED = [
    f"Thinking of last week, how far do you agree? [{item}]" for item in ("I slept well", "I ate well", "I was calm")
]


FACTOR = Graph(edges=[("f", name) for name in ASKED], latents=["f"])


def survey():
    frame = simulate(FACTOR, 200)
    return Study.of(StudyTable(name="s.csv", frame=frame, columns=tuple(ASKED)))


def test_every_change_is_undone_and_redone_in_turn():
    versions = [survey()]
    for change in (
        lambda study: study.with_model("A", "f =~ I_slept_well + I_ate_well + I_was_calm"),
        lambda study: study.retyped("A", "f =~ I_slept"),
        lambda study: study.with_column_name(ASKED[0], "sleep"),
        lambda study: study.changed("", study.table.with_columns(ASKED[:2])),
        lambda study: study.with_model_name("A", "B"),
        lambda study: study.without_model("B"),
    ):
        versions.append(change(versions[-1]))
    study = versions[-1]
    for expected, step in [
        *((old, Study.undo) for old in versions[-2::-1]),
        *((new, Study.redo) for new in versions[1:]),
    ]:
        study = step(study)
        assert (study.table, study.work) == (expected.table, expected.work)


def test_a_models_text_has_short_names_and_follows_a_renaming():
    study = survey()
    found = presented(Searched(Discovery(graph=FACTOR, steps=()), None), study.rows, {}, Known())
    text = study.as_text(found.graph)
    assert set(text.split()) == {"Hidden_1", "=~", "+", "I_slept_well", "I_ate_well", "I_was_calm"}
    study = study.with_model("A", text + "`I slept well` ~~ `I slept well`").with_column_name(ASKED[0], "sound sleep")
    assert "slept" not in study.model("A").text
    assert set(study.rows.fitted(study.model("A").text).graph.measured) == {"sound sleep", "I ate well", "I was calm"}
    with pytest.raises(InputError, match="Something else is called"):
        study.with_column_name(ASKED[1], "sound sleep")


WORDS = st.lists(
    st.sampled_from(["I", "feel", "exhausted", "at the end of the working", "day", "[day]", "-", "2"]),
    min_size=1,
    max_size=7,
)


@given(st.dictionaries(WORDS.map(" ".join), st.none() | WORDS.map(" ".join), min_size=1, max_size=6))
def test_short_names_are_short_and_never_another_columns(labels):
    short = names.short_names(list(labels), {name: label for name, label in labels.items() if label}, {})
    assert len(set(short.values())) == len(labels)
    assert all(0 < len(new) <= names.LONGEST + 2 and (new == name or new not in labels) for name, new in short.items())


def test_questions_that_begin_alike_are_told_apart_by_where_they_differ():
    asked = [f"I feel exhausted at the end of the working {span}" for span in ("day", "week")]
    asked += [f"{time} the course, how sure were you? [Giving a talk]" for time in ("Before", "After")]
    assert list(names.short_names(asked, {}, {}).values()) == [
        "I feel exhausted at the… (day)",
        "I feel exhausted at the… (week)",
        "Giving a talk (Before)",
        "Giving a talk (After)",
    ]


def test_a_warning_gets_the_short_names_and_keeps_its_words():
    said = Diagnostic("x1 and 'rows' lack 3 rows, as does x10.", "gaps-kept")
    new = names.reworded(said, {"x1": "Cubes", "rows": "Lines", "3": "Third"})
    assert (new, new.code) == ("Cubes and 'Lines' lack 3 rows, as does x10.", "gaps-kept")


def test_a_latent_keeps_its_name_when_a_column_moves_and_no_other_takes_it():
    stored = {json.dumps(list("abc")): "mood"}
    keys = {"L1": json.dumps(list("abcd")), "L2": json.dumps(list("cde"))}
    assert names.given_names(stored, keys, ()) == {"L1": "mood"}
    assert names.given_names(stored, {"L2": keys["L2"]}, ()) == {}
    assert names.with_name(stored, keys, "L1", "temper") == {keys["L1"]: "temper"}


def chain_given(known):
    groups = {"L1": "abc", "L2": "def", "L3": "ghi"}
    loadings = [(latent, column) for latent, columns in groups.items() for column in columns]
    graph = Graph(edges=[*loadings, ("L1", "L2"), ("L2", "L3")], latents=groups)
    study = Study.of(StudyTable(name="t", frame=simulate(graph, 300), columns=graph.measured))
    return presented(Searched(Discovery(graph=graph, steps=()), None), study.rows, {}, known)


def key(columns):
    return json.dumps(list(columns))


def test_a_direction_that_would_close_a_loop_is_not_taken_silently():
    found = chain_given(Known(required=((key("ghi"), key("abc")),)))
    assert not found.edited
    assert any("close a loop" in said for said in found.warnings)


def test_a_forbidden_link_cuts_nothing_else_and_its_cost_is_said():
    found = chain_given(Known().told("forbidden", (key("def"), key("ghi")), (key("ghi"), key("def"))))
    assert found.graph.bidirected == (("Hidden 1", "Hidden 3"),)
    assert any("makes the fit worse" in said for said in chain_given(Known(forbidden=((key("abc"), "a"),))).warnings)


def test_gaps_in_predictors_cost_a_typed_model_no_rows():
    graph = Graph(edges=[("a", "b"), ("b", "c"), ("d", "c")], bidirected=[("a", "d")])
    frame = simulate(graph, 420)
    frame = frame.mask(np.arange(frame.size).reshape(frame.shape) % 11 == 0).assign(arm=np.arange(420) % 2)
    rows = Study.of(StudyTable(name="t", frame=frame, columns=tuple("abcd"))).rows
    as_graph, as_text = rows.fitted(graph), rows.fitted("b ~ a\nc ~ b + d")
    assert (as_text.rows, as_text.df, as_text.chi2) == (420, as_graph.df, pytest.approx(as_graph.chi2, abs=1e-4))
    adjusted = Method(adjust=("d",))
    assert rows.fitted("b ~ a", adjusted).rows == rows.fitted(Graph(edges=[("a", "b")]), adjusted).rows == 420
    assert checks.compared(rows, "f =~ a + b + c", adjusted, "arm", silent).result.fits["configural"].rows == 420


def test_a_series_gives_its_models_the_searchs_rows_unless_they_name_the_time():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 3)).cumsum(axis=0), columns=list("abc")).assign(day=range(400))
    table = read_table(frame.to_csv(index=False).encode(), roles={"day": "time"})
    rows = Study.of(StudyTable.from_table("t", table, {"roles": {"day": "time"}})).rows
    as_graph, as_text = rows.fitted(Graph("abc", [("a", "b")])), rows.fitted("b ~ a")
    assert as_graph.rows == as_text.rows < rows.fitted("b ~ a + day", Method()).rows == 400
    assert as_graph.weights["a", "b"] == pytest.approx(as_text.weights["a", "b"], abs=1e-4)
    assert "earlier rows are taken out" in as_text.warnings[0]


def test_a_drawn_graph_is_added_once_with_its_question():
    edges = [("u", "I slept well"), ("u", "I_ate_well"), ("I slept well", "I_ate_well")]
    graph = Graph(edges=edges, marks={"I slept well": "exposure", "I_ate_well": "outcome"})
    study = drawn.asked_of(drawn.added(survey(), graph), graph)
    (model,) = study.work.models
    assert (model.draft, study.work.question.source, study.work.question.outcome) == ("", model.name, ASKED[1])
