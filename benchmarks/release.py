"""Run code under an earlier commit's engine, or under the present one."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
RELEASE = "66e0d6d"


@contextlib.contextmanager
def checked_out(commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit, "engine", "sample_data"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        yield Path(folder)


def run_in(folder: Path, code: str, *arguments: object) -> Any:
    """What the code prints, as JSON. It runs in a process of its own, with the engine in `folder`."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)}))
