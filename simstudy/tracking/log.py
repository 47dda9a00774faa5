"""Logging a results folder to MLflow. Runs are updated in place, with their user's edits kept."""

import json
import math
import re
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mlflow import MlflowClient, entities
from mlflow.entities import Experiment, Metric, Param, RunTag, ViewType

from simstudy.core.errors import RunError
from simstudy.core.files import file_digest
from simstudy.core.seeding import digest
from simstudy.inference.summaries import Summaries
from simstudy.report import prose
from simstudy.report.findings import findings
from simstudy.report.page.render import REPORT
from simstudy.report.write import write_report_without_rows
from simstudy.store.folder import STUDY, saved_inputs
from simstudy.store.manifest import MANIFEST, Manifest
from simstudy.tracking import edits, links, views
from simstudy.tracking.edits import NOTE
from simstudy.tracking.experiments import experiment_of, record_extent
from simstudy.tracking.runs import KEY, OURS, SUMMARY, Layout, Run, run_keys
from simstudy.tracking.store import Store
from simstudy.tracking.views import View

CONTENT = "mlflow.simstudy.content"
SEARCHES = "mlflow.simstudy.searches"
RUN_NAME = "mlflow.runName"
LAYOUT = 2
"""Raised when what is logged changes, so that earlier records are brought up to date."""
KEEPING_COLUMNS = (
    "After Reload or Back, follow the link again: MLflow drops a view's columns, unless you "
    "have pressed 'Override saved view'."
)
CHOOSING_COLUMNS = (
    "Choose the metrics under 'Views' or under 'Columns': on this version of MLflow, links only "
    "filter and sort."
)


@dataclass(frozen=True)
class Logged:
    links: dict[str, str]
    """By title, from the # on."""
    advice: str


def _literal(text: str) -> str:
    """MLflow's Markdown shows the backslash of \\< or \\&, and reads @name and :name: too."""
    special = r"[\\`*\[\]<>|&#!~$@]|:(?=\S)|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda found: f"&#{ord(found[0])};", text).replace("\n", " ")


def _omissions(wanted: dict[str, View], fitted: dict[str, View]) -> list[str]:
    return [
        f"The view '{views.TITLES[key]}' has room for {len(fitted[key].parts)} of its "
        f"{len(view.parts)} columns by perturbation or condition. The rest are under 'Columns'."
        for key, view in wanted.items()
        if key != views.CHARTS and fitted[key] != view
    ]


def _withdrawn(run: Run, held: Iterable[str]) -> dict[tuple[str, int], float]:
    """Our metrics of conditions that an extension has given other names."""
    folders = {key.partition("/")[0] for key, _ in run.metrics if "_by/" in key}
    return {(key, 0): math.nan for key in held if key.partition("/")[0] in folders}


def _is_active(entity: Experiment | entities.Run) -> bool:
    info = entity if isinstance(entity, Experiment) else entity.info
    return bool(info.lifecycle_stage == "active")


