"""The model inside what people paste: an R or Python script, a copy of R's console, or a Markdown fence."""

import re
from collections.abc import Iterator

from engine.core.errors import InputError, counted
from engine.formats import tetrad
from engine.formats.draft import Draft
from engine.formats.r_script import STRING, Call, blotted, content, count_fits, first_call

_FENCE = re.compile(r"^```[\w{}]*(?: [^\n`]*\})? *$", re.MULTILINE)
_CONSOLE = re.compile(r"""^(?:R?> ?[^\W\d]|> +[#'"]|\+[^"#(\n]*(?:~|->))""", re.MULTILINE)
_PROMPT = re.compile(r"^(?:R?>|\+) ?", re.MULTILINE)
_OUTPUT = re.compile(r"^(?!R?>|\+).*", re.MULTILINE)
_TAKERS = "cfa|sem|growth|lavaan|lavaanify|bcfa|bsem|simulateData|dagitty|grViz|Model"
_BEFORE_MODEL = re.compile(
    rf"""(?:(?:\A|[\n;{{])[ \t]*[\w.$]+[ \t]*(?:<<?-|=)|\b(?:{_TAKERS})\s*\((?:\s*\w+\s*=)?
    |\bmodel\s*=|(?:\blist\(|\x00\s*,)\s*[\w.]+\s*=|(?P<alone>\A))
    \s*(?:(?P<join>c|paste0?)\s*\(\s*)?\Z""",
    re.VERBOSE,
)
_MODEL = re.compile(r"[\w.`)]\s*[=<]?\s*[~˜∼](?!\d*[/\\])|\b(?:[pm]?dag|digraph)\b[^{]{0,40}\{")
_CODE = re.compile(r"""^[ \t]*(?:(?:library|require)\(|[\w.]+[ \t]*<-[ \t]*(?:[\w.:]+\(|'))""", re.MULTILINE)
_REACH = 200


def unwrapped(text: str, draft: Draft, *, bare: re.Pattern[str]) -> tuple[str, Call | None]:
    """The model, on its own line numbers, and the script's first call of lavaan, which says which model that is.

    A text that starts as `bare` says is not searched for strings.
    """
    text = script = _FENCE.sub("", text)
    if tetrad.START.search(text):  # its names are bare, so one may look like a prompt or open a string
        return text, None
    if _CONSOLE.search(text):
        script = _PROMPT.sub("", _OUTPUT.sub("", text) if re.search(r"^>.*\n\+", text, re.MULTILINE) else text)
        text = _PROMPT.sub("", text)
    code = blotted(script)
    if bare.match(code):
        return text, None
    models, call = list(_models(script, code)), first_call(script, code)
    given = call.arguments.get("model") if call else None
    if isinstance(given, tuple) and _MODEL.search(model := "\n".join(map(str, given))):
        start = next((start for start, written in models if written == model), 0)
    elif not models:
        if line := _CODE.search(code):
            raise InputError(
                f"Line {script.count(chr(10), 0, line.start()) + 1}: This is R code, but it holds no whole model "
                "between quotes. Paste the model itself, or check that its quote is closed."
            )
        return text, None
    elif (written := models[0][1]) is None or (call and given):
        number = call.line if call and given else script.count("\n", 0, models[0][0]) + 1
        raise InputError(f"Line {number}: R would build this model from parts. Paste what cat() prints of it.")
    else:
        start, model = models[0][0], written
    if call and max(len(models), fits := count_fits(code)) > 1:
        held = f"{counted(len(models), 'model')} and {counted(fits, 'fit')}"
        draft.lose(f"The script has {held}. Only the first fit, in line {call.line}, and its model were read.")
    elif len(models) > 1:
        draft.lose(f"The script has {counted(len(models), 'model')}. Only the first was read.")
    if not call and code.count("\0") < len("".join(code.split())) and "(" in code:
        draft.notes.append("Only the quoted model was read, and not the code around it.")
    return "\n" * script.count("\n", 0, start) + model, call


def _models(script: str, code: str) -> Iterator[tuple[int, str | None]]:
    """Where each model begins, and its text unless code builds it."""
    strings = [found for found in STRING.finditer(script) if found.lastgroup]
    for at, found in enumerate(strings):
        before = code[max(found.start() - _REACH, 0) : found.start()]
        lead = _BEFORE_MODEL.search(before if found.start() <= _REACH else f"?{before}")
        if not lead or (
            lead["alone"] is not None and code[found.end() : found.end() + _REACH].split("\n")[0].strip(" ;")
        ):
            continue
        model, whole = content(found), True
        if lead["join"]:
            arguments = code[found.start() : found.start() + 100 * _REACH].partition(")")[0]
            parts = [part for part in strings[at : at + _REACH] if part.start() < found.start() + len(arguments)]
            texts = [content(p) for p in parts if not code[max(p.start() - 9, 0) : p.start()].rstrip().endswith("=")]
            joint = "\n" if lead["join"] == "c" or len(texts) < len(parts) else " " * (lead["join"] == "paste")
            model, whole = joint.join(texts), not re.sub(r"(sep|collapse)\s*=|[\0\s,]", "", arguments)
        if _MODEL.search(model) or ("dagitty" in lead[0] and re.search("->|<-", model)):
            yield found.start(), model if whole else None
