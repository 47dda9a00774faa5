"""Agreement between two divisions of a table into blocks."""

from collections.abc import Iterator, Sequence

import numpy as np

from simstudy.core.arrays import Ints, Rng
from simstudy.core.errors import NotApplicable
from simstudy.core.roles import Score, Scored
from simstudy.core.values.blocks import Blocks
from simstudy.core.values.fit import Fit
from simstudy.core.values.partition import Partition
from simstudy.core.values.sample import Sample
from simstudy.numerics.contingency import Pairs, cross_tabulate


def cell_adjusted_rand(true: Ints, found: Ints) -> float:
    """From the block of each cell. A true -1 is left out, and a found -1 is a singleton."""
    table = cross_tabulate(true.ravel(), found.reshape(1, -1) + 1)
    # Singletons hold no pairs, so they need not have a column each.
    pairs, in_blocks = Pairs.of(table), Pairs.of(table[:, :, 1:].copy())
    pairs = pairs._replace(both=in_blocks.both, found=in_blocks.found)
    expected = pairs.reference * (pairs.found / np.maximum(pairs.total, 1))
    room = (pairs.reference + pairs.found) / 2 - expected
    return float(pairs.ratio(pairs.both - expected, room)[0])


class CellAdjustedRand(Score):
    """The adjusted Rand index between the true and the found blocks, as partitions of the cells.

    It does not apply to a method that clusters only the objects.
    """

    value_range = (-0.5, 1)
    failure_value = 0
    citation = "Hubert and Arabie 1985"
    convention = (
        "leaving out the cells that are in no true block and counting those that a method "
        "leaves out as singletons"
    )

    def score(self, sample: Sample, fit: Fit, ks: Sequence[int], rng: Rng) -> Iterator[Scored]:
        if sample.blocks is None:
            raise NotApplicable("needs data with true blocks")
        variables = sample.data.variables
        true = sample.blocks.cells(sample.true_labels, variables)
        if true.max() < 0:
            raise NotApplicable(
                "needs the variables of the true blocks, and these data have others"
            )

        def value(partition: Partition, blocks: Blocks | None) -> float:
            if blocks is None:
                raise NotApplicable("needs a method that clusters the variables too")
            if not set(blocks.variables) <= set(variables):
                raise NotApplicable("needs blocks of the variables, and not of their components")
            return cell_adjusted_rand(true, blocks.cells(partition.labels, variables))

        if ks:
            blocks = {k: fit.at(k).blocks for k in ks}
            if 1 in blocks and any(blocks.values()):
                # An outside method that refuses k = 1 is taken to leave the table whole.
                blocks[1] = blocks[1] or Blocks(np.zeros(len(variables), np.int64), variables)
            yield Scored("at_k", ks, [value(fit.at(k), blocks[k]) for k in ks])
        if fit.has_own:
            yield Scored("own", [fit.own.k], [value(fit.own, fit.own.blocks)])
