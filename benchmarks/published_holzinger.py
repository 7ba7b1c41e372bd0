"""Does the published algorithm find Holzinger and Swineford's three abilities, under any reading of the paper?

The paper names no α, no kernel width and no way to combine the columns of Z, so all are varied, and so are the rows.
"""

import itertools
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.figures import Figures, Size
from engine import samples
from engine.gin import sample_test
from engine.gin.base import GinResult, Names
from engine.gin.sample import SampleTest
from engine.polingam.moves import cluster_test, leaf_test
from engine.polingam.remedies import with_parents
from engine.polingam.search import search
from engine.polingam.state import Limits, Style
from engine.polingam.units import Unit

ABILITIES = [("x1", "x2", "x3"), ("x4", "x5", "x6"), ("x7", "x8", "x9")]
ALPHAS = (1e-6, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


class KernelTest(SampleTest):
    """HSIC with whole Gaussian kernels of one width, and the gamma approximation (Gretton et al. 2008)."""

    def __init__(self, frame: pd.DataFrame, width: float, fisher: bool) -> None:
        super().__init__(frame)
        self._width, self._fisher = width, fisher
        self._kernels = np.array([self._kernel(x) for x in self.x])
        self.figures = cache(self._figures)

    def _kernel(self, x: np.ndarray) -> np.ndarray:
        x = (x / x.std()).astype(np.float32)
        kernel = np.exp(np.subtract.outer(x, x) ** 2 / np.float32(-2 * self._width**2))
        return kernel - kernel.mean(0) - kernel.mean(1)[:, None] + kernel.mean()

    def _figures(self, z: Names, y: Names) -> tuple[np.ndarray, float]:
        weights = np.linalg.svd(self.correlation[np.ix_(self._at(z), self._at(y))])[2][-1]
        own, rows = self._kernel(weights @ self.x[self._at(y)]), self._rows
        p = []
        for other in (self._kernels[at] for at in self._at(z)):
            mean = np.trace(own) * np.trace(other) / rows**2
            variance = 2 * np.vdot(own, own) * np.vdot(other, other) / rows**4
            p.append(stats.gamma.sf(np.vdot(own, other) / rows, mean**2 / variance, scale=variance / mean))
        fisher = stats.chi2.sf(-2 * np.log(np.maximum(p, 1e-300)).sum(), 2 * len(p))
        return weights, float(fisher if self._fisher else min(1, len(p) * min(p)))

    def _run(self, z: Names, y: Names) -> GinResult:
        weights, p = self.figures(z, y)
        return self._result(z, y, weights, -np.log(max(p, 1e-300)), p)


def finds(test: SampleTest, alpha: float, clusters_first: bool) -> bool:
    test.alpha, test._results = alpha, {}
    graph = search(test, Limits(), [with_parents(0)] * clusters_first, style=Style(rivals=False)).graph
    own = [tuple(sorted(set(graph.children(name)) - set(graph.latents))) for name in graph.latents]
    return sorted(filter(None, own)) == ABILITIES


def settings(size: Size) -> Figures:
    table = samples.table("holzinger_swineford")
    units, outcomes, leaf_first = [Unit.measured(name) for name in table.columns], [], []
    titles = "highest p of a false leaf", "lowest p of a true pair", "α that finds the abilities", "with Phase II first"
    yield "test, on all pupils", *titles
    for pupils, part in size.cases([("all", table.frame), *table.frame.groupby(table.group)]):
        frame = part[list(table.columns)].astype(float)
        tests = {"fast": sample_test("fast", frame, None), "HSIC": sample_test("hsic", frame, None)}
        for width, fisher in itertools.product((0.3, 1.0, 3.0), (False, True)):
            tests[f"kernel {width:g}, {'Fisher' if fisher else 'Bonferroni'}"] = KernelTest(frame, width, fisher)
        for name, test in size.cases(tests.items()):
            leaf = max(leaf_test(test, units, a, [b]).test.p_value for a, b in itertools.permutations(units, 2))
            pairs = (pair for ability in ABILITIES for pair in itertools.combinations(ability, 2))
            pair = min(cluster_test(test, units, y).test.p_value for y in pairs)
            found = [[f"{alpha:g}" for alpha in ALPHAS if finds(test, alpha, first)] for first in (False, True)]
            outcomes.append(list(map(len, found)))
            leaf_first.append(leaf > pair)
            if pupils == "all":
                yield name, f"{leaf:.2g}", f"{pair:.2g}", *(", ".join(alphas) or "none" for alphas in found)
    published, swapped = np.sum(outcomes, axis=0)
    yield (
        f"Over all pupils and each school, the published algorithm finds the three abilities in {published} of "
        f"{len(outcomes) * len(ALPHAS)} settings, and with Phase II first in {swapped}. The false leaf has the higher "
        f"p in {sum(leaf_first)} of the {len(leaf_first)} combinations of test and pupils."
    )
