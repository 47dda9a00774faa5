"""The words by which a study's results are sliced and shown: factors, levels and values."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from simstudy.core.arrays import Bools
from simstudy.core.errors import StudyError, suggestion
from simstudy.core.paths import fold
from simstudy.core.wording import listed
from simstudy.study.model import Factor, Level, named, show
from simstudy.study.presentation import comma_separated
from simstudy.study.sections import SECTIONS

ALPHA = 0.05
ALPHAS = (0.01, ALPHA, 0.1)
SCORE, AT_CHOICE = "score", "recovery_at_choice"
# For each kind of value, what it varies over besides the data and the perturbations.
VARIES_OVER = {
    SCORE: ("methods", "scores", "k"),
    AT_CHOICE: ("methods", "criteria", "scores"),
    "hit_rate": ("methods", "criteria"),
    "nearest_rate": ("methods", "criteria"),
    "false_discovery_rate": ("methods", "criteria"),
    "rejection_rate": ("tests", "alpha"),
    "time": ("methods",),
}
CONDITION = "condition"
SLICE_COLUMNS = ("n", "not_applicable", "balanced", "tied_with_best")
"""The columns of a slice's frame that a factor's column in the stored tables may also be called."""
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class Labeled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def levels(self) -> dict[str, Level]: ...


@dataclass(frozen=True)
class Axis:
    """Something to slice by, with a level for each variant of its section."""

    name: str
    section: str
    levels: Sequence[Level | None]
    """As they are shown. None where a variant does not have this factor."""
    spellings: Sequence[tuple[str, ...]]
    factor: str | None = None
    """Its key among a variant's levels."""

    def places(self, levels: Iterable[Any]) -> list[int]:
        """Where some of its levels stand: numbers by size, and words as the study lists them."""
        given = [None if level != level else level for level in levels]
        present = set(given) - {None}
        known = [level for level in dict.fromkeys(self.levels) if level in present]
        if not any(isinstance(level, str) for level in known):
            known.sort(key=lambda level: float(level or 0))
        order = {level: place for place, level in enumerate([*known, None])}
        return [order[level] for level in given]

    def matching(self, wanted: Any) -> Bools:
        """The variants that have the level, or one of several."""
        if isinstance(wanted, Iterable) and not isinstance(wanted, str):
            items = list(wanted)
            # A level may itself be a list.
            with suppress(StudyError):
                return self.matching(f"[{', '.join(map(_text, items))}]")
            return np.any([np.zeros(len(self.levels), bool), *map(self.matching, items)], axis=0)
        text = _text(wanted)
        for form in (str, fold, _with_plain_numbers):
            found = np.array([form(text) in map(form, own) for own in self.spellings], bool)
            if found.any():
                return found
        if len(parts := comma_separated(text)) > 1:
            return self.matching(parts)
        known = dict.fromkeys(own[0] for own in self.spellings if own)
        is_number = _NUMBER.fullmatch(text)
        hint = f"It has {listed(list(known), 12)}." if is_number else suggestion(text, known)
        raise StudyError(f"{self.name} is never '{text}' in this study. {hint}")


def _text(level: Any) -> str:
    return (
        "null" if level is None else show(level.item() if isinstance(level, np.generic) else level)
    )


def _with_plain_numbers(text: str) -> str:
    return _NUMBER.sub(lambda found: repr(float(found[0])), text).replace(" ", "")


class Query(NamedTuple):
    kind: str
    """A key of `VARIES_OVER`."""
    axes: list[Axis]
    chosen: dict[str, Bools]
    """For each section that the value varies over, the variants that count."""
    filters: list[str]
    """In words."""
    names: dict[str, list[str]]
    """The axes for which each word of `by` stands."""
    named: list[Axis]
    """Those in `by` or in `where`."""


