"""A user's own table, in and out."""

import numpy as np
import pandas as pd
import pytest

from engine import InputError, crl, read_table, samples
from engine.crl import estimates_table, from_table, study

QUICK = {"steps": 1, "starts": 1, "layers": 1}
LABELLED = samples.example("crl_classes").graph


@pytest.fixture
def table(collider):
    return pd.DataFrame(collider.x, columns=list("abcd")).join(collider.observed)


def read_from(data, outside=None):
    inputs = crl.check_inputs(data.graph, data.x, data.observed, outside)
    kept = "".join(name for place, name in enumerate(inputs.columns) if place not in inputs.left_out)
    return kept, inputs.outside, [said.code for said in inputs.warnings if said.severity == "warning"]


RANDOM = np.random.default_rng(0)
STRAYS = {
    "row": np.arange(6000) * 3,
    "id": RANDOM.permutation(6000),
    "subject": np.arange(6000) // 9,
    "visit": np.arange(6000) % 4 + 1,
    "site": RANDOM.integers(2, size=6000),
    "dose": RANDOM.random(6000),
}


@pytest.mark.parametrize("names", [*([name] for name in STRAYS), ["row", "subject", "visit"]])
def test_a_stray_column_stays_out_of_x_whatever_its_name(collider, table, names):
    stray = {f"s{place}": STRAYS[name] for place, name in enumerate(names)}
    assert read_from(from_table(collider.graph, table.assign(**stray))) == ("abcd", (), [])


def test_a_visit_number_is_found_in_a_table_too_long_to_read_whole(collider):
    data = crl.generate(collider.graph, 80_000)
    x = pd.DataFrame(data.x, columns=list("abcd")).assign(v=np.arange(80_000) % 4)
    assert read_from(crl.Data(data.graph, x, data.observed)) == ("abcd", (), [])


def test_counts_and_white_columns_are_not_taken_for_strays(collider, table):
    assert read_from(from_table(collider.graph, (table * 1e7).round()))[0] == "abcd"
    table["a"] = (table["a"] * 9).round()
    assert read_from(from_table(collider.graph, table)) == ("abcd", (), [])
    table[list("abcd")] = np.linalg.svd(collider.x - collider.x.mean(axis=0), full_matrices=False)[0]
    assert read_from(from_table(collider.graph, table)) == ("abcd", (), [])


@pytest.mark.parametrize("as_array", [False, True])
def test_a_stray_column_changes_nothing_but_a_note_which_travels_with_the_model(collider, table, as_array):
    clean = table[list("abcd")]
    stray = clean.assign(visit=np.where(np.arange(6000) < 9, np.nan, STRAYS["visit"]))[["a", "visit", *"bcd"]]
    clean, stray = (clean.to_numpy(), stray.to_numpy()) if as_array else (clean, stray)
    plain, model = (crl.train(collider.graph, x, collider.observed, **QUICK) for x in (clean, stray))
    model = crl.load(model.to_bytes())
    assert model.encode(stray).equals(plain.encode(clean))
    assert model.warnings[1:] == plain.warnings
    assert (model.warnings[0].code, model.warnings[0].columns) == ("stray-column", ("2" if as_array else "visit",))


def test_a_stray_that_looks_like_a_mixture_is_warned_of_before_training_and_a_sum_of_mixtures_is_not(collider, table):
    assert read_from(from_table(collider.graph, table.assign(e=table["z4"] + 3 * STRAYS["dose"])))[2] == [
        "variance-lost"
    ]
    assert read_from(from_table(collider.graph, table.assign(e=(table["a"] + table["b"]).round(3))))[2] == []


def test_a_suspect_that_x_cannot_spare_is_kept_and_no_source_is_ticked(collider, table):
    model = crl.train(collider.graph, table[list("abc")].assign(d=STRAYS["dose"]), collider.observed, **QUICK)
    assert all("'d' is unrelated to every other column" in verdict for verdict in model.verdicts.values())


