"""What version 0.1 offered is still there. A line of released-names.txt is a module, then the names that it listed."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from engine import Graph, compare, simulate

RELEASED = [line.split() for line in Path(__file__).with_name("released-names.txt").read_text().splitlines()]


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line[0])
def test_every_released_name_imports_from_its_released_path(line):
    module = importlib.import_module(line[0])
    assert [name for name in line[1:] if not hasattr(module, name)] == []


def test_an_old_path_gives_the_same_objects_and_hides_no_function():
    code = """
import engine, engine.metrics
from engine.simulate import NOISES, simulate
from engine import layout
assert engine.simulate is simulate and engine.graph.Graph is engine.Graph
assert engine.metrics.compare is engine.compare and layout is engine.drawing.layout
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_find_factors_still_gives_a_graph_from_a_table():
    truth = Graph(edges=[(f"F{k // 4}", f"x{k}") for k in range(8)], latents=["F0", "F1"])
    found = importlib.import_module("engine.sem.factors").find_factors(simulate(truth, 2000, kind="modest"))
    assert compare(found, truth).f1 == 1
