"""Work from before there were studies, when a table's knowledge, models and names were settings of a tab or a browser.

Links, workspace files of version 1 and the store's earlier records all come through here.
"""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from engine import samples
from engine.sem import EQUALITIES
from explorer.service.store import Gone
from explorer.shell.library import TAB
from explorer.shell.studies import STUDY, Studies, sample_study, table_of
from explorer.study import Known, Method, Model, Search, Study, StudyTable
from explorer.study.names import columns_in
from explorer.study.study import Version
from explorer.study.work import FOUND

_TABLE, _SETTING, _DONE = "table", "setting", "upgraded"
_VIEWS = {
    "columns": ("table", "columns"),
    "overview": ("table", "look"),
    "models": ("graph", ""),
    "tests": ("graph", "tests"),
    "stability": ("graph", "stability"),
    "fit": ("model", ""),
    "groups": ("model", "groups"),
}
_KNOWN = ("forbidden", "required", "tiers")
_RETIRED = {
    *(f"{prefix}{name}" for prefix in ("_", "_explore.") for name in _KNOWN),
    *(f"_explore.{name}" for name in ("known_for", "named", "named_current", "methods", "typed", "typed_with")),
    *(f"_explore.{name}" for name in ("group", "groups_shown", "confirm_part")),
    *(f"explore.{name}" for name in ("alpha", "refine", "model", "group_model", "search", "confirm_search")),
    *("explore.fit_part", "explore.published"),
}
_upgrading = threading.Lock()


