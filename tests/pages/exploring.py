"""What the tests of Explore data share."""

import html
import json
import re

from streamlit.testing.v1.element_tree import Block

from explorer.explore.report.document import html_report
from explorer.shell.workspace import Workspace
from explorer.study import Kept, Study, StudyTable

HS = StudyTable.from_sample("holzinger_swineford")
PLACES = [
    *(f"table/{part}" for part in ("columns", "look", "file")),
    *(f"graph/{part}" for part in ("graph", "known", "method", "links", "rivals", "stability", "tests")),
    *(f"model/{part}" for part in ("model", "estimates", "changes", "paper", "groups", "compare")),
    *("effect/", "report/report"),
]


def on_table(table, **more):
    """A workspace on a table, or on a study."""
    return Workspace(kept=Kept(table if isinstance(table, Study) else Study.of(table)), **more)


def settled(page):
    """Run the page again until none of its jobs is left."""
    while True:
        before = dict(page.session_state["jobs"]) if "jobs" in page.session_state else {}
        assert all(job.wait(120) for job in before.values())
        assert not page.run().exception
        if "jobs" not in page.session_state or page.session_state["jobs"] == before:
            return page


def go(page, place):
    view, _, part = place.partition("/")
    page.session_state["workspace"].settings |= {"explore.view": view, "explore.part": part}
    return settled(page.run())


def press(page, label):
    next(button for button in page.button if button.label.replace("\\", "").startswith(label)).click().run()
    return settled(page)


def study_of(page):
    return page.session_state["workspace"].study


def changed(page, how, *arguments, **parts):
    page.session_state["workspace"].kept.change(lambda study: how(study, *arguments, **parts))
    return settled(page.run())


def typed(page, text):
    go(page, "model/model").text_area[0].set_value(text)
    return press(page, "Fit it")


def words_on(page):
    """All that the page shows, with the data of its figures, less Markdown's escapes."""
    found = []
    for element in page.main:
        if element.type == "bidi_component":
            found.append(json.dumps(json.loads(element.proto.json), ensure_ascii=False))
        elif element.type == "selectbox" and element.index is not None:
            found.append(element.options[element.index])
        elif not isinstance(element, Block):
            found += [getattr(element.proto, field, "") for field in ("body", "label", "captions")]
    return re.sub("[\\\\\u2060]", "", "\n".join(map(str, found)))


def cells_on(page):
    return "\n".join(table.value.to_string() for table in page.dataframe)


def reported(page, monkeypatch):
    """The report as HTML, what it was made from, and the names that its Python leaves."""
    gathered, names = [], {}
    monkeypatch.setattr("explorer.explore.report.view.html_report", lambda findings: gathered.append(findings) or "-")
    go(page, "report/report")
    report = html_report(gathered[-1])
    exec(html.unescape(re.search(r'<pre id="python">(.*?)</pre>', report, re.S)[1]), names)
    return report, gathered[-1], names
