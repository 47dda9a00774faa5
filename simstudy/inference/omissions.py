"""The data that a table's means omit although no filter says so, each with its reason."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Bools
from simstudy.core.wording import counted, listed
from simstudy.inference.design import Design
from simstudy.inference.estimation import Averages, Scope
from simstudy.inference.failures import UNRANKED_KINDS
from simstudy.inference.quantities import SCORE_BY_K
from simstudy.inference.ranking import Ranking
from simstudy.study.sections import SECTIONS
from simstudy.study.vocabulary import SCORE, Axis

ONE_CLUSTER = "since data with one cluster never share a mean with other data"


class Omission(NamedTuple):
    names: list[str]
    reason: str

    @property
    def sentence(self) -> str:
        return f"Left out {self.reason}: {listed(self.names)}."


def name_variants(design: Design, section: str, indices: Collection[int]) -> list[str]:
    """Return the variants' names, or only an entry's label if all of its variants are listed."""
    variants, selected = design.variants[section], set(indices)
    partial = {v.label for index, v in enumerate(variants) if index not in selected}
    names = (
        variants[i].name if variants[i].label in partial else variants[i].label
        for i in sorted(selected)
    )
    return list(dict.fromkeys(names))


def find_unvaried(design: Design, axis: Axis, is_chosen: Bools) -> Iterator[Omission]:
    """Yield the chosen variants that have no level of `axis`, if there are any."""
    indices = [i for i, level in enumerate(axis.levels) if level is None and is_chosen[i]]
    if indices:
        verb = "having a" if axis.factor is None else "varying"
        reason = f"for not {verb} {design.vocabulary.heading(axis)}"
        yield Omission(name_variants(design, axis.section, indices), reason)


def explain_absence(design: Design, kind: str, score_index: int, data_index: int) -> str:
    """Return why a data variant has neither a value of this `kind` nor a recorded problem."""
    true_k = design.true_k[data_index]
    is_score = kind in (SCORE, SCORE_BY_K)
    if design.manifest.finished_share < 1:
        return "for having no results yet"
    if kind in UNRANKED_KINDS:
        return "for having no results"
    if not true_k and not is_score:
        return "for having no true k"
    if not is_score:
        return "since the fits have no value at the chosen k"
    score = design.variants["scores"][score_index]
    if score.needs_truth and not design.has_truth[data_index]:
        return f"since {score.name} needs a truth, which the data lack"
    if kind == SCORE and true_k:
        return f"since {score.name} gave no value at the true k of {true_k}"
    return f"since {score.name} gave no value"


def explain_inapplicable(design: Design, kind: str, score_index: int) -> str:
    """Return why data to which no method or criterion applies have no value of this `kind`."""
    subject = "the criteria"
    if kind in (SCORE, SCORE_BY_K):
        subject = design.names("scores")[score_index]
    return f"since {subject} or the perturbation cannot be applied"


def find_unranked_data(design: Design, kind: str, score_index: int) -> list[Omission]:
    """Return the data that the report's overall rankings of this `kind` are not over."""
    if kind == "false_discovery_rate":
        return []
    is_ranked = design.structured if kind == SCORE else design.true_k > 1
    indices = defaultdict(list)
    for index in np.flatnonzero(~is_ranked).tolist():
        is_null = design.true_k[index] == 1
        indices[
            ONE_CLUSTER if is_null else explain_absence(design, kind, score_index, index)
        ].append(index)
    return [Omission(name_variants(design, "data", own), why) for why, own in indices.items()]


