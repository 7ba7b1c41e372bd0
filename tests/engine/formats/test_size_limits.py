"""Input past a limit is refused before it is read, and the message names the limit."""

import io
import zipfile

import pytest

from engine import InputError, crl, read_table
from engine.crl import storage
from engine.formats import limits
from engine.formats.tables import sheet


@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), ("\r", "utf-8"), ("\r\n", "utf-16")])
@pytest.mark.parametrize("limit", [{"ROWS": 1000}, {"CELLS": 2000}])
def test_one_row_too_many_is_refused_before_the_rows_are_collected(monkeypatch, end, encoding, limit):
    def table(rows):
        lines = ["a,b", *(f"{row}.5,{row % 7}" for row in range(rows))]
        if "CELLS" in limit:
            lines = ["Wave 1", "", *lines, "", "Source: a survey"]
        return end.join([*lines, ""]).encode(encoding)

    monkeypatch.setattr(limits, *next(iter(limit.items())))
    assert len(read_table(table(1000)).frame) == 1000
    monkeypatch.delattr(sheet, "_collect")
    with pytest.raises(InputError, match="the limit"):
        read_table(table(1001))


def test_an_oversized_model_is_called_so(monkeypatch, tmp_path):
    monkeypatch.setattr(storage, "MAX_BYTES", 1_000_000)
    (tmp_path / "large.npz").write_bytes(bytes(1_000_001))
    swelling = io.BytesIO()
    with zipfile.ZipFile(swelling, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("weights.npy", bytes(2_000_000))
    for source in (tmp_path / "large.npz", swelling.getvalue()):
        with pytest.raises(InputError, match="larger than the limit of 1 MB"):
            crl.load(source)
