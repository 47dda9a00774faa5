"""The one place where a step's exception or warning becomes a row."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from numba.core.errors import NumbaWarning

from simstudy.core.errors import NotApplicable, Undefined, machine_fault, stop_if_interrupted
from simstudy.runner import guard
from simstudy.runner.evaluation import describe
from simstudy.store.manifest import Batch
from simstudy.store.shard_rows import PROBLEM_OF, WARNING, DataSetRows
from simstudy.study.model import Study, Variant

Result = TypeVar("Result")
EntryKey = tuple[str, str]

MOST_WARNINGS_PER_STEP = 5
# These concern the code and not the fit.
_DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
_IGNORED_WARNINGS = (ImportWarning, ResourceWarning, SyntaxWarning, NumbaWarning)
_reissued_deprecations: set[tuple[str, type[Warning], str, int]] = set()


class Undone(Exception):
    """The machine could not do a step. Its arguments are the step and the reason."""


class Recorder:
    """Attempts the steps of one batch, whose `variants` are in the order of its positions.

    The `lost` steps have cost a process already. They fail, with the reason given, and are not run.
    """

    def __init__(
        self, study: Study, batch: Batch, variants: Mapping[str, list[Variant]],
        lost: Mapping[guard.Step, str],
    ) -> None:  # fmt: skip
        self._batch, self._variants, self._lost = batch, variants, lost
        self._excluded = [
            {
                s: {i for i, id_ in enumerate(batch.variants[s]) if id_ in ids}
                for s, ids in block.items()
            }
            for block in study.excluded
        ]
        self._applied: dict[str, set[int]] = {section: set() for section in variants}
        self.refusals: dict[EntryKey, str] = {}
        self.warnings: dict[str, None] = {}
        """Those of the step that is under way."""

    @property
    def applied(self) -> set[EntryKey]:
        """The entries that have been applicable to some data set."""
        return {(s, self._variants[s][i].label) for s, own in self._applied.items() for i in own}

    @contextmanager
    def hearing_warnings(self) -> Iterator[None]:
        """Record the warnings of each step, and reissue deprecations after the last step.

        A filter that turns a deprecation into an error thus stops the run, and never fails a fit.
        """
        deprecations: set[tuple[str, type[Warning], str, int]] = set()

        def record_warning(
            message: Any, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
        ) -> None:
            if issubclass(category, _DEPRECATIONS):
                deprecations.add((str(message), category, filename, lineno))
            elif len(self.warnings) < MOST_WARNINGS_PER_STEP:
                self.warnings[describe(message)] = None

        with warnings.catch_warnings(action="always"):
            for category in _IGNORED_WARNINGS:
                warnings.simplefilter("ignore", category)
            warnings.showwarning = record_warning
            yield
        for deprecation in deprecations - _reissued_deprecations:
            warnings.warn_explicit(*deprecation)
            _reissued_deprecations.add(deprecation)

    def attempt(
        self, rows: DataSetRows, method: int, section: str, position: int,
        work: Callable[[], Result],
    ) -> Result | None:  # fmt: skip
        step = (rows.index, PROBLEM_OF[section], position, method)
        guard.announce(step)
        try:
            if self._lost and step in self._lost:
                raise Undefined(self._lost[guard.Step(*step)])
            if self._excluded and self._is_excluded(rows, {"methods": method, section: position}):
                raise NotApplicable("is excluded by the study")
            result = work()
        except (Exception, SystemExit) as error:
            if fault := machine_fault(error):
                raise Undone(guard.Step(*step), describe(fault)) from None
            self.record_problem(rows, method, section, position, error, describe(error))
            return None
        finally:
            if self.warnings:
                heard, self.warnings = self.warnings, {}
                for message in heard:
                    self._add(rows, method, section, position, WARNING, message)
        self._applied[section].add(position)
        return result

    @property
    def may_join_steps(self) -> bool:
        """Not where a step may be excluded, or must be traced if it crashes."""
        return not (self._excluded or guard.is_watching())

    def attempt_joined(
        self, section: str, position: int, work: Callable[[], Result | None]
    ) -> Result | None:
        """For several methods at once. After any problem or warning, each needs its own attempt."""
        try:
            result = work()
        except Exception as error:
            stop_if_interrupted(error)
            result = None
        if self.warnings or result is None:
            self.warnings = {}
            return None
        self._applied[section].add(position)
        return result

    def _is_excluded(self, rows: DataSetRows, step: dict[str, int]) -> bool:
        _, data, perturbation = self._batch.place(rows.index)
        here = step if "data" in step else {"data": data, "perturbations": perturbation} | step
        return any(all(here.get(s) in block[s] for s in block) for block in self._excluded)

    def record_problem(
        self, rows: DataSetRows, method: int, section: str, position: int, error: BaseException,
        message: str,
    ) -> None:  # fmt: skip
        if isinstance(error, NotApplicable):
            status = "not_applicable"
            self.refusals[section, self._variants[section][position].label] = str(error)
        else:
            status = "failed"
            self._applied[section].add(position)
        self._add(rows, method, section, position, status, message)

    def _add(
        self, rows: DataSetRows, method: int, section: str, position: int, status: str, message: str
    ) -> None:
        recorded_before = {
            "data": not self._batch.new_data_sets,
            "perturbations": not self._batch.new_data_sets,
            "methods": not self._batch.new_fits,
        }
        if not recorded_before.get(section):
            rows.add_problem(PROBLEM_OF[section], method, position, status, message)
