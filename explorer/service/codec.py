"""Write a job's arguments and results as MessagePack and Arrow, with no pickle.

`_split` takes a value apart into a tag and simpler values, and `_JOIN` puts it together again. Tables and long runs of
bytes are kept beside the rest as parts. A part is named by a digest of its content, so a table that many values hold is
stored once. Reading builds objects of this project's classes field by field, and calls none of their methods. What is
written names classes and fields, so only the code that wrote it may read it.
"""

import dataclasses
import enum
import hashlib
import importlib
import weakref
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import msgpack

PACKAGES = {"engine", "explorer"}
"""Only their classes and functions can be named."""

Part = bytes | Callable[[], bytes]
"""Bytes, or a function that makes them if the store lacks them."""

_INLINE_BYTES = 32_000
_frame_digests: dict[int, str] = {}


class Packed(NamedTuple):
    root: str
    """The name of the part to read first."""
    parts: dict[str, Part]

    def made(self) -> "Packed":
        return Packed(self.root, {name: made(part) for name, part in self.parts.items()})


class _Cells(NamedTuple):
    frame: pd.DataFrame


def made(part: Part) -> bytes:
    return part if isinstance(part, bytes) else part()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def pack(value: object) -> Packed:
    return _written(value, share=True)[0]


def digest_and_cells(value: object) -> tuple[str, int]:
    """A digest that equal values share, and the number of cells in the value's largest table or array."""
    packed, cells = _written(value, share=False)
    return packed.root, cells


def unpack(root: str, fetch: Callable[[str], bytes]) -> Any:
    seen: list[Any] = []

    def read(tree: Any) -> Any:
        if type(tree) is not list:
            return tree
        if tree[0] == "again":
            return seen[tree[1]]
        seen.append(value := _JOIN[tree[0]](*map(read, tree[1:])))
        return value

    return read(msgpack.decode(fetch(root), ext_hook=lambda _, name: fetch(bytes(name).decode())))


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


def _written(value: object, share: bool) -> tuple[Packed, int]:
    """With `share`, an object that occurs twice is written once: the steps of a search repeat their graphs."""
    parts: dict[str, Part] = {}
    seen: dict[int, tuple[int, object]] = {}
    cells = 0

    def beside(name: str, part: Part) -> msgpack.Ext:
        parts[name] = part
        return msgpack.Ext(0, name.encode())

    def tree(item: Any) -> Any:
        nonlocal cells
        kind = type(item)
        if item is None or kind in (bool, float) or (kind is int and item.bit_length() < 64):
            return item
        if (kind is str and item.isascii()) or (kind is bytes and len(item) < _INLINE_BYTES):
            return item
        if kind is bytes:
            return beside(digest(item), item)
        if kind is _Cells:
            return beside(frame_digest(item.frame), partial(_arrow, item.frame))
        if id(item) in seen:
            return ["again", seen[id(item)][0]]
        if isinstance(item, np.ndarray | pd.DataFrame):
            cells = max(cells, item.size)
        found = list(map(tree, _split(item)))
        if share:
            seen[id(item)] = len(seen), item
        return found

    data = msgpack.encode(tree(value))
    return Packed(digest(data), parts | {digest(data): data}), cells


