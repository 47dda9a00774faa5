"""Many real data sets, each a level of one factor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from simstudy.core.errors import StudyError
from simstudy.core.files import InputFile
from simstudy.core.wording import counted
from simstudy.generators.real import File
from simstudy.reading.collection import find_members, is_bare_matrix, read_labeling
from simstudy.reading.grid import Grid


class Collection(File):
    """Many data files, each of which is read as by `file` and is a level of the factor `file`.

    Of several reference labelings each is scored at its own k, and the best counts.
    """

    path: InputFile
    """A folder, searched with its subfolders for `NAME.data` and `NAME.data.gz`; or a pattern such
    as `tables/*.csv`. Relative to the study file."""

    labelings: tuple[InputFile, ...] = ()
    """Files with a label to a line, from 1 and with 0 for noise. By default, `NAME.labels0.gz` and
    so on beside each data file."""

    _requires_noise_label: ClassVar[bool] = False

    @classmethod
    def files(cls, given: dict[str, Any], base: Path) -> dict[str, dict[str, Any]]:
        if not isinstance(where := given.get("path"), str):
            return {}
        return {
            name: {"path": str(path)}
            | ({"labelings": list(map(str, beside))} if beside and "labelings" not in given else {})
            for name, (path, beside) in find_members(where, base).items()
        }

    @property
    def _is_bare(self) -> bool:
        """Whether every column is a variable, however much one may look like an id."""
        has_parts = self.labels or self.response or self.columns
        return is_bare_matrix(self.path.name) and not has_parts

    def _has_header(self) -> bool | None:
        return False if self._is_bare and self.header is None else self.header

    def _variables(self, grid: Grid) -> Sequence[str] | None:
        return grid.names if self._is_bare else self.columns

    def _finish(self) -> None:
        if self._is_bare:  # The format has these, so that they would only hide the other notes.
            self._notes = [note for note in self._notes[:-1] if "no header" not in note]
        found = [read_labeling(file, self._sample.data.n) for file in self.labelings]
        every = found if self._sample.labels is None else [self._sample.labels, *found]
        for file, labels in zip(self.labelings, found):
            if len(every) > 1 and labels.max() == 0:
                raise StudyError(
                    f"{file.path.name} has one cluster, which every method would recover, so the "
                    "other labelings would never count. Remove it."
                )
            if noise := int((labels < 0).sum()):
                self._notes.append(f"0 in {file.name} marks {counted(noise, 'object')} as noise")
        if found:
            self._sample = replace(self._sample, labels=every[0], other_labels=tuple(every[1:]))

    @classmethod
    def stated_parameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name not in ("path", "labelings")}
