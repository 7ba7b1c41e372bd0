import multiprocessing
import os
import sys
import threading

import pytest


@pytest.fixture(scope="session", autouse=True)
def data_folder(tmp_path_factory):
    """No test, and no server that one starts, may touch the user's own saved work."""
    os.environ["HIDDEN_CAUSES_DATA"] = str(tmp_path_factory.mktemp("data"))


class Threads:
    """Workers that are threads of this process: they start at once, and see what a test has patched."""

    def worker(self):
        from explorer.service.worker import Worker, serve

        here, there = multiprocessing.Pipe()
        threading.Thread(target=serve, args=(there,), daemon=True).start()
        return Worker(here, None)

    def close(self):
        pass


@pytest.fixture
def restart(tmp_path, monkeypatch):
    """Give pages a new pool and store on this test's folder, as a restart of the server would."""
    from explorer.service import codec
    from explorer.service.config import Config
    from explorer.service.pool import Pool
    from explorer.service.store import Store
    from explorer.shell import server

    monkeypatch.setattr(codec, "PACKAGES", codec.PACKAGES | {"tests"})
    pools = []

    def close():
        while pools:
            pools[0].close()
            pools.pop().store.close()

    def start(workers=None, present=lambda _: True, **config):
        close()
        pools.append(Pool(Store(Config(**{"folder": tmp_path / "data"} | config)), workers or Threads(), present))
        monkeypatch.setattr(server, "_pool", pools[0])
        return pools[0]

    yield start
    close()


@pytest.fixture
def pool(restart):
    return restart()


@pytest.fixture
def open_page(pool):
    """Run one page under Streamlit's AppTest, on a given workspace or a fresh one."""
    from streamlit.testing.v1 import AppTest

    from explorer import SITE
    from explorer.shell.workspace import Workspace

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
