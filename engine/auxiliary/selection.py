"""Choose the auxiliaries that split the unobserved sources into the most groups."""

from dataclasses import dataclass

from engine.auxiliary.groups import Groups, Splitter
from engine.auxiliary.search import EXACT_LIMIT, best_choice, best_groups, rank_all, rank_pruned, widened
from engine.core.errors import InputError
from engine.core.graph import Graph
from engine.core.progress import Progress, silent


@dataclass(frozen=True)
class Choice:
    """Some observed sources used as auxiliaries, and the groups that they leave. Names are sorted."""

    selected: tuple[str, ...]
    groups: Groups


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The best choice, and how the others compare."""

    selected: tuple[str, ...]
    groups: Groups
    ties: tuple[Choice, ...]
    """The other choices in `ranking` with as many groups from as few auxiliaries."""
    tie_count: int
    """How many such choices were found, in `ranking` or beyond its end."""
    ranking: tuple[Choice, ...]
    """Non-empty choices by most groups, then fewest auxiliaries, then name. The first is the selected one."""
    everything: Choice
    """All the observed sources."""
    nothing: Choice
    """No auxiliary. It is never selected, as the identifiability result needs at least one."""
    exact: bool
    """False when a heuristic found the answer, so that a smaller choice may give the same groups."""
    notes: tuple[str, ...]

    def marked(self) -> list[tuple[Choice, str]]:
        """The ranking, always with "use everything" in it, and each choice with a word on its standing."""
        rows = []
        for place, choice in enumerate(dict.fromkeys((*self.ranking, self.everything))):
            standing = "best" if place == 0 else "tie" if place <= len(self.ties) else ""
            rows.append((choice, ", ".join(filter(None, (standing, "use everything" * (choice == self.everything))))))
        return rows


@dataclass(frozen=True)
class Prospect:
    """The best choice for the other unobserved sources, if `source` were observed too."""

    source: str
    choice: Choice
    gain: int
    """How many more groups the other sources then form than they do under today's best choice."""
    freed: tuple[str, ...]
    """The sources that are then alone in their group, and are not today."""
    exact: bool


def select_auxiliaries(graph: Graph, *, limit: int = 300) -> Selection:
    """Find the non-empty set of observed sources that gives the most groups, and rank the best `limit` sets.

    Latent nodes are the unobserved sources. Ties go to the fewest auxiliaries, and then by name.

    >>> graph = Graph(edges=[("u", "a"), ("u", "b"), ("a", "m"), ("b", "m")], latents=["a", "b"])
    >>> selection = select_auxiliaries(graph)
    >>> selection.selected, selection.groups, selection.everything.groups
    (('u',), (('a',), ('b',)), (('a', 'b'),))
    """
    _require_unobserved(graph)
    if not graph.measured:
        raise InputError(
            "Every source is unobserved, so none can be an auxiliary. Mark at least one node as observed (not latent)."
        )
    if limit < 1:
        raise InputError(f"The limit is {limit}. Ask for at least one row of the ranking.")
    splitter, observed = Splitter(graph), tuple(sorted(graph.measured))
    complete = len(observed) <= EXACT_LIMIT
    if complete:
        found = rank_all(splitter, observed, limit)
    else:
        found = widened(splitter, rank_pruned(splitter, observed, limit), observed, limit)
    ranking = tuple(Choice(subset, splitter.groups(subset)) for subset in found.subsets)
    best, nothing = ranking[0], Choice((), splitter.groups(()))

    notes = []
    if not found.exact:
        notes.append(
            f"With {len(observed)} observed sources (more than {EXACT_LIMIT}) the search was heuristic, so the answer "
            "may not be the best: no choice gives more groups, but a smaller one may give as many."
        )
    elif not complete:
        notes.append(
            f"With {len(observed)} observed sources (more than {EXACT_LIMIT}) not every subset is ranked. "
            "Those left out provably cannot beat or tie the best."
        )
    if len(nothing.groups) > len(best.groups):
        notes.append(
            f"Using no auxiliary would do better: {len(nothing.groups)} groups against {len(best.groups)}. "
            "Every observed source opens a collider here, but the method needs at least one auxiliary."
        )
    return Selection(
        selected=best.selected,
        groups=best.groups,
        ties=ranking[1 : found.tied],
        tie_count=found.tied - 1,
        ranking=ranking,
        everything=Choice(observed, splitter.groups(observed)),
        nothing=nothing,
        exact=found.exact,
        notes=tuple(notes),
    )


def measure_next(graph: Graph, *, limit: int | None = None, progress: Progress = silent) -> tuple[Prospect, ...]:
    """For each unobserved source, how the others would split if it were observed too; the largest gain first.

    With a `limit` only so many are given, and the search for the smallest choice is spared for the rest.
    The graph may have no observed source yet. With one unobserved source there are no others, and no prospects.
    """
    _require_unobserved(graph)
    if limit is not None and limit < 1:
        raise InputError(f"The limit is {limit}. Ask for at least one prospect.")
    if len(graph.latents) == 1:
        return ()
    splitter = Splitter(graph)
    today = set(best_groups(splitter, sorted(graph.measured)))
    prospects = []
    for done, source in enumerate(graph.latents):
        progress(done / len(graph.latents) / 2, f"Trying {source} as observed")
        groups = best_groups(splitter.observing(source), sorted((*graph.measured, source)))
        gain = len(groups) - len(today) + ((source,) in today)
        freed = tuple(group[0] for group in groups if len(group) == 1 and group not in today)
        prospects.append((source, gain, freed, len(groups)))
    leading = sorted(prospects, key=lambda p: (-p[1], -len(p[2]), -p[3], p[0]))[:limit]
    found = []
    for done, (source, gain, freed, _) in enumerate(leading):
        progress((1 + done / len(leading)) / 2, f"Choosing auxiliaries with {source} observed")
        changed = splitter.observing(source)
        selected, exact = best_choice(changed, sorted((*graph.measured, source)))
        found.append(Prospect(source, Choice(selected, changed.groups(selected)), gain, freed, exact))
    return tuple(found)


def _require_unobserved(graph: Graph) -> None:
    if not graph.latents:
        raise InputError(
            "No source is unobserved, so there is nothing to recover. Mark at least one node as unobserved (latent)."
        )
