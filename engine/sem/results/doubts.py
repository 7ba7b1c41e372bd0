"""What is wrong with a fit, or may be, in sentences."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.core.diagnostics import Diagnostic
from engine.core.errors import quoted
from engine.formats.lavaan_syntax import Syntax
from engine.sem.fitter.optimiser import Solved
from engine.sem.model.layout import anchors
from engine.sem.model.specification import Design
from engine.sem.results.inference import Inference


def of_labels(syntax: Syntax, design: Design) -> Iterator[Diagnostic]:
    statements = syntax.statements if design.groups > 1 and not design.labels_apart else ()
    if single := dict.fromkeys(own[0] for s in statements if len(own := s.modifiers.get("label", ())) == 1):
        apart = ", ".join(f"{next(iter(single))}{number + 1}" for number in range(design.groups))
        yield Diagnostic(
            f"One label holds a parameter equal in all groups, here for {quoted(single)}. To let the groups differ, "
            f"give each its own label, as in c({apart}). If they should be equal, repeat the label for each.",
            "label-across-groups",
        )


def of_solution(found: Solved, held: Sequence[str], negative: Sequence[str]) -> Iterator[Diagnostic]:
    if held:
        yield Diagnostic(
            f"The fit did not converge to a usable solution: the variance left in {quoted(held)} runs far below "
            "zero. These figures hold it at zero. The model is probably wrong, or has too few indicators.",
            "not-converged",
            columns=held,
        )
    elif not found.converged:
        yield Diagnostic("The fit did not converge, so its figures may be wrong. Try a simpler model.", "not-converged")
    if negative and not held:
        yield Diagnostic(
            f"The residual variance of {quoted(negative)} is negative (a Heywood case). "
            "The model may be wrong, or the rows too few.",
            "negative-variance",
            columns=negative,
        )
    residuals = (found.point.layout.matrices(group.values)[1] for group in found.point.groups)
    if not negative and min(np.linalg.eigvalsh(matrix)[0] for matrix in residuals) < -1e-6:
        yield Diagnostic(
            "The fitted covariances are impossible, as with a correlation above 1. Two latents may be one.",
            "impossible-covariances",
        )


def of_inference(
    inference: Inference, df: int, identified: bool, loose: Sequence[str], factor: float
) -> Iterator[Diagnostic]:
    table = inference.point.layout.table
    scaled = {latent for latent, _ in anchors(table)}
    if not identified and not table.constraints and (adrift := [f for f in table.latents if f not in scaled]):
        yield Diagnostic(
            f"The model is not identified: nothing sets the scale of {quoted(adrift)}. Fix one loading, or the "
            f"variance, as in {adrift[0]} ~~ 1*{adrift[0]}.",
            "not-identified",
        )
    elif not identified:
        which = f"other values of {quoted(loose)} fit" if loose else "other values of its variances or means fit"
        yield Diagnostic(
            f"The model is not identified by covariances: {which} just as well. More children for each latent, or "
            "fewer edges, would settle them.",
            "not-identified",
        )
    if not inference.definite:
        yield Diagnostic(
            "The fit ended where the likelihood is not at a peak, so its standard errors cannot be trusted.",
            "not-a-maximum",
        )
    if df < 0:
        yield Diagnostic(
            "The model has more free parameters than the data have moments, so these data cannot test it.", "untestable"
        )
    elif not df:
        yield Diagnostic("The model has no degrees of freedom, so these data cannot test it.", "untestable")
    elif inference.estimator != "ML" and np.isnan(factor):
        yield Diagnostic(
            "The robust correction of χ² could not be worked out, as happens with few rows.", "no-robust-correction"
        )
    for bound in (constraint for constraint in inference.point.space.held if constraint.op != "=="):
        yield Diagnostic(
            f"The estimates rest on the bound '{bound.left.text} {bound.op} {bound.right.text}'. The standard "
            "errors take it as an equality, and df does not count it.",
            "active-bound",
        )
