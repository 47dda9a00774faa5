"""`simstudy.run`. It imports late, so that its workers can load their code at the same time."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.runner import workers

if TYPE_CHECKING:
    from simstudy.api.results import Results
    from simstudy.study.load import PathLike, Source


def run(
    study: Source,
    overrides: Sequence[str] = (),
    out: PathLike | None = None,
    *,
    jobs: int | None = None,
    plugins: Sequence[Any] = (),
    mlflow: bool = True,
    log_inputs: bool = False,
    scheduler: str | None = None,
) -> Results:
    """Run a study, or whatever part of it is not stored yet.

    `study` is a shipped study's name, a path, or a mapping like a study file, in which a class,
    a function or an estimator can stand for a name. `overrides` are as on the command line. A
    mistake in either raises `StudyError`. `plugins` are files, or objects for the study to name.
    `scheduler` is the address of a Dask cluster to compute on. The store that MLFLOW_TRACKING_URI
    names receives the study's data and plug-ins only if `log_inputs` is true.
    """
    if not scheduler:
        workers.start(jobs)
    from simstudy.api.running import Warns, compute
    from simstudy.study.load import load_study
    from simstudy.tracking.store import Store

    overrides = [overrides] if isinstance(overrides, str) else overrides
    loaded, progress = load_study(study, overrides, plugins), Warns()
    folder = None if out is None else Path(out)
    store = Store.for_results(folder, log_inputs) if mlflow else None
    results = compute(loaded, folder, jobs, progress, store=store, scheduler=scheduler)
    if results.summaries.nothing_succeeded:
        progress.warn("nothing in this study succeeded; `problems` says why.")
    return results
