"""A study's summaries, and what is read off them."""

from dataclasses import dataclass

import pandas as pd

from simstudy.core.arrays import Ints
from simstudy.inference import files
from simstudy.inference.design import Design
from simstudy.inference.exploring.contrasts import Contrast
from simstudy.inference.omissions import Omission
from simstudy.inference.slices import Slice
from simstudy.inference.tallies import Tallies
from simstudy.runner.winners import ShownFit
from simstudy.store.parquet import position_column

BOUNDED_BY_PRECISION = ("recovery", "hit_rate", "rejections", "chosen_k")
"""The first of these that a study has."""
BOARDS = {"methods": "leaderboard", "criteria": "criteria_leaderboard"}


@dataclass(frozen=True)
class Summaries:
    design: Design
    frames: dict[str, pd.DataFrame]
    """The reproducible summaries that have rows. Columns such as `_method` hold positions."""
    timings: pd.DataFrame
    left_out: list[str]
    """The conditions with clusters that the leaderboard does not use."""
    judged_methods: list[str]
    """Those on whose fits the criteria are ranked."""
    doubtful: dict[str, int]
    """The number of data sets with each detail that calls for caution."""
    first_ks: Ints
    """`Window.recovered_ks` in the first replicate."""
    slices: dict[tuple[str, str], Slice]
    """For the tables and figures that the study lists."""
    unmet: dict[tuple[str, str], str]
    """Why some of those cannot be made."""
    tallies: Tallies
    contrasts: list[Contrast]
    """With `explore`, a data set for each method that fails somewhere."""
    omissions: dict[tuple[str, str], list[Omission]]
    """What each ranking of the first score omits, by its name and its factor, or "" if none."""
    omissions_by_score: list[list[Omission]]
    """What the leaderboard omits for each score."""

    @property
    def first_score(self) -> int:
        """The one that a report shows: the first, unless that had no data with a truth."""
        return first_score_in(self.frames)

    def order(self, section: str) -> list[int]:
        """Positions from the best to the worst, and then those that are not ranked."""
        board, column = self.of_score(BOARDS[section]), position_column(section)
        best = [] if board.empty else board.sort_values("rank", kind="stable")[column]
        return list(dict.fromkeys([*best, *range(len(self.design.variants[section]))]))

    @property
    def winners(self) -> list[ShownFit]:
        """The fits that the report draws."""
        contrasted = [fit for each in self.contrasts for fit in (each.loser, each.winner)]
        return list(dict.fromkeys([*contrasted, *self.best_on_files]))

    @property
    def best_on_files(self) -> list[ShownFit]:
        if (by_file := self.of_score("by_file")).empty:
            return []
        ks = self.first_ks[..., self.first_score]
        return list(files.winners(by_file, self.order("methods"), ks))

    @property
    def is_at_best_k(self) -> bool:
        """Whether the first score is an internal index that, on some data, also chose the k."""
        recovery = self.of_score("recovery")
        return not recovery.empty and bool((recovery["solution"] == "best_k").any())

    @property
    def is_at_true_k(self) -> bool:
        """Whether the first score judges cuts, not whole trees or the methods' own solutions."""
        if "recovery" not in self.frames:
            return True
        recovery = self.of_score("recovery")
        scored = recovery[recovery["n"] > 0]
        has_cuts = scored["solution"].isin(["at_k", "best_k"]).any()
        return bool(has_cuts and (self.design.true_k.any() or not self.is_at_best_k))

    def get(self, name: str) -> pd.DataFrame:
        return self.frames.get(name, pd.DataFrame())

    def of_score(self, name: str, score: int | None = None) -> pd.DataFrame:
        frame, score = self.get(name), self.first_score if score is None else score
        return frame[frame["_score"] == score] if "_score" in frame else frame

    @property
    def largest_error(self) -> float:
        return largest_error_in(self.frames)

    @property
    def nothing_succeeded(self) -> bool:
        problems = self.get("problems")
        measured = [self.get(name) for name in (*BOUNDED_BY_PRECISION, "solutions")]
        # A study that measures nothing can still have fits.
        attempted = [frame for frame in measured if not frame.empty] or [self.timings]
        failed = not problems.empty and (problems["status"] == "failed").any()
        return bool(failed) and not any(len(frame) and frame["n"].any() for frame in attempted)

    def public(self, name: str) -> pd.DataFrame:
        frame = self.frames[name]
        return frame[[column for column in frame.columns if not column.startswith("_")]]


def first_score_in(made: dict[str, pd.DataFrame]) -> int:
    return int(made["leaderboard"]["_score"].min()) if "leaderboard" in made else 0


def largest_error_in(made: dict[str, pd.DataFrame]) -> float:
    frame = next((made[name] for name in BOUNDED_BY_PRECISION if len(made.get(name, ()))), None)
    return 0.0 if frame is None else float(frame["_simulation_error"].fillna(0).max())
