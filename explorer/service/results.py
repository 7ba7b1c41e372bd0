"""Jobs in the store. A job has a record of its result, which only this code can read, and one of its summary."""

import contextlib
from collections.abc import Mapping
from typing import Any

from explorer.service import summary
from explorer.service.codec import Part
from explorer.service.job import Job, State
from explorer.service.shelf import RESULT, SUMMARY, NoRoom, Record
from explorer.service.spec import code_version
from explorer.service.store import Gone, Store
from explorer.service.values import Values

RESTARTED = "The app was restarted before this ended."


class Results:
    def __init__(self, store: Store) -> None:
        self._store, self.values = store, Values(store)

    def save(self, job: Job[Any], parts: Mapping[str, Part], fresh: Mapping[str, Part]) -> None:
        """`parts` are those of its snapshots and its result. `fresh` are any of its summary's that are new."""
        if job.summary:
            held = {**self._store.held(job.summary.parts), **fresh}
            save_summary(self._store, job.owner, job.key, job.outcome, job.summary, held)
        content: dict[str, Any] = {"code": code_version(), "outcome": job.outcome, "problem": job.problem}
        content |= {"refused": job.refused, "snapshots": job.snapshot_parts, "result": job.result_part}
        self._store.put(job.owner, RESULT, job.key, content, parts)

    def restored(self, owner: str, key: str) -> Job[Any] | None:
        """The owner's job as it was saved, if this code made it."""
        record = self._store.get(owner, RESULT, key)
        if record is None or (content := record.content)["code"] != code_version():
            return None
        job: Job[Any] = Job(owner, key, self.values.get)
        job.outcome, job.refused = content["outcome"] or "interrupted", content["refused"]
        job.problem = content["problem"] if content["outcome"] else RESTARTED
        job.snapshot_parts, job.result_part = content["snapshots"], content["result"]
        if kept := self._store.get(owner, SUMMARY, key):
            job.summary = summary_in(kept)
        job.ended.set()
        return job

    def adopted(self, owner: str, key: str) -> Job[Any] | None:
        """Another owner's finished job with this key. Only someone who holds the same data can have asked for it."""
        for record in self._store.records(1, kind=RESULT, name=key, outcome="done"):
            with contextlib.suppress(NoRoom, Gone):
                self.copy(record.owner, key, owner, key)
                return self.restored(owner, key)
        return None

    def copy(self, owner: str, key: str, new_owner: str, new_key: str) -> None:
        for kind in (SUMMARY, RESULT):
            if record := self._store.get(owner, kind, key):
                self._store.put(new_owner, kind, new_key, record.content, self._store.held(record.parts))


def save_summary(
    store: Store, owner: str, key: str, outcome: State | None, kept: summary.Summary, parts: Mapping[str, Part]
) -> None:
    content = {"version": summary.VERSION, "outcome": outcome or "interrupted", **kept._asdict()}
    store.put(owner, SUMMARY, key, content, parts)


def summary_in(record: Record) -> summary.Summary:
    return summary.Summary(record.content["blocks"], record.content["files"])
