"""Choose the observed sources to condition on, so that the hidden ones become independent (Kim et al. 2025, Section
3.2).

In these graphs a latent node is an *unobserved source*, and every other node is an *observed source*. The observed
sources that are conditioned on are the *auxiliaries*. Given them, the unobserved sources split into independent
*groups*, and a source can be recovered singly only if it is alone in its group.
"""

from engine.auxiliary.ball import RULES, BallStep, bayes_ball, d_separated
from engine.auxiliary.groups import braced, partition, recoverable, spelled
from engine.auxiliary.paths import Connection, connection
from engine.auxiliary.review import Fault, Review, review
from engine.auxiliary.search import EXACT_LIMIT
from engine.auxiliary.selection import Choice, Prospect, Selection, measure_next, select_auxiliaries

__all__ = [
    "EXACT_LIMIT",
    "RULES",
    "BallStep",
    "Choice",
    "Connection",
    "Fault",
    "Prospect",
    "Review",
    "Selection",
    "bayes_ball",
    "braced",
    "connection",
    "d_separated",
    "measure_next",
    "partition",
    "recoverable",
    "review",
    "select_auxiliaries",
    "spelled",
]
