"""A random graph that passes the peeling rule of docs/method.md.

It has 6 to 16 measured columns, at least one latent, and no overlapping units.
"""

import itertools
import random

Unit = tuple[str, ...]
Parents = dict[Unit, list[Unit]]


def is_latent(unit: Unit) -> bool:
    return unit[0].startswith("L")


def splits_in_two(children: list[Unit], size: int) -> bool:
    """Can the children form two groups of at least `size` variables each?"""
    sizes = [len(child) for child in children]
    groups = (g for n in range(1, len(sizes)) for g in itertools.combinations(sizes, n))
    return any(size <= sum(group) <= sum(sizes) - size for group in groups)


def peels(parents: Parents) -> bool:
    left = set(parents)
    known = {unit for unit in left if not is_latent(unit)}
    while left:
        leaves = [u for u in left & known if not any(u in parents[other] for other in left)]
        placed = {u for u in leaves if known.issuperset(parents[u])}
        found = {u for u in left - known if splits_in_two([c for c in leaves if parents[c] == [u]], len(u))}
        if not placed and not found:
            return False
        left -= placed
        known |= found
    return True


def draw(rng: random.Random) -> Parents:
    numbers = itertools.count(1)
    parents: Parents = {}

    def add(kinds: str, above: list[Unit]) -> Unit:
        unit = tuple(f"{kind}{next(numbers)}" for kind in kinds)
        parents[unit] = above
        return unit

    def some_units(count: int) -> list[Unit]:
        return rng.sample(list(parents), min(count, len(parents)))

    for _ in range(rng.randint(3, 6)):
        kinds = rng.choices(["X", "L", "LL"], [0.35, 0.55, 0.1])[0]
        unit = add(kinds, some_units(rng.choices([0, 1, 2], [0.05, 0.6, 0.35])[0]))
        if is_latent(unit):
            for _ in range(2 * len(unit) + rng.randint(-1, 1)):
                add("X", [unit])
    for _ in range(rng.randint(0, 2)):
        add("X", some_units(2))
    return parents


def random_graph(seed: int) -> str:
    rng = random.Random(seed)
    while True:
        parents = draw(rng)
        columns = sum(not is_latent(unit) for unit in parents)
        if 6 <= columns <= 16 and columns < len(parents) and peels(parents):
            break
    nodes = [v + " [latent]" * is_latent(unit) for unit in parents for v in unit]
    edges = [f"{p} -> {v}" for unit, above in parents.items() for parent in above for p in parent for v in unit]
    return "\n".join(["dag {", *nodes, *edges, "}"])
