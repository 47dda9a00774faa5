"""Reading the keys `solve` and `explore`, and checking them against the study's entries."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from simstudy.core.component import Component
from simstudy.core.errors import StudyError, suggestion
from simstudy.core.paths import fold, remove, spelled
from simstudy.core.roles import Score
from simstudy.core.wording import listed
from simstudy.study import nesting
from simstudy.study.factors import Draft
from simstudy.study.model import RESERVED_COLUMNS, Header, Study, Variant
from simstudy.study.ranges import ParameterRange, Target
from simstudy.study.sections import SECTIONS
from simstudy.study.steps import attach_steps
from simstudy.study.validation import at, matched_keys
from simstudy.study.vocabulary import VARIES_OVER, Vocabulary

MOST_RANGES = 8
MOST_REPLICATES = 100_000
MOST_VALUES = 10_000_000
"""Replicates by conditions by methods (and criteria), which are analyzed in memory."""
MOST_SEARCHES = 200
MOST_EXPLORED_METHODS = 20
LOG_FROM_RATIO = 10
"""`solve` searches on a logarithmic scale if the ends are so many times apart."""
_EXAMPLE = "data.normal_mixture.n"
# Columns of the summaries in which a range's column also stands.
_TAKEN = {"region", "direction", "target", "labels", "truth", "variant", "not_applicable"}

Drafts = Mapping[str, Sequence[Draft]]


def _number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _range(path: Any, between: Any, scale: Any, drafts: Drafts) -> ParameterRange:
    """As it is written. Whether it is whole is settled once its component is built."""
    first, _, rest = str(path).partition(".")
    sections = {w: s for s in ("data", "perturbations") for w in (s, SECTIONS[s].noun)}
    if fold(first) not in sections or "." not in rest:
        raise StudyError(
            f"expected a parameter of the data or a perturbation, as in {_EXAMPLE}; got {path!r}."
        )
    section, parts = sections[fold(first)], rest.split(".")
    labels = [draft.label for draft in drafts[section]]
    # A label may hold dots of its own.
    cuts = [i for i in range(1, len(parts)) if spelled(".".join(parts[:i]), labels) in labels]
    if not cuts:
        hint = suggestion(parts[0], labels)
        raise StudyError(f"the study has no entry '{parts[0]}' in `{section}`. {hint}")
    if not (isinstance(between, list) and len(between) == 2 and all(map(_number, between))):
        raise StudyError(f"expected two numbers, as in [20, 2000]; got {between!r}.")
    low, high = between
    if low >= high:
        raise StudyError(f"the first end ({low}) must be below the second ({high}).")
    if high - low < 1e-6 * max(abs(low), abs(high)):
        raise StudyError(f"the ends {low} and {high} must differ within their first six digits.")
    if scale is not None and (scale := fold(str(scale))) not in ("linear", "log"):
        raise StudyError(f"the scale must be linear or log; got '{scale}'.")
    if scale == "log" and low <= 0:
        raise StudyError(f"a logarithmic scale needs ends above 0; got {low}.")
    is_log = scale == "log" if scale else low > 0 and high >= LOG_FROM_RATIO * low
    label, parameter = spelled(".".join(parts[: cuts[-1]]), labels), ".".join(parts[cuts[-1] :])
    return ParameterRange(section, label, parameter, low, high, False, is_log)


def _solve_keys(given: Any) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise StudyError(
            f"solve: expected a mapping, as in {{for: {_EXAMPLE}, between: [20, 2000], "
            f"target: {{hit_rate: 0.8}}}}; got {given!r}."
        )
    values = matched_keys(given, ("for", "between", "target", "scale"), "solve")
    for key in (key for key in ("for", "between", "target") if key not in values):
        raise StudyError(f"solve: '{key}' is required.")
    return values


def _explored(given: Any, way: str = "") -> Iterator[tuple[str, Any]]:
    """A path may be written with dots, or as mappings within mappings."""
    if isinstance(given, dict) and given and not {"between", "scale"} & set(map(fold, given)):
        for key, value in given.items():
            yield from _explored(value, f"{way}.{key}" if way else key)
    elif way:
        yield way, given
    else:
        raise StudyError(f"explore: expected ranges, as in {{{_EXAMPLE}: [20, 200]}}.")


def written_ranges(header: Header, drafts: Drafts) -> list[ParameterRange]:
    """In the order of their paths, so that no result depends on the order of the file."""
    ranges = []
    if header.solve is not None and header.explore is not None:
        raise StudyError("a study can have `solve` or `explore`, but not both.")
    if header.solve is not None:
        keys = _solve_keys(header.solve)
        with at("solve"):
            ranges.append(_range(keys["for"], keys["between"], keys.get("scale"), drafts))
    for path, given in () if header.explore is None else _explored(header.explore):
        with at(place := f"explore.{path}"):
            keys = given if isinstance(given, dict) else {"between": given}
            keys = matched_keys(keys, ("between", "scale"), place)
            ranges.append(_range(path, keys.get("between"), keys.get("scale") or "linear", drafts))
    for path in (p for p, count in Counter(fold(r.path) for r in ranges).items() if count > 1):
        raise StudyError(f"explore: '{path}' is given twice.")
    if len(ranges) > MOST_RANGES:
        raise StudyError(f"explore: more than the limit of {MOST_RANGES} ranges.")
    return sorted(ranges, key=lambda each: fold(each.path))


def _of(ranges: Sequence[ParameterRange], section: str, label: str) -> list[ParameterRange]:
    return [each for each in ranges if (each.section, each.label) == (section, label)]


def without_ranged(draft: Draft, ranges: Sequence[ParameterRange]) -> Draft:
    """A range replaces the value that an entry fixes, as an override would."""
    own = {fold(each.parameter): each for each in _of(ranges, draft.section.name, draft.label)}
    varied = (name for levels in draft.factors.values() for o in levels for name in o.values)
    for name in (name for name in varied if fold(name) in own):
        raise StudyError(f"{own[fold(name)].path} is both varied and given a range. Remove one.")
    for name in own.keys() & {"use", "vary"}:
        raise StudyError(f"{own[name].path} is not a number, so it cannot have a range.")
    return replace(draft, fixed={k: v for k, v in draft.fixed.items() if fold(k) not in own})


def at_low_ends(draft: Draft, ranges: Sequence[ParameterRange]) -> Draft:
    """A variant is built there, and each replicate's is made from that one."""
    own = _of(ranges, draft.section.name, draft.label)
    lows = {each.parameter: each.low for each in own}
    return replace(draft, fixed=draft.fixed | lows, ranged=tuple(fold(each.path) for each in own))


