"""Normal mixtures by maximum likelihood."""

import math
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
from pydantic import PositiveFloat

from simstudy.core import limits
from simstudy.core.arrays import Bools, Ints
from simstudy.core.errors import FitWarning, NotApplicable
from simstudy.core.roles import Method
from simstudy.core.seeding import Seed
from simstudy.core.values.cuts import renumbered
from simstudy.core.values.data import Data, Records
from simstudy.core.values.fit import Fit
from simstudy.core.values.models import Mixture
from simstudy.core.values.partition import Likelihood, Partition
from simstudy.methods.centroid.k_means import KMeans, is_quick_start, starts_at
from simstudy.methods.mixture.starts import Search, Trial, run_from
from simstudy.numerics.em import Start, Steps, Stop
from simstudy.numerics.gaussian import MODELS, CovarianceModel, OneOrMoreModels, free_parameters
from simstudy.numerics.incomplete import IncompleteSteps

ONE_K_MEANS = KMeans(starts=1)
# What the log-likelihood may still have to gain: in all, or per object if that is more.
GAIN_LEFT, GAIN_LEFT_PER_OBJECT = 0.005, 1e-6
# With so few labels in the starts at one k, those at all k are found together.
MOST_LABELS_TOGETHER = 10_000


def _filled(data: Data) -> tuple[Data, Bools]:
    """With a stand-in for each missing value; and where those are in its `columns`."""
    if data.has_categories:
        raise data.lacks("numeric variables")
    data.require_every_variable()
    gaps, least = np.isnan(data.values), np.nanmin(data.values, axis=0)
    # Measured from its least value, a constant variable stays exactly constant.
    means = least + np.nanmean(data.values - least, axis=0)
    filled = data.with_features(np.where(gaps, means, data.values))
    return filled, gaps.T[filled.varying]


def _model(data: Data, trial: Trial) -> Mixture:
    return Mixture.of_columns(data, *trial.fitted.moments.parameters(data.columns), trial.model)


