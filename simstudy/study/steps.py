"""How the parameter of `solve` acts on the data: smoothly, in known steps, or in an unknown way."""

import warnings
from dataclasses import replace

import numpy as np

from simstudy.adapters.base import Adapter
from simstudy.core.component import Component, contents
from simstudy.core.errors import NotApplicable, Undefined
from simstudy.core.roles import Generator, Perturbation
from simstudy.core.values.sample import Sample
from simstudy.perturbations.structure import Chain
from simstudy.study.model import Study
from simstudy.study.ranges import ParameterRange

SAMPLE_COUNT = 8
"""The data sets of a condition that must agree on the step, since their size may be random."""
MAX_STEP_COUNT = 10_000
"""Finer steps than so many in the range are below the precision of a real value."""


def _split_chain(component: Component, path: str) -> tuple[list[Perturbation], Component, str]:
    """Return the steps that run before the owner of `path`, that owner, and its parameter."""
    if not isinstance(component, Chain):
        return [], component, path
    _, index, inner_path = path.split(".", 2)
    earlier, owner, parameter = _split_chain(component.steps[int(index)], inner_path)
    return [*component.steps[: int(index)], *earlier], owner, parameter


def _is_built_in(component: Component) -> bool:
    """User code must not run while a study is loaded, where nothing isolates its crashes."""
    return all(
        type(each).__module__.startswith("simstudy.") and not isinstance(each, Adapter)
        for each in contents(component)
        if isinstance(each, Component)
    )


def _draw_sample(generator: Generator, steps: list[Perturbation], seed: int) -> Sample:
    rng = np.random.default_rng(seed)
    sample = generator.generate(rng)
    for step in steps:
        sample = step.apply(sample, rng).succeeding(sample)
    return sample


def _find_step(along: ParameterRange, generator: Generator, ranged: Component) -> float | None:
    """Return the step in one condition: 0 if the effect is smooth, and None if it is unknown."""
    earlier, owner, parameter = _split_chain(ranged, along.parameter)
    if not _is_built_in(owner):
        return None
    if parameter in owner.smooth_parameters:
        return 0.0
    if parameter != owner.rounded_share or not all(map(_is_built_in, [generator, *earlier])):
        return None
    unit_counts = set()
    for seed in range(SAMPLE_COUNT):
        try:
            with warnings.catch_warnings(action="ignore"):
                unit_count = owner.count_units(_draw_sample(generator, earlier, seed))
        except NotApplicable, Undefined:
            return None
        if unit_count * (along.high - along.low) > MAX_STEP_COUNT:
            return 0.0
        unit_counts.add(unit_count)
    return 1 / unit_count if len(unit_counts) == 1 and unit_count else None


def attach_steps(study: Study, along: ParameterRange) -> ParameterRange:
    """Return `along` with the step of each of the study's conditions."""
    if along.is_whole:
        return along
    steps = []
    for data in study.variants["data"]:
        generator = data.component
        assert isinstance(generator, Generator)
        perturbations = [variant.component for variant in study.variants["perturbations"]]
        if along.section == "data":
            steps.append((_find_step(along, generator, generator),) * len(perturbations))
        else:
            steps.append(tuple(_find_step(along, generator, each) for each in perturbations))
    return replace(along, steps_by_condition=tuple(steps))
