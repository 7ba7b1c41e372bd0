"""Survey exports, answers in words, and gap codes."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from engine import Diagnostic, InputError, read_table

ROWS = 120
AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
NAMES = ["a1", "a2", "a3", "b1", "b2", "b3"]


def ratings(steps=5, names=NAMES, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).integers(1, steps + 1, (ROWS, len(names))), columns=names)


def worded(frame, words):
    return frame.map(lambda step: words[step - 1])


def beside(**columns):
    """Columns to stand beside the items. None is a different number in each row."""
    rng = np.random.default_rng(1)
    return pd.DataFrame({k: rng.integers(40, 900, ROWS) if v is None else v for k, v in columns.items()}, range(ROWS))


def saved(*parts, heads=None, excel=False):
    frame = pd.concat(parts, axis=1)
    rows = pd.DataFrame([*(heads or [list(frame.columns)]), *frame.to_numpy(object).tolist()])
    if excel:
        rows.to_excel(file := io.BytesIO(), header=False, index=False)
        return file.getvalue()
    return rows.to_csv(header=False, index=False).encode()


def assert_items(table, expected):
    assert table.frame.shape == expected.shape
    np.testing.assert_array_equal(table.frame, expected)


def said(table, code):
    return [note for note in table.notes if note.code == code]


QUALTRICS = {"StartDate": "2024-01-05 10:00", "Status": 0, "Progress": [100, 80] * 60, "Duration (in seconds)": None}
QUALTRICS |= {"ResponseId": [f"R_{k}x" for k in range(ROWS)], "LocationLatitude": np.linspace(40, 50, ROWS)}
QUALTRICS |= {"Q9_First Click": None, "Q_RecaptchaScore": [0.9, 1, 0.7] * 40}


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize(("excel", "ids"), [(False, True), (False, False), (True, False)])
@pytest.mark.parametrize("records", [QUALTRICS, {}], ids=["whole", "trimmed"])
def test_qualtrics(words, excel, ids, records):
    names = [*records, *NAMES]
    heads = [names, [*(f"The {name}" for name in records), *(f"How true? - Item\n{name}" for name in NAMES)]]
    heads += [[f'{{"ImportId":"{name}"}}' for name in names]] * ids
    items = worded(ratings(), AGREE) if words else ratings()
    table = read_table(saved(beside(**records), items, heads=heads, excel=excel))
    assert_items(table, ratings())
    assert (table.chosen, table.labels["b3"]) == (tuple(NAMES), "How true? - Item b3")
    assert {name for note in said(table, "left-out") for name in note.columns} == set(records)
    assert all(isinstance(note, Diagnostic) for note in table.notes)


def test_previews_among_the_responses_are_pointed_out():
    table = read_table(saved(beside(**QUALTRICS | {"Status": [1, 1] + [0] * 118}), ratings()))
    assert "2 rows" in said(table, "trial-rows")[0]


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize("excel", [False, True])
def test_surveymonkey(words, excel):
    records = beside(id=np.arange(ROWS) * 37 + 114_000_000_000, collector=[4301, 4302] * 60, start="2024-01-05", ip="")
    upper = ["Respondent ID", "Collector ID", "Start Date", "IP Address", "At home", "", "", "At work", "", "Overall?"]
    lower = ["", "", "", "", "I sleep", "I cook", "I read", "I plan", "I talk", "Response"]
    items = worded(ratings(), AGREE) if words else ratings()
    table = read_table(saved(records, items, heads=[upper, lower], excel=excel))
    assert_items(table, ratings())
    assert table.chosen == ("I sleep", "I cook", "I read", "I plan", "I talk", "Overall?")
    assert table.labels["I talk"] == "At work - I talk"


@pytest.mark.parametrize("spell", [int, "A{}".format, "AO0{}".format])
def test_limesurvey(spell):
    records = beside(id=range(3, 243, 2), submitdate="2024-01-05", lastpage=[1, 2, 3] * 40, seed=None, groupTime4=None)
    assert_items(read_table(saved(records, ratings(names=[f"Q[SQ00{k}]" for k in range(6)]).map(spell))), ratings())


def test_redcap():
    first = beside(record_id=range(ROWS), race___1=[0, 1] * 60)
    table = read_table(saved(first, ratings(), beside(mood_complete=[2, 2, 0, 1] * 30)))
    assert table.chosen == tuple(NAMES)


def test_google_forms_with_long_questions():
    names = [f"{'How far would you say so? ' * 9}[{name}]" for name in NAMES]
    table = read_table(saved(beside(Timestamp="2024/01/05 9:00:00 AM"), worded(ratings(names=names), AGREE)))
    assert_items(table, ratings())
    assert [name[-4:] for name in table.chosen] == [f"[{name}]" for name in NAMES]


def test_a_tools_names_mean_nothing_in_another_table():
    table = read_table(saved(beside(Progress=None, Status=[1, 2, 3] * 40, seed=np.linspace(0, 1, ROWS))))
    assert table.chosen == ("Progress", "Status", "seed")
    assert read_table(b"id,timestamp,task_complete\n1,0.5,0\n2,0.75,1").chosen == ("timestamp", "task_complete")


def test_constants_codes_and_drawn_numbers_are_no_items():
    rng = np.random.default_rng(2)
    others = beside(
        wave=1, v7=[1, 2] * 60, pin=rng.choice(90_000, ROWS, replace=False) + 10_000, age=rng.integers(18, 70, ROWS)
    )
    others["earned"] = rng.lognormal(10.4, 0.4, ROWS).round()
    data = saved(others, ratings())
    table = read_table(data)
    assert (table.chosen, table.groups) == (("age", "earned", *NAMES), ("v7",))
    assert [note.columns for note in said(table, "left-out")] == [("wave",), ("v7",), ("pin",)]
    table = read_table(data, roles={"v7": "item", "age": "id", "earned": "unused", "a1": "group"})
    assert (table.chosen, table.groups) == (("v7", *NAMES[1:]), ("a1",))


def test_a_test_of_right_and_wrong_answers_keeps_its_items():
    assert read_table(saved(ratings(2) - 1)).chosen == tuple(NAMES)
    assert_items(read_table(saved(worded(ratings(2), ["No", "Yes"]))), ratings(2) - 1)
    lone = read_table(saved(beside(x=None, smokes=["Ja", "Nein"] * 60)))
    assert lone.numbers().frame["smokes"].tolist() == [1, 0] * 60


@pytest.mark.parametrize(
    "words",
    [
        AGREE,
        [word.upper() + " " for word in AGREE],
        ["Strongly Disagree", "Disagree", "Agree", "Strongly Agree"],
        ["Strongly disagree", "Disagree", "Somewhat disagree", "Neutral", "Somewhat agree", "Agree", "Strongly agree"],
        ["Disagree strongly", "Disagree a little", "Neutral; no opinion", "Agree a little", "Agree strongly"],
        ["Very dissatisfied", "Dissatisfied", "Neither satisfied nor dissatisfied", "Satisfied", "Very satisfied"],
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Not at all", "Several days", "More than half the days", "Nearly every day"],
        ["None", "Mild", "Moderate", "Severe"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["Very poor", "Poor", "Average", "Good", "Excellent"],
        ["Not at all important", "Slightly important", "Moderately important", "Very important", "Extremely important"],
        ["Stimme gar nicht zu", "Stimme eher nicht zu", "Teils/teils", "Stimme eher zu", "Stimme voll zu"],
        ["1 - Cold", "2 - Cool", "3 - Warm", "4 - Hot"],
        ["1 Not at all", "2", "3", "4", "5 Very much"],
        ["Cold (1)", "Cool (2)", "Warm (3)"],
        ["Strongly disagree", "2", "3", "4", "5", "6", "Strongly agree"],
    ],
    ids=lambda words: f"{words[0]} to {words[-1]}",
)
def test_words_become_their_steps(words):
    expected = ratings(len(words))
    expected.iloc[[0, 7, -1]] = [[len(words)], [1], [2]]
    table = read_table(saved(worded(expected, words)))
    assert_items(table, expected)
    assert f"{words[0].strip()} = 1" in said(table, "answers")[0]


def test_a_step_that_nobody_chose_keeps_its_place():
    expected = ratings()
    expected["a1"] = expected["a1"].clip(lower=3)
    expected["a2"] = expected["a2"].replace(3, 4)
    assert_items(read_table(saved(worded(expected, AGREE))), expected)
    assert_items(read_table(saved(worded(expected.clip(lower=2), AGREE))), expected.clip(lower=2))


def test_two_scales_in_one_survey_stay_apart():
    seven = [*AGREE[:2], "Somewhat disagree", AGREE[2], "Somewhat agree", *AGREE[3:]]
    long = ratings(7, list("uvwx"), seed=3)
    assert_items(read_table(saved(worded(ratings(), AGREE), worded(long, seven))), pd.concat([ratings(), long], axis=1))


def test_non_answers_are_gaps_and_a_slip_is_named():
    items, expected = worded(ratings(), AGREE), ratings().astype(float)
    items.iloc[3], expected.iloc[3] = ["Don’t know", "Prefer not to say", "N/A"] * 2, np.nan
    assert_items(read_table(saved(items)), expected)
    items.iloc[5, 0], expected.iloc[5, 0] = "Agre", 4
    table = read_table(saved(items))
    assert (table.chosen, table.warnings[0].columns) == (tuple(NAMES[1:]), ("a1",))
    assert "'Agre'" in table.warnings[0]
    assert_items(read_table(saved(items), answers={"Agre": 4}), expected)


def test_words_can_be_given_and_changed():
    words = ["Ugh", "Meh", "Wow"]
    data = saved(worded(ratings(3), words))
    with pytest.raises(InputError, match=r"order is not known: .*'Meh'.* 'answers'"):
        read_table(data)
    assert_items(read_table(data, answers=words), ratings(3))
    assert_items(read_table(data, answers={"ugh": -1, "MEH": 0, "Wow": 1}), ratings(3) - 2)
    turned = read_table(saved(worded(ratings(), AGREE)), answers={"a2": AGREE[::-1]})
    assert_items(turned, ratings().assign(a2=6 - ratings()["a2"]))


@pytest.mark.parametrize("sep", [",", ";"])
@pytest.mark.parametrize("ticks", [["2,3", "1,2", "3", "1,3", "2"], ["2,3", "1,2,4", "3", "", "1"]])
def test_ticked_boxes_are_no_decimals(sep, ticks):
    scores = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (ROWS, 2)).round(3), columns=["a", "b"])
    text = scores.assign(c=ticks * 24).to_csv(index=False, sep=sep, decimal=".,"[sep == ";"], float_format="%.3f")
    table = read_table(text.encode())
    assert_items(table, scores)
    assert table.full["c"][0] == "2,3"


@pytest.mark.parametrize(
    "values", [[1.6, 1.7, 1.8, 2], [1, 1.5, 2.5, 4.5, 5], [1, 1.3, 1.7, 2.3, 2.7, 4], [1.2, 2.4, 3.2]]
)
def test_decimals_that_look_like_ticked_boxes_are_decimals(values):
    frame = ratings().assign(x=values * (ROWS // len(values)))
    assert_items(read_table(frame.to_csv(sep=";", decimal=",", float_format="%g").encode()), frame)


@pytest.mark.parametrize(
    ("steps", "codes"),
    [
        (5, [9]),
        (7, [9]),
        (5, [8, 9]),
        (4, [-9]),
        (5, [-1]),
        (5, [7]),
        (5, [44]),
        (7, [98, 99]),
        (10, [-99]),
        (10, [77]),
    ],
)
def test_a_stray_code_is_a_gap_until_a_range_keeps_it(steps, codes):
    items = ratings(steps)
    items.iloc[: len(codes), 1] = codes
    table = read_table(saved(items))
    assert (table.incomplete_rows, table.columns[1].assumed_gaps) == (len(codes), tuple(map(str, codes)))
    assert {note.columns for note in table.notes if note.code == "assumed-gaps"} == {("a2",)}
    assert_items(read_table(saved(items), ranges={"a2": (min(1, *codes), max(steps, *codes))}), items)


@pytest.mark.parametrize(("steps", "codes"), [(5, [0]), (5, [6])])
def test_a_value_just_past_the_scale_stops_any_analysis_of_its_column(steps, codes):
    items = ratings(steps)
    items.iloc[: len(codes), 1] = codes
    table = read_table(saved(items))
    (warning,) = said(table, "gap-code")
    assert (warning.severity, warning.columns) == ("warning", ("a2",))
    with pytest.raises(InputError, match=rf"'a2' holds {codes[0]} in 1 row.*Does that mark a missing value\?"):
        table.numbers()
    assert table.numbers(["a1"]).frame["a1"].tolist() == items["a1"].tolist()
    for cure in ({"missing": {"a2": codes}}, {"ranges": {"a2": (1, steps)}}):
        table = read_table(saved(items), **cure)
        assert (table.incomplete_rows, said(table, "gap-code")) == (len(codes), [])


def test_honest_values_are_not_taken_for_codes():
    rng = np.random.default_rng(0)
    columns = {"nine": rng.integers(1, 10, 500), "centred": rng.integers(-3, 4, 500), "age": rng.integers(60, 100, 500)}
    columns |= {
        "count": [*np.repeat(range(7), [111, 167, 125, 63, 23, 7, 2]), 7, 9],
        "z": rng.normal(size=500).round(1),
    }
    assert said(read_table(saved(pd.DataFrame(columns))), "gap-code") == []


def test_codes_go_by_column():
    data = b"age,q,r\n99,99,-1\n30,2,refused\n-1,3,2"
    table = read_table(data, missing={"q": np.array([99]), "r": "Refused", "*": [-1]})
    assert_items(table, np.array([[99, np.nan, np.nan], [30, 2, np.nan], [np.nan, 3, 2]]))
    assert table.written["q"].tolist() == [99, 2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": {"Q": [9]}}, "'missing' names 'Q'"),
        ({"roles": {"a": "boss"}}, "'roles' must give"),
        ({"roles": {"t": "item"}}, "'t' is text"),
        ({"ranges": {"a": (5, 1)}}, "ends before it begins"),
        ({"answers": {"x": "one"}}, "'answers' must give"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        read_table(b"a,t\n1,x\n2,y", **options)


def test_types_can_be_set():
    table = read_table(b"a,b,c\n1,0.5,7\n2,<0.1,8\n1,0.3,9\n2,0.2,7", types={"a": "number", "b": "number", "c": "text"})
    assert [column.type for column in table.columns] == ["number", "number", "text"]
    assert (table.incomplete_rows, table.full["c"][0]) == (1, "7")
    assert "text, in 1 cell of 'b'" in said(table, "gap-codes")[0]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_values_labelled_as_no_answer_are_gaps(tmp_path, write):
    labels = {"a1": {1: "Never", 5: "Always", 6: "Don't know"}, "a2": {1: "None", 6: "Six", 9: "Refused"}}
    write(ratings(6), tmp_path / "t", variable_value_labels=labels, column_labels={"a1": "I sleep well"})
    table = read_table(tmp_path / "t")
    assert table.frame.isna().equals((ratings(6) == 6) & (table.frame.columns == "a1"))
    assert table.labels == {"a1": "I sleep well"}
    assert read_table(tmp_path / "t", ranges={"a1": (1, 6)}).incomplete_rows == 0


def test_labels_that_were_numbered_by_the_alphabet_get_their_order():
    worded(ratings(), AGREE).astype("category").to_stata(file := io.BytesIO(), write_index=False)
    assert_items(read_table(file.getvalue()), ratings())
