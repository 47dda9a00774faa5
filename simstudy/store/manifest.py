"""The manifest: all that is needed to read a results folder without building its components."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from simstudy.core.arrays import Floats
from simstudy.core.component import Component, as_plain, contents
from simstudy.core.errors import RunError, StudyError
from simstudy.core.files import write_atomically
from simstudy.core.paths import holder_of
from simstudy.core.roles import Generator, Range, Score
from simstudy.core.seeding import digest
from simstudy.store.environment import installed_version, library_versions
from simstudy.store.migrations import migrated
from simstudy.study.failures import FailureSetting
from simstudy.study.model import Factor, Level, Study, Variant
from simstudy.study.plugins import Plugins
from simstudy.study.presentation import Presentation
from simstudy.study.ranges import ParameterRange, Target
from simstudy.study.sections import SECTIONS

FORMAT_VERSION = 3
MANIFEST = "manifest.json"

Ids = dict[str, list[str]]

# The order in which a design grows, and the sections that each step need not run again.
_GROWTH = (
    (("tests",), ("methods",)),
    (("criteria", "scores"), ("tests",)),
    (("methods",), ("tests",)),
    (("perturbations",), ()),
    (("data",), ()),
)


class Record(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")


class VariantRecord(Record):
    label: str
    key: str
    name: str
    levels: dict[str, Level]
    parameters: dict[str, Any]
    chosen: list[str]
    """The parameters that are not at their defaults."""
    citation: str
    larger_is_better: bool = True
    takes_own: bool = False
    needs_truth: bool = True
    value_range: Range = (None, None)
    failure_value: float | None = None
    source: str | None = None
    file: str | None = None
    """Its name in a collection, if it is of one."""
    code: str | None = None
    """A digest of the user's own code that it runs."""

    @property
    def id(self) -> str:
        return f"{self.label}:{self.key}"

    @property
    def _score(self) -> type[Score]:
        return cast(type[Score], SECTIONS["scores"].built_in.get(self.parameters["use"], Score))

    @property
    def depends_on_k(self) -> bool:
        return self._score.depends_on_k(self.parameters)

    @property
    def measures_merit(self) -> bool:
        return self._score.measures_merit(self.parameters)

    @classmethod
    def of(
        cls, variant: Variant, plugins: Plugins, ranges: Sequence[ParameterRange] = ()
    ) -> VariantRecord:
        component = variant.component
        parameters = as_plain(component, lambda file: f"sha256:{file.sha256[:16]}")
        for each in (each for each in ranges if each.label == variant.label):
            holder, key = holder_of(parameters, each.parameter)
            holder[key] = each.extent
        return cls(
            label=variant.label,
            key=variant.key,
            name=variant.name,
            levels=variant.levels,
            parameters=parameters,
            chosen=sorted(component.settings(defaults=False)),
            citation=component.citation,
            larger_is_better=getattr(component, "larger_is_better", True),
            takes_own=getattr(component, "takes_own", False),
            needs_truth=getattr(component, "needs_truth", True),
            value_range=component.range_for(parameters)
            if isinstance(component, Score)
            else (None, None),
            failure_value=_read_failure_value(variant, parameters),
            file=variant.file,
            source=component.real_data_id() if isinstance(component, Generator) else None,
            code=plugins.code_of(p.use for p in contents(component) if isinstance(p, Component))
            if plugins
            else None,
        )


def _read_failure_value(variant: Variant, parameters: dict[str, Any]) -> float | None:
    if not isinstance(variant.component, Score):
        return None
    value = variant.component.get_failure_value(parameters)
    if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
        raise StudyError(
            f"scores.{variant.label}: failure_value must be a finite number or None; got {value!r}."
        )
    return value


