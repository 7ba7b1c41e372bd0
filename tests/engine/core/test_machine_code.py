"""Machine code is taken from the disk only while it is whole and its source is unchanged."""

import importlib
import sys

import pytest

from engine.core import machine_code
from engine.core.compiled import COMPILING, announcing

SOURCES = {
    "__init__": "",
    "constants": "STEP = 1",
    "unrelated": "STEP = 1",
    "helper": """
from engine.core.compiled import subroutine
from toy.constants import STEP

@subroutine
def moved(x):
    return x + STEP
""",
    "kernel": """
from engine.core.compiled import compiled
from . import helper

@compiled
def doubled(x):
    return 2 * helper.moved(x)
""",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (folder := tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python's own cache misses two edits in one second
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    return folder


def start():
    """The kernel, as a new process would import it."""
    machine_code._read.cache_clear()
    for name in [name for name in sys.modules if name.split(".")[0] == "toy"]:
        del sys.modules[name]
    return importlib.import_module("toy.kernel").doubled


def call(kernel, x=10):
    """Its value, and whether that took the compiler."""
    said = []
    with announcing(lambda _, message: said.append(message)):
        return kernel(x), COMPILING in said


def edit(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_each_type_of_argument_is_compiled_once(toy):
    assert [call(start(), x) for x in (10, 0.25, 10, 0.25)] == [(22, True), (2.5, True), (22, False), (2.5, False)]
    edit(toy / "unrelated.py", "1", "5")
    assert call(start()) == (22, False)


@pytest.mark.parametrize(
    ("module", "old", "new", "value"), [("kernel", "2", "3", 33), ("helper", "+", "-", 18), ("constants", "1", "5", 30)]
)
def test_a_change_to_any_source_is_compiled_in_place_of_the_old(toy, module, old, new, value):
    assert call(start()) == (22, True)
    edit(toy / f"{module}.py", old, new)
    assert [call(start()), call(start())] == [(value, True), (value, False)]
    assert len(list(toy.rglob("*.nbc"))) == 1


def test_what_a_process_compiles_after_an_update_does_not_pass_for_the_update(toy):
    running = start()
    edit(toy / "constants.py", "1", "5")
    assert [call(running), call(start())] == [(22, True), (30, True)]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[:200] + bytes(500) + data[700:]],
    ids=["empty", "cut short", "zeroed within"],
)
def test_a_damaged_file_is_rebuilt(toy, damage):
    call(start())
    (file,) = (toy / "__pycache__").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [call(start()), call(start())] == [(22, True), (22, False)]


def test_a_file_that_cannot_be_written_costs_only_time(toy):
    call(start())
    (file,) = (toy / "__pycache__").iterdir()
    file.unlink()
    file.mkdir()
    assert [call(start()), call(start())] == [(22, True), (22, True)]
