"""The PO-LiNGAM loop (Jin et al. 2024, Appendix C): Phases I-III until the active set settles, then the roots."""

from collections.abc import Callable, Iterator, Sequence

from engine.core.diagnostics import Diagnostic
from engine.core.errors import arrows
from engine.core.progress import Progress, silent
from engine.gin.base import GinTest
from engine.polingam.phase1 import Objection, phase_one
from engine.polingam.phase2 import phase_two
from engine.polingam.phase3 import phase_three
from engine.polingam.roots import check_roots
from engine.polingam.state import Limits, State, Style
from engine.polingam.steps import Discovery, DiscoveryStep
from engine.polingam.units import b_of, listed

_ON_SHOW = Style()


def search(
    test: GinTest,
    limits: Limits,
    objections: Sequence[Objection] = (),
    progress: Progress = silent,
    style: Style = _ON_SHOW,
    course: Callable[[State], Iterator[DiscoveryStep]] | None = None,
) -> Discovery:
    """Run the three phases. The closing step is left out, as refinement may follow.

    `objections` postpone leaves. Each time no cluster appears for the postponed leaves, the first remaining objection
    is dropped. `course` takes the place of `iterations`, in a search that someone steers.
    """
    state = State(test, limits, style)

    def report() -> None:
        share = 1 - len(state.active) / len(test.columns)
        progress(max(share, 0), f"Iteration {max(state.iteration, 1)}: {len(state.active)} units are active")

    test.tick = report
    try:
        why = "At the start every column is active: its parents are not known yet."
        steps = [state.step("start", "start", why), *(course(state) if course else iterations(state, objections))]
    finally:
        test.tick = lambda: None
    unresolved = (*state.active, *(item.child for item in state.waiting))
    return Discovery(
        graph=steps[-1].graph,
        steps=tuple(steps),
        warnings=tuple(_warnings(state)),
        units=state.latent_units(),
        assumed=tuple(state.assumed),
        unresolved=unresolved,
    )


def iterations(state: State, objections: Sequence[Objection]) -> Iterator[DiscoveryStep]:
    seen = {frozenset(unit.b for unit in state.active)}
    stalls = 0
    while len(state.active) > 1:
        state.iteration += 1
        postponed = False
        for step in phase_one(state, objections[stalls:]):
            postponed |= step.action == "postpone"
            yield step
        if len(state.active) <= 1:
            break
        old = set(state.active)
        limits = state.limits.hurried(len(state.test.columns)) if postponed else state.limits
        yield from phase_two(state, limits.max_unit_size)
        yield from phase_three(state, [unit for unit in state.active if unit not in old])
        now = frozenset(unit.b for unit in state.active)
        if now in seen and not postponed:
            break
        stalls = stalls + 1 if now in seen else 0
        seen.add(now)
    yield from check_roots(state)


def _warnings(state: State) -> Iterator[Diagnostic]:
    if state.contradicted:
        yield Diagnostic(
            f"The tests contradict one another: {arrows(state.contradicted)} would close a cycle, and is left out.",
            "contradiction",
        )
    if crowded := sorted(state.too_many_parents, key=lambda unit: unit.members):
        yield (
            Diagnostic(
                f"The limit on a unit's parents ({state.limits.max_parents}) restricted the search: {listed(crowded)} "
                "passed as a leaf only with more. Raise the limit.",
                "parents-limit",
            )
        )
    if len(b_of(state.active)) >= 2 * (state.largest_tried + 1):
        bound = state.largest_tried == state.limits.max_unit_size
        yield (
            Diagnostic(
                f"The limit on the latents in a unit ({state.largest_tried}) restricted the search: a larger unit "
                "might explain what is unresolved. Raise the limit.",
                "unit-limit",
            )
            if bound
            else Diagnostic(
                f"Too many units were active to look for a unit of more than {state.largest_tried} latents.",
                "too-many-units",
            )
        )
