"""The tables of budgets that a study runs in turn.

Each is made once the one before it is in the folder's tables. It depends only on the study and on
those results, so a run that is resumed, extended or shared among workers makes the same ones.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.inference.exploring.points import space_filling
from simstudy.inference.solving.search import next_values, round_around, survey
from simstudy.inference.solving.solutions import Curves
from simstudy.inference.summarizing import largest_error
from simstudy.store.budgets import Row, conditions, evenly, granted, rounds
from simstudy.store.manifest import Manifest


def first_points(manifest: Manifest, count: int) -> Floats | None:
    """The points of the first replicates, as far as no result has a say in them."""
    if manifest.target:
        return survey(manifest.ranges[0].select_condition(0, 0), count)[:, None]
    return space_filling(manifest.ranges, manifest.seed, count) if manifest.ranges else None


def _until_precise(
    folder: Path, manifest: Manifest, most: int, precision: float
) -> Iterator[list[Row]]:
    """The budgets stay equal, since a mean over conditions must weigh them equally."""
    for total in rounds(most, manifest.replicates):
        yield evenly(manifest, total, first_points(manifest, total))
        if largest_error(folder, manifest) <= precision:
            return


def _next_round(folder: Path, manifest: Manifest, most: int) -> list[Row]:
    """A row for each condition that has budget left, and a curve that could use it."""
    budgets = granted(manifest)
    if min(budgets.values()) >= most:
        return []
    curves, table = Curves(folder, manifest), []
    for place, (condition, done) in zip(curves.conditions, budgets.items()):
        # A round that the budget cut short goes on as it was planned.
        this = round_around(done)
        stop, before = min(this.stop, most), curves.values_tried(place)[: this.start]
        if done >= stop:
            continue
        if this.start:
            values = next_values([*curves.of(place, this.start).values()], stop - this.start)
        else:
            values = survey(curves.get_range(place), stop)
        if len(values):
            table.append(Row(condition, stop, np.append(before, values)[:, None]))
    return table


def _plan_survey(manifest: Manifest, count: int) -> list[Row]:
    """Return the first round of `solve`. Conditions with equal steps share one array of points."""
    shape = (len(manifest.variants[section]) for section in ("data", "perturbations"))
    ranges = [manifest.ranges[0].select_condition(*index) for index in np.ndindex(*shape)]
    points = {along: survey(along, count)[:, None] for along in set(ranges)}
    return [
        Row(condition, count, points[along])
        for condition, along in zip(conditions(manifest.ids()), ranges, strict=True)
    ]


def _until_solved(folder: Path, manifest: Manifest, most: int) -> Iterator[list[Row]]:
    def reserving(table: list[Row]) -> list[Row]:
        manifest.in_reserve = sum(most - row.replicates for row in table)
        return table

    if manifest.batches:
        # Whatever was granted is finished first. Until then it is not known who needs more.
        manifest.in_reserve = sum(most - done for done in granted(manifest).values())
        yield []
    else:
        yield reserving(_plan_survey(manifest, min(round_around(0).stop, most)))
    while table := reserving(_next_round(folder, manifest, most)):
        yield table
    manifest.finished_share = manifest.share(manifest.tabulated)
    manifest.write(folder)


def schedule(
    folder: Path, manifest: Manifest, most: int, precision: float | None
) -> Iterator[list[Row]]:
    """`most` is the largest budget that a condition may have."""
    if manifest.target:
        return _until_solved(folder, manifest, most)
    if precision:
        return _until_precise(folder, manifest, most, precision)
    return iter([evenly(manifest, most, first_points(manifest, most))])
