"""How a model is to be fitted: as the arguments say, and otherwise as its script's call of lavaan says."""

import dataclasses
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from engine.core.diagnostics import Diagnostic
from engine.core.errors import InputError, quoted
from engine.core.values import label
from engine.formats.r_script import Call
from engine.sem import script
from engine.sem.model.specification import Defaults

ESTIMATORS = ("ML", "MLR", "WLSMV")
MISSING = ("listwise", "fiml", "pairwise")
MOST_BOOTSTRAPS = 100_000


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


def names(given: Any, spelled: Callable[[Any], str] = str) -> tuple[str, ...]:
    return () if given is None else (given,) if isinstance(given, str) else tuple(dict.fromkeys(map(spelled, given)))


def chosen(arguments: Mapping[str, Any], call: Call | None) -> tuple[Options, list[Diagnostic]]:
    """The options, with notes on what was and was not taken from the script. None and an empty list
    count as not given.
    """
    given = {name: _plain(name, value) for name, value in arguments.items() if value is not None}
    given = {name: value for name, value in given.items() if value != ()}
    fixed_x = given.pop("fixed_x", None)
    asked = {name: _plain(name, value) for name, value in script.obeyed(call).items()} if call else {}
    options = Options(**asked | given)
    if fixed_x is not None:
        options = dataclasses.replace(options, defaults=dataclasses.replace(options.defaults, fixed_x=bool(fixed_x)))
    if options.estimator not in ESTIMATORS:
        raise InputError(f"The estimator '{options.estimator}' is not supported. Choose among {quoted(ESTIMATORS)}.")
    if options.missing not in MISSING:
        raise InputError(f"missing='{options.missing}' is not supported. Choose among {quoted(MISSING)}.")
    count = options.bootstrap
    if not isinstance(count, numbers.Integral) or not (count == 0 or 2 <= count <= MOST_BOOTSTRAPS):
        raise InputError(f"The number of bootstrap samples is {count!r}. Choose 2 to {MOST_BOOTSTRAPS:,}, or 0.")
    if options.seed < 0:
        raise InputError(f"The seed is {options.seed}. Choose 0 or more.")
    overruled = [name for name in asked if name in given and asked[name] != given[name]]
    return options, list(script.notes(call, overruled)) if call else []


def _plain(name: str, value: Any) -> Any:
    if name in ("ordered", "groups", "equal", "partial", "adjust") and not isinstance(value, bool):
        return names(value, label if name == "groups" else str)
    if name == "missing":
        return "fiml" if str(value).lower() in ("ml", "direct", "direct.ml") else str(value).lower()
    return str(value).upper() if name == "estimator" else str(value) if name == "group" else value
