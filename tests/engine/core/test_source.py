"""The digest of the source changes with the code, and with nothing else."""

import shutil
import subprocess
import tomllib

import pytest

from engine.core import source_digest
from engine.core.source import ENGINE, _files

STRAYS = [".DS_Store", "._a.py", "a.py~", "a.py.orig", "#a.py#", "a copy.py", "Thumbs.db", "__pycache__/a.json"]


def package(folder, files):
    for name, text in files.items():
        (folder / "engine" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "engine" / name).write_bytes(text)
    return source_digest(folder / "engine")


def test_stray_files_and_line_endings_do_not_count(tmp_path):
    strays = dict.fromkeys([*STRAYS, ".ipynb_checkpoints/a-checkpoint.py"], b"other")
    assert package(tmp_path / "one", {"a.py": b"x\ny\n"}) == package(tmp_path / "two", {"a.py": b"x\r\ny\r\n"} | strays)


@pytest.mark.parametrize(
    "files", [{"a.py": b"y"}, {"b.py": b"x"}, {"inner/a.py": b"x"}, {"a.py": b"x", "weights.json": b""}]
)
def test_text_names_and_data_count(tmp_path, files):
    assert package(tmp_path / "one", {"a.py": b"x"}) != package(tmp_path / "two", files)


def test_a_wheel_has_the_digest_of_its_clone(tmp_path):
    root, ignore = ENGINE.parent, shutil.ignore_patterns("__pycache__")
    wheel = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["hatch"]["build"]["targets"]
    for source, place in (
        {name: name for name in wheel["wheel"]["packages"]} | wheel["wheel"]["force-include"]
    ).items():
        if (root / source).is_dir():
            shutil.copytree(root / source, tmp_path / place, ignore=ignore)
    assert source_digest(tmp_path / "engine") == source_digest()
    assert source_digest(tmp_path / "explorer") == source_digest(root / "explorer")


@pytest.mark.parametrize("name", ["engine", "explorer", "sample_data"])
def test_no_file_of_the_project_is_taken_for_a_stray(name):
    folder = ENGINE.parent / name
    if not (folder.parent / ".git").exists():
        pytest.skip("only git knows which files are the project's")
    tracked = subprocess.check_output(["git", "ls-files"], cwd=folder, encoding="utf-8").splitlines()
    left_out = {folder / file for file in tracked if (folder / file).exists()}.difference(_files(folder))
    assert {path.suffix for path in left_out} <= {".LICENSE", ".typed"}
