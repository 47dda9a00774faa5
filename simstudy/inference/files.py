"""What the files of a collection add to the summaries: ranks, wins and losses, and winners."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simstudy.core.arrays import Bools, Ints
from simstudy.inference import ranks
from simstudy.inference.design import Design
from simstudy.inference.observations import NO_PARTITION, OWN
from simstudy.inference.ranking import Ranking
from simstudy.runner.winners import ShownFit


def _joined(frame: pd.DataFrame, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """With the parts' columns, matched by their index."""
    if frame.empty or not parts:
        return frame
    joined = frame.join(pd.concat(parts), parts[0].index.names)
    return joined.astype(dict.fromkeys(["wins", "ties", "losses"], "Int64"))


class Standings:
    """The methods' order on each file, by the means and on the conditions of the overall ranking.

    Variants that read the same data count as one file.
    """

    def __init__(self, design: Design, ranking: Ranking) -> None:
        self._names = design.names("methods")
        self._by_score: dict[int, tuple[Ints, Bools]] = {}
        """The ranked methods, and which beats which on each file."""
        if (cells := ranking.common_cells()) is None:
            return
        strata, common = cells[0].strata, cells[1]
        sources = np.where(design.is_file[strata], design.strata.sources[strata], -1)
        marks = np.unique(sources[sources >= 0])[:, None] == sources
        # A method that omits a failure on any file has no rank there, and so no mean rank.
        omitted = (ranking.omitted_counts[strata] * common)[sources >= 0]
        common = common & ~omitted.any(axis=(0, 1))
        attempts = ranking.attempts[strata] * common
        counts, totals, succeeded = (
            np.tensordot(marks, each.sum(axis=1), 1)
            for each in (
                attempts,
                attempts * ranking.cell_means[strata],
                ranking.counts[0][strata] * common,
            )
        )
        for score, direction in enumerate(ranking.directions):
            files, methods = (np.flatnonzero(counts[:, score].any(axis=a)) for a in (1, 0))
            n, total, good = (
                a[:, score][np.ix_(files, methods)] for a in (counts, totals, succeeded)
            )
            if len(files):
                self._by_score[score] = methods, ranks.beats(direction * total / n, n - good)

    def beside_leaderboard(self, board: pd.DataFrame) -> pd.DataFrame:
        """A win is a file on which a method alone is best, and a tie one where it shares that."""
        parts = []
        for score, (methods, beaten) in self._by_score.items():
            mean_ranks, is_best = ranks.midranks(beaten).mean(axis=0), ~beaten.any(axis=1)
            wins = (is_best & (is_best.sum(axis=1, keepdims=True) == 1)).sum(axis=0)
            best = is_best.sum(axis=0)
            counts = {"wins": wins, "ties": best - wins, "losses": len(beaten) - best}
            places = pd.MultiIndex.from_product([[score], methods], names=["_score", "_method"])
            parts.append(pd.DataFrame({"mean_rank": mean_ranks, **counts}, places))
        return _joined(board, parts)

    def beside_differences(self, differences: pd.DataFrame) -> pd.DataFrame:
        """The files on which the first method is better than the second, equal and worse."""
        parts, keys = [], ["_score", "first_method", "second_method"]
        for score, (methods, beaten) in self._by_score.items():
            names, wins = [self._names[method] for method in methods], beaten.sum(axis=0)
            counts = {"wins": wins, "ties": len(beaten) - wins - wins.T, "losses": wins.T}
            pairs = pd.MultiIndex.from_product([[score], names, names], names=keys)
            parts.append(pd.DataFrame({name: n.ravel() for name, n in counts.items()}, pairs))
        return _joined(differences, parts)

    def tests(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "_score": score,
                "files": len(beaten),
                "methods": len(methods),
                **ranks.friedman(ranks.midranks(beaten))._asdict(),
                "critical_difference": ranks.critical_difference(len(beaten), len(methods)),
            }
            for score, (methods, beaten) in self._by_score.items()
            if min(len(beaten), len(methods)) > 1
        )


def best_rows(by_file: pd.DataFrame) -> pd.DataFrame:
    """Of one score's rows, those of each file's best methods, unless these always failed."""
    return by_file[(by_file["rank"] == 1).fillna(False) & (by_file["failed"] < by_file["n"])]


def winners(by_file: pd.DataFrame, order: list[int], scored_ks: Ints) -> Iterator[ShownFit]:
    """A fit of each file's best method, or of the first in `order` among several.

    `scored_ks` is the first replicate's, by data, perturbation and method.
    """
    for data, rows in best_rows(by_file).groupby("_data"):
        method = min(rows["_method"], key=order.index)
        ks = scored_ks[data, :, method]
        for perturbation in np.flatnonzero(ks != NO_PARTITION)[:1].tolist():
            k = int(ks[perturbation])
            yield ShownFit(int(data), perturbation, int(method), None if k == OWN else k)
