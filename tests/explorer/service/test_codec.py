"""What a job is given, and what it gives, comes back as it was."""

import json

import numpy as np
import pandas as pd
import pytest
from msgspec import msgpack

import engine
from engine import Graph, InputError, samples
from explorer.service import Spec, codec
from explorer.service import spec as specs
from tests.explorer import chores


def there_and_back(value):
    packed = codec.pack(value).made()
    return codec.unpack(packed.root, packed.parts.__getitem__)


@pytest.mark.parametrize(
    "value",
    [
        (None, True, 2**70, float("inf"), "\ud800 é", b"\0", range(2, 9)),
        {("a", "b"): [frozenset({1, 2}), {3}], 4: ("list", "again")},
        np.float32(0.1),
        [np.arange(6).reshape(2, 3).T, np.zeros((0, 2)), np.array(["a", "bé"]), np.array([None, (1,)], object)],
        np.array(["2024-02-29"], "datetime64[D]"),
        Graph(edges=[("L", "a")], latents="L", positions={"a": (1, 2)}),
    ],
    ids=type,
)
def test_values_keep_their_types(value):
    assert repr(there_and_back(value)) == repr(value)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": [0.1, np.nan], 3: [1, 2**60], "mixed": [(1, 2), "x"], "text": ["é", None]}, ["p", "q"]),
        pd.DataFrame({"kind": pd.Categorical([3, 1], [3, 2, 1], True), "n": pd.array([1, None], "Int64")}),
        pd.DataFrame(np.eye(2), pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["x", "y"]), ["c", "c"]),
        pd.DataFrame(index=pd.Index([5, 2], name="row")),
    ],
)
def test_tables_keep_their_labels_and_types(frame):
    pd.testing.assert_frame_equal(there_and_back(frame), frame)
    for _, column in frame.items():
        pd.testing.assert_series_equal(there_and_back(column), column)


def test_a_search_and_an_error_come_back_whole():
    frame = engine.simulate(samples.example("case1").graph, 500)
    found = engine.discover(frame, mode="paper")
    back, error = there_and_back((found, InputError("No.")))
    assert codec.digest_and_cells(back) == codec.digest_and_cells(found)
    assert (back.graph, [step.why for step in back.steps]) == (found.graph, [step.why for step in found.steps])
    assert (type(error), str(error)) == (InputError, "No.")


def test_only_the_projects_own_code_can_be_named():
    for foreign in (json.dumps, lambda: 0, json.JSONDecoder()):
        with pytest.raises(TypeError, match="cannot hold"):
            codec.pack(foreign)
    for name in ("os:getcwd", "engine.core.parallel:os.getcwd"):
        with pytest.raises(TypeError):
            codec.unpack("", lambda _, name=name: msgpack.encode(["name", name]))


def test_a_key_follows_the_cells_the_arguments_and_the_code(pool, monkeypatch):
    def key(cell=1.0, column="a", function=chores.square, **options):
        return Spec(function, pd.DataFrame({column: [0.0, cell]}), **options).key

    assert key(x=1, y=2) == key(y=2, x=1)
    keys = [key(), key(cell=1 + 1e-15), key(column="b"), key(function=chores.fail), key(x=1), key(x=True)]
    monkeypatch.setattr(specs, "code_version", lambda: "next")
    assert len({*keys, key()}) == 7
