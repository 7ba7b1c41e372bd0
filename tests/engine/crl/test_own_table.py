"""A user's own table, in and out."""

import numpy as np
import pandas as pd
import pytest

from engine import crl, read_table
from engine.crl.tables import estimates_table, naming_caveats, split_table


@pytest.fixture
def table(collider):
    return pd.DataFrame(collider.x, columns=list("abcd")).join(collider.observed)


@pytest.mark.parametrize("ids", [np.arange(6000) * 3, np.random.default_rng(0).permutation(6000), np.arange(6000) // 9])
def test_an_id_stays_out_of_x_whatever_its_name(collider, table, ids):
    assert list(split_table(collider.graph, table.assign(sample=ids), {})[0]) == list("abcd")


def test_counts_are_not_taken_for_ids(collider, table):
    assert list(split_table(collider.graph, (table * 1e7).round(), {})[0]) == list("abcd")


def test_an_id_that_is_put_into_x_is_remarked_on(collider, table):
    x = table[list("abcd")].assign(sample=np.random.default_rng(0).random(6000))
    model = crl.train(collider.graph, x, collider.observed, steps=1, starts=1, layers=1)
    assert "In x, 'sample' is unrelated to every other column" in model.warnings[0]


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
    assert "which of 'z1', 'z3' is which" in naming_caveats(collider.graph)[0].replace(" and ", ", ")


@pytest.mark.parametrize("columns", [4, 6])
def test_a_table_in_other_units_is_noticed(collider, table, columns):
    x = table.iloc[:, :columns]
    model = crl.train(collider.graph, x, collider.observed, steps=1, starts=1, layers=1)
    assert model.mismatch(x) == model.mismatch(x[:60]) == model.mismatch(x[:3]) == []
    for other in (x * 100, x / 100, x + 50, x.assign(b=x["b"] * 100), x[:3] * 100):
        assert "unlike the one that the model was trained on" in model.mismatch(other)[0]
