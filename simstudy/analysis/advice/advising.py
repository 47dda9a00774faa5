"""Learning by simulation which method and criterion to trust on data like one's own."""

import os
import shlex
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from simstudy.analysis.advice.imitating import STUDY, Imitations, plan_study, write_study
from simstudy.analysis.advice.ranking import (
    MOST_FALSE_DISCOVERIES,
    SLIGHT,
    Comparison,
    Standings,
)
from simstudy.analysis.advice.report import heat_maps, tables
from simstudy.analysis.clustering import Clustering
from simstudy.analysis.describing import findings
from simstudy.analysis.input_rows import InputRows, Source, read_rows, warn_of
from simstudy.analysis.options import Options, checked, label_of
from simstudy.analysis.result import write_frames
from simstudy.analysis.saved import new_folder
from simstudy.api.results import Results
from simstudy.api.running import Warns, compute
from simstudy.core.wording import Interface, counted, listed, option, speaking
from simstudy.report import prose
from simstudy.report.formats import Table
from simstudy.report.page.render import (
    Block,
    Caution,
    Command,
    as_notebook_html,
    saved_image,
    write_page,
)
from simstudy.runner.progress import Progress
from simstudy.study.load import load_study

RUN = "run"
POOR = 0.65


class AdviceOptions(Options):
    replicates: int = Field(default=30, ge=3, le=100_000)
    n: int | None = Field(default=None, ge=6, le=20_000)
    """The rows in each simulated data set. By default as many as were clustered."""


def _name(entrant: Any) -> str:
    return " with ".join(entrant) if isinstance(entrant, tuple) else str(entrant)


def _leaders(standings: Standings) -> pd.Series:
    return standings.means.round(12).idxmax()


def _winners(standings: Standings) -> str:
    leaders = _leaders(standings).items()
    return listed([f"{_name(best)} under {source}" for source, best in leaders], None)