def _moved(section: str, variant: Variant, values: dict[str, Any]) -> Component:
    try:
        return nesting.with_values(variant.component, values, f"{section}.{variant.name}")
    except StudyError as error:
        where = ", ".join(f"{name} = {value}" for name, value in values.items())
        raise StudyError(f"at the end of a range, with {where}: {error}") from None


def _settled(study: Study, written: ParameterRange) -> ParameterRange:
    """With the parameter as the component spells it, and whole if it holds whole numbers."""
    variants = [v for v in study.variants[written.section] if v.label == written.label]
    if not variants:
        raise StudyError(f"exclude: nothing is left of {written.section}.{written.label}.")
    component, name = variants[0].component, written.parameter
    name = spelled(name, component.settings(defaults=True))
    with at(written.path):
        if not _number(low := nesting.reach(component, name, written.low)):
            raise StudyError("it is not a number, so it cannot have a range.")
    moved = _moved(written.section, variants[0], {name: written.high})
    ends = low, nesting.reach(moved, name, written.high)
    is_whole = all(isinstance(end, int) for end in ends) and not nesting.is_real(component, name)
    return replace(
        written, parameter=name, low=float(low), high=float(written.high), is_whole=is_whole
    )


def _with_columns(study: Study, ranges: list[ParameterRange]) -> Iterator[ParameterRange]:
    """Each is called by the shortest of its names that nothing else has."""
    taken = {*RESERVED_COLUMNS, *_TAKEN, *(w for f in study.factors for w in (f.name, f.column))}
    options = [
        (name, f"{each.label}_{name}", each.path.replace(".", "_"))
        for each in ranges
        for name in [nesting.parameter_name(each.parameter)]
    ]
    uses = Counter([*taken, *(name for own in options for name in own)])
    for each, own in zip(ranges, options):
        yield replace(each, column=next((name for name in own if uses[name] == 1), own[-1]))


def _require_valid_corners(study: Study) -> None:
    for section in ("data", "perturbations"):
        for variant in study.variants[section]:
            own = _of(study.ranges, section, variant.label)
            for corner in product(*((each.low, each.high) for each in own)) if own else ():
                _moved(section, variant, {r.parameter: r.typed(end) for r, end in zip(own, corner)})


