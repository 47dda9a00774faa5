"""Which competitors can be ranked, where not all of them apply everywhere."""

import numpy as np

from simstudy.core.arrays import Bools


def common_ground(applies: Bools) -> Bools:
    """The competitors to rank and the cells to rank them on, indexed as `applies` is.

    Competitors are left unranked until the others share at least half of the cells in which any of
    them applies.
    """
    common = np.zeros_like(applies)
    for measure in range(applies.shape[2]):
        table = applies[:, :, measure]
        ranked = table.sum(axis=(0, 1)) > 0
        while 2 * table[..., ranked].all(axis=-1).sum() < table[..., ranked].any(axis=-1).sum():
            ranked = _without_the_most_limiting(table.reshape(-1, len(ranked)), ranked)
        common[:, :, measure] = table[..., ranked].all(axis=-1, keepdims=True) & ranked
    return common


def _without_the_most_limiting(table: Bools, ranked: Bools) -> Bools:
    """Competitors that apply to the same cells go together; those go that leave most to compare."""

    def worth(pattern: Bools) -> tuple[int, int]:
        kept = ranked & (table != pattern[:, None]).any(axis=0)
        return kept.sum() * table[:, kept].all(axis=1).sum(), -int(pattern.sum())

    worst = max(np.unique(table[:, ranked].T, axis=0), key=worth)
    return ranked & (table != worst[:, None]).any(axis=0)