class _Record:
    """What a store holds of one folder. With `restore`, what was deleted in the UI comes back."""

    def __init__(
        self, client: MlflowClient, store: Store, folder: Path, manifest: Manifest, restore: bool,
        finish_report: Callable[[], None] = lambda: None,
    ) -> None:  # fmt: skip
        self.client, self.store, self.folder, self.manifest = client, store, folder, manifest
        self.restore, self._finish_report = restore, finish_report
        self.experiment = experiment_of(client, store, folder, manifest)
        self.number = self.experiment.experiment_id
        if not _is_active(self.experiment):
            if not restore:
                raise RunError(f"it was deleted in MLflow. `simstudy report {folder}` restores it.")
            client.restore_experiment(self.number)
        found = client.search_runs(
            [self.number], f"tags.`{OURS}` = 'true'", ViewType.ALL, max_results=50_000
        )
        self.stored = sorted(found, key=lambda run: (not _is_active(run), -run.info.start_time))
        self.by_key = {run.data.tags.get(KEY): run for run in reversed(self.stored)}
        self.version = store.interface_version()
        self.has_views = self.version == views.VERSION

    @cached_property
    def content(self) -> str:
        self._finish_report()
        report = file_digest(path) if (path := self.folder / REPORT).exists() else None
        return digest([self.manifest.tables, report, LAYOUT, self.version])

    def _files(self) -> list[Path]:
        """What a download needs to be read and, if the store receives inputs, to be run."""
        paths = [self.folder / name for name in (REPORT, STUDY, MANIFEST)]
        paths += self.folder.glob(f"{SUMMARY}/**/*")
        if self.store.receives_inputs:
            paths += [*self.folder.glob("plugins/**/*"), *saved_inputs(self.folder, self.manifest)]
        files = [path.relative_to(self.folder) for path in paths if path.is_file()]
        return [path for path in files if "__pycache__" not in path.parts]

    def _lacks_files(self, run_id: str) -> bool:
        wanted = self._files()
        held = {
            file.path
            for parent in {path.parent for path in wanted}
            for file in self.client.list_artifacts(run_id, "/".join(parent.parts) or None)
        }
        return any(path.as_posix() not in held for path in wanted)

    def _is_current(self, key: str) -> bool:
        if (run := self.by_key.get(key)) is None:
            return False
        if not _is_active(run):
            return not self.restore
        is_same = run.data.tags.get(CONTENT) == self.content
        return is_same and not (key == SUMMARY and self._lacks_files(run.info.run_id))

    def is_current(self) -> bool:
        return all(map(self._is_current, run_keys(self.manifest)))

    def logged(self) -> Logged:
        tags, summary = self.client.get_experiment(self.number).tags, self.by_key[SUMMARY]
        searches = json.loads(tags.get(SEARCHES, "{}"))
        saved = [key for key in searches if self.has_views and views.TAG + key in tags]
        # The commands that restore also write the report, perhaps after this call.
        has_report = _is_active(summary) and (self.restore or (self.folder / REPORT).exists())
        summary_run = summary.info.run_id if has_report else None
        advice = KEEPING_COLUMNS if self.has_views else CHOOSING_COLUMNS
        return Logged(links.links(self.number, searches, saved, summary_run, self.version), advice)

    def _run_for(self, run: Run) -> entities.Run:
        """Format 1's runs have no key, and are known by their name or their parameters."""
        keyless = (
            stored
            for stored in self.stored
            if KEY not in stored.data.tags
            and stored.data.tags.get("kind") == run.tags["kind"]
            and (
                run.key == SUMMARY
                or stored.info.run_name == run.name
                or stored.data.params == run.parameters
            )
        )
        tags = {OURS: "true", KEY: run.key}
        found = self.by_key.get(run.key) or next(keyless, None)
        found = found or self.client.create_run(self.number, tags=tags, run_name=run.name)
        if self.restore and not _is_active(found):
            self.client.restore_run(found.info.run_id)
            found = self.client.get_run(found.info.run_id)
        self.by_key[run.key] = found
        return found

    def _write(self, run: Run, stored: entities.Run, unmarked: dict[str, str]) -> None:
        run_id, held = stored.info.run_id, stored.data
        parameters, metrics, stamp = held.params, held.metrics, int(time.time() * 1000)
        if self.store.database:
            stamp, parameters, metrics = stored.info.start_time, {}, {}
            self.store.forget(run_id, stamp, run.parameters)
        tags = edits.updates(unmarked | held.tags, run.tags | {RUN_NAME: run.name})
        self.client.log_batch(
            run_id,
            # Elsewhere nothing can be deleted, and NaN withdraws a value.
            [
                Metric(key, value, stamp, step)
                for (key, step), value in (_withdrawn(run, metrics) | run.metrics).items()
                if math.isfinite(value) or key in metrics
            ],
            [Param(key, value) for key, value in run.parameters.items() if key not in parameters],
            [RunTag(key, value) for key, value in (tags | {KEY: run.key}).items()],
        )

    def _log_files(self, run_id: str, summaries: Summaries) -> None:
        withholds_rows = self.manifest.input_files and not self.store.receives_inputs
        for path in self._files():
            if withholds_rows and path == Path(REPORT):
                with tempfile.TemporaryDirectory() as directory:
                    write_report_without_rows(self.folder, summaries, Path(directory))
                    self.client.log_artifact(run_id, str(directory / path))
            else:
                parent = "/".join(path.parent.parts) or None
                self.client.log_artifact(run_id, str(self.folder / path), parent)

    def _complete(self, run: Run, stored: entities.Run, summaries: Summaries) -> None:
        """What must wait for the report."""
        run_id, content = stored.info.run_id, self.content
        if run.key == SUMMARY:
            self._log_files(run_id, summaries)
        self.client.set_terminated(run_id, end_time=stored.info.start_time + run.milliseconds)
        self.client.set_tag(run_id, CONTENT, content)

    def _set_tags(self, tags: dict[str, str]) -> None:
        for key, value in tags.items():
            self.client.set_experiment_tag(self.number, key, value)

    def _describe(self, summaries: Summaries, layout: Layout, unmarked: dict[str, str]) -> str:
        """Save the views and the description, whose first line alone MLflow always shows."""
        held, created = unmarked | self.experiment.tags, self.experiment.creation_time or 0
        wanted = layout.views()
        fitted = {key: view.fitted() for key, view in wanted.items()}
        tags = {views.TAG + key: view.tag(key, created) for key, view in fitted.items()}
        # The views come first, since the description must not link to one that its user deleted.
        changes = {key: value for key, value in edits.updates(held, tags).items() if key in tags}
        self._set_tags(changes | {SEARCHES: json.dumps({k: v.search for k, v in fitted.items()})})
        logged = self.logged()
        sentences = _omissions(wanted, fitted) if self.has_views else []
        sentences += [*findings(summaries), *prose.cautions(summaries)]
        first = f"{links.as_markdown(logged.links)} · {logged.advice}"
        note = "\n\n".join([first, *map(_literal, sentences)])
        rest = edits.updates(held, tags | {NOTE: note})
        self._set_tags({key: value for key, value in rest.items() if key not in tags})
        return note

    def update(self, summaries: Summaries) -> None:
        layout, held = Layout(summaries), self.experiment.tags
        record_extent(self.client, self.number, self.folder, self.manifest)
        summary = layout.summary(is_editable=self.store.database is not None)
        wanted = [*layout.tests, *layout.criteria, *layout.methods, summary]
        runs = [(run, self._run_for(run)) for run in wanted]
        # Format 1 kept no record of what it wrote: the views, and one note in two places.
        ours = {key: held[key] for view in views.TITLES if (key := views.TAG + view) in held}
        if NOTE in held:
            ours[NOTE] = edits.common_note(held, self.by_key[SUMMARY].data.tags)
        unmarked = edits.record(ours)
        summary.tags[NOTE] = self._describe(summaries, layout, unmarked)
        active = [(run, stored) for run, stored in runs if _is_active(stored)]
        for run, stored in active:
            has_note = run is summary and NOTE in stored.data.tags
            self._write(run, stored, unmarked if has_note else {})
        for run, stored in active:
            self._complete(run, stored, summaries)
        current = {stored.info.run_id for _, stored in runs}
        for other in self.stored:
            if _is_active(other) and other.info.run_id not in current:
                self.client.delete_run(other.info.run_id)


def find(store: Store, folder: Path, manifest: Manifest) -> Logged | None:
    """The folder's record, if all of it that the user has not deleted is up to date."""
    with store.client() as client:
        record = _Record(client, store, folder, manifest, restore=False)
        return record.logged() if record.is_current() else None


def log(
    store: Store, folder: Path, summaries: Summaries, *, restore: bool,
    finish_report: Callable[[], None] = lambda: None,
) -> Logged:  # fmt: skip
    """If the report is still being drawn, `finish_report` is called when it is first needed."""
    with store.client() as client:
        record = _Record(client, store, folder, summaries.design.manifest, restore, finish_report)
        if record.stored:
            finish_report()  # Were that to fail, new numbers would stand beside old files.
        if not record.is_current():
            record.update(summaries)
        return record.logged()
