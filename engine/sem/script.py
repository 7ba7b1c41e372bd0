"""What a script's call of lavaan asks for. Each argument is obeyed, or changes no result, or is refused by name."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list, quoted
from engine.formats.r_script import FITTERS, Call, as_text
from engine.formats.source import excerpt
from engine.sem.model.specification import Defaults

_COLUMNS = {"group": "group", "cluster": "cluster", "sampling.weights": "weights"}
_LISTS = {"group.equal": "equal", "group.partial": "partial", "group.label": "groups", "ordered": "ordered"}
"""lavaan's names for arguments of `fit`."""
_SWITCHES = {field.name.replace("_", "."): field.name for field in dataclasses.fields(Defaults)}
_WORDS = ("estimator", "missing", "se", "information", "model.type", "test")
_ASSUMED: dict[str, object] = {
    **dict.fromkeys(("std.ov", "effect.coding", "correlation", "marker.int.zero", "auto.cov.x", "ridge"), False),
    **dict.fromkeys(("do.fit", "sample.cov.rescale"), True),
    "parameterization": "delta",
    "likelihood": "normal",
    "mimic": "lavaan",
    "bounds": "none",
    "sampling.weights.normalization": "group",
}
"""Options of which only lavaan's default is supported."""
_IDLE = re.compile(
    r"model|sample\.cov|verbose|warn|debug|parallel|ncpus|cl|iseed|control|r?starts?|parser|representation|ceq\.simple"
    r"|store\.vcov|h1|baseline|implied|loglik|auto\.efa|zero\.cell\.warn|(optim|check|em)\..+"
)
"""Arguments that say how lavaan should work, and not what it should find."""
_CURES = {
    "estimator": "Choose ML or MLR, or WLSMV for ordinal items.",
    "missing": 'Choose "listwise", "pairwise" or "ml". With fixed.x = FALSE, the last allows missing predictors.',
    "se": 'Leave it out, and choose estimator = "MLR" for robust errors.',
}


def obeyed(call: Call) -> dict[str, Any]:
    """The fields of `Options` that a call sets."""
    if call.function not in FITTERS:
        raise InputError(f"Line {call.line}: {call.function}() is not supported. Fit the model with sem() or cfa().")
    found: dict[str, Any] = {}
    switches: dict[str, Any] = {}
    words: dict[str, Any] = {}
    for name, value in _speaking(call).items():
        if isinstance(value, str) or name == "data":
            cure = "Give the table as it should be fitted." if name == "data" else "Write its value there."
            raise _refusal(call, name, f"only R could work out. {cure}")
        one = value[0] if len(value) == 1 else None
        if name in _COLUMNS and isinstance(one, str):
            found[_COLUMNS[name]] = one
        elif name in _LISTS:
            found[_LISTS[name]] = one if name == "ordered" and isinstance(one, bool) else tuple(map(as_text, value))
        elif name in _SWITCHES and isinstance(one, float if name == "bad.marker.crit" else bool):
            switches[_SWITCHES[name]] = one
        elif name in _WORDS and isinstance(one, str):
            words[name] = one.lower()
        elif name in ("bootstrap", "sample.nobs") and isinstance(one, float) and one.is_integer():
            words[name] = int(one)
        elif name not in _ASSUMED or _ASSUMED[name] != (one.lower() if isinstance(one, str) else one):
            raise _refusal(call, name)
    kind = words.get("model.type", call.function) if call.function == "lavaan" else call.function
    return found | _method(call, words, found) | {"defaults": dataclasses.replace(_defaults(kind), **switches)}


def notes(call: Call, overruled: Sequence[str]) -> Iterator[Diagnostic]:
    said = f"The script's {call.function}() in line {call.line} was obeyed"
    if used := _speaking(call):
        said += f", with its {quoted(used, 20)}"
    yield Diagnostic(f"{said}. Its other code was not run.", "script", "note")
    if overruled:
        yield Diagnostic(f"What was chosen here for {quoted(overruled)} overrules the script.", "script-overruled")
    if call.changes:
        lines = f"line{'s' * (len(call.changes) > 1)} {and_list(map(str, call.changes))}"
        text = f"The script changes its data in {lines}, which was not done here: the table was fitted as it is."
        yield Diagnostic(text, "script-changes-data")


def _speaking(call: Call) -> dict[str, Any]:
    silent = (), ("",), ("default",)
    return {name: value for name, value in call.arguments.items() if value not in silent and not _IDLE.fullmatch(name)}


def _defaults(kind: str) -> Defaults:
    if kind == "growth":
        return Defaults(int_ov_free=False, int_lv_free=True, meanstructure=True)
    nothing: dict[str, Any] = {name: False for name in _SWITCHES.values() if name.startswith(("auto_", "int_"))}
    return Defaults() if kind in ("sem", "cfa") else Defaults(**nothing)


def _method(call: Call, words: Mapping[str, Any], found: Mapping[str, Any]) -> dict[str, Any]:
    """lavaan chooses the estimates, the errors and the test apart. Only the sets that go together here are taken."""
    ordinal, huber = bool(found.get("ordered")), words.get("se") == "robust.huber.white"
    estimator = words.get("estimator", "wlsmv" if ordinal else "ml").replace("dwls", "wlsmv")
    estimator = "mlr" if estimator == "ml" and huber else estimator
    if estimator == "wlsmv":
        errors, tests, information = ["robust", "robust.sem"], ["scaled.shifted"], ["expected"]
    elif estimator == "mlr" or "weights" in found or "cluster" in found:
        errors, tests, information = ["robust.huber.white"], ["yuan.bentler.mplus"], ["observed"]
    else:
        errors, tests, information = ["standard"], [], ["expected", "observed"]
    allowed = {
        "estimator": ["wlsmv", "dwls", *(() if ordinal else ("ml", "mlr"))],
        "missing": ["listwise", "pairwise", "fiml", "ml", "direct", "direct.ml"],
        "se": ["none", "boot", "bootstrap", *errors],
        "test": ["none", "standard", *tests],
        "information": information,
    }
    if refused := [name for name, values in allowed.items() if name in words and words[name] not in values]:
        raise _refusal(call, refused[0])
    method = {name: words[name] for name in ("missing", "information") if name in words}
    method |= {"estimator": estimator} if "estimator" in words or huber else {}
    method |= {"bootstrap": words.get("bootstrap", 1000)} if words.get("se") in ("boot", "bootstrap") else {}
    return method | ({"rows": words["sample.nobs"]} if "sample.nobs" in words else {})


def _refusal(call: Call, name: str, why: str = "") -> InputError:
    value = call.arguments[name]
    shown = excerpt(value if isinstance(value, str) else ", ".join(map(as_text, value)))
    why = why or f"is not supported. {_CURES.get(name, 'Leave it out.')}"
    return InputError(f"Line {call.line}: {call.function}() sets '{name}' to {shown}, which {why}")
