"""How well a regression tree predicts, and from what."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from simstudy.core.arrays import Floats, Rng
from simstudy.core.errors import NotApplicable, Undefined, suggestion
from simstudy.core.limits import MOST_FITS
from simstudy.core.roles import Scored
from simstudy.core.values.data import Data
from simstudy.core.values.decision_tree import Rules
from simstudy.core.values.fit import Fit
from simstudy.core.values.sample import Sample
from simstudy.scores.base import FitScore


def _squared_errors(rules: Rules, data: Data, sizes: Sequence[int | None]) -> Floats:
    errors = [rules.predict(data.features, leaves) - data.response for leaves in sizes]
    return np.square(errors).sum(axis=1)


class PredictionError(FitScore):
    """The mean squared error of the method's own tree on objects that it has not seen.

    Those are the generator's held-out objects. Without them the whole method, its pruning
    included, is cross-validated.
    """

    value_range = (0, None)
    larger_is_better = False

    by_k: bool = False
    """Also score the tree at each k. Summaries then use the true k, not the method's own tree."""

    folds: int = Field(default=10, ge=2, le=MOST_FITS)
    """The folds, where there are no held-out objects."""

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        rules, data = fit.rules, sample.data
        sizes = [None, *ks] if self.by_k else [None]
        if sample.held_out is not None:
            errors = _squared_errors(rules, sample.held_out.data, sizes) / sample.held_out.data.n
        elif data.n < 2:
            raise Undefined("one object cannot be cross-validated")
        else:
            folds, errors = rng.permutation(data.n) % self.folds, np.zeros(len(sizes))
            for fold in np.unique(folds):
                seen, unseen = (
                    data.subset(np.flatnonzero(side)) for side in (folds != fold, folds == fold)
                )
                errors += _squared_errors(fit.refit(seen, "fold").rules, unseen, sizes) / data.n
        yield Scored("own", [rules.leaves], errors[:1])
        if self.by_k and ks:
            yield Scored("at_k", ks, errors[1:])


class VariableImportance(FitScore):
    """How much the method's own tree relies on one predictor, from 0 to 1."""

    value_range = (0, 1)
    citation = "Breiman, Friedman, Olshen and Stone 1984"

    variable: str = Field(default="x1", coerce_numbers_to_str=True)
    """The predictor's name."""

    measure: Literal["splits", "surrogates", "used"] = "splits"
    """Its share of the fall in the sum of squares; the same with credit for the splits that it
    could stand in for; or 1 if it is in the tree at all."""

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        rules = fit.rules
        if self.variable not in rules.names:
            hint = suggestion(self.variable, rules.names).removesuffix(".")
            raise NotApplicable(f"needs a predictor named '{self.variable}'. {hint}")
        variable = rules.names.index(self.variable)
        if self.measure == "used":
            value = float(variable in rules.variables[rules.splits()])
        else:
            value = rules.importance(surrogates=self.measure == "surrogates")[variable]
        yield Scored("own", [rules.leaves], [value])