def settings_now(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Old settings without those that a study now holds, and with today's names for the views."""
    now = {name: value for name, value in settings.items() if name not in _RETIRED}
    old, model = str(settings.get("explore.view", "models")), settings.get("explore.model")
    if old in _VIEWS:
        view, part = _VIEWS[old]
        if old == "models" and model in ("published", "paper"):
            part, now["explore.rival"] = "rivals", model
        view = "model" if old == "models" and model in ("textbook", "own") else view
        part = settings.get("explore.fit_part", part) if old == "fit" else part
        now.pop("explore.view", None)
        now |= {
            name: value
            for name, value in (("explore.view", view), ("explore.part", part))
            if value not in ("", "graph")
        }
    if settings.get("learn.noise") == "gaussian" and settings.get("learn.stop", "direction") == "direction":
        now["learn.stop"] = "bell"
        del now["learn.noise"]  # or a reload on the stop before would come here again
    return now


def moved_to_the_short_lesson(settings: dict[str, Any]) -> bool:
    """An old link may ask the Learn page for its stop on colliders. Such settings are redirected to
    the short lesson.
    """
    if moved := settings.get("learn.stop") == "collider":
        settings["learn_auxiliaries.stop"] = settings.pop("learn.stop")
    return moved


def with_model_shown(study: Study, settings: Mapping[str, Any]) -> Study:
    shown = settings.get("explore.group_model" if settings.get("explore.view") == "groups" else "explore.model")
    names = {"textbook": "Textbook", "own": "Your model", "plain": FOUND, "indicators": FOUND}
    name = names.get(str(shown), settings.get("_explore.named_current"))
    return study.noted(current=name) if name == FOUND or (isinstance(name, str) and study.model(name)) else study


def _as(value: object, kind: Any, otherwise: Any) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        return otherwise


def _each(values: object, kind: Any) -> list[Any]:
    """The entries that can be read. A damaged one is skipped."""
    return [found for value in _as(values, list, []) if (found := _as(value, kind, None)) is not None]


def _written(settings: Mapping[str, Any]) -> dict[str, list[tuple[str, str, list[str]]]]:
    """By the table's name: each model's name, its text and its earlier texts."""
    stored = _as(settings.get("_explore.named"), dict, {})
    return {table: _each(models, tuple[str, str, list[str]]) for table, models in stored.items()}


def with_models(study: Study, settings: Mapping[str, Any]) -> Study:
    """The study with the models and fitting options that were kept under its table's name. Earlier texts go to Undo."""
    if models := [model for model in _written(settings).get(study.table.name, []) if model[1].strip() or model[2]]:
        study, past = study.noted(models=()), []
        for name, text, earlier in models:
            name, others = study.free_name(name), study.work.models
            for old in (*earlier, text):
                past.append(Version(f"edit {name}", study.table, study.work))
                study = study.noted(models=(*others, Model(name, old)), current=name)
        study = replace(study, past=tuple(past))
    stored = _as(_as(settings.get("_explore.methods"), dict, {}).get(study.table.name), dict, {})
    equal = (kind.replace("composite.loadings", "composite.weights") for kind in _each(stored.get("equal"), str))
    return study.noted(method=_as(stored | {"equal": [kind for kind in equal if kind in EQUALITIES]}, Method, Method()))


def with_settings(study: Study, settings: Mapping[str, Any], in_use: bool) -> Study:
    """The study with one tab's settings for its table. `in_use` says whether that was the tab's current table."""
    work, columns, changes = study.work, set(study.table.frame), dict[str, Any]()
    about_it = settings.get("_explore.known_for", study.table.name * in_use) == study.table.name
    for prefix in ["_"] * in_use + ["_explore."] * about_it:
        forbidden, required = (_each(settings.get(prefix + kind), tuple[str, str]) for kind in _KNOWN[:2])
        tiers = _each(settings.get(prefix + "tiers"), tuple[str, ...])
        if forbidden or required or tiers:
            changes["known"] = Known(forbidden=tuple(forbidden), required=tuple(required), tiers=tuple(tiers))
    named = _as(settings.get("_latent_names"), dict[str, str], {})
    changes["latents"] = work.latents | {key: name for key, name in named.items() if columns_in(key) <= columns}
    if in_use:
        search = {name: settings[f"explore.{name}"] for name in ("alpha", "refine") if f"explore.{name}" in settings}
        changes["search"] = _as(search, Search, Search())
    typed = _as(settings.get("_explore.typed"), str, "")
    if in_use and not study.slip_in(typed) and typed not in (model.text for model in work.models):
        changes["models"] = (*work.models, Model(study.free_name("Your model"), typed))
    study = study.changed("take up a tab's settings", **changes)
    return with_model_shown(study, settings) if in_use else study


def loose_models(settings: Mapping[str, Any], studies: list[Study]) -> Iterator[tuple[str, str]]:
    """The title and the text of each model that found no study."""
    placed = {model.text for study in studies for model in study.work.models}
    written = [(f"{name}, for {table}", text) for table, own in _written(settings).items() for name, text, _ in own]
    typed = ("Your model", _as(settings.get("_explore.typed"), str, ""))
    return ((title, text) for title, text in (*written, typed) if text.strip() and text not in placed)


def _samples() -> dict[str, str]:
    """The title of every sample table that there has been, by its name."""
    titles = {sample.name: sample.title for sample in samples.tables()}
    return titles | {name: gone.title for name, gone in samples.withdrawn().items()}


def samples_named(settings: Mapping[str, Any]) -> list[str]:
    """The sample tables of which these settings say something."""
    named = [*_written(settings), *_as(settings.get("_explore.methods"), dict, {}), settings.get("_explore.known_for")]
    return [name for name, title in _samples().items() if title in named]


def upgrade_store(studies: Studies) -> None:
    """Make a study of each saved table, and of each sample table that was worked on. This is done once a browser."""
    library, store = studies.library, studies.library.store
    with _upgrading:
        tables = store.records(owner=library.owner, kind=_TABLE)
        lasting = {item.name: item.content["entries"] for item in library.items(_SETTING)}
        tabs = [item.content["workspace"] for item in reversed(library.items(TAB))]
        tabs = [tab for tab in tabs if "study" not in tab["table"]]
        if not (tables or lasting or tabs) or library.item(_DONE, STUDY):
            return
        found: dict[str, Study] = {}
        for item in reversed(tables):
            with contextlib.suppress(Gone):
                table = table_of(item.content, studies.frame)
                found[item.name] = replace(Study.of(table), id=item.name, title=item.content["title"])
        used = [tab["table"].get("sample") for tab in tabs]
        used += [name for settings in (lasting, *(tab["settings"] for tab in tabs)) for name in samples_named(settings)]
        for sample in (name for name in _samples() if name in used):
            found[sample] = replace(study := sample_study(sample), id=study.table.id)

        for key, first in found.items():
            study = with_models(first, lasting)
            for tab in tabs:
                if in_use := key in (tab["table"].get("sample"), tab["table"].get("upload")):
                    chosen = [name for name in tab["table"]["chosen"] if name in study.table.frame]
                    study = study.changed("choose the columns", study.table.with_columns(chosen))
                study = with_settings(study, tab["settings"], in_use)
            found[key], old = study, next((item for item in tables if item.name == key), None)
            if (old or study is not first) and not library.item(STUDY, study.id):
                studies.add(study, store.part(old.content["file"]) if old and "file" in old.content else b"")
                store.set_deleted(library.owner, STUDY, study.id, bool(old and old.deleted))
        for settings in (lasting, *(tab["settings"] | {"_explore.named": {}} for tab in tabs)):
            for title, text in loose_models(settings, list(found.values())):
                library.save_model(title, text)
        # The earlier records go only once the disk has the studies.
        if not store.trouble(library.owner):
            for item in (*tables, *library.items(_SETTING)):
                store.drop(library.owner, item.kind, item.name)
            library.put(_DONE, STUDY, {})


def studies_in_file(table: StudyTable, other: StudyTable | None, settings: Mapping[str, Any]) -> list[Study]:
    """The studies in a workspace file of version 1, with the one that was in use first."""
    tables = [table, *filter(None, [other])]
    tables += [StudyTable.from_sample(name) for name in samples_named(settings) if name != table.sample]
    return [with_settings(with_models(Study.of(own), settings), settings, own is table) for own in tables]
