import sys

import pytest


@pytest.fixture
def open_page():
    """Run one page under Streamlit's AppTest, on a given workspace or a fresh one."""
    from streamlit.testing.v1 import AppTest

    from explorer import SITE
    from explorer.workspace import Workspace

    def run(name, ws=None):
        page = AppTest.from_file(SITE / "pages" / f"{name}.py", default_timeout=120)
        page.session_state["workspace"] = ws or Workspace()
        page.run()
        assert not page.exception
        return page

    return run


@pytest.fixture(autouse=True)
def keep_main_module():
    """AppTest leaves its page as `__main__`, which any process spawned by a later test would run."""
    main = sys.modules["__main__"]
    yield
    sys.modules["__main__"] = main
