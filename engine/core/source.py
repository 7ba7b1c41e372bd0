"""Tell whether two copies of the project hold the same code."""

import hashlib
import re
from functools import cache
from pathlib import Path

ENGINE = Path(__file__).parents[1]

_FILE = re.compile(r"\w[\w-]*\.(py|json|toml|csv|dag)")
"""The project's own files. The likes of `.DS_Store`, `._graph.py`, `graph.py~` and `graph copy.py` do not match."""
_FOLDER = re.compile(r"(?!__pycache__$|sample_data$|site$)\w+")
"""A wheel puts `sample_data` and `site` inside the packages, where a clone does not have them."""


@cache
def source_digest(*folders: Path) -> str:
    """A digest of the names and text of the code and data in these folders, or by default in the engine's.

    It is the same for a clone and a wheel, on any system and with either line ending. The files are read once, as the
    code that runs stays the same through an update.
    """
    digest = hashlib.sha256()
    for folder in folders or (ENGINE,):
        for parts in sorted(path.relative_to(folder).parts for path in _files(folder)):
            text = folder.joinpath(*parts).read_bytes().replace(b"\r\n", b"\n")
            digest.update(f"{folder.name}/{'/'.join(parts)} {len(text)}\n".encode() + text)
    return digest.hexdigest()


def _files(folder: Path) -> list[Path]:
    found = []
    for path in folder.iterdir():
        if path.is_dir():
            found += _files(path) if _FOLDER.fullmatch(path.name) else []
        elif _FILE.fullmatch(path.name):
            found.append(path)
    return found
