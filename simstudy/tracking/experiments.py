"""Which experiment is a folder's, after either was renamed, moved or replaced."""

import json
import os
import socket
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType
from mlflow.exceptions import MlflowException

from simstudy.core.errors import RunError, StudyError
from simstudy.core.seeding import digest
from simstudy.store.manifest import Manifest
from simstudy.tracking.runs import KEY, OURS, run_keys
from simstudy.tracking.store import Store

LINEAGE = "simstudy.lineage"
FOLDER = "mlflow.simstudy.folder"
ORIGIN = "mlflow.simstudy.origin"
"""A digest of the machine and path that first logged it. On a server, others use the same names."""
EXTENT = "mlflow.simstudy.extent"
"""Of the directory that last updated it: its origin, its batch count and its batches' digest."""


def _get_origin(results_directory: Path) -> str:
    return digest([socket.gethostname(), str(results_directory.resolve())])[:16]


def _hash_batches(manifest: Manifest, batch_count: int) -> str:
    batches = manifest.batches[:batch_count]
    return digest([[b.variants, b.first_replicate, b.replicates] for b in batches])[:16]


def record_extent(
    client: MlflowClient, experiment_id: str, results_directory: Path, manifest: Manifest
) -> None:
    """Tag the experiment with what is being logged, so that no older copy overwrites it."""
    batch_count = len(manifest.batches)
    extent = [_get_origin(results_directory), batch_count, _hash_batches(manifest, batch_count)]
    client.set_experiment_tag(experiment_id, EXTENT, json.dumps(extent))


def _is_active(experiment: Experiment) -> bool:
    return bool(experiment.lifecycle_stage == "active")


def _folder_of(experiment: Experiment) -> str:
    suffix = f"-{experiment.tags[LINEAGE][:8]}"
    return str(experiment.tags.get(FOLDER) or experiment.name.removesuffix(suffix))


def _names(folder: str, lineage: str, origin: str) -> list[str]:
    """The folder's name, and those for when another study, or another's copy of it, has that."""
    name = Path(folder).name
    return [name, f"{name}-{lineage[:8]}", f"{name}-{lineage[:8]}-{origin[:8]}"]


def _replaced_name(experiment: Experiment) -> str:
    return f"{Path(_folder_of(experiment)).name} (replaced, {experiment.tags[LINEAGE][:8]})"


def _has_our_name(experiment: Experiment) -> bool:
    """And not one that its user chose."""
    tags = experiment.tags
    names = _names(_folder_of(experiment), tags[LINEAGE], tags.get(ORIGIN, ""))
    return experiment.name in [*names, _replaced_name(experiment)]


def _is_forbidden(error: MlflowException) -> bool:
    return bool(error.get_http_status_code() == 403)


def _holds(folder: Path, lineage: str) -> bool:
    try:
        return Manifest.read(folder).lineage() == lineage
    except StudyError:
        return False
    except RunError, IndexError:
        # It is unreadable or only just begun, and may be this study still.
        return True


