"""Algorithms 1-5 in plain words, numbered as in the appendix of Jin et al. (2024), for `DiscoveryStep.line`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Listing:
    title: str
    lines: tuple[tuple[int, str], ...]
    """(line number, text). Lines that only open or close a loop are left out."""


LISTINGS = {
    1: Listing(
        "Phase I: leaves and their parents",
        (
            (2, "Take an active unit U."),
            (5, "Try sets ℙ of other active units, small ones first."),
            (6, "With ℙ taken out, is U independent of the rest?"),
            (7, "If so, U is a leaf under ℙ, and leaves the active set."),
            (8, "Check whether ℙ hides a smaller unit (Algorithm 4)."),
            (13, "Stop when no unit can be removed."),
            (14, "Place the children whose parents are unknown again (Algorithm 5)."),
        ),
    ),
    2: Listing(
        "Phase II: new latent units",
        (
            (5, "Take g columns from two or more units, from g = 2 up."),
            (6, "Do they share exactly g - 1 hidden parents?"),
            (12, "A lone pair waits if one of the two causes the other."),
            (18, "Units that pass in each other's place are pure children."),
            (21, "With enough of them, put a new latent unit in their place."),
            (25, "Stop when no more clusters are found."),
        ),
    ),
    3: Listing(
        "Phase III: overlaps and unions",
        (
            (2, "Take two active units, at least one of them new."),
            (5, "How few columns of one pass beside all of the other?"),
            (6, "That count says how many variables they share."),
            (7, "Two units that share all their variables merge."),
            (11, "Stop when every pair has been compared."),
            (17, "A union of smaller units hands its children to them."),
            (23, "Go back to Phase I."),
        ),
    ),
    4: Listing(
        "Phase I: a unit inside a unit",
        (
            (2, "Gather the children of the unit that has just gained one."),
            (8, "Cluster those children again."),
            (10, "Does a cluster need fewer parents than it was given?"),
            (11, "Mark children that also have a parent already placed."),
            (12, "Drop the unit, and make its children active again."),
        ),
    ),
    5: Listing(
        "Phase I: children whose parents are unknown again",
        (
            (2, "Wait until the smaller units have their children."),
            (3, "Find each marked child's parents among them."),
        ),
    ),
}

THEOREMS = {
    1: (
        "Theorem 1 and Remark 1",
        "U is a leaf under ℙ just when a mix of one column for U and the columns for ℙ is independent of all the other "
        "active units, and no part of ℙ is enough. The mix leaves only noise that nothing else has inherited.",
    ),
    2: (
        "Theorem 2, Remark 2 and Corollary 1",
        "g columns share g - 1 hidden parents when a mix of them is independent of the other units, no fewer of them "
        "will do, and the mix fails once one of their own units joins Z. Those that can replace one another are pure.",
    ),
    3: (
        "Theorem 3 and Corollary 2",
        "If m columns for U₁ are the fewest that pass beside all the columns for U₂, the two share ‖U₁‖ - m + 1 "
        "variables: what they share needs cancelling only once. A unit made up of smaller ones adds nothing to them.",
    ),
    4: (
        "Proposition 2",
        "A child of part of a unit passes for a child of the whole, until it has a sibling. Two such children cluster "
        "with fewer hidden parents than the unit holds, and that gives the smaller unit away.",
    ),
}
THEOREMS[5] = THEOREMS[1]
"""By algorithm: where the paper proves what its tests rest on, and what that says."""