@pytest.mark.parametrize("kind", ["category", str, int])
@pytest.mark.parametrize("wide", [False, True])
def test_a_class_label_is_outside_x_however_it_is_stored(kind, wide):
    made = crl.generate(LABELLED, 3000, process="classes")
    x = pd.DataFrame(made.x, columns=list("abcde")).assign(visit=STRAYS["visit"][:3000])
    x = x.assign(f=x["a"] * x["b"]) if wide else x
    label = made.observed.astype(kind) if kind is not str else "class " + made.observed.astype(str)
    assert read_from(crl.Data(LABELLED, x, label)) == ("abcde" + "f" * wide, ("label",), ["variance-lost"] * wide)


def test_which_observed_sources_are_outside_x_follows_from_its_room_or_is_said(collider):
    def mixed(*names):
        x = collider.sources[list(names)].to_numpy() @ np.random.default_rng(0).standard_normal((len(names), 6))
        return crl.Data(collider.graph, pd.DataFrame(x, columns=list("abcdef")), collider.sources)

    assert read_from(mixed("z1", "z2", "z3", "z4"))[1:] == ((), [])
    assert read_from(mixed("z1", "z3"))[1:] == (collider.graph.measured, [])
    assert read_from(mixed("z1", "z3", "z4"))[1:] == (("z2",), ["guessed-outside"])
    assert read_from(mixed("z1", "z3", "z4"), outside="z2")[1:] == (("z2",), [])


def test_a_table_is_split_into_mixtures_and_sources(collider, table):
    data = from_table(
        collider.graph, table.rename(columns={"z4": "cause"}).assign(z1=collider.sources["z1"]), {"z4": "cause"}
    )
    assert (list(data.x), data.has_truth) == (list("abcd"), False)
    assert data.observed.equals(collider.observed)
    for change, message in (
        ({"sources": {"z4": "q"}}, "no column 'q'"),
        ({"sources": {"z4": "z2"}}, "Two sources have the column 'z2'"),
        ({"sources": {"z1": "a"}, "columns": list("abcd")}, "'a' is a true hidden source"),
        ({"table": collider.sources}, "none is left for the mixtures"),
    ):
        with pytest.raises(InputError, match=message):
            from_table(**{"graph": collider.graph, "table": table} | change)


def test_a_table_with_its_true_sources_is_scored_on_rows_from_all_over_it(collider, table):
    table = table.join(collider.sources[["z1", "z3"]]).sort_values("z4")
    table.iloc[::7, -1] = np.nan
    data = from_table(collider.graph, table)
    training, test = study.split(data)
    assert (list(data.x), len(training.x) + len(test.x)) == (list("abcd"), 6000)
    assert abs(test.sources["z4"].mean()) < 0.2
    *_, last = study.watch(data, **QUICK)
    assert last.scores.conditional_mcc <= last.floor[1]
    assert crl.load(last.model.to_bytes()).warnings[-1].code == "below-floor"


@pytest.mark.parametrize("empty", ["", ",,,"])
def test_estimates_stand_beside_their_ids_in_the_rows_of_the_file(empty):
    read = read_table(f'id,note,x,z_estimate\n7,"two\nlines",0.5,1.5\n{empty}\n9,b,,2.5\n12,c,1.5,3.5\n'.encode())
    found = estimates_table(lambda x: x.set_axis(["z"], axis=1) * 2, read, ["x"])
    assert found.drop(columns="note").to_csv(index=False).split() == [
        "id,z_estimate,z_estimate_new",
        "7,1.5,1.0",
        ",,",
        "9,2.5,",
        "12,3.5,3.0",
    ]


def test_sources_that_may_swap_names_are_named(collider):
    model = crl.train(collider.graph, collider.x, collider.observed, **QUICK)
    assert "which of 'z1', 'z3' is which" in model.caveats[0].replace(" and ", ", ")


@pytest.mark.parametrize("columns", [4, 6])
def test_a_table_in_other_units_is_noticed(collider, table, columns):
    x = table.iloc[:, :columns]
    model = crl.train(collider.graph, x, collider.observed, steps=1, starts=1, layers=1)
    assert model.mismatch(x) == model.mismatch(x[:60]) == model.mismatch(x[:3]) == []
    for other in (x * 100, x / 100, x + 50, x.assign(b=x["b"] * 100), x[:3] * 100):
        assert "unlike the one that the model was trained on" in model.mismatch(other)[0]
