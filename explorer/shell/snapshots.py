"""A workspace as the store keeps it for a tab or a run. Its study is named, and saved apart."""

import contextlib
import json
from typing import Any

import msgspec

from engine import InputError, samples
from explorer.shell import upgrade
from explorer.shell.library import graph_of
from explorer.shell.studies import Studies
from explorer.shell.workspace import Workspace
from explorer.study import Kept, Known, Search, Study


def described(workspace: Workspace) -> dict[str, Any]:
    study = workspace.study
    table = {"study": study.id, "sample": study.table.sample, "chosen": study.table.columns}
    table |= msgspec.to_builtins({"search": study.work.search, "known": study.work.known})
    content = {
        "graph": workspace.graph.to_dict(),
        "example": workspace.example,
        "own_graph": workspace.own_graph and workspace.own_graph.to_dict(),
        "graph_id": workspace.own_graph and workspace.graph_id,
        "table": {"study": workspace.missing} if workspace.missing else table,
        "auxiliaries": workspace.auxiliaries,
        "settings": workspace.settings.copy(),
        "graph_settings": sorted(workspace.graph_settings & workspace.settings.keys()),
        "runs": workspace.runs,
        "chosen": workspace.chosen,
    }
    plain: dict[str, Any] = json.loads(json.dumps(content))
    return plain


def workspace_of(content: dict[str, Any], studies: Studies, as_it_was: bool = False) -> Workspace:
    """The workspace that `described` gave. If its study is gone, `missing` says so.

    The study is as it is now. With `as_it_was` it gets back that time's columns and search, as one more change.
    """
    found = Workspace(
        graph=graph_of(content["graph"]),
        example=next((known.name for known in samples.examples() if known.name == content["example"]), None),
        auxiliaries=None if content["auxiliaries"] is None else tuple(content["auxiliaries"]),
        settings=upgrade.settings_now(content["settings"]),
        graph_settings=set(content["graph_settings"]),
        runs=content["runs"],
        chosen=content["chosen"],
    )
    if content["own_graph"]:
        found.own_graph, found.graph_id = graph_of(content["own_graph"]), content["graph_id"]
    table = content["table"]
    if (kept := _study(table, studies)) is None:
        found.missing = table.get("sample") or table.get("study") or table["upload"]
        return found
    found.open(kept)
    if as_it_was and "chosen" in table:
        kept.change(lambda study: _as_it_was(study, table, content["settings"]))
    return found


def _study(table: dict[str, Any], studies: Studies) -> Kept | None:
    """A record from before there were studies names an `upload`, or only a `sample`."""
    if kept := studies.get(table.get("study") or table.get("upload", "")):
        return kept
    with contextlib.suppress(InputError):
        if sample := table.get("sample"):
            upgraded = None if "study" in table else next(studies.of_sample(sample), None)
            return upgraded or studies.sample(sample, table["chosen"], msgspec.convert(table.get("search", {}), Search))
    return None


def _as_it_was(study: Study, table: dict[str, Any], settings: dict[str, Any]) -> Study:
    columns = study.table.with_columns(name for name in table["chosen"] if name in study.table.frame)
    if "known" not in table:
        return upgrade.with_settings(study.changed("go back to earlier columns", columns), settings, in_use=True)
    search, known = msgspec.convert(table["search"], Search), msgspec.convert(table["known"], Known)
    return study.changed("go back to an earlier search", columns, search=search, known=known)