class OmissionFinder:
    """Compares the cells of some scopes with those that an estimator used, after both passes."""

    def __init__(
        self,
        design: Design,
        estimator: Averages,
        scopes: list[Scope],
        sections: Sequence[str],
        is_member: Bools | None = None,
    ) -> None:
        """`sections` are the cells' and then the competitors', which `is_member` selects."""
        self._design, self._estimator, self._sections = design, estimator, sections
        competitor_count = len(design.variants[sections[-1]])
        self._is_member = np.ones(competitor_count, bool) if is_member is None else is_member
        self._cell_shape = [len(design.variants[section]) for section in sections[:-1]]
        self._is_requested = np.zeros((len(design.true_k), np.prod(self._cell_shape)), bool)
        for scope in scopes:
            self._is_requested[np.ix_(scope.strata, scope.cells)] = True
        identities = {str(scope.identity) for scope in scopes}
        self._used = [pair for pair in estimator.used() if str(pair[0].identity) in identities]

    def find(self, kind: str, measures: int | list[int], score_index: int) -> list[Omission]:
        """Return the cells that are in no mean of any of `measures`, and the lost data sets."""
        design, estimator = self._design, self._estimator
        if not np.ndim(estimator.counts):
            return []
        measures = np.atleast_1d(measures).tolist()
        is_used = np.zeros_like(self._is_requested)
        for scope, used in self._used:
            own = used[:, :, measures] & self._is_member
            is_used[np.ix_(scope.strata, scope.cells)] |= own.any(axis=(2, 3))
        is_attempted = estimator.counts.any(axis=0)[:, :, measures].any(axis=2) & self._is_member
        is_refused = is_attempted & ~estimator.applies[:, :, measures].any(axis=2)
        inapplicable = np.zeros(is_used.shape, np.int64)
        if isinstance(estimator, Ranking):
            inapplicable = estimator.inapplicable_counts[:, :, measures].min(axis=2)
        cells: dict[str, list[tuple[int, int]]] = defaultdict(list)
        names, cells_per_perturbation = (
            design.names(self._sections[-1]),
            np.prod(self._cell_shape[1:], dtype=int),
        )
        for data, cell in np.argwhere(self._is_requested & ~is_used).tolist():
            if refusing := [names[i] for i in np.flatnonzero(is_refused[data, cell])]:
                reason = f"since {listed(refusing)} {'do' if refusing[1:] else 'does'} not apply"
            elif inapplicable[data, cell]:
                reason = explain_inapplicable(design, kind, score_index)
            elif (
                is_attempted[data, cell].any()
                or design.missing_data_counts[data, cell // cells_per_perturbation]
            ):
                continue
            else:
                reason = explain_absence(design, kind, score_index, data)
            cells[reason].append((data, cell))
        omissions = [Omission(self._name_cells(own), reason) for reason, own in cells.items()]
        if count := int(inapplicable[is_used].sum()):
            noun = "fit" if self._sections[1:-1] else "data set"
            reason = explain_inapplicable(design, kind, score_index)
            omissions.append(Omission([counted(count, noun)], reason))
        by_condition = self._is_requested.reshape(*design.missing_data_counts.shape, -1).any(axis=2)
        if count := int(design.missing_data_counts[by_condition].sum()):
            reason = "since the generator or perturbation failed"
            omissions.append(Omission([counted(count, "data set")], reason))
        return omissions

    def _name_cells(self, cells: list[tuple[int, int]]) -> list[str]:
        """Name a cell by its data alone, or its other sections alone, where that is exact."""
        design, is_listed = self._design, np.zeros_like(self._is_requested)
        is_listed[*np.array(cells).T] = True
        is_kept = self._is_requested & ~is_listed
        is_whole_data = is_listed.any(axis=1) & ~is_kept.any(axis=1)
        names = name_variants(design, "data", np.flatnonzero(is_whole_data).tolist())
        is_listed[is_whole_data] = False
        for cell in np.flatnonzero(is_listed.any(axis=0)):
            indices = np.unravel_index(cell, self._cell_shape)
            name = " with ".join(
                f"the {SECTIONS[section].noun} {design.variants[section][index].name}"
                for section, index in zip(self._sections, indices)
                if len(design.variants[section]) > 1
            )
            if is_kept[:, cell].any():
                data = name_variants(design, "data", np.flatnonzero(is_listed[:, cell]).tolist())
                name += f" on {listed(data, 3)}"
            names.append(name)
        return names