class Batch(Record):
    """A block of the design that was added at one time: every combination of these variants.

    Its data sets are numbered by replicate, then data, then perturbation, so that any run of
    numbers covers the conditions evenly.
    """

    variants: Ids
    first_replicate: int
    replicates: int
    new_data_sets: bool = True
    new_fits: bool = True
    points: list[list[float]] = []
    """For each of the study's ranges, its value in each of these replicates."""

    @property
    def conditions(self) -> int:
        return len(self.variants["data"]) * len(self.variants["perturbations"])

    @property
    def size(self) -> int:
        return self.replicates * self.conditions

    def place(self, index: int) -> tuple[int, int, int]:
        """A data set's replicate, and the positions of its data and perturbation in the batch."""
        unit, perturbation = divmod(index, len(self.variants["perturbations"]))
        offset, data = divmod(unit, len(self.variants["data"]))
        return self.first_replicate + offset, data, perturbation

    def point(self, replicate: int) -> list[float]:
        return [values[replicate - self.first_replicate] for values in self.points]

    def filled_in(self, every: Ids) -> Iterator[Batch]:
        """The batches that fill the design in around this one, for the same replicates."""
        covered = self.variants
        new = {section: sorted(set(ids) - set(covered[section])) for section, ids in every.items()}
        for sections, unneeded in _GROWTH:
            if any(new[section] for section in sections):
                changes = {
                    "variants": covered | {s: new[s] for s in sections} | {s: [] for s in unneeded},
                    "new_fits": "criteria" not in sections,
                    "new_data_sets": not unneeded,
                }
                yield self.model_copy(update=changes)
                covered = covered | {section: every[section] for section in sections}


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    name: str
    description: str
    seed: int
    k_min: int
    k_max: int
    precision: float | None
    timeout: float | None
    failures: FailureSetting = "declared"
    replicates: int = 0
    """The most that the batches give a condition. That can be fewer than the study allows."""
    ranges: list[ParameterRange] = []
    target: Target | None = None
    in_reserve: int = 0
    """The data sets that later rounds of an unfinished search may add."""
    libraries: dict[str, str]
    machines: list[dict[str, str]] = []
    """Each kind of machine that computed a shard."""
    input_files: dict[str, str]
    plugins: dict[str, str]
    modules: dict[str, str] = {}
    """The user's own files that the plug-ins import or source."""
    given: dict[str, str] = {}
    """The objects that were given in Python, each with a digest of its code."""
    opened_files: dict[str, str] = {}
    """The digest of each file that the user's code read while it computed, by path."""
    report: Presentation = Presentation()
    keep: list[str] = []
    excluded: list[dict[str, list[str]]] = []
    factors: list[Factor]
    variants: dict[str, list[VariantRecord]]
    batches: list[Batch] = []
    tables: dict[str, str] = {}
    """Each table's SHA-256; empty until the tables are exported."""
    tabulated: list[tuple[int, int, int]] = []
    """The data sets that the tables hold, as ranges: a batch, a start and a stop."""
    before_extension: Manifest | None = None
    """The design that the tables were exported for, while it is not yet this one."""
    has_recovery: bool = False
    """Whether anything was scored, which decides what `precision` bounds."""
    finished_share: float = 0.0
    """How much of the batches the tables hold."""

    @classmethod
    def of(cls, study: Study) -> Manifest:
        header, plugins = study.header, study.plugins
        return cls(
            name=header.name,
            description=header.description,
            seed=header.seed,
            k_min=header.k.min,
            k_max=header.k.max,
            precision=header.precision,
            timeout=header.timeout,
            failures=header.failures,
            ranges=list(study.ranges),
            target=study.target,
            libraries=library_versions(study)
            | dict(v for s in plugins.scripts for v in s.versions),
            input_files={file.sha256: file.name for file in study.input_files},
            plugins={name: file.sha256 for name, file in plugins.files().items()},
            modules={name: file.sha256 for name, file in plugins.loaded_files().items()},
            given={given.path: given.digest for given in plugins.given},
            report=header.report,
            keep=sorted(set(header.keep)),
            excluded=list(study.excluded),
            factors=list(study.factors),
            variants={
                section: [VariantRecord.of(variant, plugins, ranges) for variant in variants]
                for section, variants in study.variants.items()
                for ranges in [[each for each in study.ranges if each.section == section]]
            },
        )

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / MANIFEST
        if not path.is_file():
            raise StudyError(f"{folder} is not a results folder: it has no {MANIFEST}.")
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise RunError(f"{folder} was written by a later simstudy. Upgrade to open it.")
            return cls.model_validate(migrated(content))
        except ValueError, ValidationError, KeyError, TypeError, RecursionError:
            raise RunError(f"{path} is damaged or is not simstudy's.") from None

    def write(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, self.model_dump_json(indent=1) + "\n")

    @property
    def ks(self) -> range:
        return range(self.k_min, self.k_max + 1)

    @property
    def conditions(self) -> int:
        return len(self.variants["data"]) * len(self.variants["perturbations"])

    @property
    def how_to_finish(self) -> str:
        if (version := self.libraries["simstudy"]) == installed_version("simstudy"):
            return "Run the same command again to finish."
        return f"Only simstudy {version} can finish it; this one would start afresh elsewhere."

    @property
    def partial_note(self) -> str:
        done = int(100 * self.finished_share)
        return f"These results are partial: {done}% of the work is done." * (done < 100)

    @property
    def question(self) -> str:
        """What `solve` or `explore` asks, in full. Empty if the study has neither."""
        ranges = "; ".join(each.in_words for each in self.ranges)
        if self.target:
            return f"solving {self.target.word} = {self.target.level!r} for {ranges}"
        return ranges and f"exploring {ranges}"

    @property
    def data_sets(self) -> int:
        return sum(batch.size for batch in self.batches if batch.new_data_sets)

    def points(self, replicates: range) -> Floats:
        """Indexed [replicate, data, perturbation, range]; NaN where a condition stopped sooner."""
        places = [
            (section, {id_: i for i, id_ in enumerate(self.ids()[section])})
            for section in ("data", "perturbations")
        ]
        shape = (len(replicates), *(len(own) for _, own in places), len(self.ranges))
        found = np.full(shape, np.nan)
        for batch in self.batches if self.ranges else ():
            numbers = batch.first_replicate + np.arange(batch.replicates)
            inside = (numbers >= replicates.start) & (numbers < replicates.stop)
            crossed = (np.array([own[id_] for id_ in batch.variants[s]]) for s, own in places)
            values = np.array(batch.points).T[inside, None, None]
            found[np.ix_(numbers[inside] - replicates.start, *crossed)] = values
        return found

    def point(self, replicate: int, data: int, perturbation: int) -> list[float]:
        return self.points(range(replicate, replicate + 1))[0, data, perturbation].tolist()

    def moved_by(self, ranged: ParameterRange) -> list[bool]:
        """For each variant of its section, whether it has the range."""
        return [variant.label == ranged.label for variant in self.variants[ranged.section]]

    def ids(self) -> Ids:
        return {section: [v.id for v in variants] for section, variants in self.variants.items()}

    def share(self, ranges: Iterable[tuple[int, int, int]]) -> float:
        whole = sum(batch.size for batch in self.batches) + self.in_reserve
        return sum(stop - start for _, start, stop in ranges) / whole

    def lineage(self) -> str:
        """What stays the same while a study is extended."""
        # Earlier formats have no points, and their folders must keep their lineage.
        first = self.batches[0].model_dump(exclude=None if self.ranges else {"points"})
        return digest([self.seed, self.k_min, self.k_max, self.libraries["simstudy"], first])[:16]
