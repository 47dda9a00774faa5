"""Which methods, and which pairs of a method and a criterion, did best in an advice study."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from simstudy.api.results import Results
from simstudy.core.arrays import Bools
from simstudy.inference.estimation import Scope, estimate_all
from simstudy.inference.intervals import LEVEL, differences
from simstudy.inference.observations import Observed, Window, Windows
from simstudy.inference.ranking import Ranking

MOST_FALSE_DISCOVERIES = 0.1
# A difference in the adjusted Rand index that is too small to act on.
SLIGHT = 0.02
# On fewer data sets without clusters, not even a clean record bounds the false discoveries.
FEWEST_WITHOUT_CLUSTERS = 20
UP = np.ones(1)


class Standings(NamedTuple):
    overall: pd.DataFrame
    """The best first, and among equals the first in the study."""
    means: pd.DataFrame
    """A column per generator, as in `tied`."""
    tied: pd.DataFrame

    @property
    def safe_everywhere(self) -> pd.Index:
        """Those that no generator shows to be beaten."""
        return self.tied.index[self.tied.all(axis=1)]

    @property
    def close_everywhere(self) -> pd.Index:
        """Those of them that are also near the best, and so not just measured too roughly."""
        near = (self.means.max() - self.means <= 2 * SLIGHT).all(axis=1)
        return self.tied.index[self.tied.all(axis=1) & near]


class Comparison:
    """The study's own rankings, over the generators that test the methods.

    With `has_own`, the study's first pair is the analysis's own, and chance should not unseat it.
    """

    def __init__(
        self, results: Results, clustered: Sequence[str], nulls: Sequence[str], has_own: bool = True
    ) -> None:
        self._results, labels = results, results.summaries.design.names
        self._methods = pd.Index(labels("methods"), name="method")
        names = ["method", "criterion"]
        self._pairs = pd.MultiIndex.from_product([self._methods, labels("criteria")], names=names)
        # Clusters that no method finds again, not even their maker, are no test of any.
        best = self._standings(lambda w: w.recovery, self._methods, clustered).means.max()
        self.generators = list(best.index[best >= min(best.max() / 2, best.max())])
        self.unused = [name for name in clustered if name not in self.generators]
        self.methods = self._standings(lambda w: w.recovery, self._methods, self.generators)

        everyone = self._standings(lambda w: w.recovery_at_choice, self._pairs, self.generators)
        self.pairs = everyone.overall.drop(columns="tied_with_best")
        for name, over in (("true_k", self.generators), ("false_discoveries", nulls)):
            hits = self._standings(lambda w: w.hits, self._pairs, over).overall
            self.pairs[name], self.pairs[f"{name}_mcse"] = hits["adjusted_rand"], hits["mcse"]
        self.pairs["false_discoveries"] = 1 - self.pairs["false_discoveries"]
        own, trials = self._pairs[0], results.manifest.replicates * len(nulls)
        guarded = self.pairs["false_discoveries"] <= MOST_FALSE_DISCOVERIES + 1e-12
        if has_own:
            mistakes = round(self.pairs["false_discoveries"][own] * trials)
            guarded[own] = bdtrc(mistakes - 1, trials, MOST_FALSE_DISCOVERIES) > 1 - LEVEL
        self.any_guarded = bool(guarded.any())
        """Whether some pair seldom finds clusters where there are none."""
        eligible = self._pairs.isin(self.pairs.index[guarded | (not self.any_guarded)])
        self.candidates = self._standings(
            lambda w: w.recovery_at_choice, self._pairs, self.generators, eligible
        )
        leaders = self.candidates.overall.query("tied_with_best").index
        marks = {"advisable": guarded, "tied_with_best": self.pairs.index.isin(leaders)}
        self.pairs = self.pairs.assign(**marks).join(everyone.means)
        self.fewest_replicates = FEWEST_WITHOUT_CLUSTERS // len(nulls)
        self.can_decide = results.manifest.replicates >= self.fewest_replicates
        recoveries = self.candidates.overall["adjusted_rand"]
        is_near = own in recoveries.index and recoveries[own] >= recoveries.iloc[0] - SLIGHT
        holds = has_own and (own in leaders or is_near or not self.can_decide)
        self.advised: tuple[str, str] = own if holds else recoveries.index[0]

    def _standings(
        self, quantity: Callable[[Window], Observed], competitors: pd.Index,
        generators: Sequence[str], among: Bools | slice = slice(None),
    ) -> Standings:  # fmt: skip
        def flat(window: Window) -> Observed:
            return quantity(window).rearranged(lambda a: a.reshape(*a.shape[:3], 1, -1)[..., among])

        design, ranking = self._results.summaries.design, Ranking(UP, failure_value=0)
        strata = np.array([design.names("data").index(name) for name in generators])
        scopes = [Scope({}, part, np.zeros(1, int)) for part in (strata, *strata[:, None])]
        windows = Windows(self._results.folder, design.manifest)
        estimate_all([(flat, ranking, scopes)], windows, windows, design.strata)
        found, index = [estimate for _, estimate in ranking.estimates()], competitors[among]
        means = np.array([estimate.mean[0] for estimate in found]).T
        tied = np.array([differences(estimate).tied_with_best(UP)[0] for estimate in found]).T
        overall = {"adjusted_rand": means[:, 0], "mcse": found[0].mcse[0]}
        overall["tied_with_best"] = tied[:, 0]
        by_generator = (pd.DataFrame(table[:, 1:], index, generators) for table in (means, tied))
        order = np.argsort(-means[:, 0].round(12), kind="stable")[: np.count_nonzero(found[0].n)]
        return Standings(*(f.iloc[order] for f in (pd.DataFrame(overall, index), *by_generator)))
