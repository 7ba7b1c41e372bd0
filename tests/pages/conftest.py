import pytest

from tests.pages.exploring import HS, on_table, settled


@pytest.fixture
def explore(open_page):
    """Open Explore data at a place such as "model/groups", on a table or a study."""

    def show(place="graph", table=HS, **settings):
        view, _, part = place.partition("/")
        return settled(
            open_page("explore", on_table(table, settings={"explore.view": view, "explore.part": part, **settings}))
        )

    return show
