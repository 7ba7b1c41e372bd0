import pytest
from streamlit.testing.v1 import AppTest


@pytest.fixture
def page(pool):
    def script():
        from explorer.widgets.table_input import table_input

        table_input("t")

    return AppTest.from_function(script, default_timeout=120).run()


def upload(page, text):
    page.file_uploader(key="t.file").set_value(("mine.csv", text.encode(), "text/csv")).run()
    assert not page.exception


def chosen(page):
    return page.session_state["workspace"].table.described.frame.fillna(0).to_dict("list")


def test_columns_are_picked_and_the_pick_survives_a_new_reading(page):
    upload(page, "a,b,c\n1.5,2,5\n2.5,3,refused\n0.5,7,6")
    assert list(chosen(page)) == ["a", "b"]
    assert "refused" in page.warning[0].value
    page.multiselect(key="t.columns").set_value(["b"]).run()
    page.multiselect(key="t.missing").set_value(["refused"]).run()
    assert chosen(page) == {"b": [2, 3, 7], "c": [5, 0, 6]}


def test_an_ambiguous_file_waits_for_the_answer(page):
    upload(page, "a;b\n1.234;5\n2.500;7")
    assert page.session_state["workspace"].table.sample == "holzinger_swineford"
    assert "could be" in page.warning[0].value
    page.selectbox(key="t.decimal").set_value(",").run()
    assert chosen(page) == {"a": [1234, 2500], "b": [5, 7]}


def test_a_bad_option_or_file_keeps_the_last_good_table(page):
    upload(page, "a,b\n1,2\n3,5")
    page.number_input(key="t.header").set_value(9).run()
    assert "blank or absent" in page.error[0].value
    assert chosen(page) == {"a": [1, 3], "b": [2, 5]}
    upload(page, "only,words\nin,here")
    assert "No column holds only numbers" in page.error[0].value
    assert chosen(page) == {"a": [1, 3], "b": [2, 5]}
