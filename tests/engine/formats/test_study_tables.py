"""What a study's file holds beside its numbers: ids, categories, weights, clusters, time and repeated records."""

import io
import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import InputError, read_table
from engine.core import DESIGN
from engine.formats import to_csv

ROWS = 120


def study(**columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)).round(4), columns=["x", "y"]).assign(**columns)


def read(frame, **options):
    return read_table(to_csv(frame), **options)


def design(table):
    return {role: name for role in DESIGN if (name := table.column_for(role))}


def test_what_is_carried_along_comes_back_as_typed():
    text = "id,barcode,name,dose,x\n00309,202403010000000001,NA,1.50,0.5\n0310,202403010000000002,Null,NA,0.7\n"
    table = read_table(text.encode())
    assert to_csv(table.as_typed(table.full.columns)).decode() == text
    assert table.full[["id", "barcode"]].to_numpy().tolist()[0] == ["00309", "202403010000000001"]
    assert table.chosen == ("dose", "x")
    long = study(key=10**17 + 7 * np.arange(ROWS) ** 2)
    assert read_table(long.to_parquet()).full["key"].tolist() == long["key"].astype(str).tolist()


def test_na_is_a_place_only_among_other_abbreviations():
    table = read(study(site=["NA", "EU", "DK"] * 40, pet=["NA", "cat", "dog", "Don't know"] * 30))
    assert [(c.levels, c.gaps) for c in table.columns[2:]] == [(("DK", "EU", "NA"), 0), (("cat", "dog"), 60)]


def test_spellings_of_one_value_are_one_value_but_genotypes_are_three():
    table = read(study(region=["North", "north ", "North", "South"] * 30, gene=["AA", "Aa", "aa"] * 40))
    assert table.full["region"].value_counts().to_dict() == {"North": 90, "South": 30}
    assert table.full["gene"].nunique() == 3
    assert any(note.code == "respelled" and "'north'" in note for note in table.notes)


def test_nominal_codes_are_a_category_unless_they_are_ratings(tmp_path):
    frame = study(
        **{name: [1.0, 2, 3, 3] * 30 for name in ("region", "mood", "q1", "q2", "q3")}, job=[1.0, 2, 3, 97] * 30
    )
    labels = {name: {1: "Ugh", 2: "Meh", 3: "Wow"} for name in ("q1", "q2", "q3")} | {
        "region": {1: "North", 2: "Centre", 3: "South"},
        "mood": {1: "Never", 2: "Sometimes", 3: "Always"},
        "job": {1: "Farm", 2: "Mill", 3: "Shop", 97: "Other"},
    }
    measures = dict.fromkeys(labels, "nominal")
    pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels, variable_measure=measures)
    table = read_table(tmp_path / "t.sav")
    found = {column.name: column.levels for column in table.columns if column.levels}
    assert found == {"region": ("North", "Centre", "South"), "job": ("Farm", "Mill", "Shop", "Other")}
    assert read_table(tmp_path / "t.sav", types={"region": "ordinal"}).frame["region"].equals(frame["region"])


@pytest.mark.parametrize(("text", "slots"), [("a", 1), ("a" * 20, 3), ("a" * 600, 76)])
def test_the_weights_that_an_spss_file_declares_are_used(tmp_path, text, slots):
    pyreadstat.write_sav(study(note=text, factor=np.linspace(1, 9, ROWS), z=np.arange(ROWS) % 7 / 3), tmp_path / "t")
    data = bytearray((tmp_path / "t").read_bytes())
    assert design(read_table(bytes(data))) == {}
    struct.pack_into("<i", data, 76, 3 + slots)
    table = read_table(bytes(data))
    assert (design(table), table.chosen) == ({"weight": "factor"}, ("x", "y", "z"))
    assert design(read_table(bytes(data), roles={"factor": "item"})) == {}


def test_the_weights_of_svyset_are_used():
    study(pw=np.linspace(1, 9, ROWS)).to_stata(file := io.BytesIO(), write_index=False, version=114)
    data = file.getvalue()
    end = len(data) - 24 * ROWS - 5
    field = b"_dta".ljust(33, b"\0") + b"_svy_wvar".ljust(33, b"\0") + b"pw\0"
    table = read_table(data[:end] + struct.pack("<bi", 1, len(field)) + field + data[end:])
    assert design(table) == {"weight": "pw"}


_PEOPLE, _DAYS = np.divmod(np.arange(ROWS), 6)


