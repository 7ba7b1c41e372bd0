"""Which observed sources to condition on, so that the hidden ones fall apart (Kim et al. 2025, Section 3.2).

In these graphs a latent node is an *unobserved source*, and every other node is an *observed source*. The observed
sources that are conditioned on are the *auxiliaries*. Given them, the unobserved sources split into independent
*groups*, and a source can be recovered singly only if it is alone in its group.
"""

from engine.auxiliary.ball import BallStep, bayes_ball, d_separated
from engine.auxiliary.groups import partition, recoverable
from engine.auxiliary.paths import Connection, connection
from engine.auxiliary.review import Review, review
from engine.auxiliary.selection import Choice, Prospect, Selection, measure_next, select_auxiliaries

__all__ = [
    "BallStep",
    "Choice",
    "Connection",
    "Prospect",
    "Review",
    "Selection",
    "bayes_ball",
    "connection",
    "d_separated",
    "measure_next",
    "partition",
    "recoverable",
    "review",
    "select_auxiliaries",
]
