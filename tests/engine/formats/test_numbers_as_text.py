"""Where a file stores numbers, a text such as 5.188 has no delimiter's custom to follow."""

import io

import pandas as pd
import pytest

from engine import read_table
from engine.formats import ChoiceNeeded

STORED = [1.234, -0.05, 2.5e-07]
pytestmark = pytest.mark.parametrize(("mark", "other"), [".,", ",."])


def workbook(**columns):
    file = io.BytesIO()
    pd.DataFrame(columns).to_excel(file, index=False)
    return file.getvalue()


def values(data, **options):
    return read_table(data, **options).full.to_dict("list")


@pytest.mark.parametrize("beside", [[4, 9, 2], STORED])
@pytest.mark.parametrize("last", ["text", 12, 2.75])
def test_the_mark_is_asked_for_whatever_numbers_are_stored(mark, other, beside, last):
    data = workbook(a=[f"5{mark}188", f"3{mark}402", f"7{mark}000" if last == "text" else last], b=beside)
    for options in ({}, {"delimiter": ","}, {"delimiter": ";"}):
        with pytest.raises(ChoiceNeeded, match=f"row 2 of column 'a', '5[{mark}]188' could be") as asked:
            read_table(data, **options)
        assert asked.value.option == "decimal"
    assert values(data, decimal=mark) == {"a": [5.188, 3.402, 7 if last == "text" else last], "b": beside}
    assert values(data, decimal=other) == {"a": [5188, 3402, 7000 if last == "text" else last], "b": beside}


def test_other_text_in_the_column_settles_it(mark, other):
    for sure, expected in ((mark, 5.188), (other, 5188)):
        assert values(workbook(a=[f"5{mark}188", f"0{sure}5", 1.125], b=STORED))["a"] == [expected, 0.5, 1.125]


def test_other_text_in_the_file_settles_it(mark, other):
    for sure, expected in ((mark, 5.188), (other, 5188)):
        data = workbook(a=[f"5{mark}188", 4, 9], b=STORED, c=[f"0{sure}5", 3, 1], d=["low", 2.5, "odd"])
        assert values(data) == {"a": [expected, 4, 9], "b": STORED, "c": [0.5, 3, 1], "d": ["low", "2.5", "odd"]}


def test_stored_numbers_are_never_in_doubt(mark, other):
    columns = {"a": [5.188, 3.402, 120.125], "b": [4, 9, 2]}
    assert values(workbook(**columns)) == values(workbook(**columns), decimal=mark) == columns


def test_text_in_a_parquet_file_is_asked_about_too(mark, other):
    data = pd.DataFrame({"a": [f"5{mark}188", f"3{mark}402", f"7{mark}000"], "b": STORED}).to_parquet()
    with pytest.raises(ChoiceNeeded, match="could be"):
        read_table(data)
    assert values(data, decimal=other) == {"a": [5188, 3402, 7000], "b": STORED}
