"""The commands that compute or rebuild results."""

import os
import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from threading import Event

from simstudy.api.checking import check
from simstudy.api.replaying import replayed
from simstudy.api.reproducing import reproduce
from simstudy.api.results import Results
from simstudy.api.running import compute, rebuild, track
from simstudy.cli.terminal import print_as, print_table, progress_bar, say
from simstudy.core.errors import RunError
from simstudy.core.wording import counted, listed
from simstudy.inference.agreement import Agreement
from simstudy.report import prose
from simstudy.report.cells import IN_CELLS
from simstudy.report.formats import Table
from simstudy.report.layout import RECORD
from simstudy.report.page.render import REPORT
from simstudy.report.questions import answers as questions
from simstudy.report.tables import Tables, usual_tables
from simstudy.study.load import load_study
from simstudy.tracking.store import Store

MOST_DIFFERENCES = 12


def as_typed(path: Path) -> Path:
    return Path(os.path.relpath(path)) if path.is_relative_to(Path.cwd()) else path


def _print_rankings(tables: dict[str, Table]) -> None:
    if "by_perturbation" in tables:
        table, board = tables["by_perturbation"], tables["leaderboard"].cells
        cells = table.cells.copy()
        if cells.shape[1] > 2:
            overall = dict(zip(board.iloc[:, 1], board.iloc[:, 2]))
            cells.insert(1, "overall", cells.iloc[:, 0].map(overall), allow_duplicates=True)
        if RECORD in board:
            cells = cells.merge(board[["method", "mean rank", RECORD]], "left", "method")
        print_table(replace(table, title=tables["leaderboard"].title, cells=cells))
    shown = [
        name
        for name in ("criteria_leaderboard", "false_discoveries", "chosen_k", "rejections")
        if name in tables
    ]
    for name in shown:
        print_table(tables[name])
    say(
        f"\n{IN_CELLS}"
        if "leaderboard" in tables or set(shown) - {"chosen_k", "rejections"}
        else ""
    )


def _print_answers(results: Results, tables: dict[str, Table]) -> None:
    for name in tables.keys() & {"solutions", "regions"}:
        print_as(tables[name], "text")
    say("")
    for each in questions.answers(results.summaries):
        for sentence in each.sentences():
            say(sentence)


def _print_results(results: Results) -> None:
    summaries = results.summaries
    tables, report = Tables(summaries), results.manifest.report
    say(f"{results.manifest.name}: {prose.size(results.manifest)}")
    answers = [table for name, table in tables.requested().items() if name in report.answers]
    if not answers and results.manifest.ranges:
        _print_answers(results, usual_tables(summaries))
    elif not answers:
        _print_rankings(usual_tables(summaries))
        if omissions := tables.describe_omissions("leaderboard"):
            say(omissions)
    elif report.question:
        say(f"\n{report.question}")
    for table in answers:
        print_as(table, "text")
    for caution in prose.cautions(summaries):
        say(caution)
    say(prose.failure_count(summaries))
    for line in prose.commonest_messages(summaries):
        say(f"  {line}")


def _print_places(results: Results, tracked: bool) -> None:
    folder = as_typed(results.folder)
    say(f"\nResults: {folder}\nReport:  {folder / REPORT}")
    if tracked:
        say(f"MLflow:  simstudy ui {shlex.quote(str(folder))}")


def run_command(arguments: Namespace) -> int:
    study = load_study(arguments.study, arguments.overrides, arguments.plugin)
    store = None if arguments.no_mlflow else Store.for_results(arguments.out, arguments.log_inputs)
    tracked = Event()
    with progress_bar() as progress:

        def announce(results: Results) -> None:
            progress.finish()
            _print_results(results)

        results = compute(
            study, arguments.out, arguments.jobs, progress, store=store,
            scheduler=arguments.scheduler, announce=announce, on_tracked=tracked.set,
        )  # fmt: skip
    _print_places(results, tracked.is_set())
    if results.summaries.nothing_succeeded:
        raise RunError("nothing in this study succeeded.")
    return 0


def report_command(arguments: Namespace) -> int:
    store = None
    if not arguments.no_mlflow:
        store = Store.for_results(arguments.folder, arguments.log_inputs)
    with progress_bar() as progress:
        results = rebuild(arguments.folder, progress)
        tracked = track(results, store, progress)
    _print_results(results)
    _print_places(results, tracked)
    return 0


def _describe_agreement(agreement: Agreement) -> str:
    total = counted(agreement.estimate_count, "mean")
    if agreement.estimate_count == 0:
        return "The stored summaries have no means to compare."
    if agreement.changed_count == 0:
        return f"None of the {total} has changed."
    if agreement:
        verdict = "all still agree within Monte Carlo error"
    else:
        verdict = f"{agreement.disagreeing_count:,} by more than Monte Carlo error"
    changed = f"{agreement.changed_count:,} of {total} changed"
    return f"{changed}, {verdict}. The largest change: {agreement.largest_change}."


def reproduce_command(arguments: Namespace) -> int:
    with progress_bar() as progress:
        outcome = reproduce(
            arguments.folder, jobs=arguments.jobs, plugins=arguments.plugin, progress=progress
        )
    if outcome:
        summaries = sum(name.startswith("summary/") for name in outcome.compared)
        tables = len(outcome.compared) - summaries
        counts = [counted(tables, "table")] if tables else []
        counts.append(counted(summaries, "summary", "summaries"))
        say(f"Reproduced: no difference in {listed(counts)} of {arguments.folder}.")
    else:
        say(f"Not reproduced. The first differences from {arguments.folder}:")
        for difference in outcome.differences[:MOST_DIFFERENCES]:
            say(f"  {difference}")
        say(_describe_agreement(outcome.agreement))
    if outcome.changes:
        # Nothing is left out where a change may be the cause of a difference.
        shown = outcome.changes[:MOST_DIFFERENCES] if outcome else outcome.changes
        omitted_count = len(outcome.changes) - len(shown)
        if omitted_count:
            shown.append(f"and {omitted_count} more")
        say(f"Since it was run: {'; '.join(shown)}.")
    elif not outcome:
        say("The study, the libraries and the kind of machine are as recorded.")
    if outcome.changes and not outcome:
        for line in outcome.rebuild_instructions:
            say(line)
    return 0 if outcome else 1


def check_command(arguments: Namespace) -> int:
    checked = check(arguments.file, arguments.choices, say=say)
    say(checked.conclusion)
    return 0 if checked else 1


def replay_command(arguments: Namespace) -> int:
    names = ("data", "perturbation", "method", "replicate", "out")
    given = {name: getattr(arguments, name) for name in names}
    for line in replayed(arguments.folder, plugins=arguments.plugin, **given):
        say(line)
    return 0
