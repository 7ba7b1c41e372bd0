"""A first indicator that hardly loads on its latent would give it an extreme scale. As in lavaan, another is used
instead.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.arrays import Array, as_correlations
from engine.formats.lavaan_syntax import Statement


def better_markers(
    statements: Sequence[Statement], columns: Sequence[str], covs: Sequence[Array], least: float
) -> Iterator[tuple[Statement, Statement]]:
    """Each poor marker that the text did not fix, with the best one. `covs` are the groups', in the data's units."""
    latents: dict[tuple[str, str], dict[str, Statement]] = {}
    for s in statements:
        if s.op in ("=~", "<~"):
            own = latents.setdefault((s.lhs, s.op), {})
            own[s.rhs] = s if "fixed" in s.modifiers else own.get(s.rhs, s)
    for (_, op), named in latents.items():
        first, measured = next(iter(named.values())), [s for s in named.values() if s.rhs in columns]
        fixed = any(np.isfinite(s.modifiers.get("fixed", np.nan)).any() for s in measured)
        if fixed or len(measured) < 2 or measured[0] is not first or first.modifiers.keys() & {"fixed", "start"}:
            continue
        at, worth = [columns.index(s.rhs) for s in measured], _with_the_rest if op == "=~" else _weight_shares
        with np.errstate(all="ignore"):
            sizes = np.abs(np.mean([worth(cov, at) for cov in covs], axis=0))
        if sizes[0] < least <= sizes.max():
            yield first, measured[sizes.argmax()]


def _with_the_rest(cov: Array, at: list[int]) -> Array:
    """Each item's correlation with the sum of the others."""
    block = cov[np.ix_(at, at)]
    own, shared = block.diagonal(), block.sum(axis=1) - block.diagonal()
    return shared / np.sqrt(own * (block.sum() - own - 2 * shared))


def _weight_shares(cov: Array, at: list[int]) -> Array:
    weights = np.abs(likely_weights(as_correlations(cov), at))
    return weights / weights.max()


def likely_weights(correlations: Array, at: Sequence[int]) -> Array:
    """Of a composite of these columns, from the main direction of their correlations with all the others."""
    across = np.delete(correlations[list(at)], at, 1)
    main = np.linalg.svd(across)[0][:, 0] if across.size else np.ones(len(at))
    return np.asarray(np.linalg.lstsq(correlations[np.ix_(at, at)], main)[0], float)
