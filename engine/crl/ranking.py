"""Who won a comparison, and why, in a sentence or two."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.errors import and_list, counted
from engine.crl.study import Result

DRAW_MARGIN = 0.01
"""Medians closer than this are a draw."""

Groups = Sequence[Sequence[str]]


def shared_sources(groups: Mapping[str, Groups]) -> set[str]:
    """The sources that every entry has to recover."""
    return set.intersection(*({name for group in own for name in group} for own in groups.values()))


def headline(result: Result, sources: set[str], floor: str = "") -> float:
    """Conditional MCC over these sources: the run's own, or that of one of its floors."""
    scores = result.floors[floor] if floor else result.scores
    return float(scores.conditional_matrix.diagonal()[[name in sources for name in scores.sources]].mean())


def verdict(results: Sequence[Result], groups: Mapping[str, Groups], *, by_groups: bool = True) -> str:
    """Judge the seeds that every entry has finished. `groups` has what Bayes-ball predicts for each entry.

    With `by_groups`, the entries differ in what they condition on, and the groups are offered as the reason.
    """
    sources = shared_sources(groups)
    each = {label: {run.seed: headline(run, sources) for run in results if run.label == label} for label in groups}
    seeds = set.intersection(*map(set, each.values()))
    if not seeds or len(groups) < 2:
        return ""
    medians = {label: float(np.median([own[seed] for seed in seeds])) for label, own in each.items()}
    best, *others = sorted(medians, key=lambda label: -medians[label])
    level = [best, *(label for label in others if medians[best] - medians[label] < DRAW_MARGIN)]
    behind = [label for label in others if label not in level]
    on = f"over {counted(len(seeds), 'seed')}"
    if not behind:
        said = f"No winner: the conditional MCCs are within {DRAW_MARGIN} of {medians[best]:.3f}, {on}."
    else:
        wins = sum(each[best][seed] > each[behind[0]][seed] for seed in seeds)
        said = (
            f"{and_list(level)} {'wins' if len(level) == 1 else 'share the lead'}, with a conditional MCC of "
            f"{medians[best]:.3f} against {medians[behind[0]]:.3f} for {behind[0]} "
            f"({'' if len(level) == 1 else best + ' is '}ahead on {wins} of {counted(len(seeds), 'seed')})."
        )
    floor = np.median([run.floors["linear"].conditional_mcc for run in results if run.label == best])
    if np.median([run.scores.conditional_mcc for run in results if run.label == best]) <= floor:
        return f"{said} But even the best does not beat the linear floor of {floor:.3f}, so the order says little."
    if not by_groups:
        return said
    alone = {
        label: {group[0] for group in own if len(group) == 1 and group[0] in sources} for label, own in groups.items()
    }
    if not behind:
        same = len({frozenset(names) for names in alone.values()}) == 1
        why = "Bayes-ball predicts no difference either." if same else _BEYOND_THEORY
    elif gained := sorted(alone[best] - alone[behind[0]]):
        why = f"Bayes-ball says why: it sets {and_list(gained)} apart, which {behind[0]} leaves tied to other sources."
    elif len(groups[best]) > len(groups[behind[0]]):
        why = f"Bayes-ball says why: it finds {len(groups[best])} independent groups, against {len(groups[behind[0]])}."
    else:
        why = "Bayes-ball does not explain this, as the winner's groups are no finer. It may be luck: try more seeds."
    return f"{said} {why}"


_BEYOND_THEORY = "Bayes-ball promises more for some than for others, but training also uses the shapes of the noises."
