"""Checks on what a link or a file holds, before any of it is used."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from engine import Graph, InputError
from engine.core import quoted
from engine.formats import limits

MAX_ITEMS = 2_000_000
"""JSON values in a file. A table's cells are packed, and do not count."""
MAX_SETTINGS = 500

_T = TypeVar("_T")


class _Graph(msgspec.Struct):
    nodes: list[str] = []
    edges: list[tuple[str, str]] = []
    latents: list[str] = []
    bidirected: list[tuple[str, str]] = []
    positions: dict[str, tuple[float, float]] | None = None
    marks: dict[str, str] | None = None
    weights: list[tuple[str, str, float]] = []


def checked(content: Any, kind: type[_T], place: str) -> _T:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{place} is damaged. {error}. Use one as this app wrote it.") from None


def parsed_json(text: str | bytes, place: str) -> Any:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if sum(data.count(mark) for mark in (b",", b"[", b"{")) > MAX_ITEMS:
        raise InputError(f"{place} holds more than {MAX_ITEMS:,} items. Choose one that this app wrote.")
    try:
        level = [content := json.loads(data)]
        msgspec.json.encode(content)
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair, which no page could show.
        raise InputError(f"{place} holds damaged text. Choose one that this app wrote.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{place} is cut short or is not JSON. Choose one that this app wrote.") from None
    for _ in range(limits.NESTING):
        lists = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [inner for items in lists for inner in items]
    if level:
        raise InputError(f"{place} is nested more than {limits.NESTING} deep. Choose one that this app wrote.")
    return content


def checked_graph(content: Any, place: str) -> Graph:
    """The graph that `Graph.to_dict` wrote."""
    parts = checked(content, _Graph, place)
    fits = max(len(parts.nodes), len(parts.edges), len(parts.latents), len(parts.bidirected)) <= limits.EDGES
    if not fits or len((graph := Graph(**msgspec.structs.asdict(parts))).nodes) > limits.NODES:
        raise InputError(f"{place} has over {limits.NODES:,} nodes or {limits.EDGES:,} edges. Use a smaller one.")
    if any(len(name) > limits.NAME_LENGTH for name in graph.nodes):
        raise InputError(f"{place} has a name of more than {limits.NAME_LENGTH} characters. Shorten it.")
    return graph


def checked_auxiliaries(names: Iterable[str], graph: Graph) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(names))
    if unfit := [name for name in chosen if name not in graph.measured]:
        raise InputError(f"The auxiliaries {quoted(unfit)} are not observed nodes of the graph. Leave them out.")
    return chosen


def checked_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    if len(settings) > MAX_SETTINGS:
        raise InputError(f"There are more than {MAX_SETTINGS} settings. Use a link or a file as this app wrote it.")
    return dict(settings)
