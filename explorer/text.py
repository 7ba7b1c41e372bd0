"""Show users' text as text. Streamlit reads Markdown in most labels, and Plotly reads a little HTML."""

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from engine import InputError

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit finds links, emoji codes and arrows after escapes are undone, so an invisible word joiner must part them.
_AFTER_ESCAPES = re.compile(r"(?<=:)(?=[\w+/-])|(?<=\w)(?=@)|(?<=www)(?=\.)|(?<=[<>~])(?=[-=])|(?<=-)(?=[->])", re.I)


def plain(text: object) -> str:
    """Markdown that shows exactly this text."""
    escaped = _PUNCTUATION.sub(r"\\\g<0>", _AFTER_ESCAPES.sub("\u2060", str(text)))
    return "  \n".join(line.strip() for line in escaped.splitlines())


def plot_text(text: object) -> str:
    """A Plotly label or hover template that shows exactly this text."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


@contextmanager
def shown_errors() -> Iterator[None]:
    """Show an `InputError` on the page, and carry on after the block."""
    try:
        yield
    except InputError as error:
        st.error(plain(error))
