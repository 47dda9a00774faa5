"""A table made ready to cluster: scaled, without strays, and in the form that a method takes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from simstudy.analysis import defaults
from simstudy.analysis.options import Options
from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.errors import NotApplicable, StudyError, Undefined, machine_fault
from simstudy.core.roles import Detector, Method
from simstudy.core.seeding import Seed
from simstudy.core.values.data import Data
from simstudy.core.values.fit import Fit
from simstudy.core.values.metrics import lacks_direction
from simstudy.core.values.models import Rescaling
from simstudy.core.values.partition import Partition
from simstudy.core.values.scales import NUMERIC, Scale, are_numeric
from simstudy.core.wording import option
from simstudy.numerics.incomplete import mostly_known
from simstudy.runner.evaluation import describe

FEWEST_ROWS = 6
TRIAL_ROWS = 30


@contextmanager
def blaming(name: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (NotApplicable, Undefined, ValueError) as error:
        raise StudyError(f"{name} fails here: {describe(error).rstrip('.')}. {remedy}") from None


def _seen_on(fit: Fit, data: Data) -> Fit:
    """The same partitions and likelihoods, of the rows with their gaps filled."""

    def moved(partition: Partition) -> Partition:
        return replace(partition, data=data)

    at = (lambda k: moved(fit.at(k))) if fit.can_be_cut else None
    return Fit(fit.method, data, fit.seed, at=at, own=moved(fit.own) if fit.has_own else None)


class Prepared:
    """`used` are the rows that form the clusters, in random order. `sample` is the first of them.

    A method that takes gaps is given every row that has a value. For any other, rows with over half
    of their values are filled in from their neighbors. Strays are left out.
    """

    def __init__(
        self, values: Floats, variables: Sequence[str], options: Options,
        place: Callable[[int], str] = "row {}".format, scales: Sequence[Scale] | None = None,
    ) -> None:  # fmt: skip
        self.values, self.variables = values, variables
        self.scales = tuple(scales or (NUMERIC,) * len(variables))
        self.numeric = are_numeric(self.scales)
        self.has_categories = not self.numeric.all()
        self.options = options = options.for_categories() if self.has_categories else options
        self.method, self.seed = options.clusterer, Seed(str(options.seed))
        self.detector = self.method if isinstance(self.method, Detector) else None
        self.is_complete = np.asarray(~np.isnan(values).any(axis=1))
        self._takes: dict[str, bool] = {}
        self.sees_records = self.takes_records(self.method)
        """Whether the analysis's method is given the categories and gaps as they are."""
        has_values = ~np.isnan(values).all(axis=1)
        rows = np.flatnonzero(has_values if self.sees_records else mostly_known(values))
        self._require_rows(len(rows))
        self.rescaling = self._learn_scaling()
        self.scaled = self.rescaling(values)
        self.strays = self._strays(rows)
        self.use(np.setdiff1d(rows, self.strays), place)

    def use(self, rows: Ints, place: Callable[[int], str]) -> None:
        self.used = self._shuffled(rows)
        self.sample = self.used[: self.options.subsample or defaults.SUBSAMPLE]
        self.filled_values = self._filled(self.used)
        """With an estimate in each gap of a row that is used; and in `filled`, scaled."""
        self.filled = self.rescaling(self.filled_values) if self.has_gaps else self.scaled
        self._require_directions(place)
        remedy = f"Choose another {option('metric')} or a smaller {option('subsample')}."
        with blaming(self.metric, remedy):
            direct = self._past_gaps(self.sample)
            self.data = direct or self._measured(self.filled[self.sample])
        self.is_data_filled = direct is None and not self.is_complete[self.sample].all()
        self.passes_over_gaps = self.sees_records or direct is not None
        """Whether the analysis's method rests on no value that was filled in."""

    @property
    def metric(self) -> str:
        return defaults.GOWER if self.has_categories else self.options.metric

    @property
    def has_gaps(self) -> bool:
        """Among the rows that are used."""
        return not self.is_complete[self.used].all()

    def rng(self, purpose: str) -> Rng:
        return self.seed.child(purpose).rng()

    def seed_of(self, method: Method) -> Seed:
        return self.seed.child("method", method.content_key())

    def records(self, values: Floats) -> Data:
        return Data(values, scales=self.scales, variables=self.variables)

    def takes_records(self, method: Method) -> bool:
        """Whether it has categories or gaps to take, and does. It is asked on a few rows."""
        is_partial = ~self.is_complete & ~np.isnan(self.values).all(axis=1)
        if not (self.has_categories or (is_partial.any() and self.metric == "euclidean")):
            return False
        if (key := method.content_key()) not in self._takes:
            rows = np.union1d(
                np.flatnonzero(self.is_complete)[:TRIAL_ROWS],
                np.flatnonzero(is_partial)[:TRIAL_ROWS],
            )
            self._takes[key] = True
            try:
                fit = method.fit(self.records(self.values[rows]), self.seed)
                _ = fit.at(min(2, len(rows))) if fit.can_be_cut else None
            except NotApplicable:
                self._takes[key] = False
            except Exception as error:
                # Any other fault may come of the few rows; if not, the real fit will meet it.
                if machine_fault(error):
                    raise
        return self._takes[key]

    def _require_rows(self, count: int) -> None:
        needed = max(self.options.k or FEWEST_ROWS, 2)
        if count >= needed:
            return
        gaps = np.isnan(self.values).sum(axis=0)
        which = "with values" if self.sees_records else "with over half of their values"
        hint = (
            f" Most values are missing from '{self.variables[int(gaps.argmax())]}'; see "
            f"{option('exclude')}."
        )
        raise StudyError(
            f"clustering needs {needed} or more {f'rows {which}' if gaps.any() else 'rows'}, "
            f"and there are {count}." + hint * bool(gaps.any())
        )

    def _learn_scaling(self) -> Rescaling:
        origins, divisors = np.zeros(len(self.numeric)), np.ones(len(self.numeric))
        if (scaling := self.options.transforms[0]) and self.numeric.any():
            numbers = self.values[:, self.numeric]
            usual = self.detector.usual(numbers) if self.detector else numbers
            learned = cast(Rescaling, scaling.learn(usual))
            origins[self.numeric], divisors[self.numeric] = learned.origins, learned.divisors
        return Rescaling(origins, divisors)

    def _strays(self, rows: Ints) -> Ints:
        if self.detector is None:
            return rows[:0]
        numbers = self.values[:, self.numeric]
        strays = self.detector.strays(numbers)
        # A far group can be too small once the rows that are not used are left out.
        strays[rows] |= self.detector.strays(numbers[rows])
        if self.options.k and strays[rows].sum() > 1 and not self.has_categories:
            # They may be one of the clusters that were asked for.
            whole = Data(self.rescaling(self._filled(self._shuffled(rows))[rows]))
            fit = self.detector.fit(whole, self.seed_of(self.detector))
            strays[rows] = fit.at(self.options.k).labels < 0
        return np.flatnonzero(strays)

    def _shuffled(self, rows: Ints) -> Ints:
        """Sorted first, so that the order of the file changes nothing."""
        return self.rng("rows").permutation(rows[np.lexsort(self.values[rows].T[::-1])])

    def _filled(self, rows: Ints) -> Floats:
        if self.is_complete[rows].all():
            return self.values
        for j in np.flatnonzero(np.isnan(self.values[rows]).all(axis=0)).tolist():
            raise StudyError(
                f"no row with over half of its values has '{self.variables[j]}'; see "
                f"{option('exclude')}."
            )
        filling, filled = self.options.build("perturbations", defaults.FILLING), self.values.copy()
        filled[rows] = filling.transform(self.records(filled[rows]), self.rng("gaps")).values
        return filled

    def _require_directions(self, place: Callable[[int], str]) -> None:
        metric, rows = self.metric, self.filled[self.used]
        if (undefined := lacks_direction(rows, metric, rows)).any():
            raise StudyError(
                f"{place(int(self.used[undefined].min()))} has no {metric} dissimilarity, "
                f"because its scaled values are all {'zero' if metric == 'cosine' else 'equal'}. "
                f"Choose another {option('metric')} or {option('scaling')}."
            )

    def _past_gaps(self, rows: Ints) -> Data | None:
        """Dissimilarities over the values present, if there are gaps and the metric has such."""
        if not self.is_complete[rows].all():
            with suppress(NotApplicable, Undefined):
                return self._measured(self.scaled[rows])
        return None

    def _measured(self, values: Floats) -> Data:
        return self.options.transforms[1].transform(self.records(values), self.rng("metric"))

    def in_metric(self, rows: Ints) -> Data:
        """As features or dissimilarities."""
        return self._past_gaps(rows) or self._measured(self.filled[rows])

    def fit_on(self, method: Method, rows: Ints) -> Fit:
        """Where only gaps are in the way of criteria, they judge the fit on the filled rows."""

        def numbers() -> Data:
            return self.data if rows is self.sample else self.in_metric(rows)

        may_be_direct = self.has_categories or (method is self.method and self.has_gaps)
        if not (may_be_direct and self.takes_records(method)):
            return method.fit(numbers(), self.seed_of(method))
        fit = method.fit(self.records(self.scaled[rows]), self.seed_of(method))
        return fit if self.has_categories else _seen_on(fit, numbers())

    @cached_property
    def features(self) -> Data:
        """The sample of a table of numbers, with its gaps filled."""
        is_same = self.data.has_features
        return self.data if is_same else Data(self.filled[self.sample])