class Vocabulary:
    def __init__(
        self, variants: Mapping[str, Sequence[Labeled]], factors: Iterable[Factor], ks: range,
        names: Mapping[str, str], true_k: Sequence[int] | None = None,
    ) -> None:  # fmt: skip
        """`true_k` is for each data variant, and is unknown until there are results."""
        self.variants, self.factors, self.ks = variants, list(factors), ks
        self._names, self._true_k = names, true_k

    def shown(self, word: Any, within: str | None = None) -> Any:
        """A name for it `within` its section or factor comes before one for everywhere."""
        if not isinstance(word, str):
            return word
        return self._names.get(f"{within}.{word}", self._names.get(word, word))

    def name(self, section: str, variant: Labeled, without: Collection[str | None] = ()) -> str:
        """Its display name, less the factors that are shown elsewhere."""
        kept = {key: level for key, level in variant.levels.items() if key not in without}
        if len(kept) == len(variant.levels) and variant.name in self._names:
            return self._names[variant.name]
        levels = {self.shown(key): self.shown(level, key) for key, level in kept.items()}
        return named(self.shown(variant.label, section), levels)

    def _axis(
        self, name: str, section: str, levels: Sequence[Level | None], factor: str | None = None
    ) -> Axis:
        shown = [self.shown(level, factor) for level in levels]
        words = [() if v is None else (show(v), show(own)) for v, own in zip(levels, shown)]
        return Axis(name, section, shown, words, factor)

    def own_axis(self, section: str, without: Collection[str | None] = ()) -> Axis:
        """Data go by their entry. Other variants stay apart, since their mean is no method's."""
        variants = self.variants[section]
        levels = [
            self.name(section, v, v.levels if section == "data" else without) for v in variants
        ]
        words = [
            (v.label, v.name, self.shown(v.label, section), self.name(section, v)) for v in variants
        ]
        return Axis(SECTIONS[section].noun, section, levels, words)

    @cached_property
    def axes(self) -> dict[str, Axis]:
        axes = [self.own_axis(section) for section in SECTIONS if self.variants[section]]
        columns = {factor.column for factor in self.factors}
        for f in self.factors:
            name = f.column
            while name in SLICE_COLUMNS or (name != f.column and name in columns):
                name = f"{SECTIONS[f.section].noun}_{name}"
            levels = [variant.levels.get(f.name) for variant in self.variants[f.section]]
            axes.append(self._axis(name, f.section, levels, factor=f.name))
        true_k = self._true_k or [0] * len(self.variants["data"])
        axes.append(self._axis("true_k", "data", [k or None for k in true_k]))
        axes.append(self._axis("k", "k", self.ks))
        if self.variants["tests"]:
            axes.append(self._axis("alpha", "alpha", ALPHAS))
        return {axis.name: axis for axis in axes}

    def heading(self, axis: Axis) -> str:
        """The shortest name that is only its own."""
        is_own = axis.factor and self._called(axis.factor) == [axis]
        return str(self.shown(axis.factor if is_own else axis.name))

    def _called(self, word: str) -> list[Axis]:
        if word in self.axes:
            return [self.axes[word]]

        def spellings(axis: Axis) -> list[str]:
            if axis.factor is None:
                plural = axis.name == getattr(SECTIONS.get(axis.section), "noun", None)
                return [axis.name, *[axis.section] * plural]
            in_full = (
                f"{SECTIONS[axis.section].noun}_{axis.factor}",
                f"{axis.section}.{axis.factor}",
            )
            return [axis.name, axis.factor, self.shown(axis.factor), *in_full]

        exact = [axis for axis in self.axes.values() if word in spellings(axis)]
        return exact or [a for a in self.axes.values() if fold(word) in map(fold, spellings(a))]

    def _find(self, word: str, kind: str | None = None) -> Axis:
        """Return the axis called `word`. With `kind`, prefer one that such values vary over."""
        found = self._called(word)
        if kind:
            sections = {"data", "perturbations", *VARIES_OVER[kind]}
            namesakes = [axis for axis in self.axes.values() if axis.factor == word]
            applicable = ([a for a in own if a.section in sections] for own in (found, namesakes))
            found = next(filter(None, applicable), found)
        if len(found) > 1:
            raise StudyError(f"'{word}' could be {listed([a.name for a in found], last='or')}.")
        if not found:
            hint = suggestion(word, [*self.axes, CONDITION])
            raise StudyError(f"this study has no factor '{word}'. {hint}")
        return found[0]

    def _expanded(self, word: str, kind: str | None = None) -> list[Axis]:
        if fold(word) != CONDITION or word in self.axes:
            return [self._find(word, kind)]
        of_data = [a for a in self.axes.values() if a.section == "data" and a.name != "true_k"]
        every = [*of_data, self.axes["perturbation"]]
        return [axis for axis in every if len(set(axis.levels)) > 1] or of_data[:1]

    @cached_property
    def kinds(self) -> list[str]:
        """Those of which the study has values."""
        return [
            kind
            for kind, sections in VARIES_OVER.items()
            if all(self.variants.get(section, True) for section in sections)
            and (kind != "nearest_rate" or self.variants["scores"])
        ]

    def _value(self, word: str) -> tuple[str, Bools | None]:
        """Its kind, and the scores that it names."""
        for kind, name in ((SCORE, word), (AT_CHOICE, word.removesuffix("_at_choice"))):
            with suppress(StudyError):
                if kind in self.kinds:
                    return kind, self.axes["score"].matching(name)
        others = [kind for kind in self.kinds if kind != SCORE]
        for kind in others:
            if fold(word) in (kind, "seconds" if kind == "time" else kind):
                return kind, None
        scores = [v.name for v in self.variants["scores"] if SCORE in self.kinds]
        raise StudyError(f"this study has no value '{word}'. {suggestion(word, scores + others)}")

    def query(
        self, by: Sequence[str], value: Sequence[str], where: Mapping[str, Any],
        first_score: int = 0,
    ) -> Query:  # fmt: skip
        """By default the value is the first kind that varies over all that is named."""
        kind, scores = self._kind(value, [*by, *map(str, where)])
        meant = {word: self._expanded(word, kind) for word in by}
        axes = [axis for word in by for axis in meant[word]]
        for name in (name for name, count in Counter(a.name for a in axes).items() if count > 1):
            raise StudyError(f"the factor {name} is used twice.")
        filters = [(self._find(str(word), kind), wanted) for word, wanted in where.items()]
        named_axes = [*axes, *(axis for axis, _ in filters)]
        used = {axis.section for axis in named_axes} - {"data", "perturbations"}
        sections = {"data", "perturbations", *VARIES_OVER[kind]} - ({"k"} - used)
        for axis in (axis for axis in named_axes if axis.section not in sections):
            raise StudyError(f"{', '.join(value) or kind} does not depend on {axis.name}.")
        sizes = {"k": len(self.ks), "alpha": len(ALPHAS)}
        chosen = {s: np.ones(sizes.get(s) or len(self.variants[s]), bool) for s in sections}
        if scores is not None:
            chosen["scores"] = scores
        elif "scores" in chosen.keys() - used:
            chosen["scores"] = np.arange(len(chosen["scores"])) == first_score
        if "alpha" in chosen.keys() - used:
            chosen["alpha"] = np.array(ALPHAS) == ALPHA
        words = []
        for axis, wanted in filters:
            if axis.name != "true_k" or self._true_k is not None:
                chosen[axis.section] &= (matched := axis.matching(wanted))
                levels = [show(v) for v, own in zip(axis.levels, matched) if own and v is not None]
                words.append(f"{self.heading(axis)} = {listed([*dict.fromkeys(levels)], 9, 'or')}")
        for section in (section for section, own in chosen.items() if not own.any()):
            raise StudyError(f"nothing under `{section}` has {listed(words)}.")
        distinct = {axis.name: axis for axis in named_axes}.values()
        names = {word: [axis.name for axis in own] for word, own in meant.items()}
        return Query(kind, self._completed(axes, chosen), chosen, words, names, list(distinct))

    def _varies_over(self, kind: str, words: Sequence[str], with_namesakes: bool) -> bool:
        """Whether values of `kind` vary over all `words`, or over parameters that are so named."""
        sections = {"data", "perturbations", *VARIES_OVER[kind]}
        with suppress(StudyError):
            axes = (self._expanded(word, kind if with_namesakes else None) for word in words)
            return all(axis.section in sections for own in axes for axis in own)
        return False

    def _kind(self, value: Sequence[str], words: Sequence[str]) -> tuple[str, Bools | None]:
        if not value:
            usual = [k for k in (SCORE, "hit_rate", AT_CHOICE, "rejection_rate") if k in self.kinds]
            fitting = [
                kind
                for with_namesakes in (False, True)
                for kind in usual
                if self._varies_over(kind, words, with_namesakes)
            ]
            return (fitting or usual or self.kinds)[0], None
        kinds, scores = zip(*map(self._value, value))
        if len(set(kinds)) > 1:
            raise StudyError(
                f"{listed(list(value))} are of different kinds: ask for one at a time."
            )
        return kinds[0], None if any(own is None for own in scores) else np.any(scores, axis=0)

    def _completed(self, axes: list[Axis], chosen: dict[str, Bools]) -> list[Axis]:
        """With what cannot be averaged over, and with no factor shown twice."""
        for section, name in (("scores", "score"), ("k", "k"), ("alpha", "alpha")):
            if section in chosen and chosen[section].sum() > 1 and self.axes[name] not in axes:
                axes = [*axes, self.axes[name]]
        return [
            self.own_axis(axis.section, {a.factor for a in axes if a.section == axis.section})
            if axis.section in SECTIONS and axis.name == SECTIONS[axis.section].noun
            else axis
            for axis in axes
        ]
