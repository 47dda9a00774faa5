"""A validated study: its settings, and every variant of every entry."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from simstudy.core.component import Component, Settings, as_plain, contents
from simstudy.core.files import InputFile
from simstudy.core.limits import Objects
from simstudy.core.seeding import digest
from simstudy.core.wording import MOST_NAMED
from simstudy.study.failures import FailureSetting, Fallback
from simstudy.study.nesting import with_values
from simstudy.study.plugins import Plugins
from simstudy.study.presentation import Presentation
from simstudy.study.ranges import ParameterRange, Target
from simstudy.study.sections import SECTIONS

MOST_VARIANTS = 10_000
MOST_CELLS = 1_000_000

Level = bool | int | float | str

RESERVED_COLUMNS = {section.noun for section in SECTIONS.values()} | {
    *("replicate", "true_k", "k", "solution", "value", "name", "component", "status", "message"),
    *("objects", "outliers", "fingerprint", "seconds", "test", "modes", "statistic"),
    *(
        "p_value",
        "mean",
        "mcse",
        "failed",
        "rank",
        "lower",
        "upper",
        "cut",
        "has_clusters",
        "has_truth",
        "alpha",
    ),
}


class KRange(Settings):
    min: Objects = 1
    max: Objects = 8

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


def _listed(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | dict) else value


class Header(Settings):
    """The keys of a study other than its sections."""

    name: str = Field(max_length=120, coerce_numbers_to_str=True)
    description: str = Field(default="", coerce_numbers_to_str=True)
    seed: int = 0
    replicates: int = Field(default=100, ge=1, le=100_000_000)
    precision: float | None = Field(default=None, gt=0)
    timeout: float | None = Field(default=None, gt=0)
    failures: FailureSetting = "declared"
    k: KRange = KRange()
    keep: Annotated[tuple[Literal["partitions"], ...], BeforeValidator(_listed)] = ()
    exclude: Annotated[tuple[dict[str, Any], ...], BeforeValidator(_listed)] = ()
    solve: Any = None
    explore: Any = None
    report: Presentation = Presentation()

    @model_validator(mode="after")
    def _name_is_a_folder(self) -> Self:
        if not self.name.strip(". ") or any(c in "/\\" or c < " " for c in self.name):
            raise ValueError(f"the name {self.name!r} cannot be a folder's name")
        return self


@dataclass(frozen=True)
class Variant:
    """An entry at one level of each of its factors."""

    label: str
    levels: dict[str, Level]
    component: Component
    file: str | None = None
    """Its name in a collection, if it is of one."""
    ranged: tuple[str, ...] = ()
    """The paths of its ranges, which keep it from passing for the variant at their low ends."""

    @cached_property
    def key(self) -> str:
        key = self.component.content_key()
        return digest([key, self.ranged])[:32] if self.ranged else key

    @property
    def id(self) -> str:
        return f"{self.label}:{self.key}"

    @property
    def name(self) -> str:
        return named(self.label, self.levels)


def named(label: str, levels: dict[str, Level]) -> str:
    text = ", ".join(f"{factor}={show(level)}" for factor, level in levels.items())
    return f"{label} ({text})" if text else label


def show(level: Level) -> str:
    if isinstance(level, bool):
        return str(level).lower()
    return f"{level:.12g}" if isinstance(level, float) else str(level)


@dataclass(frozen=True)
class Entry:
    label: str
    variants: tuple[Variant, ...]
    spelled_out: dict[str, Any]
    """The entry with every default, holding components and files rather than their names."""


@dataclass(frozen=True)
class Factor:
    section: str
    name: str
    column: str
    """The name, with the section's in front if that is needed to tell it from another column."""


