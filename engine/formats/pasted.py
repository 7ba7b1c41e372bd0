"""The model inside what people paste: an R or Python script, a copy of R's console, or a Markdown fence."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from engine.core.errors import InputError, counted, quoted
from engine.formats import tetrad
from engine.formats.draft import Draft

_FENCE = re.compile(r"^```[\w{}]*(?: [^\n`]*\})? *$", re.MULTILINE)
_CONSOLE = re.compile(r"""^(?:R?> ?[^\W\d]|> +[#'"]|\+[^"#(\n]*(?:~|->))""", re.MULTILINE)
_PROMPT = re.compile(r"^(?:R?>|\+) ?", re.MULTILINE)
_OUTPUT = re.compile(r"^(?!R?>|\+).*", re.MULTILINE)
_STRING = re.compile(
    r"""\#[^\n]*|\b[rR]["']-*+[({\[](?P<raw>.*?)[)}\]]-*+["']|(?P<thrice>'''|\"\"\")(?P<long>.*?)(?P=thrice)
    |'(?P<single>(?:[^'\\]|\\.)*+)'|"(?P<double>(?:[^"\\]|\\.)*+)"|[‘“](?P<curly>[^‘’“”]*+)[’”]""",
    re.VERBOSE | re.DOTALL,
)
_TAKERS = "cfa|sem|growth|lavaan|lavaanify|bcfa|bsem|simulateData|dagitty|grViz|Model"
_BEFORE_MODEL = re.compile(
    rf"""(?:(?:\A|[\n;{{])[ \t]*[\w.$]+[ \t]*(?:<<?-|=)|\b(?:{_TAKERS})\s*\((?:\s*\w+\s*=)?
    |\bmodel\s*=|(?:\blist\(|\x00\s*,)\s*[\w.]+\s*=|(?P<alone>\A))
    \s*(?:(?P<join>c|paste0?)\s*\(\s*)?\Z""",
    re.VERBOSE,
)
_MODEL = re.compile(r"[\w.`)]\s*[=<]?\s*[~˜∼](?!\d*[/\\])|\b(?:[pm]?dag|digraph)\b[^{]{0,40}\{")
_CODE = re.compile(r"""^[ \t]*(?:(?:library|require)\(|[\w.]+[ \t]*<-[ \t]*(?:[\w.:]+\(|'))""", re.MULTILINE)
_OPTIONS = re.compile(r"\b(orthogonal|std\.lv|estimator|missing|ordered|group(?:\.equal)?|meanstructure|fixed\.x)\s*=")
_CALL = re.compile(r"(?<![\w.])(cfa|sem|growth|lavaan)\s*\(")
_ARGUMENT = re.compile(r"(?<![\w.])(sampling\.weights|cluster|se|bootstrap)\s*=\s*(\0+|\d+(?=L?\s*[,)])|[^,)\s]+)")
_REACH = 200
ONLY_THE_MODEL = "Only the quoted model was read, and not the code around it."


class Call(NamedTuple):
    """What a script's call of lavaan adds to its model."""

    growth: bool = False
    weights: str | None = None
    cluster: str | None = None
    bootstrap: int = 0


def call_in(script: str) -> Call:
    """Of the first call, if there is one. A column must be named by a plain string."""
    code = _blotted(script)
    if not (start := _CALL.search(code)):
        return Call()
    depths = itertools.accumulate((sign == "(") - (sign == ")") for sign in code[start.end() - 1 :])
    end = start.end() + next((at for at, depth in enumerate(depths) if not depth), len(code))
    given = {}
    for argument in _ARGUMENT.finditer(code, start.end(), end):
        name, value = argument[1], script[slice(*argument.span(2))]
        if not (value.isdecimal() if name == "bootstrap" else value == "NULL" or argument[2].startswith("\0")):
            raise InputError(
                f"The script sets '{name}' to {value}, which only R could work out. Write its value there."
            )
        given[name] = None if value == "NULL" else value.strip("'\"‘’“”")
    se = given.get("se") or "standard"
    if se not in ("standard", "default") and not se.startswith("boot"):
        raise InputError(f'The script asks for se = "{se}". Leave that out, and choose MLR for robust errors.')
    samples = int(given.get("bootstrap") or 1000) * se.startswith("boot")
    return Call(start[1] == "growth", given.get("sampling.weights"), given.get("cluster"), samples)


def _blotted(script: str) -> str:
    """Each string and comment is blotted out, so that all else keeps its place."""
    return _STRING.sub(lambda found: ("\0" if found.lastgroup else " ") * len(found[0]), script)


def unwrapped(text: str, draft: Draft, *, bare: re.Pattern[str]) -> str:
    """The model, on its own line numbers. A text that starts as `bare` says is not searched for strings."""
    text = script = _FENCE.sub("", text)
    if tetrad.START.search(text):  # its names are bare, so one may look like a prompt or open a string
        return text
    if _CONSOLE.search(text):
        script = _PROMPT.sub("", _OUTPUT.sub("", text) if re.search(r"^>.*\n\+", text, re.MULTILINE) else text)
        text = _PROMPT.sub("", text)
    code = _blotted(script)
    if bare.match(code):
        return text
    models = list(_models(script, code))
    if not models:
        if line := _CODE.search(code):
            raise InputError(
                f"Line {script.count(chr(10), 0, line.start()) + 1}: This is R code, but it holds no whole model "
                "between quotes. Paste the model itself, or check that its quote is closed."
            )
        return text
    if len(models) > 1:
        draft.lose(f"The script has {counted(len(models), 'model')}. Only the first was read.")
    if options := dict.fromkeys(_OPTIONS.findall(code)):
        draft.lose(f"The code around the model was not run, so what it sets is not used: {quoted(options)}.")
    elif code.count("\0") < len("".join(code.split())) and re.search(r"\(", code):
        draft.notes.append(ONLY_THE_MODEL)
    start, model = models[0]
    return "\n" * script.count("\n", 0, start) + model


def _models(script: str, code: str) -> Iterator[tuple[int, str]]:
    """Where each model begins, and its text."""
    strings = [found for found in _STRING.finditer(script) if found.lastgroup]
    for at, found in enumerate(strings):
        before = code[max(found.start() - _REACH, 0) : found.start()]
        lead = _BEFORE_MODEL.search(before if found.start() <= _REACH else f"?{before}")
        if not lead or (
            lead["alone"] is not None and code[found.end() : found.end() + _REACH].split("\n")[0].strip(" ;")
        ):
            continue
        model, whole = _content(found), True
        if lead["join"]:
            arguments = code[found.start() : found.start() + 100 * _REACH].partition(")")[0]
            parts = [part for part in strings[at : at + _REACH] if part.start() < found.start() + len(arguments)]
            texts = [_content(p) for p in parts if not code[max(p.start() - 9, 0) : p.start()].rstrip().endswith("=")]
            joint = "\n" if lead["join"] == "c" or len(texts) < len(parts) else " " * (lead["join"] == "paste")
            model, whole = joint.join(texts), not re.sub(r"(sep|collapse)\s*=|[\0\s,]", "", arguments)
        if _MODEL.search(model) or ("dagitty" in lead[0] and re.search("->|<-", model)):
            if not whole:
                line = script.count("\n", 0, found.start()) + 1
                raise InputError(f"Line {line}: R would build this model from parts. Paste what cat() prints of it.")
            yield found.start(), model


def _content(string: re.Match[str]) -> str:
    if string["raw"] is not None:
        return string["raw"]
    text = string["long"] or string["single"] or string["double"] or string["curly"] or ""
    return re.sub(r"""\\(['"nt])""", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text)
