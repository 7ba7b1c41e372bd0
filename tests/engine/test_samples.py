import pytest

from engine import InputError, samples


def test_the_catalogue_lists_every_file():
    assert {path.stem for path in (samples.FOLDER / "graphs").iterdir()} == {e.name for e in samples.examples()}
    assert {path.stem for path in (samples.FOLDER / "tables").glob("*.csv")} == {t.name for t in samples.tables()}


def test_examples_come_in_two_kinds():
    crl = {example.name for example in samples.examples("crl")}
    assert crl == {"crl_fig1a", "crl_fig1b", "crl_fig1c", "crl_classes", "crl_flow", "crl_pendulum"}
    assert len(samples.examples("discovery")) + len(crl) == len(samples.examples())
    assert all(example.graph.edges and example.teaches.endswith(".") for example in samples.examples())


@pytest.mark.parametrize("table", samples.tables(), ids=lambda table: table.name)
def test_a_table_has_what_its_entry_names(table):
    assert {*table.columns, *table.labels, *filter(None, [table.group])} <= set(table.frame)
    assert table.model is None or set(table.model.measured) == set(table.columns)
    assert table.credit


def test_holzinger_swineford_is_whole():
    table = samples.table("holzinger_swineford")
    assert table.frame.shape == (301, 15)
    assert len(table.frame[list(table.columns)].dropna()) == 301
    assert table.frame["school"].value_counts().to_dict() == {"Pasteur": 156, "Grant-White": 145}
    assert table.frame["x1"].mean() == pytest.approx(4.936, abs=5e-4)
    assert (table.labels["x4"], table.labels["x6"]) == ("Paragraph comprehension", "Word meaning")
    assert len(table.model.bidirected) == 3


@pytest.mark.parametrize(("look_up", "offered"), [(samples.example, "case2"), (samples.table, "holzinger_swineford")])
def test_an_unknown_name_lists_the_known_ones(look_up, offered):
    with pytest.raises(InputError, match=f"'nothing'.*'{offered}'"):
        look_up("nothing")