@dataclass(frozen=True)
class Study:
    header: Header
    entries: dict[str, tuple[Entry, ...]]
    plugins: Plugins
    folder: Path | None
    """Where its paths start, if it came from a file."""
    excluded: tuple[dict[str, list[str]], ...] = ()
    """Blocks of the design that are not run: in each, the ids of some variants in some sections."""
    remarks: tuple[str, ...] = ()
    ranges: tuple[ParameterRange, ...] = ()
    """Of `solve` or `explore`. Variants are built at their low ends, and run `at` points."""
    target: Target | None = None

    def __post_init__(self) -> None:
        if isinstance(setting := self.header.failures, Fallback):
            methods = self.variants["methods"]
            setting.find_method_index([v.label for v in methods], [v.name for v in methods])

    @property
    def asks(self) -> str:
        return "solve" if self.target else "explore" if self.ranges else ""

    def at(self, point: Sequence[float], section: str, variant: Variant) -> Variant:
        """The variant with a value for each range: the one that `vary` would give there."""
        own = [
            (each, each.typed(value))
            for each, value in zip(self.ranges, point, strict=True)
            if (each.section, each.label) == (section, variant.label)
        ]
        if not own:
            return variant
        values = {each.parameter: value for each, value in own}
        component = with_values(variant.component, values, f"{section}.{variant.label}")
        levels = variant.levels | {each.column: value for each, value in own}
        return replace(variant, component=component, levels=levels, ranged=())

    @cached_property
    def ks(self) -> range:
        return range(self.header.k.min, self.header.k.max + 1)

    @cached_property
    def variants(self) -> dict[str, tuple[Variant, ...]]:
        """Each section's variants, in the order of the study file."""
        return {
            section: tuple(variant for entry in entries for variant in entry.variants)
            for section, entries in self.entries.items()
        }

    @property
    def conditions(self) -> int:
        return len(self.variants["data"]) * len(self.variants["perturbations"])

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        pairs = [
            (section, name)
            for section, variants in self.variants.items()
            for name in sorted({name for variant in variants for name in variant.levels})
        ]
        kept = ("labels", "truth") if self.header.keep else ()
        uses = Counter([*(name for _, name in pairs), *RESERVED_COLUMNS, *kept])
        factors, taken = [], set(uses)
        for section, name in pairs:
            column = name
            while uses[name] > 1 and column in taken:
                column = f"{SECTIONS[section].noun}_{column}"
            taken.add(column)
            factors.append(Factor(section, name, column))
        return tuple(factors)

    @cached_property
    def parts(self) -> list[Any]:
        """Every component and parameter value, nested ones included."""
        variants = (variant for variants in self.variants.values() for variant in variants)
        return [part for variant in variants for part in contents(variant.component)]

    @property
    def input_files(self) -> list[InputFile]:
        return list({p.sha256: p for p in self.parts if isinstance(p, InputFile)}.values())

    def files_from_outside(self) -> list[str]:
        """A study from someone else can name any file, so those beyond its folder are announced.

        So are the modules that a plug-in brings along.
        """
        home = (self.folder or Path()).resolve()
        paths = dict.fromkeys(p.path.resolve() for p in self.parts if isinstance(p, InputFile))
        modules = [str(file.path) for file in self.plugins.loaded_files().values()]
        by_folder = defaultdict(list)
        for path in (path for path in paths if not path.is_relative_to(home)):
            by_folder[path.parent].append(path)
        outside = [
            what
            for folder, own in by_folder.items()
            for what in (own if len(own) <= MOST_NAMED else [f"{len(own):,} files in {folder}"])
        ]
        return [f"the results keep a copy of {', '.join(modules)}."] * bool(modules) + [
            f"the study reads {what}, which is outside its folder. The results keep a copy of "
            "what it computes on."
            for what in outside
        ]

    def notes(self) -> list[str]:
        components = (part for part in self.parts if isinstance(part, Component))
        notes = (note for part in components for note in part.notes())
        return list(dict.fromkeys([*notes, *self.remarks]))

    def as_plain(self, name_file: Callable[[InputFile], str]) -> dict[str, Any]:
        """The study as a file would hold it, with every default spelled out."""
        sections = {
            section: {entry.label: entry.spelled_out for entry in entries}
            for section, entries in self.entries.items()
        }
        left_out = {"report", "solve", "explore"} - {self.asks}
        if self.header.failures == "declared":
            left_out.add("failures")
        header = {key: value for key, value in self.header if key not in left_out}
        report = self.header.report.model_dump(exclude_defaults=True)
        return as_plain(header | sections | ({"report": report} if report else {}), name_file)
