"""The call of lavaan in an R script, with its arguments. Nothing is run: only plain values are worked out."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from engine.formats import limits

STRING = re.compile(
    r"""\#[^\n]*|\b[rR]["']-*+[({\[](?P<raw>.*?)[)}\]]-*+["']|(?P<thrice>'''|\"\"\")(?P<long>.*?)(?P=thrice)
    |'(?P<single>(?:[^'\\]|\\.)*+)'|"(?P<double>(?:[^"\\]|\\.)*+)"|[‘“](?P<curly>[^‘’“”]*+)[’”]""",
    re.VERBOSE | re.DOTALL,
)
FITTERS = ("cfa", "sem", "growth", "lavaan")
_OWN_CALL = re.compile(rf"(?<![\w.$])({'|'.join(FITTERS)})\s*\(")
_OTHER_CALL = re.compile(rf"(?<![\w.$])(b?(?:{'|'.join(FITTERS)})(?:\.\w+|List)?|sam|runMI|measEq\.syntax)\s*\(")
_NAME = re.compile(r"[^\W\d][\w.]*")
_ASSIGNMENT = re.compile(
    r"(?:^|;)[ \t]*+([^\n;=<\0]{1,80}|[^\n;=<]{1,200}?[\])][ \t]*)(?:<<?-|=(?!=))\s*", re.MULTILINE
)
_LOADED = re.compile(r"[\w.:$]+|(?:\w+::)?(?:read|import|fread|as[._]data[._]frame|getCov|lav_getcov)[\w.]*\([^\[]*\)")
_PIPE = re.compile(r"(?P<worked>[)\]])?\s*(?:\|>|%>%)\s*(?:lavaan::)?\Z")
_CONSTANTS: dict[str, "Vector"] = {"TRUE": (True,), "T": (True,), "FALSE": (False,), "F": (False,), "NULL": ()}
_MOST_STEPS, _LONGEST_VECTOR = 1_000, 5_000

Vector = tuple[str | float | bool, ...]
Span = tuple[int, int]


class Call(NamedTuple):
    function: str
    line: int
    arguments: Mapping[str, Vector | str]
    """By name, with dots in place of underscores. One that only R could work out is its code, and not a tuple."""
    changes: tuple[int, ...]
    """The earlier lines that change the data."""


def blotted(script: str) -> str:
    """Each string and comment is blotted out, so that all else keeps its place."""
    return STRING.sub(lambda found: ("\0" if found.lastgroup else " ") * len(found[0]), script)


def content(string: re.Match[str]) -> str:
    if string["raw"] is not None:
        return string["raw"]
    text = string["long"] or string["single"] or string["double"] or string["curly"] or ""
    return re.sub(r"""\\(['"nt])""", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text)


def count_fits(code: str) -> int:
    return len(_OWN_CALL.findall(code))


def first_call(script: str, code: str) -> Call | None:
    """`code` is the script blotted. The model is left out of the arguments if the script does not say what it is."""
    if not (start := _OWN_CALL.search(code) or _OTHER_CALL.search(code)):
        return None
    reader, at = _Reader(script, code), start.start()
    given = list(reader.arguments(start.end()))
    spans = {name.replace("_", "."): span for name, span in given if name}
    places = [name for name in ("model", "data", "ordered") if name not in spans]
    source = _PIPE.search(code, max(at - 200, 0), at)
    if source and not any(reader.text(span) in (".", "_") for _, span in given):
        places = places[1:]
    spans |= dict(zip(places, (span for name, span in given if not name), strict=False))
    model, data, ordered = (reader.text(spans.get(name, (0, 0))) for name in ("model", "data", "ordered"))
    names = sorted(spans, key=lambda name: name != "model")  # it must not find the reader's steps used up
    arguments = {name: reader.value_or_code(spans[name], at) for name in names}
    if ordered in (f"names({data})", f"colnames({data})"):
        arguments["ordered"] = (True,)
    if _LOADED.fullmatch(data):
        del arguments["data"]
    if re.fullmatch(r"[\w.$]+", model) and not any(reader.assignments(model, at)):
        del arguments["model"]

    changes = [at] if source and source["worked"] else []
    for span, whole in itertools.islice(reader.assignments(data, at), 20):
        if not (whole and _LOADED.fullmatch(reader.text(span))):
            changes.append(span[0])
    return Call(start[1], reader.line(at), arguments, tuple(sorted(set(map(reader.line, changes)))))


