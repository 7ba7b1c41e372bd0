"""How a model is to be fitted: as the arguments say, and where they are silent as its script's call of lavaan does."""

import dataclasses
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, and_list, quoted
from engine.formats.r_script import FITTERS, Call, Vector
from engine.formats.source import excerpt
from engine.sem.model.specification import Defaults

ESTIMATORS = ("ML", "MLR", "WLSMV")
MISSING = ("listwise", "fiml", "pairwise")
MOST_BOOTSTRAPS = 100_000

_COLUMNS = {"group": "group", "cluster": "cluster", "sampling.weights": "weights"}
_LISTS = {"group.equal": "equal", "group.partial": "partial", "group.label": "groups"}
"""lavaan's names for arguments of `fit`."""
_SWITCHES = {field.name.replace("_", "."): field.name for field in dataclasses.fields(Defaults)}
_ASSUMED: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("std.ov", "effect.coding", "correlation", "marker.int.zero", "auto.cov.x", "ridge"), (False,)),
    **dict.fromkeys(("do.fit", "sample.cov.rescale"), (True,)),
    **{"parameterization": ("delta",), "likelihood": ("normal",), "mimic": ("lavaan",), "constraints": ("",)},
    **{"bounds": ("none", False), "sampling.weights.normalization": ("group",)},
}
"""Options of which only these values are supported, beside "default"."""
_IDLE = (
    *(
        "model",
        "sample.cov",
        "verbose",
        "warn",
        "debug",
        "parallel",
        "ncpus",
        "cl",
        "iseed",
        "control",
        "start",
        "parser",
    ),
    *(
        "representation",
        "ceq.simple",
        "store.vcov",
        "h1",
        "baseline",
        "implied",
        "loglik",
        "auto.efa",
        "zero.cell.warn",
    ),
    *("rstarts", "optim", "check", "em"),
)
"""Options that say how lavaan should work, and not what it should find. The last three stand for families."""
_CURES = {
    "data": "Give the table as it should be fitted, and a plain name here.",
    "estimator": "Choose ML, MLR or WLSMV.",
    "missing": 'Choose "listwise", "pairwise" or "ml". With fixed.x = FALSE, the last also uses gaps in predictors.',
    "se": 'Leave it out, and choose estimator = "MLR" for robust errors.',
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `engine.fit`."""

    estimator: str = "ML"
    missing: str = "listwise"
    ordered: tuple[str, ...] | bool = ()
    group: str | None = None
    groups: tuple[str, ...] = ()
    equal: tuple[str, ...] = ()
    partial: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()
    weights: str | None = None
    cluster: str | None = None
    bootstrap: int = 0
    seed: int = 0
    rows: int | None = None
    information: str | None = None
    defaults: Defaults = dataclasses.field(default_factory=Defaults)


def names(given: Any) -> tuple[str, ...]:
    return () if given is None else (given,) if isinstance(given, str) else tuple(dict.fromkeys(map(str, given)))


def chosen(arguments: Mapping[str, Any], call: Call | None) -> tuple[Options, list[Diagnostic]]:
    """With notes on what was taken from the script, and on what was not. None and an empty list are silent."""
    given = {name: _plain(name, value) for name, value in arguments.items() if value is not None}
    given = {name: value for name, value in given.items() if value != ()}
    script = {name: _plain(name, value) for name, value in _obeyed(call).items()} if call else {}
    options = Options(**script | given)
    if options.estimator not in ESTIMATORS:
        raise InputError(f"The estimator '{options.estimator}' is not supported. Choose among {quoted(ESTIMATORS)}.")
    if options.missing not in MISSING:
        raise InputError(f"missing='{options.missing}' is not supported. Choose among {quoted(MISSING)}.")
    count = options.bootstrap
    if not isinstance(count, numbers.Integral) or not (count == 0 or 2 <= count <= MOST_BOOTSTRAPS):
        raise InputError(f"The number of bootstrap samples is {count!r}. Choose 2 to {MOST_BOOTSTRAPS:,}, or 0.")
    if options.seed < 0:
        raise InputError(f"The seed is {options.seed}. Choose 0 or more.")
    overruled = [name for name in script if name in given and script[name] != given[name]]
    return options, list(_notes(call, overruled)) if call else []


def _plain(name: str, value: Any) -> Any:
    if name in ("ordered", "groups", "equal", "partial", "adjust") and not isinstance(value, bool):
        return names(value)
    if name == "missing":
        return "fiml" if str(value).lower() in ("ml", "direct", "direct.ml") else str(value).lower()
    return str(value).upper() if name == "estimator" else str(value) if name == "group" else value


def _notes(call: Call, overruled: list[str]) -> Iterator[Diagnostic]:
    used = [name for name, value in call.arguments.items() if value != () and not _is_idle(name)]
    said = f"The script's {call.function}() in line {call.line} was obeyed" + f", with its {quoted(used, 20)}" * bool(
        used
    )
    yield Diagnostic(f"{said}. Its other code was not run.", "script", "note")
    if overruled:
        yield Diagnostic(f"What was chosen here for {quoted(overruled)} overrules the script.", "script-overruled")
    if call.changes:
        lines = f"line{'s' * (len(call.changes) > 1)} {and_list(map(str, call.changes))}"
        text = f"The script changes its data in {lines}, which was not done here: the table was fitted as it is."
        yield Diagnostic(text, "script-changes-data")


def _is_idle(name: str) -> bool:
    return name in _IDLE or name.partition(".")[0] in _IDLE[-3:]


def _obeyed(call: Call) -> dict[str, Any]:
    """The fields of `Options` that a call sets. Every argument is obeyed, or changes no result, or is refused."""
    if call.function not in FITTERS:
        raise InputError(f"Line {call.line}: {call.function}() is not supported. Fit the model with sem() or cfa().")
    found: dict[str, Any] = {}
    switches: dict[str, Any] = {}
    words: dict[str, Any] = {}
    for name, value in call.arguments.items():
        if _is_idle(name) or value in ((), ("default",)):
            continue
        if isinstance(value, str):
            raise _refusal(call, name, "only R could work out", "Write its value there.")
        texts, one = (
            tuple(f"{x:g}" if isinstance(x, float) else str(x) for x in value),
            value[0] if len(value) == 1 else None,
        )
        if name in _COLUMNS and isinstance(one, str):
            found[_COLUMNS[name]] = one
        elif name in _LISTS:
            found[_LISTS[name]] = tuple(filter(None, texts))
        elif name == "ordered":
            found[name] = one if isinstance(one, bool) else tuple(filter(None, texts))
        elif name in _SWITCHES and isinstance(one, float if name == "bad.marker.crit" else bool):
            switches[_SWITCHES[name]] = one
        elif name in ("estimator", "missing", "se", "information", "model.type", "test") and isinstance(one, str):
            words[name] = one.lower()
        elif name in ("bootstrap", "sample.nobs") and isinstance(one, float) and one.is_integer():
            words[name] = int(one)
        elif (one.lower() if isinstance(one, str) else one) not in _ASSUMED.get(name, ()):
            raise _refusal(call, name)
    kind = words.get("model.type", call.function) if call.function == "lavaan" else call.function
    return found | _method(call, words, found) | {"defaults": replace(_defaults(kind), **switches)}


def _defaults(kind: str) -> Defaults:
    if kind == "growth":
        return Defaults(int_ov_free=False, int_lv_free=True, meanstructure=True)
    unasked = dict[str, Any].fromkeys(
        (name for name in _SWITCHES.values() if name.startswith(("auto_", "int_"))), False
    )
    return Defaults() if kind in ("sem", "cfa") else Defaults(**unasked)


def _method(call: Call, words: Mapping[str, Any], found: Mapping[str, Any]) -> dict[str, Any]:
    """lavaan chooses the estimates, the errors and the test apart. Only the sets that go together here are taken."""
    ordinal, designed = bool(found.get("ordered")), "weights" in found or "cluster" in found
    estimator = words.get("estimator", "wlsmv" if ordinal else "ml").replace("dwls", "wlsmv")
    huber = words.get("se") == "robust.huber.white" or str(words.get("test")).startswith("yuan.bentler.mplus")
    estimator = "mlr" if estimator == "ml" and huber else estimator
    plain = estimator == "ml" and not designed
    allowed = {
        "estimator": ("wlsmv", "dwls") if ordinal else ("ml", "mlr", "wlsmv", "dwls"),
        "missing": (*MISSING, "ml", "direct", "direct.ml"),
        "se": (
            "none",
            "boot",
            "bootstrap",
            *(["standard"] if plain else ["robust", "robust.sem"] if ordinal else ["robust.huber.white"]),
        ),
        "test": ("none", "standard", "scaled.shifted" if ordinal else "yuan.bentler.mplus"),
        "information": ("expected", "observed") if plain else ("expected",) if ordinal else ("observed",),
    }
    if refused := [name for name, values in allowed.items() if name in words and words[name] not in values]:
        raise _refusal(call, refused[0])
    method = {name: words[name] for name in ("missing", "information") if name in words}
    method |= {"estimator": estimator} if "estimator" in words or huber else {}
    method |= {"bootstrap": words.get("bootstrap", 1000)} if words.get("se") in ("boot", "bootstrap") else {}
    return method | ({"rows": words["sample.nobs"]} if "sample.nobs" in words else {})


def _refusal(call: Call, name: str, why: str = "is not supported", cure: str = "Leave it out.") -> InputError:
    value = call.arguments[name]
    shown = excerpt(value if isinstance(value, str) else _as_in_r(value))
    cure = _CURES.get(name, cure) if name == "data" or not isinstance(value, str) else cure
    return InputError(f"Line {call.line}: {call.function}() sets '{name}' to {shown}, which {why}. {cure}")


def _as_in_r(value: Vector) -> str:
    return ", ".join(x if isinstance(x, str) else str(x).upper() if isinstance(x, bool) else f"{x:g}" for x in value)
