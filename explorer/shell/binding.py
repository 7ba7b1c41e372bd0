"""The one way to keep a widget in step with a value that Python holds.

Streamlit leaves two races open, and `bound` closes both:

- When Python changes the value, a rerun already on its way still carries the old one, which would count as the user's
  choice. So the widget gets a new key, and the old one's reports are ignored.
- A value is sent only in the run that sets it. If the next run overtakes that one, the widget shows its own default,
  and reports that as a change. So the value is sent until the browser has been heard from. But a value on its way
  overwrites what the user has chosen meanwhile, so a change that follows a sending is sent back, to have the last word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st


@dataclass
class _Line:
    """What is known of one widget in the browser."""

    value: Any
    version: int = 0
    changed: bool = False
    """Whether the user has changed it since it was drawn."""
    heard: bool = False
    sent: bool = False
    owed: bool = False


def bound(
    name: str, value: Any, change: Callable[[Any], object], *, clearable: bool = False, typed: bool = False
) -> dict[str, Any]:
    """Keyword arguments that make a widget show `value`, and call `change` with what the user makes of it.

    A widget that is cleared reports None, and the value then stays, unless it is `clearable`. Give `typed` for a box of
    text, where sending the value again would wipe what is being typed.
    """
    line: _Line = st.session_state.setdefault("binding.lines", {}).setdefault(name, _Line(value))
    if value != line.value and (typed or not line.changed) and _key(name, line.version) in st.session_state:
        line.version += 1
    line.value, line.changed = value, False
    key = _key(name, line.version)
    agrees = key in st.session_state and st.session_state[key] == value
    line.heard &= agrees
    line.sent, line.owed = line.owed or not line.heard, False
    if not agrees or (line.sent and not typed):
        st.session_state[key] = value

    def report() -> None:
        reported = st.session_state[key]
        # In a burst of reruns the browser repeats the value that it was given, which is no change.
        if key == _key(name, line.version) and reported != value and (clearable or reported is not None):
            line.value, line.changed, line.heard, line.owed = reported, True, True, line.sent
            change(reported)

    return {"key": key, "on_change": report}


def _key(name: str, version: int) -> str:
    return f"{name}.{version}" if version else name