class Advice:
    """`method` and `criterion` are the advised pair. `results` is the study behind them."""

    def __init__(
        self, rows: InputRows, clustering: Clustering, plan: Imitations, results: Results,
        folder: Path, interface: Interface,
    ) -> None:  # fmt: skip
        self.results, self.folder, self.study = results, folder, folder / STUDY
        self.k, self.n, self.makers, self.nulls = plan.k, plan.n, plan.makers, plan.nulls
        self.source, self._clustering, self._interface = rows.grid.source, clustering, interface
        self.options = clustering.options
        own = label_of(clustering.method), label_of(clustering.rule)
        self._has_own = own[1] in plan.study["criteria"]
        self.ranking = Comparison(results, list(plan.makers), plan.nulls, self._has_own)
        self.method, self.criterion = self.ranking.advised if self.ranking.can_decide else own
        read = findings.preparation(rows, clustering)
        self.notes = read + list(map(findings.sentence, self._design(plan, len(rows.variables))))

    @property
    def methods(self) -> pd.DataFrame:
        """Each method's recovery at the true k, overall and under each generator."""
        return self.ranking.methods.overall.join(self.ranking.methods.means)

    @property
    def pairs(self) -> pd.DataFrame:
        """Each pair's recovery at the k that it chooses, and how often that k is right."""
        return self.ranking.pairs

    @property
    def depends_on_generator(self) -> bool:
        """Whether every method, or the advised pair, is beaten under some generator."""
        holds = self.ranking.advised in self.ranking.candidates.safe_everywhere
        return self.ranking.methods.safe_everywhere.empty or not holds

    def _design(self, plan: Imitations, variables: int) -> Iterator[str]:
        yield (
            f"each of {len(plan.makers) + len(plan.nulls)} generators gives "
            f"{self.results.manifest.replicates} data sets of {plan.n:,} rows and "
            f"{counted(variables, 'variable')}: {listed(list(plan.makers), None)} with {plan.k} "
            f"clusters, and {listed(plan.nulls)} with none"
        )
        if plan.missing:
            yield (
                f"{plan.missing:.1%} of the simulated values are deleted completely at random, "
                "which the real ones may not have been"
            )
        for entry, makers in plan.makers.items():
            if len(makers) > 1:
                yield f"the clusters of {listed(makers)} are the same, so {entry} serves for them"
        if unused := self.ranking.unused:
            yield f"the ranking leaves out {listed(unused)}, whose clusters no method recovers"
        if plan.left_out:
            yield f"no generator imitates {listed(plan.left_out)}: a cluster is too small"
        if across := plan.cutting_across:
            yield f"no generator imitates {listed(across)}, whose clusters miss the shapes found"

    def _about_pairs(self) -> Iterator[str]:
        best, overall = self.pairs.loc[self.ranking.advised], self.ranking.candidates.overall
        each = self.results.manifest.replicates
        clustered, nulls = each * len(self.ranking.generators), each * len(self.nulls)
        pair = _name(self.ranking.advised)
        verdict = (
            f"Use {pair}." if self._clustering.has_structure else f"To look again, use {pair}."
        )
        if not self.ranking.can_decide:
            verdict = (
                f"The simulation cannot decide on {each} replicates; {option('replicates')} must "
                f"be {self.ranking.fewest_replicates} or more. Until then, keep "
                f"{_name((self.method, self.criterion))}."
                + f" Of the pairs compared, {pair} leads so far."
                * (not self._has_own)
            )
        yield (
            f"{verdict} On data like these it recovers the clusters "
            f"with an adjusted Rand index of {best['adjusted_rand']:.3f} (standard error "
            f"{best['mcse']:.3f}), and finds their number in {best['true_k'] * clustered:.0f} of "
            f"{clustered} data sets. It finds clusters in {best['false_discoveries'] * nulls:.0f} "
            f"of {nulls} that have none."
        )
        tied = overall.index[overall["tied_with_best"]]
        rivals = [_name(pair) for pair in tied if pair != self.ranking.advised]
        if not self.ranking.can_decide:
            return
        if self.ranking.advised not in tied:
            yield f"{_name(overall.index[0])} is ahead of it, but by less than {SLIGHT}."
        elif rivals:
            yield f"The simulation cannot tell it from {listed(rivals, 3)}."
        elif len(overall) > 1:
            yield "It beats every other advisable pair by more than simulation error."
        top = self.pairs.iloc[0]
        if top["adjusted_rand"] > best["adjusted_rand"] + SLIGHT:
            yield (
                f"If clusters are known to exist, {_name(top.name)} reaches "
                f"{top['adjusted_rand']:.3f}; but it finds them in {top['false_discoveries']:.0%} "
                "of data sets that have none."
            )

    def _about_methods(self) -> Iterator[str]:
        standings = self.ranking.methods
        first, tied = standings.overall.iloc[0], standings.overall[1:].query("tied_with_best").index
        yield (
            f"Given the true k, {first.name} recovers the clusters best: "
            f"{first['adjusted_rand']:.3f} ({first['mcse']:.3f})"
            + (f", with {listed(list(tied))} within simulation error." if len(tied) else ".")
        )
        if len(self.ranking.generators) == 1 or standings.safe_everywhere.empty:
            return
        if _leaders(standings).nunique() > 1:
            yield f"The leader varies with the generator: {_winners(standings)}."
        if len(close := standings.close_everywhere):
            verb = "stay" if len(close) > 1 else "stays"
            yield f"Under every generator, {listed(list(close), None)} {verb} at or near the top."
        else:
            yield "More replicates are needed to tell whether that is more than chance."

    @cached_property
    def findings(self) -> list[str]:
        none = (
            "These data show no clusters, so no method is needed. The generators impose "
            f"{self.k}, and the ranking says only which method would cut one cloud in the same way "
            "again."
        )
        with speaking(self._interface):
            pairs = list(self._about_pairs())
        methods = self._about_methods() if self.ranking.can_decide else ()
        return [none] * (not self._clustering.has_structure) + [*pairs, *methods]

    def _dependence(self) -> Iterator[str]:
        methods, candidates = self.ranking.methods, self.ranking.candidates
        if methods.safe_everywhere.empty:
            leaders = _leaders(methods)
            at_home = sum(best in self.makers[source] for source, best in leaders.items())
            yield (
                f"The ranking depends on the generator: the best method is {_winners(methods)}. "
                f"A generator favors the method that made it ({at_home} of {len(leaders)} are won "
                "by their maker), and these data cannot say which generator is right."
            )
        beaten = candidates.tied.columns[~candidates.tied.loc[self.ranking.advised]]
        if len(beaten):
            better = [f"{_name(candidates.means[name].idxmax())} under {name}" for name in beaten]
            yield f"The advice depends on the generator: it is beaten by {listed(better)}."
        if len(self.ranking.generators) == 1:
            yield "The ranking rests on one generator of clusters, which favors its maker."

    def _cautions(self) -> Iterator[str]:
        if self.ranking.can_decide:
            yield from self._dependence()
        if not self._has_own:
            yield (
                f"The analysis's own rule, {label_of(self._clustering.rule)}, is not among those "
                f"compared, as it cannot be simulated under the {self._clustering.metric} metric."
            )
        if not self.ranking.any_guarded:
            yield (
                f"Every pair finds clusters in over {MOST_FALSE_DISCOVERIES:.0%} of the data sets "
                "that have none."
            )
        if self.pairs["adjusted_rand"][self.ranking.advised] < POOR:
            yield "Even the advised pair recovers such clusters poorly."
        if self.n < len(self._clustering.used):
            yield (
                f"The simulated data sets have {self.n:,} rows, not "
                f"{len(self._clustering.used):,}; {option('n')} sets another size."
            )
        if (self.results.problems["status"] == "failed").any():
            yield f"{prose.failure_count(self.results.summaries)} A failure counts as 0."

    @cached_property
    def cautions(self) -> list[str]:
        with speaking(self._interface):
            return list(self._cautions())

    @cached_property
    def tables(self) -> dict[str, Table]:
        return tables(self.ranking)

    @property
    def rerun(self) -> str:
        """The command that runs the study after it has been edited."""
        plugins = [word for path in self._clustering.options.plugins for word in ("--plugin", path)]
        return shlex.join(["simstudy", "run", str(self.study), *plugins])

    def write(self) -> None:
        table, picture = self.tables.get, heat_maps(self.pairs, list(self.methods.index))
        write_frames(self.folder, {"methods": self.methods, "pairs": self.pairs})
        sections: dict[str, list[Block]] = {
            "Findings": [self.findings, *map(Caution, self.cautions)],
            "Which method": [table("methods")],
            "Which criterion": [
                *(saved_image(self.folder, picture), table("advisable"), table("others"))
            ],
            "What was simulated": [
                self.notes,
                "The generators take the clusters found in the data for the truth. Resampled "
                "clusters keep the clean borders that a method drew, so recovery on the real data "
                "may be lower than here."
                + (
                    " In one_peak the categories are independent of every other variable."
                    if self._clustering.has_categories
                    else " The screened criterion, which automatic also uses, is itself "
                    "calibrated on data like one_peak."
                ),
                "The study's own report is run/report.html. After editing the study, run it with:",
                Command(self.rerun),
            ],
        }
        subtitle = f"{self.k} clusters in {self.n:,} rows, simulated"
        write_page(self.folder, f"Advice for {self.source}", subtitle, sections, "tables")

    def __repr__(self) -> str:
        return f"<Advice for {self.source} in {self.folder}: {self.method} with {self.criterion}>"

    def __str__(self) -> str:
        return "\n".join([*self.findings, *self.cautions])

    def _repr_html_(self) -> str:
        return as_notebook_html(self.findings + self.cautions, self.tables["methods"])


def simulate(
    rows: InputRows, options: AdviceOptions, out: str | os.PathLike[str] | None, jobs: int | None,
    progress: Progress, interface: Interface,
) -> Advice:  # fmt: skip
    name = rows.grid.source if rows.frame is None else None
    with new_folder(out, name, "advice") as folder:
        clustering = Clustering(rows.values, rows.variables, options, rows.grid.place, rows.scales)
        plan = plan_study(clustering, options.replicates, options.n)
        study = load_study(write_study(folder, plan, clustering), plugins=options.plugins)
        results = compute(study, folder / RUN, jobs, progress)
        advice = Advice(rows, clustering, plan, results, folder, interface)
        advice.write()
    return advice


def advise(
    data: Source, out: str | os.PathLike[str] | None = None, *, jobs: int | None = None,
    **options: Any,
) -> Advice:  # fmt: skip
    """Fit generators to the data, run a study on them, and rank the methods and criteria.

    The study and its results go to `out`, or to a new folder under results/. The options are those
    of `analyze`, and `replicates` and `n`.
    """
    with speaking("python"):
        chosen = checked(AdviceOptions, options)
        rows = read_rows(data, chosen)
        warn_of(rows)
        return simulate(rows, chosen, out, jobs, Warns(), "python")
