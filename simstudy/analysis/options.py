"""What a user can ask of an analysis."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Literal, Self, cast

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from simstudy.analysis import defaults
from simstudy.core.component import Component, Settings, as_plain
from simstudy.core.errors import StudyError
from simstudy.core.roles import Criterion, Detector, Method, Transform
from simstudy.core.wording import option
from simstudy.reading.numbers import Decimal
from simstudy.reading.records import Marked
from simstudy.study.catalog import Catalog
from simstudy.study.plugins import read_plugins
from simstudy.study.sections import SECTIONS
from simstudy.study.validation import validated

Scaling = Literal["range", "z_score", "none"]
MetricName = Literal["euclidean", "manhattan", "chebyshev", "cosine", "pearson", "gower"]

MOST_CLUSTERS = 50
_LISTS = ("missing", "columns", "exclude", "plugins")
_MARKED = ("categorical", "ordered")
_NAMES = ("id", "labels", "sheet")


class Reading(Settings):
    """How to read a table. Whatever is left out is found from the file."""

    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Decimal | None = None
    header: bool | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    """Marks of a missing value, besides the usual ones."""


class Options(Reading):
    columns: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    categorical: Marked = ()
    ordered: Marked = ()
    id: str | None = None
    show_ids: bool = False
    """Whether findings and figures name rows by their ids, and not by their line numbers."""
    labels: str | None = None
    scaling: Scaling = "range"
    metric: MetricName = "euclidean"
    method: Any = None
    """A name, a mapping as in a study, or a `Method`."""
    criterion: Any = None
    k: PositiveInt | None = Field(default=None, le=MOST_CLUSTERS)
    max_k: int | None = Field(default=None, ge=2, le=MOST_CLUSTERS)
    subsample: int | None = Field(default=None, ge=150)
    """The most rows that any step of quadratic cost is given."""
    seed: int = 0
    plugins: tuple[str, ...] = ()

    _has_categories: bool = False

    @model_validator(mode="after")
    def _one_way_to_k(self) -> Self:
        if self.k is not None and self.criterion is not None:
            raise ValueError(f"{option('k')} and {option('criterion')} both settle k; give one")
        return self

    def for_categories(self) -> Self:
        """The same wishes, with the defaults for a table that has categories."""
        if "metric" in self.model_fields_set and self.metric != defaults.GOWER:
            raise StudyError(
                f"the {self.metric} dissimilarity needs numbers, and there are categories. Drop "
                f"{option('metric')}, or give {option('metric', defaults.GOWER)}."
            )
        suited = type(self)(**{name: getattr(self, name) for name in self.model_fields_set})
        suited._has_categories = True
        return suited

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(read_plugins(self.plugins))

    def build(self, section: str, given: Any) -> Any:
        kind = SECTIONS[section]
        if isinstance(given, kind.role):
            return given
        values = dict(given) if isinstance(given, Mapping) else {"use": given}
        return self.catalog.build(kind, values.pop("use", None), values, kind.noun)

    @cached_property
    def clusterer(self) -> Method:
        default = defaults.method(self.metric, self.criterion is not None, self._has_categories)
        method = self.build("methods", self.method or default)
        # The analysis scales, so that new rows and the descriptions are in the clusters' space.
        return method.unscaled() if isinstance(method, Detector) else method

    @cached_property
    def rule(self) -> Criterion:
        default = defaults.AS_DETECTED if self._has_categories else defaults.SCREEN
        default = defaults.OWN_CHOICE if isinstance(self.clusterer, Detector) else default
        return self.build("criteria", self.criterion or default)

    @cached_property
    def transforms(self) -> tuple[Transform | None, Transform]:
        """The scaling, if any, and then the metric."""
        scaling = defaults.scaling(self.scaling, self.metric)
        metric = defaults.metric(defaults.GOWER if self._has_categories else self.metric)
        build = partial(self.build, "perturbations")
        return build(scaling) if scaling else None, build(metric)

    def record(self) -> dict[str, Any]:
        """As plain data, with the method and the rule spelled out."""
        parts = {"method": self.clusterer, "criterion": None if self.k else self.rule}
        values = {name: getattr(self, name) for name in type(self).model_fields}
        values["metric"] = defaults.GOWER if self._has_categories else self.metric
        return cast(dict[str, Any], as_plain(values | parts, lambda file: file.path.name))


def label_of(component: Component) -> str:
    """Its name without any module, as the key of a study's entry."""
    return component.use.rpartition(".")[2]


def _as_list(given: Any) -> list[Any]:
    many = hasattr(given, "__iter__") and not isinstance(given, str)
    return (
        [item.item() if isinstance(item, np.generic) else item for item in given]
        if many
        else [given]
    )


def checked[Kind: Settings](kind: type[Kind], given: Mapping[str, Any]) -> Kind:
    """One name serves for a list of one, and a frame's columns may be named by numbers."""
    values = {name: value for name, value in given.items() if value is not None}
    for name in values.keys() & _LISTS:
        values[name] = list(map(str, _as_list(values[name])))
    for name in values.keys() & _MARKED:
        marked = values[name]
        if not isinstance(marked, Mapping):
            marked = dict.fromkeys(_as_list(marked))
        values[name] = {str(k): None if v is None else _as_list(v) for k, v in marked.items()}
    for name in values.keys() & _NAMES:
        if not isinstance(values[name], str | int):
            raise StudyError(f"{option(name)} must be a name; got a {type(values[name]).__name__}.")
        values[name] = str(values[name])
    return validated(kind, values, "options")
