"""Write a job's arguments and results as JSON and Arrow, with no pickle.

A value becomes a JSON tree. Tables, large arrays and bytes go beside it as parts, named by a digest of its content.
So a table that many values hold is stored once. Reading builds objects of this project's classes field by field, and
calls none of their methods. The tree names classes and fields, so only the code that wrote it may read it.
"""

import base64
import dataclasses
import enum
import hashlib
import importlib
import io
import json
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

PACKAGES = {"engine", "explorer"}
"""Only their classes and functions can be named."""

Part = bytes | Callable[[], bytes]
"""Bytes, or the way to make them should the store lack them."""

_INLINE_BYTES = 32_000
_PLAIN = (type(None), bool, int, float, str)
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "list": list, "set": set, "frozenset": frozenset}
_frame_digests: dict[int, str] = {}


@dataclass(frozen=True)
class File:
    """A file in a lasting format. One in a run's result or last snapshot stays in "My work" when the app is updated."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Packed:
    root: str
    """The part that holds the tree."""
    parts: dict[str, Part]
    files: dict[str, str]
    """The part of each `File` in the value, by its name."""

    def made(self) -> "Packed":
        return Packed(self.root, {name: made(part) for name, part in self.parts.items()}, self.files)


def made(part: Part) -> bytes:
    return part if isinstance(part, bytes) else part()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def pack(value: object) -> Packed:
    writer = _Writer(share=True)
    text = json.dumps(writer.tree(value), separators=(",", ":")).encode()
    return Packed(writer.part(text), writer.parts, writer.files)


def unpack(root: str, fetch: Callable[[str], bytes]) -> Any:
    return _Reader(fetch).value(json.loads(fetch(root)))


def digest_and_cells(value: object) -> tuple[str, int]:
    """A digest that equal values share, and the cells of the largest table or array in the value."""
    writer = _Writer(share=False)
    return digest(json.dumps(writer.tree(value)).encode()), writer.cells


def frame_digest(frame: pd.DataFrame) -> str:
    """Equal for equal cells, labels and types. It is worked out once, so the frame must not change in place."""
    if (known := _frame_digests.get(id(frame))) is None:
        found = hashlib.sha256(repr((list(frame.columns), list(map(repr, frame.dtypes)), frame.shape)).encode())
        for _, column in frame.items():
            numbers = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
            cells = column if numbers else pd.util.hash_pandas_object(column.astype(str), index=False)
            found.update(np.ascontiguousarray(cells.to_numpy()).data)
        known = _frame_digests[id(frame)] = found.hexdigest()
        weakref.finalize(frame, _frame_digests.pop, id(frame), None)
    return known


def name_of(thing: Any) -> str:
    if thing.__module__.partition(".")[0] not in PACKAGES or "<" in thing.__qualname__:
        raise TypeError(
            f"A job cannot hold {thing!r}. Use data, and module-level classes and functions of the project."
        )
    return f"{thing.__module__}:{thing.__qualname__}"


def named(name: str) -> Any:
    module, _, path = name.partition(":")
    if module.partition(".")[0] not in PACKAGES:
        raise TypeError(f"'{name}' is not of this project.")
    found: Any = importlib.import_module(module)
    for step in path.split("."):
        found = getattr(found, step)
    name_of(found)
    return found


class _Writer:
    """With `share`, an object that occurs twice is written once: the steps of a search repeat their graphs."""

    def __init__(self, share: bool) -> None:
        self.share = share
        self.parts: dict[str, Part] = {}
        self.files: dict[str, str] = {}
        self.cells = 0
        self._seen: dict[int, tuple[int, object]] = {}

    def part(self, data: bytes) -> str:
        self.parts[name := digest(data)] = data
        return name

    def tree(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind in (tuple, list):
            return [kind.__name__, *map(self.tree, value)]
        if kind in (set, frozenset):
            return [kind.__name__, *map(self.tree, sorted(value, key=repr))]
        if id(value) in self._seen:
            return ["again", self._seen[id(value)][0]]
        tree = self._compound(value)
        if self.share:
            self._seen[id(value)] = len(self._seen), value
        return tree

    def _compound(self, value: Any) -> list[Any]:
        if isinstance(value, np.generic | np.ndarray):
            return ["scalar" if isinstance(value, np.generic) else "array", *self._array(np.asarray(value))]
        if isinstance(value, pd.DataFrame):
            return self._frame(value)
        if isinstance(value, pd.Series):
            return ["series", self._frame(value.to_frame(0)), self.tree(value.name)]
        if isinstance(value, pd.Index):
            return self._index(value)
        if isinstance(value, bytes):
            return ["bytes", self.part(value)]
        if isinstance(value, range | slice):
            return [type(value).__name__, *map(self.tree, (value.start, value.stop, value.step))]
        if value is pd.NA:
            return ["gap"]
        if isinstance(value, type | FunctionType):
            return ["name", name_of(value)]
        if isinstance(value, Mapping) and not dataclasses.is_dataclass(value):
            return ["dict", *(self.tree(half) for item in value.items() for half in item)]
        name = name_of(type(value))
        if isinstance(value, enum.Enum):
            return ["member", name, value.name]
        if isinstance(value, File):
            self.files[value.name] = self.part(value.data)
        bases: tuple[Any, ...] = (tuple, int, float)
        base = next((kind(value) for kind in bases if isinstance(value, kind)), None)
        if isinstance(value, str | Exception):
            base = str.__str__(value) if isinstance(value, str) else value.args
        return ["object", name, self.tree(base), {key: self.tree(item) for key, item in _fields(value).items()}]

    def _array(self, array: Any) -> list[Any]:
        self.cells = max(self.cells, array.size)
        if array.dtype.hasobject:
            return ["objects", array.shape, self.tree(array.ravel().tolist())]
        file = io.BytesIO()
        np.save(file, array, allow_pickle=False)
        if array.nbytes < _INLINE_BYTES:
            return ["inline", base64.b64encode(file.getvalue()).decode()]
        return ["part", self.part(file.getvalue())]

    def _frame(self, frame: pd.DataFrame) -> list[Any]:
        self.cells = max(self.cells, frame.size)
        self.parts[name := frame_digest(frame)] = partial(_arrow, frame)
        mixed = {place: frame.iloc[:, place].tolist() for place, kind in enumerate(frame.dtypes) if _mixed(kind)}
        return ["frame", name, self._index(frame.index), self._index(frame.columns), self.tree(list(mixed.items()))]

    def _index(self, index: "pd.Index[Any]") -> list[Any]:
        labels: Any
        if isinstance(index, pd.RangeIndex):
            labels = range(index.start, index.stop, index.step)
        else:
            labels = index.to_numpy() if index.dtype.kind in "iufM" else index.tolist()
        return ["index", self.tree(labels), self.tree(list(index.names))]


def _mixed(kind: object) -> bool:
    """Arrow holds one type a column, so a column of Python objects goes into the tree."""
    return kind == np.dtype(object)


def _arrow(frame: pd.DataFrame) -> bytes:
    typed = [place for place, kind in enumerate(frame.dtypes) if not _mixed(kind)]
    table = pa.Table.from_pandas(frame.iloc[:, typed].set_axis(list(map(str, typed)), axis=1), None, False, nthreads=1)
    file = io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table)
    return file.getvalue()


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {entry.name: getattr(value, entry.name) for entry in dataclasses.fields(value)}
    slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()) if name[:2] != "__")
    held = {name: getattr(value, name) for name in slots} | getattr(value, "__dict__", {})
    return {key: item for key, item in held.items() if not isinstance(getattr(type(value), key, None), cached_property)}


class _Reader:
    def __init__(self, fetch: Callable[[str], bytes]) -> None:
        self.fetch = fetch
        self._seen: list[Any] = []

    def value(self, tree: Any) -> Any:
        if type(tree) is not list:
            return tree
        tag, *rest = tree
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](map(self.value, rest))
        if tag == "again":
            return self._seen[rest[0]]
        self._seen.append(found := self._compound(tag, rest))
        return found

    def _compound(self, tag: str, rest: list[Any]) -> Any:
        match tag:
            case "object":
                return self._object(*rest)
            case "dict":
                halves = map(self.value, rest)
                return dict(zip(halves, halves, strict=True))
            case "array":
                return self._array(*rest)
            case "scalar":
                return self._array(*rest)[()]
            case "frame":
                return self._frame(*rest)
            case "series":
                return self._frame(*rest[0][1:])[0].rename(self.value(rest[1]))
            case "index":
                return self._index(*rest)
            case "bytes":
                return self.fetch(rest[0])
            case "range" | "slice":
                return (range if tag == "range" else slice)(*map(self.value, rest))
            case "gap":
                return pd.NA
            case "name":
                return named(rest[0])
            case "member":
                return named(rest[0])[rest[1]]
        raise ValueError(f"No value is written as '{tag}'.")

    def _object(self, name: str, base: Any, fields: dict[str, Any]) -> Any:
        kind, content = named(name), self.value(base)
        found: Any
        if issubclass(kind, Exception):
            found = Exception.__new__(kind, *content)
        else:
            found = object.__new__(kind) if content is None else type(content).__new__(kind, content)
        for key, item in fields.items():
            object.__setattr__(found, key, self.value(item))
        return found

    def _array(self, form: str, *rest: Any) -> Any:
        if form == "objects":
            return np.fromiter(self.value(rest[1]), object).reshape(rest[0])
        data = base64.b64decode(rest[0]) if form == "inline" else self.fetch(rest[0])
        return np.load(io.BytesIO(data), allow_pickle=False)

    def _frame(self, part: str, rows: list[Any], columns: list[Any], mixed: list[Any]) -> pd.DataFrame:
        index, names = self._index(*rows[1:]), self._index(*columns[1:])
        frame: pd.DataFrame = pa.ipc.open_stream(self.fetch(part)).read_all().to_pandas(use_threads=False)
        frame = frame.set_axis(index) if frame.shape[1] else pd.DataFrame(index=index)
        for place, cells in self.value(mixed):
            frame.insert(place, str(place), pd.Series(cells, index, dtype=object))
        return frame.set_axis(names, axis=1)

    def _index(self, labels: Any, names: Any) -> "pd.Index[Any]":
        labels, names = self.value(labels), self.value(names)
        if len(names) > 1:
            return pd.MultiIndex.from_tuples(labels, names=names)
        index: pd.Index[Any] = pd.Index(labels, name=names[0], tupleize_cols=False)
        return index
