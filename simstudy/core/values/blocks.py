"""Clusters of the cells of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.arrays import Ints, read_only
from simstudy.core.values.data import Data
from simstudy.core.values.labels import checked


@dataclass(frozen=True, eq=False)
class Blocks:
    """How each cluster of objects divides the variables. It goes with the objects' labels.

    It refers to objects by their labels and to variables by their names, and so stays true when
    either are dropped, added or reordered.
    """

    labels: Ints
    """A label per variable, for a grid. Otherwise a row per label of the objects, with the number
    of each variable's block: a block may span several rows. Cells with -1 are in no block."""
    variables: Sequence[str] = ()
    """Their names; by default those of the data."""

    def __post_init__(self) -> None:
        given, names = np.asarray(self.labels), tuple(self.variables)
        if given.ndim not in (1, 2) or not given.size:
            raise ValueError("blocks need a label per variable, or a row of them per cluster")
        if names and not len(set(names)) == len(names) == given.shape[-1]:
            raise ValueError(f"blocks of {given.shape[-1]} variables need as many different names")
        labels = checked(given.ravel(), given.size).labels.reshape(given.shape)
        vars(self).update(labels=read_only(labels), variables=names)

    def beside(self, data: Data, labels: Ints) -> Blocks:
        """Checked against the objects' labels, and with its variables named."""
        if self.labels.ndim == 2 and labels.max() >= len(self.labels):
            raise ValueError(f"the blocks have no row for the objects labeled {labels.max()}")
        if self.variables:
            return self
        if (count := self.labels.shape[-1]) != len(data.variables):
            raise ValueError(f"expected blocks of {len(data.variables)} variables, but got {count}")
        return replace(self, variables=data.variables)

    def cells(self, labels: Ints, variables: Sequence[str]) -> Ints:
        """The block of each object on each of these variables; -1 where either is in none."""
        table = self.labels
        if table.ndim == 1:
            firsts = (table.max() + 1) * np.arange(labels.max() + 1)[:, None]
            table = np.where(table < 0, -1, firsts + table)
        places = {name: place for place, name in enumerate(self.variables)}
        columns = np.array([places.get(name, -1) for name in variables])
        return np.pad(table, (0, 1), constant_values=-1)[np.ix_(labels, columns)]
