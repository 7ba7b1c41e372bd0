"""A cell may be as long as a row."""

import pytest

from engine import InputError, read_table
from engine.formats.limits import ROW_LENGTH


def table(cell, above=1):
    return ("a,remark,b\n" + "1.5,fine,2\n" * above + f"2.5,{cell},3\n3.5,good,7\n").encode()


@pytest.mark.parametrize("above", [0, 400])
@pytest.mark.parametrize(
    ("text", "quote"),
    [("x" * 131_073, ""), ("é" * (ROW_LENGTH - len("2.5,,3")), ""), ("one, two;\n" * 50_000 + "end", '"')],
    ids=["bare", "the longest row", "many lines"],
)
def test_a_long_cell_is_read_whole(text, quote, above):
    full = read_table(table(quote + text + quote, above)).full
    assert full[above:].to_dict("list") == {"a": [2.5, 3.5], "remark": [text, "good"], "b": [3, 7]}


def test_one_character_more_names_the_limit():
    with pytest.raises(InputError, match="Line 3 is longer than the limit of 1,000,000 characters"):
        read_table(table("x" * (ROW_LENGTH + 1 - len("2.5,,3"))))


@pytest.mark.parametrize("rows", [20_000, 100_000])
def test_an_unclosed_quote_is_named_however_much_follows(rows):
    with pytest.raises(InputError, match="Line 3 has a quote that is never closed"):
        read_table(table('"open') + b"4.5,again,8\n" * rows)
