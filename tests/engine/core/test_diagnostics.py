import copy
import json
import pickle

import pytest

from engine import Diagnostic
from explorer.service import codec


def stored(value):
    packed = codec.pack(value).made()
    return codec.unpack(packed.root, packed.parts.__getitem__)


@pytest.mark.parametrize("carry", [stored, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_diagnostic_keeps_its_code_on_the_way_to_a_page(carry):
    said = carry(Diagnostic("Dropped 2 rows.", "rows-dropped", "note", ["a", "b"]))
    assert (said, said.code, said.severity, said.columns) == ("Dropped 2 rows.", "rows-dropped", "note", ("a", "b"))
    assert json.dumps([said]) == '["Dropped 2 rows."]'
