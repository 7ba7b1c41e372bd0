"""What can be checked of other systems and Pythons from any one of them."""

import ast
import os
import shutil
import subprocess
import sys

import pytest
from packaging.specifiers import SpecifierSet

import check_system
from check_system import NEWEST_PYTHON, OLDEST_PYTHON, obstacle
from tests.test_project import PROJECT, ROOT, SOURCES


@pytest.mark.parametrize(
    ("computer", "said"),
    [
        (((3, 11), "Linux", "x86_64", "2.28"), ""),
        (((3, 14), "Darwin", "arm64", "23.0.0"), ""),
        (((3, 13), "Windows", "win-amd64", "2022Server"), ""),
        (((3, 15), "Windows", "win-amd64", "11"), "py -3.14"),
        (((3, 9), "Darwin", "arm64", "24.1.0"), "Python 3.11 to 3.14, and this is Python 3.9"),
        (((3, 12), "Darwin", "arm64", "22.6.0"), "macOS before 14"),
        (((3, 12), "Darwin", "x86_64", "24.1.0"), "Intel Macs"),
        (((3, 12), "Windows", "win-arm64", "11"), "64-bit Python"),
        (((3, 12), "Linux", "x86_64", ""), "glibc 2.28"),
    ],
)
def test_a_computer_without_a_wheel_of_torch_is_told_why(computer, said):
    assert said in obstacle(*computer)
    assert bool(obstacle(*computer)) == bool(said)


def test_the_check_the_package_and_the_readme_agree():
    pins, readme = ((ROOT / name).read_text(encoding="utf-8") for name in ("requirements.txt", "README.md"))
    assert f"torch=={check_system.TORCH}\n" in pins, "Compare check_system.py with the new torch's list of wheels."
    admitted = [(3, minor) for minor in range(30) if f"3.{minor}" in SpecifierSet(PROJECT["requires-python"])]
    assert (admitted[0], admitted[-1]) == (OLDEST_PYTHON, NEWEST_PYTHON)
    assert f"Python 3.{OLDEST_PYTHON[1]} to 3.{NEWEST_PYTHON[1]}" in readme.split("\n## ")[0]
    assert readme.index("py check_system.py") < readme.index("py -m venv")


@pytest.mark.skipif(os.name != "posix" or not shutil.which("make"), reason="the Makefile needs make and a POSIX shell")
def test_make_stops_before_it_creates_anything(tmp_path):
    for name in ("Makefile", "check_system.py", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    later = "import runpy, sys; sys.version_info = (3, 15); runpy.run_path(sys.argv[1], run_name='__main__')"
    command = ["make", "run", f'PYTHON="{sys.executable}" -c "{later}"']
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode
    assert "this is Python 3.15" in done.stderr
    assert len(list(tmp_path.iterdir())) == 4


def test_the_source_names_the_encoding_of_every_text_file():
    """Windows would otherwise use its own, which differs by country."""
    for path in SOURCES:
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and "encoding" not in [keyword.arg for keyword in call.keywords]:
                name, modes = ast.unparse(call.func), [getattr(argument, "value", "") for argument in call.args]
                is_text = name.endswith(".read_text") or (name.endswith(".write_text") and call.args)
                assert not is_text, (path, call.lineno)
                assert name != "open" or {"rb", "wb", "ab"} & set(modes), (path, call.lineno)
