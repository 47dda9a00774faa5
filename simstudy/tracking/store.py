"""Where MLflow's records go, and creating that store safely."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from filelock import FileLock

from simstudy.core.files import replacing, write_atomically
from simstudy.store.folder import LOCATION_FILE, RESULTS

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

DATABASE = "mlflow.db"
ARTIFACTS = "mlflow-artifacts"
BUSY_SECONDS = 60
_SQLITE = "sqlite:///"


def _sqlite_uri(path: Path) -> str:
    # SQLAlchemy would read ? as the start of options and % as an escape.
    return _SQLITE + "".join(quote(c) if c in "?%" else c for c in path.absolute().as_posix())


def _find_store_directory(results_directory: Path) -> Path:
    """Return where it was logged; else its parent, if a store belongs there; else results/."""
    if (location_file := results_directory / LOCATION_FILE).is_file():
        recorded = (results_directory / os.fsdecode(location_file.read_bytes())).resolve()
        if (recorded / DATABASE).is_file():
            return recorded
    parent = Path(os.path.normpath(results_directory.absolute())).parent
    return parent if parent.name == RESULTS.name or (parent / DATABASE).exists() else RESULTS


@dataclass(frozen=True)
class Store:
    uri: str = field(repr=False)
    """It may hold a password."""
    database: Path | None
    """The file, if the store is SQLite."""
    artifacts: Path
    is_external: bool = False
    """Whether MLFLOW_TRACKING_URI names it, in place of the store among the results."""
    log_inputs: bool = False
    """Whether the user has asked that an external store receive data and plug-ins."""

    @classmethod
    def in_folder(cls, root: Path, log_inputs: bool = False) -> Store:
        """The store named by MLFLOW_TRACKING_URI, or else the one in `root`."""
        uri = os.environ.get("MLFLOW_TRACKING_URI")
        if uri and not (uri.startswith(_SQLITE) and "?" not in uri and "%" not in uri):
            return cls(uri, None, root.absolute() / ARTIFACTS, True, log_inputs)
        database = (Path(uri.removeprefix(_SQLITE)) if uri else root / DATABASE).absolute()
        is_external = database.resolve() != (root / DATABASE).resolve()
        artifacts = database.parent / ARTIFACTS
        return cls(_sqlite_uri(database), database, artifacts, is_external, log_inputs)

    @classmethod
    def for_results(cls, results_directory: Path | None, log_inputs: bool = False) -> Store:
        """Return the store of a study, for every command. None is a new directory in results/."""
        root = RESULTS if results_directory is None else _find_store_directory(results_directory)
        return cls.in_folder(root, log_inputs)

    def record_location(self, results_directory: Path) -> None:
        """Let `for_results` find this store from any working directory."""
        if self.database is None or self.is_external:
            return
        location = Path(
            os.path.relpath(self.database.resolve().parent, results_directory.resolve())
        )
        if location != Path(os.pardir):
            write_atomically(results_directory / LOCATION_FILE, os.fsencode(location.as_posix()))

    @property
    def receives_inputs(self) -> bool:
        return self.log_inputs or not self.is_external

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def address(self) -> str:
        """The URI as it may be shown."""
        return self.redacted(self.uri).rstrip("/")

    def redacted(self, text: str) -> str:
        """Without the user and password, which MLflow's messages repeat with the URI."""
        login = re.match(r"[^/]*//([^/]*@)", self.uri)
        return re.sub(r"(?<=://)[^/\s]*@", "", text.replace(login[1], "") if login else text)

    def interface_version(self) -> str:
        """Of the MLflow that shows the store: a server has its own. Such as 3.19, or empty."""
        from mlflow import __version__
        from mlflow.utils.credentials import get_default_host_creds
        from mlflow.utils.rest_utils import http_request

        version = __version__
        if self.is_server:
            response = http_request(get_default_host_creds(self.uri), "/version", "GET")
            version = response.text if response.ok else ""
        return found[0] if (found := re.match(r"\d+\.\d+", version)) else ""

    def artifact_location(self, lineage: str) -> str | None:
        return None if self.database is None else (self.artifacts / lineage).as_uri()

    @contextmanager
    def _editing(self) -> Iterator[sqlite3.Connection]:
        """For the two things that MLflow's API cannot do."""
        assert self.database is not None
        with (
            closing(sqlite3.connect(self.database, timeout=BUSY_SECONDS)) as connection,
            connection,
        ):
            yield connection

    def follow_move(self, experiment: Experiment, lineage: str) -> None:
        """MLflow records where files are by absolute paths."""
        old, new = experiment.artifact_location, self.artifact_location(lineage)
        if new in (None, old):
            return
        values = {"old": old, "new": new, "id": experiment.experiment_id}
        with self._editing() as database:
            database.execute(
                "UPDATE experiments SET artifact_location = :new WHERE experiment_id = :id", values
            )
            database.execute(
                "UPDATE runs SET artifact_uri = replace(artifact_uri, :old, :new) "
                "WHERE experiment_id = :id",
                values,
            )

    def forget(self, run: str, until: int, parameters: Iterable[str]) -> None:
        """Delete parameters, and the metrics stamped up to a time. Later ones are the user's."""
        with self._editing() as database:
            for table in ("metrics", "latest_metrics"):
                database.execute(
                    f"DELETE FROM {table} WHERE run_uuid = ? AND timestamp <= ?", (run, until)
                )
            database.executemany(
                "DELETE FROM params WHERE run_uuid = ? AND key = ?",
                [(run, key) for key in parameters],
            )

    @property
    def is_missing(self) -> bool:
        return self.database is not None and not self.database.exists()

    @staticmethod
    def _lock(database: Path) -> FileLock:
        return FileLock(database.with_name(f".{database.name}.lock"))

    @property
    def is_at_hand(self) -> bool:
        """Whether it is a file that no other process is using just now."""
        with suppress(OSError):
            if self.database is not None:
                with self._lock(self.database).acquire(blocking=False):
                    return True
        return False

    def create(self) -> None:
        with self.client():
            pass

    def _require_plain_login(self) -> None:
        """Otherwise the start of the password is taken for a port, and shown as one."""
        if self.is_server and "@" in self.uri:
            try:
                _ = urlsplit(self.uri).port
            except ValueError:
                advice = "percent-encode any / ? # [ or ] in its password"
                raise ValueError(f"MLFLOW_TRACKING_URI is malformed: {advice}") from None

    @contextmanager
    def client(self) -> Iterator[MlflowClient]:
        """No error that leaves it has the password."""
        self._require_plain_login()
        try:
            with self._exclusive_client() as client:
                yield client
        except Exception as error:
            # MLflow advises an upgrade, also of a store that is too new for it.
            if self.database and "out-of-date database schema" in str(error):
                raise RuntimeError(
                    f"{self.database.name} is another MLflow version's. Delete it to start anew, "
                    f"or if that version was older, run `mlflow db upgrade {self.uri}`"
                ) from None
            if (message := self.redacted(str(error))) == str(error):
                raise
            raise RuntimeError(message) from None

    @contextmanager
    def _exclusive_client(self) -> Iterator[MlflowClient]:
        """One process at a time: MLflow can neither create a store nor an experiment in a race."""
        from mlflow import MlflowClient
        from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

        database = self.database
        if database is not None:
            database.parent.mkdir(parents=True, exist_ok=True)
        with self._lock(database) if database else nullcontext():
            if database is not None and self.is_missing:
                _create(database)
            client = MlflowClient(self.uri)
            if database is not None:
                # MLflow keeps connections and paths, which may lead to what was deleted or moved.
                client._tracking_client.store.engine.dispose()
                _artifact_repos_cache.clear()
            yield client


def _create(database: Path) -> None:
    """Under another name, since a store whose creation is interrupted can never be opened."""
    from mlflow.store.db.utils import _initialize_tables
    from sqlalchemy import NullPool, create_engine, event

    for pattern in (f".{database.name}.*.tmp*", f"{database.name}-journal"):
        for leftover in database.parent.glob(pattern):
            leftover.unlink()
    with replacing(database) as temporary:
        engine = create_engine(_sqlite_uri(temporary), poolclass=NullPool)
        # Hundreds of migrations need not each wait for the disk: the file is synced when whole.
        event.listen(
            engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=OFF")
        )
        _initialize_tables(engine)
