"""Compiled code is loaded early, but never compiled without a word."""

import os
import subprocess
import sys

from engine.core.compiled import COMPILING, announcing, compiled


def test_compiling_is_announced_at_the_share_reached():
    namespace, said = {}, []
    exec("def double(x):\n    return 2 * x", namespace)  # with no file, it cannot have been cached
    double = compiled(namespace["double"])
    with announcing(lambda *words: said.append(words)) as progress:
        progress(0.4, "Working")
        assert (double(2), double(3)) == (4, 6)
    assert said == [(0.4, "Working"), (0.4, COMPILING)]


def test_loading_compiles_nothing(tmp_path):
    code = "from engine.search import load_compiled; load_compiled()"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*.nbc"))
