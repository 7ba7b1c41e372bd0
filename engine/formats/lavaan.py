"""lavaan's model syntax, read as a graph. `engine.fit` takes the text itself, and loses nothing of it.

`f =~ x` is f -> x with f latent, `y ~ x` is x -> y, `a ~~ b` is a <-> b, and `c <~ x` is x -> c with c latent.
A parameter fixed at zero is no edge. lavaan's cfa() and sem() free some covariances that the text never shows. The
reader adds those among exogenous factors, and names the rest in a note.
"""

import math

from engine.core.errors import quoted
from engine.core.graph import Edge
from engine.formats.draft import Draft
from engine.formats.lavaan_defaults import roles, unwritten
from engine.formats.lavaan_syntax import parse
from engine.formats.lavaan_writing import UNDETERMINED, UNESTIMABLE
from engine.formats.source import excerpt

_KEPT = "To keep them, fit the text itself."


def read(text: str, draft: Draft) -> None:
    comments = [line.partition("#")[2] for line in text.split("\n")]
    statements, constraints, products = parse(text)
    dropped = dict.fromkeys(constraint.left.text for constraint in constraints)
    for s in statements:
        draft.place, remark = f"Line {s.line}", comments[s.line - 1]
        if name := next((name for name in (s.lhs, s.rhs) if name in products), None):
            raise draft.error(f"{excerpt(name)} is an interaction, which a linear graph cannot hold. Remove it.")
        left = draft.node(s.lhs, latent=s.op in ("=~", "<~"))
        fixed = s.modifiers.get("fixed", (math.nan,))
        if s.op in ("~1", "|", "~*~"):
            dropped[str(s)] = None
            continue
        right, zero = draft.node(s.rhs), not any(fixed) and UNESTIMABLE not in remark
        limited = s.modifiers.keys() - {"fixed", "start"} or not all(map(math.isnan, fixed))
        if limited and UNESTIMABLE not in remark and (not zero or (s.op == "~~" and left == right)):
            dropped[str(s)] = None
        if not zero and (s.op != "~~" or left != right):
            draft.edge(left, {"=~": "->", "~~": "<->"}.get(s.op, "<-"), right, undetermined=UNDETERMINED in remark)
    draft.place, parts = "", roles(statements)
    factors = unwritten(parts.root_factors, statements)
    for a, b in factors:
        draft.edge(a, "<->", b)
    if factors:
        draft.notes.append(
            f"As in lavaan's cfa() and sem(), factors that nothing causes are correlated: {_listed(factors)}. "
            "Write a ~~ 0*b to remove such an edge."
        )
    composed = ([s.rhs for s in statements if (s.lhs, s.op) == (name, "<~")] for name in parts.latents)
    groups = parts.exogenous, *composed, parts.final_outcomes
    if others := [pair for names in groups for pair in unwritten(names, statements)]:
        draft.lose(
            f"lavaan's sem() would also correlate these predictors or final outcomes: {_listed(others)}. "
            f"They were not added to the graph. {_KEPT}"
        )
    if dropped:
        draft.lose(f"A graph holds no fixed values, labels or constraints. Dropped for {quoted(dropped, 4)}. {_KEPT}")


def _listed(pairs: list[Edge]) -> str:
    return quoted((f"{a} ~~ {b}" for a, b in pairs), 6)