@pytest.mark.parametrize(
    ("columns", "roles"),
    [
        ({"subject": _PEOPLE, "day": _DAYS}, {"cluster": "subject", "time": "day"}),
        ({"participant": [f"P{n}" for n in _PEOPLE]}, {"cluster": "participant"}),
        ({"pupil_id": range(ROWS), "school_id": _PEOPLE // 2 * 13, "class": _PEOPLE}, {"cluster": "class"}),
        ({"subject": ["Art", "Maths", "Music"] * 40}, {}),
        ({"when": pd.date_range("2020-01-01", periods=ROWS).strftime("%d/%m/%Y")}, {"time": "when"}),
        ({"birth date": pd.date_range("1990-01-01", periods=ROWS)}, {}),
        ({"time": 300 + np.arange(ROWS) ** 2}, {}),
        ({"weight": np.linspace(50, 90, ROWS)}, {}),
        ({"weight": np.linspace(0.5, 1.5, ROWS)}, {"weight": "weight"}),
        ({"survey_weight": np.linspace(50, 90, ROWS)}, {"weight": "survey_weight"}),
    ],
)
def test_the_design_is_read_from_the_columns(columns, roles):
    table = read(study(**columns))
    assert design(table) == roles
    assert set(table.chosen).isdisjoint(roles.values())
    assert sum(note.code == "design" for note in table.notes) == bool(roles)


def test_dates_are_read_in_the_order_that_the_file_runs_in():
    table = read(study(when=[f"{1 + n % 12:02}/{1 + n // 12:02}/2020" for n in range(ROWS)]))
    assert (np.diff(table.times) > 0).all()


def test_a_role_of_the_design_goes_to_one_column():
    with pytest.raises(InputError, match="'x' and 'y' all have the role 'weight'"):
        read(study(), roles={"x": "weight", "y": "weight"})


def test_a_record_counts_once_but_two_pupils_may_answer_alike():
    once = study(id=range(500, 500 + ROWS))
    table = read(pd.concat([once, once[:50]]))
    assert (design(table), len(table.full), table.counts.sum()) == ({}, ROWS + 50, ROWS)
    assert table.frame.equals(once[["x", "y"]])
    assert not read(pd.concat([once, once[:50]]), roles={"id": "unused"}).repeats
    pupils = read((study() > 0).astype(int).assign(class_id=_PEOPLE))
    assert (design(pupils), pupils.repeats) == ({"cluster": "class_id"}, ())


def test_a_last_row_of_tiny_values_is_no_row_of_sums():
    tiny = study() * 1e-12
    assert len(read(tiny).full) == ROWS
    assert len(read(pd.concat([tiny, tiny.sum().to_frame().T])).full) == ROWS


def test_spss_keeps_long_durations_and_opens_with_a_bad_date(tmp_path):
    frame = pd.DataFrame({"took": [93784.0, 59.5], "on": [13_797_216_000.0, 1e15], "x": [0.5, 1.5]})
    pyreadstat.write_sav(frame, tmp_path / "t", variable_format={"took": "TIME8", "on": "DATE11"})
    typed = read_table(tmp_path / "t").as_typed(["took", "on"])
    assert typed.to_dict("list") == {"took": ["26:03:04", "00:00:59.5"], "on": ["2020-01-01", "1e+15"]}


_WORDS = st.text(st.sampled_from([*"abzQé日 -+=@'\",;.#01"]), min_size=1, max_size=8).map(
    lambda text: f"{text}k".strip()
)
_NAMES = _WORDS.filter(lambda name: "  " not in name and not name.startswith("#"))
_NUMBERS = st.floats(-1e12, 1e12) | st.integers(-2000, 2000).map(float) | st.just(np.nan)
_IDS = st.text("0123456789", min_size=1, max_size=20)


@given(st.data())
def test_a_table_written_and_read_again_is_the_same_table(data):
    rows = data.draw(st.integers(1, 12))
    a, b, text = data.draw(st.lists(_NAMES, min_size=3, max_size=3, unique=True))
    cells = {"id": _IDS, a: _NUMBERS, text: _WORDS | st.sampled_from(["NA", "null", "007"])}
    frame = pd.DataFrame({name: data.draw(st.lists(own, min_size=rows, max_size=rows)) for name, own in cells.items()})
    frame[b] = np.sqrt(np.arange(2.0, rows + 2))
    # A range says that no value is a gap code.
    table = read(frame, ranges={"*": (-1e13, 1e13)})
    assert list(table.full) == list(frame)
    assert table.full[[a, b]].equals(frame[[a, b]])
    assert table.as_typed(["id", text]).to_dict("list") == frame[["id", text]].to_dict("list")
    assert to_csv(table.as_typed(frame.columns)) == to_csv(frame)
