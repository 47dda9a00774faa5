"""Running a study, and publishing what it found."""

import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from simstudy.api.preparing import FOR_RENDERING, preparing
from simstudy.api.results import Results, saved_study
from simstudy.core.collector import collecting_rarely
from simstudy.core.errors import StudyError, first_line
from simstudy.inference.schedules import schedule
from simstudy.inference.summarizing import summarize
from simstudy.report.write import begin_report, write_report, write_summaries
from simstudy.runner import guard
from simstudy.runner.dask import connected
from simstudy.runner.engines import Local
from simstudy.runner.examples import load_examples, save_examples
from simstudy.runner.progress import Progress
from simstudy.runner.sweep import Sweep, require_enough_objects
from simstudy.runner.verification import Verifier
from simstudy.runner.winners import MOST_PICTURES, load_winners, save_winners
from simstudy.store.allocating import allocating_plainly
from simstudy.store.export import export_tables
from simstudy.store.folder import claim, list_staging_directories, locked, stage_extension
from simstudy.store.manifest import Manifest
from simstudy.store.refresh import fullest_tables
from simstudy.study.load import PathLike
from simstudy.study.model import Study
from simstudy.tracking.store import Store


class Warns(Progress):
    """For a Python caller, who sees no progress but must hear of anything amiss."""

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)

    def reuse(self, message: str) -> None:
        print(message, file=sys.stderr)


def _note_unfinished_extensions(results_directory: Path, progress: Progress) -> None:
    for path in list_staging_directories(results_directory):
        progress.note(
            f"note: {path} holds an unfinished extension, which these results leave out. "
            "Its command resumes it; deleting the directory discards it."
        )


@collecting_rarely()
@allocating_plainly()
def compute(
    study: Study, out: Path | None, jobs: int | None, progress: Progress,
    replicates: int | None = None, report: bool = True, store: Store | None = None,
    scheduler: str | None = None, announce: Callable[[Results], None] | None = None,
    on_tracked: Callable[[], None] = lambda: None,
) -> Results:  # fmt: skip
    """Fill the study's folder. `replicates` overrules what `precision` would choose.

    `announce` gets the results as soon as they are known, before the report is drawn. They are
    logged to the `store` meanwhile, and `on_tracked` is called if that succeeds.
    """
    header, manifest = study.header, Manifest.of(study)
    precision = None if replicates else header.precision
    for note in study.files_from_outside():
        (progress.warn if study.folder else progress.note)(note)
    for note in study.notes():
        progress.note(note)
    engines = connected(scheduler, progress) if scheduler else nullcontext(Local(jobs))
    with (
        engines as engine,
        claim(study, manifest, out, verify := Verifier(study, engine).verify_directory) as claimed,
    ):
        folder = claimed.folder
        if claimed.diverted:
            progress.warn(f"{claimed.diverted} This one goes to {folder}.")
        # A stored study may have nothing left to compute, and then must not wait to say so.
        is_idle = claimed.stored is None and not engine.computes_here
        with preparing(report and is_idle, store if is_idle else None) as open_store:
            require_enough_objects(study, engine, claimed.stored)
            max_replicates = replicates or header.replicates
            with stage_extension(claimed, manifest, max_replicates, verify) as working:
                sweep = Sweep(study, manifest, working, engine, progress, open_store)
                for table in schedule(working.folder, manifest, max_replicates, precision):
                    sweep.complete(table)
                    engine.errands().load(FOR_RENDERING * report)
                    export_tables(working.folder, manifest, sweep.shards)
            if not sweep.has_computed:
                progress.expect(0)
            _note_unfinished_extensions(folder, progress)
            summaries = summarize(folder, manifest)
            write_summaries(folder, summaries)
            results = Results(folder, manifest, summaries)
            if announce:
                announce(results)
        if report:
            engine.attempt(study, save_examples, folder.absolute(), manifest)
            if winners := summaries.winners:
                engine.attempt(study, save_winners, folder.absolute(), manifest, winners)
            finish_report = begin_report(folder, summaries, engine.errands().begin)
            if track(results, store, progress, finish_report):
                on_tracked()
            finish_report()
    return results


def track(
    results: Results, store: Store | None, progress: Progress,
    finish_report: Callable[[], None] = lambda: None,
) -> bool:  # fmt: skip
    """Log to MLflow. The files are the record, so a failure here is only reported."""
    if store is None:
        return False
    if not store.is_at_hand:
        finish_report()  # A server may take minutes to fail, and another process may never let go.
    try:
        from simstudy.tracking.log import log

        log(store, results.folder, results.summaries, restore=True, finish_report=finish_report)
    except Exception as error:
        finish_report()  # If the fault was the report's, it comes again as that.
        reason = first_line(error, 200)
        progress.warn(
            f"MLflow was not updated ({type(error).__name__}: {reason}). The results are safe; "
            f"`simstudy report {results.folder}` logs them again."
        )
        return False
    with suppress(OSError):  # A read-only directory can still be logged.
        store.record_location(results.folder)
    return True


def rebuild(folder: Path, progress: Progress) -> Results:
    Manifest.read(folder)
    with locked(folder):
        results = Results(folder, fullest_tables(folder, folder)[0])
        _note_unfinished_extensions(folder, progress)
        write_summaries(folder, results.summaries)
        manifest, winners = results.manifest, results.summaries.winners[:MOST_PICTURES]
        lacks_examples = load_examples(folder) is None
        lacks_winners = len(load_winners(folder, manifest, winners)) < len(winners)
        if lacks_examples or lacks_winners:
            try:
                study = saved_study(folder, manifest)
                if lacks_examples:
                    save_examples(study, folder, manifest)
                if lacks_winners:
                    guard.attempt(study, save_winners, folder, manifest, winners)
            except StudyError:
                progress.note("note: the example plots are left out until the study is run again.")
        write_report(folder, results.summaries)
    return results


def rebuild_report(folder: PathLike, *, mlflow: bool = True, log_inputs: bool = False) -> Results:
    """Write the summaries, the report and the MLflow record again, as `simstudy report` does.

    `log_inputs` is as in `simstudy.run`.
    """
    results = rebuild(Path(folder), Warns())
    track(results, Store.for_results(Path(folder), log_inputs) if mlflow else None, Warns())
    return results
