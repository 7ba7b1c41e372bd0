"""What a study's columns and latents are called, on every page and in every file."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec

from engine import Diagnostic, Graph

LONGEST = 32
_ITEM = re.compile(r"(.+) \[(.+)\]|(.+)(?: -|[?:]) (.+)")
"""A survey's question, and then one of its items."""


def unused(name: str, taken: Collection[str]) -> str:
    choices = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
    return next(choice for choice in choices if choice not in taken)


def tidy(name: str) -> str:
    return " ".join(name.split())[:LONGEST]


def _cut(text: str, most: int = LONGEST) -> str:
    if len(text) <= most:
        return text
    whole_words = text[:most].rpartition(" ")[0]
    return (whole_words if len(whole_words) > most / 2 else text[: most - 1]).rstrip(" ,;:.") + "…"


def items(columns: Sequence[str], labels: Mapping[str, str]) -> dict[str, str]:
    """Each column's label or name, less the question that a survey puts before each of its items."""
    texts = {name: " ".join(labels.get(name, name).split()) for name in columns}
    parts = {name: list(filter(None, found.groups())) for name in columns if (found := _ITEM.fullmatch(texts[name]))}
    asked = Counter(question for question, _ in parts.values())
    return texts | {
        name: item
        for name, (question, item) in parts.items()
        if " " in question and len(item) > 3 and (asked[question] > 1 or texts[name].endswith("]"))
    }


def short_names(columns: Sequence[str], labels: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """A distinct name of a few words for each column: the `given` one, or else one made from its label or question.

    >>> asked = ["How do you feel? [Rested]", "How do you feel? [Calm when I wake up in the middle of the night]", "Q3"]
    >>> list(short_names(asked, {"Q3": "Age"}, {}).values())
    ['Rested', 'Calm when I wake up in the…', 'Age']
    """
    texts = items(columns, labels)

    def wanted(name: str) -> str:
        text = texts[name]
        a_word = len(name) <= LONGEST and re.search(r"[^\W\d_]{3}", name)
        # A column's own name is better than half of its label, or than a unit.
        return name if (a_word and len(text) > LONGEST) or text[:1] in "([" else text

    short = {name: given.get(name) or _cut(wanted(name)) for name in columns}
    alike: dict[str, list[str]] = {}
    for name in columns:
        alike.setdefault(short[name], []).append(name)
    taken, result = set(columns), dict[str, str]()
    for name in sorted(columns, key=lambda name: name not in given):
        new = short[name]
        if name not in given and len(others := alike[new]) > 1:
            places = itertools.zip_longest(
                *(labels.get(other, other).split() for other in (name, *others)), fillvalue=""
            )
            word = _cut(next((own for own, *rest in places if len(set(rest)) > 1), "").strip("[]?:,."), 10)
            new = name if len(name) <= LONGEST else f"{_cut(wanted(name), LONGEST - 3 - len(word))} ({word})"
        taken.add(result.setdefault(name, new if new == name else unused(new, taken)))
    return {name: result[name] for name in columns}


def reworded(said: Diagnostic, names: Mapping[str, str]) -> Diagnostic:
    """Text with columns renamed. A name that could be an ordinary word is replaced only in quotes, or if it is among
    `columns`.
    """
    own = (name for name in sorted(names, key=len, reverse=True) if name in said)
    ways = (
        f"(?<='){name}(?=')" if name.isalpha() and name not in said.columns else rf"(?<!\w){re.escape(name)}(?!\w)"
        for name in own
        if not name.isdigit()
    )
    pattern = "|".join(ways)
    return said.reworded(re.sub(pattern, lambda found: names[found[0]], said)) if pattern else said


def latent_keys(graphs: Sequence[Graph], columns: Mapping[str, str] | None = None) -> dict[str, str]:
    """A found latent is known by the columns under it, in the last of these graphs that holds it.

    `columns` has the name in the file of each that the graphs call otherwise.
    """
    found: dict[str, str] = {}
    for graph in reversed(graphs):
        for name in (name for name in graph.latents if name not in found):
            below = set(graph.children(name)).difference(graph.latents) or graph.descendants([name]) - {*graph.latents}
            key = json.dumps(sorted((columns or {}).get(name, name) for name in below))
            found[name] = key + "+" * sum(other.rstrip("+") == key for other in found.values())
    return found


def columns_in(key: str) -> set[str]:
    """The set is empty if this is no latent's key."""
    try:
        return set(msgspec.json.decode(key.rstrip("+"), type=list[str]))
    except msgspec.DecodeError:
        return set()


def meant(stored: Iterable[str], keys: Mapping[str, str]) -> dict[str, str]:
    """The latent that each stored key stands for now, the closest matches first.

    Another search may have moved a column or two, so a latent with most of the same columns will do.
    """
    matches = []
    for old, (latent, key) in itertools.product(stored, keys.items()):
        ours, theirs = columns_in(old), columns_in(key)
        share = len(ours & theirs) / max(len(ours | theirs), 1)
        if old == key or (share >= 0.5 and len(ours & theirs) > 2):
            matches.append((old != key, -share, old, latent))
    found: dict[str, str] = {}
    for *_, old, latent in sorted(matches):
        found.setdefault(old, latent)
    return found


def given_names(stored: Mapping[str, str], keys: Mapping[str, str], taken: Collection[str]) -> dict[str, str]:
    """The user's names for some of these latents. None is used twice, or if it is `taken`."""
    names: dict[str, str] = {}
    for key, latent in meant(stored, keys).items():
        if latent not in names and stored[key].strip() and stored[key] not in (*taken, *names.values()):
            names[latent] = stored[key]
    return names


def with_name(stored: Mapping[str, str], keys: Mapping[str, str], latent: str, name: str) -> dict[str, str]:
    """The names with this one set. An empty name removes the one that the user gave."""
    earlier = [key for key, own in meant(stored, keys).items() if own == latent]
    kept = {key: text for key, text in stored.items() if key not in earlier}
    return kept | {keys[latent]: name} if name else kept


def stem(columns: Sequence[str]) -> str:
    """What most of a scale's items are called, if their names differ only in a number.

    >>> stem(["anx_1", "anx_2", "anx_3", "age"]), stem(["A1", "A2", "B1", "B2"]), stem(["age", "sex"])
    ('anx', 'A+B', '')
    """
    stems = Counter(re.sub(r"[\W_]*\d+[a-z]?$", "", name) for name in columns)
    shared = sorted(name for name, count in stems.items() if name and count > 1)
    return "+".join(shared) if len(shared) <= 3 and 3 * sum(map(stems.__getitem__, shared)) >= 2 * len(columns) else ""
