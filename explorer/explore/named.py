"""The user's named models and their way of fitting, kept in the workspace for each table."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

from engine import Graph, InputError
from engine.core import Edge
from engine.formats import write_graph
from engine.sem import EQUALITIES
from explorer.explore import study
from explorer.explore.analysis import Analyses, Method, analysed
from explorer.explore.fit_wording import ESTIMATORS
from explorer.service import Spec
from explorer.shell import jobs
from explorer.shell.settings import Setting
from explorer.shell.workspace import Dataset

MOST_MODELS = 12
_MOST_UNDOS = 30
_LONGEST_NAME = 60
_RENAMED = {"composite.loadings": "composite.weights"}
"""As version 1 of the workspace stores it."""

MODELS: Setting[dict[str, Any]] = Setting("_explore.named", {}, lasting=True)
"""By the table's name: a list of [name, text, earlier texts]."""
METHODS: Setting[dict[str, Any]] = Setting("_explore.methods", {}, lasting=True)
"""By the table's name: the fields of a `Method`."""
CURRENT = Setting("_explore.named_current", "")


class Named(NamedTuple):
    name: str
    text: str
    earlier: tuple[str, ...] = ()


def models(table: Dataset) -> list[Named]:
    """Until the user has changed them: the textbook's model, or an empty one."""
    textbook = study.textbook(table)
    return _stored(table.name) or [Named("Textbook", as_text(textbook)) if textbook else Named("Model 1", "")]


def everywhere() -> list[tuple[str, Named]]:
    """Each model that the user has written, after the name of its table."""
    return [(table, model) for table in MODELS.value for model in _stored(table) if model.text.strip()]


def _stored(table: str) -> list[Named]:
    stored, found = MODELS.value.get(table), {}
    for entry in stored if isinstance(stored, list) else ():
        match entry:
            case [str(name), str(text), list(earlier)]:
                found[name] = Named(name, text, tuple(old for old in earlier if isinstance(old, str)))
    return list(found.values())


def as_text(graph: Graph, undetermined: tuple[Edge, ...] = ()) -> str:
    """Without the starting values that only lavaan needs."""
    return write_graph(graph, "lavaan", undetermined=undetermined).text.replace("start(0)*", "")


def touched(table: Dataset) -> bool:
    return table.name in MODELS.value or table.name in METHODS.value


def current(table: Dataset) -> Named:
    listed = models(table)
    return next((model for model in listed if model.name == CURRENT.value), listed[0])


def _store(table: Dataset, listed: list[Named], chosen: str) -> None:
    MODELS.set(MODELS.value | {table.name: [[name, text, list(earlier)] for name, text, earlier in listed]})
    CURRENT.set(chosen)


def _unused(table: Dataset, name: str, but: str = "") -> str:
    taken, name = {model.name for model in models(table)} - {but}, " ".join(name.split())[:_LONGEST_NAME]
    return next(new for new in (name, *(f"{name} {k}" for k in range(2, len(taken) + 3))) if new not in taken)


def add(table: Dataset, name: str, text: str) -> None:
    """An empty model makes way for it."""
    listed = [model for model in models(table) if model.text.strip() or model.earlier]
    if len(listed) >= MOST_MODELS:
        raise InputError(f"A table can have {MOST_MODELS} models. Delete one first.")
    new = Named(_unused(table, name), text)
    _store(table, [*listed, new], new.name)


def change(table: Dataset, model: Named, *, name: str | None = None, text: str | None = None) -> None:
    new = model._replace(name=_unused(table, name if name and name.strip() else model.name, but=model.name))
    if text is not None and text != model.text:
        new = new._replace(text=text, earlier=(*model.earlier, model.text)[-_MOST_UNDOS:])
    _store(table, [new if other.name == model.name else other for other in models(table)], new.name)


def undo(table: Dataset, model: Named) -> None:
    if model.earlier:
        old = Named(model.name, model.earlier[-1], model.earlier[:-1])
        _store(table, [old if other.name == model.name else other for other in models(table)], old.name)


def delete(table: Dataset, model: Named) -> None:
    _store(table, [other for other in models(table) if other.name != model.name] or [Named("Model 1", "")], "")


def is_matrix(table: Dataset) -> bool:
    return table.described.matrix is not None


def method(table: Dataset) -> Method:
    """What was stored, as far as it makes sense for this table."""
    stored = METHODS.value.get(table.name)
    stored = stored if isinstance(stored, dict) else {}

    def among(key: str, allowed: Any) -> tuple[str, ...]:
        value = stored.get(key)
        return tuple(x for x in (value if isinstance(value, list) else [value]) if isinstance(x, str) and x in allowed)

    rows = stored.get("rows")
    return Method(
        estimator=next(iter(among("estimator", ESTIMATORS)), "ML"),
        gaps=stored.get("gaps") is True,
        bootstrap=stored.get("bootstrap") is True,
        adjust=among("adjust", table.frame.columns),
        group=next(iter(among("group", table.frame.columns)), ""),
        equal=tuple(_RENAMED.get(kind, kind) for kind in among("equal", (*EQUALITIES, *_RENAMED))),
        rows=rows if isinstance(rows, int) and rows > 0 and is_matrix(table) else 0,
        ordinal=tuple(column.name for column in table.described.columns if column.type == "ordinal"),
    )


def set_method(table: Dataset, **changes: Any) -> None:
    fields = asdict(replace(method(table), **changes))
    del fields["ordinal"]
    plain = {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}
    METHODS.set(METHODS.value | {table.name: plain})


def analyses(table: Dataset) -> Analyses | None:
    texts = {model.name: model.text for model in models(table) if model.text.strip()}
    return jobs.compute("explore.named", Spec(analysed, table.described, texts, method(table)), title="Fitting")
