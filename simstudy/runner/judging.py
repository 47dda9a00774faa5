"""The rows of the criteria and scores: for one fit, or for a data set's quick fits together.

On small data a step costs more than its arithmetic, and methods often agree on a partition.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, cast

from simstudy.core.arrays import Rng
from simstudy.core.component import Component
from simstudy.core.roles import Criterion, Score
from simstudy.core.seeding import Seed
from simstudy.core.values.fit import Fit
from simstudy.core.values.rivals import Rivals, is_plain
from simstudy.core.values.sample import Sample
from simstudy.runner import evaluation, seeds
from simstudy.runner.evaluation import Placed
from simstudy.runner.recording import Recorder
from simstudy.store.shard_rows import DataSetRows, Kind
from simstudy.study.sections import SECTIONS

# The limits of fits that wait for one another. What is quick to compute cannot hold much memory.
MOST_RIVALS, SECONDS_PER_RIVAL, LABELS_PER_RIVAL = 16, 0.01, 5000
# A subclass from another package may have changed what the joined step stands for.
_BUILT_IN = {*SECTIONS["criteria"].components, *SECTIONS["scores"].components}


class DataSet:
    def __init__(self, rows: DataSetRows, sample: Sample, seed: Seed) -> None:
        self.rows, self.sample, self.seed = rows, sample, seed
        self.waiting: dict[tuple[int, ...], dict[int, Fit]] = defaultdict(dict)
        """Fits that are yet to be judged, by the k at which they succeeded and then by method."""

    @cached_property
    def _stream(self) -> tuple[Rng, Mapping[str, Any]]:
        return (rng := seeds.measures_rng(self.seed)), rng.bit_generator.state

    def fresh_rng(self) -> Rng:
        rng, first_state = self._stream
        rng.bit_generator.state = first_state
        return rng


class Judge:
    """Its generators yield where another data set may take its turn."""

    def __init__(
        self, recorder: Recorder, components: Mapping[str, Sequence[Component]], ks: range
    ) -> None:
        self._recorder, self._ks, self._may_join = recorder, ks, recorder.may_join_steps
        self._criteria = list(enumerate(components["criteria"]))
        self._scores = list(enumerate(components["scores"]))

    def _is_rival(self, data_set: DataSet, fit: Fit, ks: list[int]) -> bool:
        data, asked = data_set.sample.data, self._ks
        if data.n * len(ks) > LABELS_PER_RIVAL or not set(ks).issuperset(asked):
            return False
        # With fewer distinct objects, `choose_supported` narrows the range.
        return is_plain(fit, data, ks) and data.distinct_objects(asked.stop) == asked.stop

    def now_or_later(
        self, data_set: DataSet, method: int, fit: Fit, ks: list[int], seconds: float
    ) -> Iterator[None]:
        """`seconds` is the time that the fit took. If it waits, `those_waiting` must follow."""
        if self._may_join and seconds < SECONDS_PER_RIVAL and self._is_rival(data_set, fit, ks):
            data_set.waiting[tuple(ks)][method] = fit
            return iter(())
        return self._one(data_set, method, fit, ks, self._criteria, self._scores)

    def those_waiting(self, data_set: DataSet) -> Iterator[None]:
        while data_set.waiting:
            ks, fits = data_set.waiting.popitem()
            criteria, scores = self._criteria, self._scores
            if len(fits) > 1:
                joined = data_set, fits, Rivals(list(fits.values()), ks)
                criteria = [own for own in criteria if not self._chose_together(*joined, *own)]
                scores = [own for own in scores if not self._scored_together(*joined, *own)]
            for method, fit in fits.items() if criteria or scores else ():
                yield from self._one(data_set, method, fit, list(ks), criteria, scores)

    def _one(
        self, data_set: DataSet, method: int, fit: Fit, ks: list[int], criteria: Placed,
        scores: Placed,
    ) -> Iterator[None]:  # fmt: skip
        rows, sample, fresh_rng = data_set.rows, data_set.sample, data_set.fresh_rng
        attempt = partial(self._recorder.attempt, rows, method)
        for position, choice in evaluation.choices(criteria, fit, self._ks, fresh_rng, attempt):
            rows.add(Kind.CURVE, method, position, choice.ks, choice.values)
            rows.add(Kind.CHOICE, method, position, [choice.k])
            yield
        for position, scored in evaluation.scores(scores, sample, fit, ks, fresh_rng, attempt):
            rows.add(Kind.SCORE, method, position, scored.ks, scored.values, scored.solution)
            yield

    def _chose_together(
        self, data_set: DataSet, methods: Iterable[int], rivals: Rivals, position: int,
        criterion: Component,
    ) -> bool:  # fmt: skip
        if type(criterion) not in _BUILT_IN:
            return False
        work = partial(cast(Criterion, criterion).choose_each, rivals, self._ks)
        if choices := self._recorder.attempt_joined("criteria", position, work):
            data_set.rows.add_each(Kind.CURVE, methods, position, choices.ks, choices.values)
            for method, k in zip(methods, choices.chosen):
                data_set.rows.add(Kind.CHOICE, method, position, [k])
        return choices is not None

    def _scored_together(
        self, data_set: DataSet, methods: Iterable[int], rivals: Rivals, position: int,
        score: Component,
    ) -> bool:  # fmt: skip
        sample = data_set.sample
        if type(score) not in _BUILT_IN or not sample.has_truth or sample.other_labels:
            return False
        work = partial(cast(Score, score).score_each, sample, rivals)
        values = self._recorder.attempt_joined("scores", position, work)
        if values is None or not math.isfinite(values.sum()):
            return False
        data_set.rows.add_each(Kind.SCORE, methods, position, rivals.ks, values, "at_k")
        return True