def _target(study: Study, given: Any) -> Target:
    if not (isinstance(given, dict) and len(given) == 1 and _number(*given.values())):
        raise StudyError(f"expected one value and its level, as in {{hit_rate: 0.8}}; got {given}.")
    ((word, level),) = given.items()
    for section in VARIES_OVER.get(fold(word), ()):
        if not study.variants.get(section, True):
            raise StudyError(f"{word} needs an entry under `{section}`.")
    query = Vocabulary(study.variants, study.factors, study.ks, {}).query((), [word], {})
    if query.kind == "time":
        raise StudyError("time cannot be a target, since it is not reproducible.")
    scores = [
        v for v, is_it in zip(study.variants["scores"], query.chosen.get("scores", ())) if is_it
    ]
    if scores[1:]:
        raise StudyError(f"'{word}' could be {listed([v.name for v in scores], last='or')}.")
    target = Target(word, level, query.kind, None, query.kind != "false_discovery_rate", (0, 1))
    for variant in scores:
        score = variant.component
        assert isinstance(score, Score)
        bounds = score.range_for({"use": score.use, **score.settings(defaults=True)})
        target = replace(
            target, score=variant.id, larger_is_better=score.larger_is_better, bounds=bounds
        )
    low, high = target.bounds
    if (low is not None and level <= low) or (high is not None and level >= high):
        limits = [f"above {low:g}"] if low is not None else []
        limits += [f"below {high:g}"] if high is not None else []
        raise StudyError(f"a mean {word} can only cross a level {listed(limits)}; got {level}.")
    return replace(target, level=float(level))


def _require_answerable(study: Study) -> None:
    key, sizes = study.asks, {section: len(own) for section, own in study.variants.items()}
    if study.header.replicates > MOST_REPLICATES:
        raise StudyError(f"{key}: `replicates` is over the limit of {MOST_REPLICATES:,}.")
    competing = ["methods"]
    if study.target:
        if study.header.precision is not None:
            raise StudyError(
                "solve: `precision` bounds means, and a solution is none. Remove it: `replicates` "
                "is the budget, and four times as many halve the interval."
            )
        (own,) = study.ranges
        if others := [e.label for e in study.entries[own.section] if e.label != own.label]:
            raise StudyError(
                f"solve: {own.path} does nothing to {listed(others)}, so there is no curve to "
                f"solve there. Keep only {own.label} under `{own.section}`."
            )
        if study.conditions > MOST_SEARCHES:
            raise StudyError(f"solve: more than the limit of {MOST_SEARCHES} conditions.")
        over = VARIES_OVER[study.target.kind]
        competing = [s for s in ("methods", "criteria", "tests") if s in over]
    elif not (sizes["methods"] and sizes["scores"]):
        raise StudyError("explore: it maps the first score of the methods, and so needs both.")
    elif sizes["methods"] > MOST_EXPLORED_METHODS:
        raise StudyError(f"explore: more than the limit of {MOST_EXPLORED_METHODS} methods.")
    curves = math.prod(sizes[section] for section in competing)
    if study.header.replicates * study.conditions * curves > MOST_VALUES:
        product_of = " x ".join(["replicates", "conditions", *competing])
        raise StudyError(f"{key}: {product_of} is over the limit of {MOST_VALUES:,}.")


def with_question(study: Study, written: list[ParameterRange]) -> Study:
    """The study with its ranges and target, and with its header and entries spelled to match."""
    if not written:
        return study
    header = study.header
    ranges = tuple(_with_columns(study, [_settled(study, each) for each in written]))
    for each in ranges:
        entry = next(e for e in study.entries[each.section] if e.label == each.label)
        remove(entry.spelled_out, each.parameter)
    if header.solve is None:
        target, spelling = None, {"explore": {each.path: each.spelled_out() for each in ranges}}
    else:
        with at("solve.target"):
            target = _target(study, _solve_keys(header.solve)["target"])
        own = {"for": ranges[0].path, **ranges[0].spelled_out()}
        spelling = {"solve": own | {"target": {target.word: target.level}}}
    study = replace(study, header=header.model_copy(update=spelling), ranges=ranges, target=target)
    _require_answerable(study)
    _require_valid_corners(study)
    return replace(study, ranges=(attach_steps(study, ranges[0]),)) if target else study