def _split(value: Any) -> tuple[Any, ...]:
    kind = type(value)
    if kind in (tuple, list, set, frozenset):
        return kind.__name__, *(value if kind in (tuple, list) else sorted(value, key=repr))
    if kind in (int, str):  # MessagePack has no integer beyond 64 bits, and no lone surrogate
        return kind.__name__, str(value).encode(errors="surrogatepass")
    if kind in (range, slice):
        return kind.__name__, value.start, value.stop, value.step
    if value is pd.NA:
        return ("gap",)
    match value:
        case np.generic():
            return "scalar", np.asarray(value)
        case np.ndarray() if value.dtype.hasobject:
            return "objects", value.shape, value.ravel().tolist()
        case np.ndarray():
            return "array", value.shape, value.dtype.str, value.tobytes()
        case pd.DataFrame():
            mixed = {at: value.iloc[:, at].tolist() for at, dtype in enumerate(value.dtypes) if _mixed(dtype)}
            return "frame", _Cells(value), value.index, value.columns, mixed
        case pd.Series():
            return "series", value.to_frame(0), value.name
        case pd.RangeIndex():
            return "index", range(value.start, value.stop, value.step), *value.names
        case pd.Index():
            return "index", value.to_numpy() if value.dtype.kind in "iufM" else value.tolist(), *value.names
        case type() | FunctionType():
            return "name", _name_of(value)
        case enum.Enum():
            return "member", kind, value.name
        case Mapping() if not dataclasses.is_dataclass(value):
            return "dict", *(half for item in value.items() for half in item)
    bases: dict[Any, Any] = {tuple: tuple, int: int, float: float, str: str.__str__, Exception: lambda e: e.args}
    content = next((plain(value) for base, plain in bases.items() if isinstance(value, base)), None)
    return "object", kind, content, _fields(value)


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {entry.name: getattr(value, entry.name) for entry in dataclasses.fields(value)}
    slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()) if name[:2] != "__")
    held = {name: getattr(value, name) for name in slots} | getattr(value, "__dict__", {})
    return {key: item for key, item in held.items() if not isinstance(getattr(type(value), key, None), cached_property)}


def _object(kind: Any, content: Any, fields: dict[str, Any]) -> Any:
    if issubclass(kind, Exception):
        found = Exception.__new__(kind, *content)
    else:
        found = object.__new__(kind) if content is None else type(content).__new__(kind, content)
    for key, item in fields.items():
        object.__setattr__(found, key, item)
    return found


def _name_of(thing: Any) -> str:
    if thing.__module__.partition(".")[0] not in PACKAGES or "<" in thing.__qualname__:
        raise TypeError(
            f"A job cannot hold {thing!r}. Use data, and module-level classes and functions of the project."
        )
    return f"{thing.__module__}:{thing.__qualname__}"


def _named(name: str) -> Any:
    module, _, path = name.partition(":")
    if module.partition(".")[0] not in PACKAGES:
        raise TypeError(f"'{name}' is not of this project.")
    found: Any = importlib.import_module(module)
    for step in path.split("."):
        found = getattr(found, step)
    _name_of(found)
    return found


def _mixed(dtype: object) -> bool:
    """Arrow holds one type in a column, so a column of Python objects is written as a list."""
    return dtype == np.dtype(object)


def _arrow(frame: pd.DataFrame) -> bytes:
    typed = [place for place, dtype in enumerate(frame.dtypes) if not _mixed(dtype)]
    table = pa.Table.from_pandas(frame.iloc[:, typed].set_axis(list(map(str, typed)), axis=1), None, False, nthreads=1)
    file = pa.BufferOutputStream()
    with pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table)
    return bytes(file.getvalue())


def frame_of(arrow: bytes, index: Any, columns: Any, mixed: Mapping[int, list[Any]]) -> pd.DataFrame:
    frame: pd.DataFrame = pa.ipc.open_stream(arrow).read_all().to_pandas(use_threads=False)
    frame = frame.set_axis(index) if frame.shape[1] else pd.DataFrame(index=index)
    for place, cells in mixed.items():
        frame.insert(place, str(place), pd.Series(cells, index, dtype=object))
    return frame.set_axis(columns, axis=1)


def _index(labels: Any, *names: Any) -> Any:
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(labels, names=names)
    return pd.Index(labels, name=names[0], tupleize_cols=False)


_JOIN: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda *halves: dict(zip(halves[::2], halves[1::2], strict=True)),
    "int": int,
    "str": lambda data: data.decode(errors="surrogatepass"),
    "range": range,
    "slice": slice,
    "gap": lambda: pd.NA,
    "scalar": lambda array: array[()],
    "objects": lambda shape, items: np.fromiter(items, object).reshape(shape),
    "array": lambda shape, dtype, data: np.ndarray(shape, dtype, bytearray(data)),
    "frame": frame_of,
    "series": lambda frame, name: frame[0].rename(name),
    "index": _index,
    "name": _named,
    "member": lambda kind, name: kind[name],
    "object": _object,
}