class MixtureEm(Method):
    """A normal mixture fitted by EM; each object goes to its most probable component.

    Unless `init` or `starts` is given, it searches: it starts from Ward's method and k-means on
    the raw, standardized and whitened variables, and from splits of the best fit with one
    component fewer, and screens those by short runs. A fit with a collapsed component gives
    labels but no likelihood, and is kept only when every model and start collapses.

    Where values are missing, it maximizes the likelihood of those observed.
    """

    citation = "Dempster, Laird and Rubin 1977; Celeux and Govaert 1995"
    first_defaults: ClassVar = {"init": ONE_K_MEANS, "starts": 1, "tolerance": 1e-4}
    cautions: ClassVar = {
        "collapsed": "a mixture has no likelihood at some k, which criteria of fit then pass over"
    }
    hard: ClassVar[bool] = False

    covariance: OneOrMoreModels = MODELS
    """The covariance model in mclust's notation, or several, of which BIC picks one at each k.
    `VVE` agrees with mclust, whose fit stops short of the maximum; `VVE_exact` reaches it."""

    init: Method | None = None
    """The method whose partition starts EM, in place of the search. If only `starts` is given,
    it is `k_means` with one start."""

    starts: limits.Fits | None = None
    """Runs of `init` to start from; the best is kept. If only `init` is given, it is 1."""

    tolerance: PositiveFloat | None = None
    """Stop when the log-likelihood per object changes by less than this in one step. If null,
    stop when all the steps to come, by Aitken's extrapolation, would add less than 0.005, or 1e-6
    per object."""

    iterations: limits.Steps = 10_000
    """The most EM steps. A fit that reaches it warns, and has `converged` 0 in `details`."""

    @property
    def _searches(self) -> bool:
        return self.init is None and self.starts is None

    def seeded_settings(self) -> dict[str, Any]:
        settings = super().seeded_settings()
        implied = () if self._searches else ("init", "starts")
        return {k: v for k, v in settings.items() if not (k in implied and v is None)}

    @classmethod
    def stated_parameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        stated = dict(values)
        if values["init"] is None and values["starts"] is None:
            stated["init"] = "a search over hierarchical, k-means and split starts"
        else:
            stated |= {"init": values["init"] or "k_means", "starts": values["starts"] or 1}
        if values["tolerance"] is None:
            stated["tolerance"] = f"{GAIN_LEFT} in the log-likelihood by Aitken's extrapolation"
        return stated

    def _stop(self, n: int) -> Stop:
        if self.tolerance is None:
            return Stop(max(GAIN_LEFT, GAIN_LEFT_PER_OBJECT * n), self.iterations, True)
        return Stop(self.tolerance * n, self.iterations)

    def fit(self, data: Data, seed: Seed) -> Fit:
        models = (self.covariance,) if isinstance(self.covariance, str) else self.covariance
        filled, gaps = (
            _filled(data) if isinstance(data, Records) and not self.hard else (data, None)
        )
        search, stop = Search(filled, models, self.hard, seed, gaps), self._stop(data.n)
        init, count = self.init or ONE_K_MEANS, self.starts or 1

        def starts(ks: Sequence[int]) -> list[list[Ints]]:
            try:
                return starts_at(init, data, ks, count, seed)
            except NotApplicable:
                if data is filled:
                    raise
                return starts_at(init, filled, ks, count, seed)

        def together(ks: Sequence[int]) -> list[Partition]:
            if self._searches:
                return self._partitions(data, search.best_at(ks, stop), filled)
            return self._partitions(data, search.best_from(ks, starts(ks), stop), filled)

        is_small = is_quick_start(init) and data.n * count <= MOST_LABELS_TOGETHER
        return Fit(
            self, data, seed, at=lambda k: together([k])[0],
            together=together if self._searches or is_small else None,
        )  # fmt: skip

    def extend(self, partition: Partition, data: Data) -> Partition:
        model = cast(Mixture, partition.model)
        labels = renumbered(model.predict(data.values))[0]
        start = Start(labels, cast(CovarianceModel, model.constraint))
        filled, gaps = _filled(data) if isinstance(data, Records) else (data, None)
        steps = Steps(filled.columns) if gaps is None else IncompleteSteps(filled.columns, gaps)
        trial = run_from(start, steps, self.hard, self._stop(data.n))
        return self._partitions(data, [trial], filled)[0]

    def _partitions(self, data: Data, trials: list[Trial], filled: Data) -> list[Partition]:
        labels = np.array([trial.fitted.labels for trial in trials])
        fields = map(partial(self._fields, data, filled, filled.dimensions), trials, labels)
        return Partition.of_rows(data, labels, fields)

    def _fields(
        self, data: Data, filled: Data, p: int, trial: Trial, labels: Ints
    ) -> dict[str, Any]:
        _, constraint, fitted = trial
        details = {}
        if not fitted.converged:
            details["converged"] = 0.0
            message = f"EM had not converged after {self.iterations:,} iterations"
            warnings.warn(message, FitWarning, stacklevel=1)
        if self.hard and not math.isnan(fitted.objective):
            details["classification_log_likelihood"] = fitted.objective
        centers = Partition(data, labels).centroids if self.hard else None
        if filled is not data:
            centers = filled.from_columns(fitted.moments.means[fitted.moments.sizes > 1e-6])
        count = free_parameters(constraint, len(fitted.memberships), p)
        return {
            "details": details,
            "likelihood": Likelihood(fitted.log_likelihood, count),
            "memberships": fitted.memberships.T,
            "fitted": partial(_model, filled, trial),
            "centers": centers,
        }


class ClassificationEm(MixtureEm):
    """EM with each object given wholly to its most probable component before each M-step.

    It maximizes over the partition as well as the parameters, so that its estimates stay biased
    where clusters overlap. Starts and models are compared by the classification likelihood, with
    BIC's penalty. A component that loses all its objects is dropped.
    """

    citation = "Celeux and Govaert 1992"
    first_defaults: ClassVar = {"init": ONE_K_MEANS, "starts": 1}
    hard = True

    tolerance: PositiveFloat = 1e-12
    """Stop when the classification log-likelihood per object changes by less than this."""
