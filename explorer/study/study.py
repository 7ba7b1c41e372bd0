"""The study itself. Every change gives a new one, which remembers the old one for Undo."""

import hashlib
import re
import secrets
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

from engine import Diagnostic, Graph, InputError, samples
from engine.core import Edge
from engine.formats import respelled, write_graph
from engine.sem import used_by
from explorer.study import names
from explorer.study.rows import Rows
from explorer.study.table import StudyTable
from explorer.study.work import FOUND, Known, Model, Question, Work

MOST_MODELS = 12
MOST_UNDOS = 50
_LONGEST_MODEL_NAME = 60
_MOST_EARLIER_CELLS = 10_000_000
"""The most cells that Undo keeps in earlier readings of a table, not counting the latest of them."""


class Version(NamedTuple):
    change: str
    """What was done to this version next, in a few words."""
    table: StudyTable
    work: Work


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    title: str
    table: StudyTable
    work: Work
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    past: tuple[Version, ...] = ()
    undone: tuple[Version, ...] = ()

    @classmethod
    def of(cls, table: StudyTable) -> "Study":
        """A new study. That of a sample table starts with what its textbook says."""
        if table.sample is None:
            # The short names are stored, because models are written with them.
            short = {} if table.is_matrix else names.short_names(list(table.frame.columns), table.labels, {})
            work = Work(names={name: new for name, new in short.items() if new != name})
            return cls(title=table.name, table=table, work=work, id=table.id)
        return cls(title=table.name, table=table, work=Work() if table.withdrawn else _textbook_work(table.sample))

    def changed(self, change: str, table: StudyTable | None = None, **parts: Any) -> "Study":
        """The study with another table or with parts of its work replaced, as a change that Undo can take back."""
        table, work = table or self.table, replace(self.work, **parts)
        if table is self.table and work == self.work:
            return self
        past = (*self.past, Version(change, self.table, self.work))[-MOST_UNDOS:]
        while sum({id(old.table.frame): old.table.frame.size for old in past}.values()) > (
            _MOST_EARLIER_CELLS + past[-1].table.frame.size
        ):
            past = past[1:]
        return replace(self, table=table, work=work, past=past, undone=())

    def noted(self, **parts: Any) -> "Study":
        """As `changed`, for what nobody would undo, such as which model is on show."""
        work = replace(self.work, **parts)
        return self if work == self.work else replace(self, work=work)

    def undo(self) -> "Study":
        if not self.past:
            return self
        last = self.past[-1]
        undone = (*self.undone, Version(last.change, self.table, self.work))
        return replace(self, table=last.table, work=last.work, past=self.past[:-1], undone=undone)

    def redo(self) -> "Study":
        if not self.undone:
            return self
        last = self.undone[-1]
        return replace(self.changed(last.change, last.table, **vars(last.work)), undone=self.undone[:-1])

    @cached_property
    def names(self) -> dict[str, str]:
        """What each column is called."""
        columns = list(self.table.frame.columns)
        if self.table.is_matrix:
            return dict(zip(columns, columns, strict=True))
        return names.short_names(columns, self.table.labels, self.work.names)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.table.described, {name: new for name, new in self.names.items() if new != name})

    @cached_property
    def written(self) -> dict[str, str]:
        """How a model's text spells each column, by what it is called: as its file does, unless that is long."""
        own, called = (respelled(columns, "lavaan") for columns in (self.names, self.names.values()))
        return {
            new: own.get(name, name) if len(name) <= len(new) else called.get(new, new)
            for name, new in self.names.items()
        }

    @cached_property
    def notes(self) -> list[Diagnostic]:
        """How an upload was read, and any doubts. No row is dropped here for its gaps."""
        said = () if self.table.sample else (Diagnostic.of(note, "file", "note") for note in self.table.described.notes)
        return [names.reworded(note, self.rows.names) for note in said if note.code != "incomplete-rows"]

    @cached_property
    def private_names(self) -> set[str]:
        """Every name that a column of an upload has. A link holds none of them unless the user asks for that."""
        return set() if self.table.sample else {*self.names, *self.names.values(), *self.written.values()}

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords of `engine.discover` that are not at their defaults."""
        search = {name: value for name, value in vars(self.work.search).items() if value != getattr(Work.search, name)}
        return search | self.work.known.arguments(self.table.columns)

    @cached_property
    def mark(self) -> str:
        """A digest that is equal for studies whose searches are equal."""
        data = self.table.described
        searched = (self.table.id, data.chosen, dict(data.types), dict(data.roles), self.arguments)
        return hashlib.sha256(repr(searched).encode()).hexdigest()[:16]

    def with_column_name(self, column: str, name: str) -> "Study":
        """Rename a column, in the models' texts too. An empty name restores the original."""
        name = names.tidy(name)
        others = {text for own in self.names.items() if own[0] != column for text in own}
        if name in others or name in self.work.latents.values():
            raise InputError(f"Something else is called '{name}'. Choose another name.")
        first = names.short_names(list(self.names), self.table.labels, {})[column]
        new = self.changed(f"rename {self.names[column]}", names=self.work.names | {column: name or first})
        old, spelled = self.names[column], new.written[new.names[column]]
        if old == column:
            return new
        in_text = re.escape(respelled(self.names.values(), "lavaan").get(old, old))
        pattern = re.compile(rf"([`\"]){re.escape(old)}\1|(?<![\w.]){in_text}(?![\w.])")

        def reworded(text: str) -> str:
            return pattern.sub(lambda found: f"{found[1]}{new.names[column]}{found[1]}" if found[1] else spelled, text)

        return new.noted(models=tuple(Model(m.name, reworded(m.text), reworded(m.draft)) for m in self.work.models))

    def with_latent_name(self, keys: Mapping[str, str], latent: str, name: str) -> "Study":
        """Name a latent. `keys` are those of all the latents of its graph. An empty name removes the user's."""
        if (name := names.tidy(name)) == latent:
            return self
        if name in (*keys, *self.names, *self.names.values()):
            raise InputError(f"Something else is called '{name}'. Choose another name.")
        return self.changed(f"rename {latent}", latents=names.with_name(self.work.latents, keys, latent, name))

    def short_spellings(self, graph: Graph) -> dict[str, str]:
        """The columns of a graph that a model's text calls by their names in the file."""
        own = {new: name for name, new in self.names.items() if len(name) <= len(new) and name not in graph.latents}
        return {name: own[name] for name in graph.measured if name in own}

    def as_text(self, graph: Graph, undetermined: tuple[Edge, ...] = ()) -> str:
        """A graph of this study's columns as a model."""
        short = {name: own for name, own in self.written.items() if own not in graph.latents}
        return _lavaan(graph.renamed(short), tuple((short.get(a, a), short.get(b, b)) for a, b in undetermined))

    def model(self, name: str) -> Model | None:
        return next((model for model in self.work.models if model.name == name), None)

    def slip_in(self, text: str) -> str:
        """Why this text cannot be a model of the table, as far as can be told without fitting it."""
        try:
            if not text.strip():
                raise InputError("The box is empty.")
            used_by(text, self.rows.data)
        except InputError as error:
            return str(error)
        return ""

    def with_model(self, name: str, text: str) -> "Study":
        """With one more model, which is then on show."""
        if len(self.work.models) >= MOST_MODELS:
            raise InputError(f"A study can have {MOST_MODELS} models. Delete one first.")
        name = self.free_name(name)
        new = Model(name, "", text) if self.slip_in(text) else Model(name, text)
        return self.changed(f"add {name}", models=(*self.work.models, new), current=name)

    def retyped(self, name: str, text: str) -> "Study":
        """Change a model's text. A text with an error is kept as a draft, beside the last one that had none."""
        if (old := self.model(name)) is None:
            return self.with_model("My model", text)
        new = Model(name, old.text, text) if self.slip_in(text) else Model(name, text)
        return self.changed(f"edit {name}", models=self._replaced(old, new))

    def with_model_name(self, name: str, wanted: str) -> "Study":
        if (old := self.model(name)) is None or wanted.strip() in ("", name):
            return self
        new, asked = replace(old, name=self.free_name(wanted)), self.work.question
        asked = replace(asked, source=new.name) if asked.source == name else asked
        return self.changed(f"rename {name}", models=self._replaced(old, new), current=new.name, question=asked)

    def without_model(self, name: str) -> "Study":
        kept = tuple(model for model in self.work.models if model.name != name)
        return self.changed(f"delete {name}", models=kept, current=kept[-1].name if kept else FOUND)

    def free_name(self, name: str) -> str:
        taken = [FOUND, *(model.name for model in self.work.models)]
        return names.unused(" ".join(name.split())[:_LONGEST_MODEL_NAME], taken)

    def _replaced(self, old: Model, new: Model) -> tuple[Model, ...]:
        return tuple(new if model is old else model for model in self.work.models)


@cache
def _textbook_work(name: str) -> Work:
    sample = samples.table(name)
    work = Work(
        known=Known(tiers=sample.tiers), question=Question(cause=sample.question[0], outcome=sample.question[1])
    )
    if sample.model is None:
        return work
    latents = {key: latent for latent, key in names.latent_keys([sample.model]).items()}
    return replace(work, models=(Model("Textbook", _lavaan(sample.model)),), current="Textbook", latents=latents)


def _lavaan(graph: Graph, undetermined: tuple[Edge, ...] = ()) -> str:
    """Without the starting values that only lavaan needs, and the lines of comment."""
    text = write_graph(graph, "lavaan", undetermined=undetermined).text.replace("start(0)*", "")
    return re.sub(r"(?m)^#.*\n", "", text)


@dataclass(eq=False)
class Kept:
    """The holder of a study. All of a browser's tabs share it, so that none can write an older version over a newer."""

    study: Study
    save: Callable[[Study], None] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def change(self, how: Callable[[Study], Study]) -> None:
        with self._lock:
            if (new := how(self.study)) is not self.study:
                self.study = new
                if self.save:
                    self.save(new)
