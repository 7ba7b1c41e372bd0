"""Rules that hold across the project: which way imports run, what they load, and that each is declared."""

import ast
import doctest
import graphlib
import importlib
import inspect
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from explorer.shell.navigation import PAGES

ROOT = Path(__file__).parents[1]
LAYERS = ["app", "pages", "explorer", "engine"]
ENGINE_LAYERS = [
    *("core", "drawing", "simulation", "formats", "samples"),
    *("gin", "polingam", "sem", "search", "auxiliary", "effects", "crl"),
    *("evaluation", "teaching", "homework"),
]
SOURCES = [ROOT / "app.py", *(path for layer in LAYERS[1:] for path in sorted((ROOT / layer).rglob("*.py")))]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def distribution(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def test_imports_run_one_way():
    for path in SOURCES:
        name = module_name(path)
        forbidden = set(LAYERS[: LAYERS.index(name.split(".")[0])])
        forbidden |= {"streamlit", "plotly", "pyvis"} if name.startswith("engine") else set()
        forbidden |= set() if name.startswith("engine.crl") else {"torch", "FrEIA"}
        assert not forbidden.intersection(imports(path)), name


def test_no_modules_of_the_service_import_one_another_even_for_their_types():
    def used(path):
        found = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom))
        return {name for node in found for name in (node.module, *(f"{node.module}.{one.name}" for one in node.names))}

    needs = {module_name(path): used(path) for path in (ROOT / "explorer" / "service").glob("[a-z]*.py")}
    order = [name for name in graphlib.TopologicalSorter(needs).static_order() if name in needs]
    assert order[-1] == "explorer.service.pool"


def from_engine(path):
    """Each (module, name) that a file takes from the engine, whether by import or as an attribute of a module."""
    tree, modules = ast.parse(path.read_text(encoding="utf-8")), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in (alias for alias in node.names if alias.name.split(".")[0] == "engine"):
                modules[alias.asname or "engine"] = alias.name if alias.asname else "engine"
                yield alias.name, None
        elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "engine":
            for alias in node.names:
                modules[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                yield node.module, alias.name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and (home := modules.get(getattr(node.value, "id", None))):
            parent, _, name = home.rpartition(".")
            if not parent or inspect.ismodule(getattr(importlib.import_module(parent), name, sys)):
                yield home, node.attr


def is_public(module, name):
    """The engine's own packages are public, and below them only what an `__all__` lists."""
    parts = [*module.split("."), *filter(None, [name])]
    return all(
        (depth == 1 and part in ENGINE_LAYERS) or part in importlib.import_module(".".join(parts[:depth])).__all__
        for depth, part in enumerate(parts[1:], 1)
    )


def test_the_app_uses_only_the_engines_public_names():
    app = [path for path in SOURCES if not module_name(path).startswith("engine")]
    used = {(module_name(path), *taken) for path in app for taken in from_engine(path)}
    assert ("explorer.train.work", "engine.crl.study", "watch") in used
    assert not is_public("engine.sem.fitting", "fit")
    assert sorted(use for use in used if not is_public(*use[1:])) == []


def test_each_package_of_the_engine_uses_only_those_before_it():
    assert {path.parent.name for path in (ROOT / "engine").glob("*/__init__.py")} < set(ENGINE_LAYERS)
    for path in SOURCES:
        top, *inner = module_name(path).split(".")
        if top == "engine" and inner and inner[0] in ENGINE_LAYERS:
            used = {f"{module}.{name}".split(".")[1] for module, name in from_engine(path)}
            assert used.isdisjoint(ENGINE_LAYERS[ENGINE_LAYERS.index(inner[0]) + 1 :]), path


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import engine; [getattr(engine, name) for name in engine.__all__]", ["streamlit", "torch"]),
        ("import engine; engine.formats.write_graph, engine.polingam.drive, engine.sem.advise", ["streamlit", "torch"]),
        ("from explorer.cli import _parser; _parser()", ["streamlit", "torch"]),
        ("import engine; engine.adjustment_sets, engine.effects.identify", ["engine.sem"]),
        ("import app", ["torch"]),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, unwanted):
    report = f"import sys; print([name for name in {unwanted} if name in sys.modules])"
    done = subprocess.run([sys.executable, "-c", f"{code}\n{report}"], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


def test_every_imported_library_is_declared():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    declared = set(map(distribution, [*PROJECT["dependencies"], *extras]))
    providers = packages_distributions()
    libraries = {name for path in SOURCES for name in imports(path)} - set(sys.stdlib_module_names) - set(LAYERS)
    assert not [name for name in libraries if declared.isdisjoint(map(distribution, providers[name]))]


def test_every_dependency_is_pinned():
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pinned = {distribution(line) for line in lines if "==" in line}
    assert pinned == set(map(distribution, PROJECT["dependencies"]))


def test_every_page_is_in_the_navigation():
    assert {path.stem for path in (ROOT / "pages").glob("*.py")} == set(PAGES)


@pytest.mark.parametrize("name", [module_name(path) for path in SOURCES if ">>> " in path.read_text(encoding="utf-8")])
def test_docstring_examples(name):
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted
    assert not result.failed