def as_text(value: str | float | bool) -> str:
    """As R writes it."""
    return value if isinstance(value, str) else str(value).upper() if isinstance(value, bool) else f"{value:g}"


class _Unreadable(Exception):
    pass


class _Reader:
    def __init__(self, script: str, code: str) -> None:
        self.script, self.code, self._steps = script, code, 0
        self._depths = list(itertools.accumulate((sign in "([") - (sign in ")]") for sign in code))
        self._assigned: dict[str, list[re.Match[str]]] = {}
        for found in _ASSIGNMENT.finditer(code):
            for name in () if self._depths[found.end(1) - 1] else set(_NAME.findall(found[1])):
                self._assigned.setdefault(name, []).append(found)

    def line(self, at: int) -> int:
        return self.script.count("\n", 0, at) + 1

    def text(self, span: Span) -> str:
        return self.code[slice(*span)].strip()

    def arguments(self, start: int) -> Iterator[tuple[str, Span]]:
        """Of the call whose bracket opens just before `start`."""
        depth = self._depths[start - 1]
        for at in range(start, len(self.code) + 1):
            last = at == len(self.code) or self._depths[at] < depth
            if last or (self.code[at] == "," and self._depths[at] == depth):
                named = re.compile(r"\s*([\w.]+)\s*=(?!=)").match(self.code, start, at)
                if self.text((start, at)):
                    yield (named[1], (named.end(), at)) if named else ("", (start, at))
                start = at + 1
            if last:
                return

    def assignments(self, name: str, before: int) -> Iterator[tuple[Span, bool]]:
        """The value of each statement that sets `name` or a part of it, and whether it sets the whole. Last first."""
        for found in reversed(self._assigned.get(name, ())):
            if found.end() < before:
                ends = re.compile(r"[;\n]").finditer(self.code, found.end())
                end = next((end.start() for end in ends if not self._depths[end.start()]), len(self.code))
                if end < before:
                    yield (found.end(), end), found[1].strip() == name

    def value_or_code(self, span: Span, before: int) -> Vector | str:
        try:
            return self._value(span, before)
        except (_Unreadable, RecursionError):
            return " ".join(self.script[slice(*span)].split())

    def _value(self, span: Span, before: int) -> Vector:
        text = self.text(span)
        start = self.code.index(text, span[0])
        if not text.strip("\0") and (string := STRING.fullmatch(self.script, start, start + len(text))):
            return (content(string),)
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        if re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?L?", text):
            return (float(text.removesuffix("L")),)
        if ends := re.fullmatch(r"(\d{1,3})\s*:\s*(\d{1,3})", text):
            step = 1 if int(ends[1]) <= int(ends[2]) else -1
            return tuple(map(float, range(int(ends[1]), int(ends[2]) + step, step)))
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _Unreadable
        if _NAME.fullmatch(text):
            value, whole = next(self.assignments(text, before), (span, False))
            if whole:
                return self._value(value, value[0])
        elif (call := re.match(r"(c|list|paste0?)\s*\(", text)) and self._is_one_call(
            start + call.end(), start + len(text)
        ):
            given = [(name, self._value(own, before)) for name, own in self.arguments(start + call.end())]
            return _combined(call[1], given)
        raise _Unreadable

    def _is_one_call(self, opened: int, end: int) -> bool:
        depth = self._depths[opened - 1]
        return min(self._depths[opened - 1 : end - 1], default=0) == depth > self._depths[end - 1]


def _combined(function: str, given: list[tuple[str, Vector]]) -> Vector:
    """A list is read only for the one value that lavaan takes from `bootstrap = list(R = 500)`."""
    if function == "list" and [name for name, _ in given] != ["R"]:
        raise _Unreadable
    if function in ("c", "list"):
        found = tuple(item for _, value in given for item in value)
    else:
        named = {name: str(value[0]) for name, value in given if name and value}
        parts = [list(map(as_text, value)) for name, value in given if value and not name]
        count = max(map(len, parts), default=0)
        if count * sum(max(map(len, part)) for part in parts) > limits.GRAPH_BYTES:
            raise _Unreadable
        joint = named.get("sep", " " * (function == "paste"))
        texts = [joint.join(part[at % len(part)] for part in parts) for at in range(count)]
        found = (named["collapse"].join(texts),) if "collapse" in named else tuple(texts)
    if len(found) > _LONGEST_VECTOR:
        raise _Unreadable
    return found