@dataclass(frozen=True)
class _Search:
    client: MlflowClient
    home: Path | None
    """The folder of the store, if it is on this machine."""
    place: str
    """The results folder, from `home`."""
    lineage: str
    origin: str
    manifest: Manifest

    def tagged(self, tag: str, value: str) -> list[Experiment]:
        found = self.client.search_experiments(
            ViewType.ALL, filter_string=f"tags.`{tag}` = '{value}'"
        )
        return list(found)

    def is_free(self, name: str) -> bool:
        try:
            return self.client.get_experiment_by_name(name) is None
        except MlflowException as error:
            if _is_forbidden(error):
                return False
            raise

    def may_write(self, experiment: Experiment) -> bool:
        """A colleague's record of the same study may be for reading only. Trying alone tells."""
        if self.home or experiment.tags.get(ORIGIN) == self.origin or not _is_active(experiment):
            return True
        try:
            self.client.set_experiment_tag(experiment.experiment_id, LINEAGE, self.lineage)
        except MlflowException as error:
            if _is_forbidden(error):
                return False
            raise
        return True

    def is_own(self, experiment: Experiment) -> bool:
        """Return whether this directory was the last to update `experiment`."""
        tags = experiment.tags
        if self.home:
            return _folder_of(experiment) == self.place
        writer = json.loads(tags[EXTENT])[0] if EXTENT in tags else tags.get(ORIGIN)
        return bool(writer == self.origin)

    def is_adoptable(self, experiment: Experiment) -> bool:
        """Return whether `experiment` was left behind by a move, or is shared on a server."""
        has_same_name = Path(_folder_of(experiment)).name == Path(self.place).name
        if self.home is None:
            # A directory that is not here may well be on someone else's machine.
            return has_same_name
        is_orphan = not _holds(self.home / _folder_of(experiment), self.lineage)
        return is_orphan and (has_same_name or _is_active(experiment))

    def covers(self, experiment: Experiment) -> bool:
        """Return whether this directory has every result that `experiment` shows."""
        if EXTENT in experiment.tags:
            _, batch_count, batches_hash = json.loads(experiment.tags[EXTENT])
            return bool(_hash_batches(self.manifest, batch_count) == batches_hash)
        runs = self.client.search_runs(
            [experiment.experiment_id], f"tags.`{OURS}` = 'true'", max_results=50_000
        )
        keys = {run.data.tags[KEY] for run in runs if KEY in run.data.tags}
        replicates = max((int(run.data.tags.get("replicates", 0)) for run in runs), default=0)
        return keys <= set(run_keys(self.manifest)) and replicates <= self.manifest.replicates

    def existing(self) -> Experiment | None:
        related = self.tagged(LINEAGE, self.lineage)
        related.sort(
            key=lambda experiment: (
                not self.is_own(experiment),
                Path(_folder_of(experiment)).name != Path(self.place).name,
                experiment.tags.get(ORIGIN) != self.origin,
            )
        )
        usable = (e for e in related if self.is_own(e) or (self.is_adoptable(e) and self.covers(e)))
        return next(filter(self.may_write, usable), None)

    def predecessors(self) -> list[Experiment]:
        """The records of the other studies that this folder has held."""
        if self.home is None:
            earlier = self.tagged(ORIGIN, self.origin)
        else:
            every = self.client.search_experiments(
                ViewType.ALL, filter_string=f"tags.`{LINEAGE}` != ''"
            )
            earlier = [e for e in every if _folder_of(e) == self.place]
        return [e for e in earlier if e.tags.get(LINEAGE, self.lineage) != self.lineage]

    def retire(self, experiment: Experiment) -> None:
        number, name = experiment.experiment_id, _replaced_name(experiment)
        if not (_has_our_name(experiment) and self.is_free(name)):
            return
        # A deleted experiment keeps its name from others, and cannot be renamed.
        if not _is_active(experiment):
            self.client.restore_experiment(number)
        self.client.set_experiment_tag(number, FOLDER, _folder_of(experiment))
        self.client.rename_experiment(number, name)
        if not _is_active(experiment):
            self.client.delete_experiment(number)

    def best_name(self, experiment: Experiment | None = None) -> str | None:
        origin = experiment.tags.get(ORIGIN, self.origin) if experiment else self.origin
        held = experiment.name if experiment else None
        names = _names(self.place, self.lineage, origin)
        return next((name for name in names if name == held or self.is_free(name)), None)


def experiment_of(
    client: MlflowClient, store: Store, folder: Path, manifest: Manifest
) -> Experiment:
    """It is created if there is none, and may be one that the user has deleted."""
    folder, home = folder.resolve(), store.database.resolve().parent if store.database else None
    place = Path(os.path.relpath(folder, home or folder.parent)).as_posix()
    lineage, origin = manifest.lineage(), _get_origin(folder)
    search = _Search(client, home, place, lineage, origin, manifest)
    for predecessor in search.predecessors():
        search.retire(predecessor)
    tags = {FOLDER: place, ORIGIN: origin}
    if (experiment := search.existing()) is None:
        if (name := search.best_name()) is None:
            raise RuntimeError(f"other studies have the names {_names(place, lineage, origin)}")
        tags |= {LINEAGE: lineage, "mlflow.experimentKind": "custom_model_development"}
        location = store.artifact_location(lineage)
        return client.get_experiment(client.create_experiment(name, location, tags))
    number = experiment.experiment_id
    store.follow_move(experiment, lineage)
    if _is_active(experiment):
        name = search.best_name(experiment) if _has_our_name(experiment) else None
        if name not in (None, experiment.name):
            client.rename_experiment(number, str(name))
        if experiment.tags.get(FOLDER) != place:
            client.set_experiment_tag(number, FOLDER, place)
        if ORIGIN not in experiment.tags:
            client.set_experiment_tag(number, ORIGIN, origin)
    return client.get_experiment(number)
