"""Choose among the readings of a part.

The criterion is a reading's *merit*: the log odds that its graph is the nearest to the truth. To save work, each merit
is first predicted from the table alone, and a reading is searched only if it could beat the best so far.
"""

import math

from engine.search.climb.dag import Dag
from engine.search.climb.prior import Prior
from engine.search.climb.score import edge_price
from engine.search.confidence.features import of_reading
from engine.search.confidence.weights import total
from engine.search.part import Part
from engine.search.readings import READINGS, Reading
from engine.search.readings.base import Features


def merit(reading: Reading, table: Features) -> float:
    """The fitted weights assume the default prior. With another, the difference in the graph's penalty is added."""
    part, found = reading.part, total("merits", reading.method, table | of_reading(reading))
    if part.options.prior == Prior():
        return found
    dag: Dag = part.rules.numbered(reading.graph.expanded())
    return found - edge_price(part.raw.rows, part.size) / 2 * (part.options.prior.cost(dag) - Prior().cost(dag))


def chosen(part: Part, table: Features) -> Reading:
    """Of the readings whose graphs obey the user's knowledge. `table` holds the part's features."""
    hopes = {
        kind: total("forecasts", kind.method, table) - (part.size / kind.affordable) ** 4
        for kind in READINGS
        if part.size >= kind.fewest
    }
    best, highest = None, -math.inf
    for kind in sorted(hopes, key=lambda kind: (not part.has_read(kind), -hopes[kind])):
        if part.has_read(kind) or hopes[kind] > highest:
            reading = part.read(kind)
            if (found := merit(reading, table)) > highest and not part.rules.knowledge.conflicts(reading.graph):
                best, highest = reading, found
    assert best
    return best
