"""What the engine has to say about a result: a sentence for people, with a code for programs."""

from collections.abc import Iterable
from typing import Literal, Self

Severity = Literal["note", "warning"]
"""A note says what was done. A warning is a reason to doubt the result."""


class Diagnostic(str):
    """A sentence that also says what kind of thing it reports. Match on `code`, never on the words.

    It compares, hashes and is written to JSON as its sentence. String operations give a plain `str`, so use `reworded`.

    >>> said = Diagnostic("Column 'a' takes only 3 values.", "few-values", columns=["a"])
    >>> again = said.reworded(f"In group 1: {said}")
    >>> again, again.code, again.severity, again.columns
    ("In group 1: Column 'a' takes only 3 values.", 'few-values', 'warning', ('a',))
    """

    code: str
    severity: Severity
    columns: tuple[str, ...]

    def __new__(cls, text: str, code: str, severity: Severity = "warning", columns: Iterable[str] = ()) -> Self:
        self = super().__new__(cls, text)
        self.code, self.severity, self.columns = code, severity, tuple(columns)
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (str(self), self.code, self.severity, self.columns)

    @classmethod
    def of(cls, text: str, code: str, severity: Severity = "warning") -> "Diagnostic":
        """`text` itself if it has a code, or else with this one."""
        return text if isinstance(text, Diagnostic) else cls(text, code, severity)

    def reworded(self, text: str) -> Self:
        return type(self)(text, self.code, self.severity, self.columns)
