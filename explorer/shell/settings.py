"""A page's settings. They live in the workspace, because Streamlit forgets a widget when its page is left."""

import copy
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar

import streamlit as st

from explorer.shell.binding import bound
from explorer.shell.workspace import workspace
from explorer.text import plain

T = TypeVar("T")

_FLAGS = {"true": True, "1": True, "yes": True, "on": True, "false": False, "0": False, "no": False, "off": False}
_LARGEST = 2**53 - 1  # what a browser's numbers can hold


@dataclass(frozen=True)
class Setting(Generic[T]):
    """One value of the type of `default`: a bool, int, float, str, or a list or dict that JSON can hold.

    `name` is how links and files spell it. One that starts with "_" is left out of links.
    """

    name: str
    default: T
    _: KW_ONLY
    choices: Sequence[T] | None = None
    low: float = -_LARGEST
    high: float = _LARGEST
    with_graph: bool = False
    """Whether it returns to its default when the graph changes."""

    @property
    def value(self) -> T:
        stored = self._stored()
        if self.name in stored:
            try:
                value = stored[self.name] = self._checked(stored[self.name])
                return value
            except (ValueError, OverflowError, RecursionError):
                bad = str(stored.pop(self.name))[:40]
                st.toast(plain(f"'{bad}' is no value for '{self.name}'{self._allowed}. The default is used."))
        return copy.deepcopy(self.default)

    def within(self, values: Mapping[str, Any]) -> T:
        """Its value in a copy of some settings, or the default if that holds none that it can take."""
        try:
            return self._checked(values[self.name])
        except (KeyError, ValueError, OverflowError, RecursionError):
            return copy.deepcopy(self.default)

    def set(self, value: T) -> None:
        if value == self.default:
            self.reset()
        else:
            self._stored()[self.name] = value

    def reset(self) -> None:
        self._stored().pop(self.name, None)

    def bind(self, *, among: Sequence[Any] | None = None, then: Callable[[], None] | None = None) -> dict[str, Any]:
        """Keyword arguments that tie a widget to this setting: `st.slider("Rows", 1, 9, **ROWS.bind())`.

        Give `among` when the widget's options vary. `then` is called after the user changes the value.
        """
        value: Any = self.value
        if among is not None and isinstance(value, list | tuple):
            value = [item for item in value if item in among]
        elif among is not None and value not in among:
            value = self.default if self.default in among else next(iter(among), None)

        def keep(chosen: T) -> None:
            self.set(chosen)
            if then is not None:
                then()

        return bound(f"setting.{self.name}", value, keep)

    def _stored(self) -> dict[str, Any]:
        current = workspace()
        if self.with_graph:
            current.graph_settings.add(self.name)
        return current.settings

    def _checked(self, value: Any) -> T:
        """The value in this setting's type. A link gives every value as text."""
        kind: Any = type(self.default)
        if isinstance(value, str) and kind is not str:
            value = _FLAGS.get(value.lower()) if kind is bool else self._parsed(value)
        if (kind, type(value)) in {(float, int), (list, tuple), (tuple, list)}:
            value = kind(value)
        if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
            raise ValueError(value)
        if kind in (int, float) and not (math.isfinite(value) and self.low <= value <= self.high):
            raise ValueError(value)
        if self.choices is not None and value not in self.choices:
            raise ValueError(value)
        checked: T = value
        return checked

    def _parsed(self, text: str) -> Any:
        if isinstance(self.default, int | float):
            return type(self.default)(text)
        if isinstance(self.default, list | tuple) and not text.startswith("["):
            return text.split(",") if text else []
        return json.loads(text)

    @property
    def _allowed(self) -> str:
        if self.choices is not None:
            return f" (choose among {', '.join(map(str, self.choices))})"
        return f" (choose from {self.low:,} to {self.high:,})" if self.high < _LARGEST else ""
