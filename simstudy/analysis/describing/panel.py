"""What other methods and criteria make of the same rows."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from simstudy.analysis import defaults
from simstudy.analysis.clustering import Clustering
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.roles import Choice, Method
from simstudy.core.values.fit import Fit
from simstudy.runner import evaluation

Result = TypeVar("Result")


def panel_methods(clustering: Clustering) -> dict[str, Method]:
    """The analysis's own method first."""
    too_wide = len(clustering.variables) > defaults.MOST_VARIABLES_FOR_MIXTURE
    names = [name for name in defaults.PANEL_METHODS if not (too_wide and name == defaults.MIXTURE)]
    if clustering.has_categories:
        names = list(defaults.METHODS_WITH_CATEGORIES)
    own = {clustering.method.use: clustering.method}
    return own | {name: clustering.options.build("methods", name) for name in names} | own


class Panel:
    def __init__(self, clustering: Clustering) -> None:
        self.clustering = clustering
        self.problems: dict[str, str] = {}
        """Why a cell of the panel is empty."""

    def _attempt(self, who: str, work: Callable[[], Result]) -> Result | None:
        try:
            return work()
        except (NotApplicable, Undefined, ValueError) as error:
            self.problems[who] = evaluation.describe(error)
            return None

    @cached_property
    def fits(self) -> dict[str, Fit]:
        def fitted(method: Method) -> Fit:
            fit = self.clustering.fit_of(method)
            fit.cuts(self.clustering.ks)
            return fit

        detector = self.clustering.detector
        methods = [(n, m) for n, m in panel_methods(self.clustering).items() if m is not detector]
        fits = {name: self._attempt(name, partial(fitted, method)) for name, method in methods}
        return {name: fit for name, fit in fits.items() if fit is not None}

    def _choices_for(self, method: str, fit: Fit) -> dict[tuple[str, str], Choice]:
        clustering = self.clustering
        has_categories = clustering.has_categories
        given = defaults.CRITERIA_WITH_CATEGORIES if has_categories else defaults.PANEL_CRITERIA
        every = (clustering.options.build("criteria", each) for each in given)
        own = clustering.rule if has_categories else clustering.counter
        criteria = [criterion for criterion in every if criterion.use != own.use]

        def attempt(section: str, position: int, work: Callable[[], Result]) -> Result | None:
            name, quick = criteria[position].use, fit.is_nested or method == defaults.QUICK_TO_REFIT
            if name == defaults.REFITTING and not quick:
                self.problems[f"{name} on {method}"] = "is left out, as refitting is slow"
                return None
            return self._attempt(f"{name} on {method}", work)

        rng = partial(clustering.rng, "criteria")
        made = evaluation.choices(enumerate(criteria), fit, clustering.ks, rng, attempt)
        return {(method, criteria[position].use): choice for position, choice in made}

    @cached_property
    def _choices(self) -> dict[tuple[str, str], Choice]:
        return {k: v for pair in self.fits.items() for k, v in self._choices_for(*pair).items()}

    @cached_property
    def choices(self) -> pd.DataFrame:
        """The k that each criterion chooses for each method; the analysis's own rule first."""
        rule, table = self.clustering.counter, {}
        for name, fit in self.fits.items():
            count = partial(self.clustering.count, fit, rule)
            table[name] = {rule.use: self._attempt(f"{rule.use} on {name}", count)}
        for (name, criterion), choice in self._choices.items():
            table[name][criterion] = choice.k
        frame = pd.DataFrame.from_dict(table, orient="index").astype("Int64")
        return frame.dropna(axis=1, how="all").rename_axis("method")

    @cached_property
    def curves(self) -> pd.DataFrame:
        rows = [
            (*names, k, value)
            for names, choice in self._choices.items()
            for k, value in zip(choice.ks, choice.values)
        ]
        return pd.DataFrame(rows, columns=["method", "criterion", "k", "value"])

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """The adjusted Rand index between every two methods' labels, at the analysis's k."""
        clustering = self.clustering
        k = min(clustering.k, clustering.data.n)
        own = {clustering.method.use: clustering.labels[clustering.sample]}
        cuts = {n: self._attempt(n, partial(fit.labels, [k])) for n, fit in self.fits.items()}
        found = own | {name: cut[0] for name, cut in cuts.items() if cut is not None} | own
        names, labels = list(found), list(found.values())
        table = np.eye(len(names))
        for a, b in zip(*np.triu_indices(len(names), 1)):
            table[a, b] = table[b, a] = adjusted_rand_score(labels[a], labels[b])
        return pd.DataFrame(table, pd.Index(names, name="method"), names)
