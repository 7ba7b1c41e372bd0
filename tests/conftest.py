import multiprocessing
import os
import random
import sys
import tempfile
import threading

import numpy as np
import pytest
from hypothesis import HealthCheck, configuration, settings

settings.register_profile(
    "quick",
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=3000)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="mix this number into every seed, for other random draws")


def pytest_configure(config):
    """A test must hold on any seed. With --seed, each generator in this process draws something else."""
    config.addinivalue_line("markers", "own_seed: its draws must match stored ones, a lesson's or another process's")
    caches = tempfile.TemporaryDirectory()  # Hypothesis would keep them in the working directory.
    configuration.set_hypothesis_home_dir(caches.name)
    config.add_cleanup(caches.cleanup)
    if not (other := config.getoption("seed")):
        return
    default_rng, reseed, patch = np.random.default_rng, random.Random.seed, pytest.MonkeyPatch()

    def other_rng(seed=None):
        return default_rng([*np.ravel(seed), other, other] if isinstance(seed, int | np.integer | list) else seed)

    def other_seed(rng, seed=None):
        reseed(rng, None if seed is None else f"{seed} {other}")

    patch.setattr(np.random, "default_rng", other_rng)
    patch.setattr(random.Random, "seed", other_seed)
    config.add_cleanup(patch.undo)


def pytest_runtest_setup(item):
    if item.config.getoption("seed") and item.get_closest_marker("own_seed"):
        pytest.skip("it needs the draws of its own seed")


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
