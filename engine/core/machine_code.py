"""Keep compiled functions on disk, each with a digest of its own bytes and of all the source that went into it.

Numba's own cache notices a change only in the function's file, though the machine code also holds the functions and
constants that it takes from others. It also fails on a damaged file. Here a stale, damaged or half-written file does
not match its digest, and the function is compiled again.
"""

import ast
import contextlib
import hashlib
import importlib.util
import inspect
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

_SEAL_BYTES = hashlib.sha256().digest_size


class SealedCache(NullCache):
    """Takes the place of a dispatcher's cache. Numba still chooses the folder, and raises if none can be written."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._numba, self._name = CompileResultCacheImpl(function), function.__qualname__
        self._file = Path(inspect.getfile(function))
        root = self._file.parents[function.__module__.count(".") + (self._file.stem == "__init__")]
        self._source = repr((numba.__version__, np.__version__, _digests(self._file, root))).encode()

    def load_overload(self, sig: object, target_context: Any) -> Any:
        target_context.refresh()
        try:
            kept = self._path(sig, target_context.codegen()).read_bytes()
        except OSError:
            return None
        seal, code = kept[:_SEAL_BYTES], kept[_SEAL_BYTES:]
        return self._numba.rebuild(target_context, pickle.loads(code)) if seal == self._seal(code) else None

    def save_overload(self, sig: object, cres: Any) -> None:
        if self._numba.check_cachable(cres):
            code = dumps(self._numba.reduce(cres))
            with contextlib.suppress(OSError):  # on a full disk this process goes on, and the next compiles again
                self._numba.locator.ensure_cache_path()
                self._path(sig, cres.codegen).write_bytes(self._seal(code) + code)

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self._source + code).digest()

    def _path(self, sig: object, codegen: Any) -> Path:
        """A file for each set of argument types, processor and Python. New source writes over the old one's."""
        variant = hashlib.sha256(repr((sig, codegen.magic_tuple(), sys.implementation.cache_tag)).encode()).hexdigest()
        return Path(self._numba.locator.get_cache_path(), f"{self._file.stem}.{self._name}.{variant[:16]}.nbc")


def _digests(file: Path, root: Path) -> list[str]:
    """Of the file, and of every file under `root` that it imports, however indirectly."""
    files = [file]
    for each in files:
        files += sorted(_read(each, root)[1].difference(files))
    return [_read(each, root)[0] for each in files]


@cache
def _read(file: Path, root: Path) -> tuple[str, set[Path]]:
    """A file's digest and imports. They are read once, as the code that runs stays the same through an update."""
    source, package, names = file.read_bytes(), ".".join(file.parent.relative_to(root).parts), []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    own = [root.joinpath(*name.split(".")) for name in names if name.split(".")[0] == package.split(".")[0]]
    paths = {path for stem in own for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()}
    return hashlib.sha256(source).hexdigest(), paths
