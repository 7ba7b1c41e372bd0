"""What a run showed, as plain data that any later version of the app can show again.

A job's result is made of the project's classes, so it is thrown away when the code changes. Its summary is kept.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import msgspec
import pandas as pd

from explorer.service import codec

VERSION = 1


class Words(msgspec.Struct, tag="words"):
    text: str
    style: Literal["answer", "heading", "small", "warning"] = "answer"


class Table(msgspec.Struct, tag="table"):
    columns: list[str]
    rows: list[list[Any]]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Table":
        return cls(list(map(str, frame.columns)), frame.to_numpy(object).tolist())


class Charts(msgspec.Struct, tag="charts"):
    """Plotly figures, to stand side by side."""

    figures: list[dict[str, Any]]
    height: int = 300


class Picture(msgspec.Struct, tag="picture"):
    svg: str = ""
    png: bytes = b""


class File(NamedTuple):
    """A file to download, in a format that later versions read."""

    name: str
    data: bytes


Block = Words | Table | Charts | Picture


class Summary(NamedTuple):
    """The names of the parts that hold a summary's blocks and its files."""

    blocks: str
    files: Mapping[str, str]

    @property
    def parts(self) -> list[str]:
        return [self.blocks, *self.files.values()]


def written(items: Iterable[Block | File]) -> tuple[Summary, dict[str, codec.Part]]:
    items = list(items)
    files = {item.name: item.data for item in items if isinstance(item, File)}
    blocks = msgspec.json.encode([item for item in items if not isinstance(item, File)], enc_hook=_plain)
    summary = Summary(codec.digest(blocks), {name: codec.digest(data) for name, data in files.items()})
    return summary, dict(zip(summary.parts, [blocks, *files.values()], strict=True))


def read(blocks: bytes) -> list[Block]:
    return msgspec.json.decode(blocks, type=list[Block])


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else None if value is pd.NA else str.__str__(value)
