"""Choosing and locking a results folder, and saving the study in it."""

import re
import shutil
import textwrap
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from simstudy.core.component import Component
from simstudy.core.errors import RunError, StudyError
from simstudy.core.files import MEGABYTE, InputFile, write_atomically
from simstudy.reading.copies import with_origin, written
from simstudy.store import staging
from simstudy.store.environment import library_versions
from simstudy.store.extension import differences, work_per_replicate
from simstudy.store.manifest import MANIFEST, Manifest
from simstudy.store.requirements import save_requirements
from simstudy.store.staging import STAGING_NAME
from simstudy.store.staging import STUDY as STUDY
from simstudy.study import yaml_text
from simstudy.study.compose import read_yaml
from simstudy.study.model import Study
from simstudy.study.plugins import module_name, what_to_give

RESULTS = Path("results")
LOCK = ".lock"
LOCATION_FILE = ".mlflow-location"
"""In a results directory that is not beside its MLflow store: the relative path to the store."""
LARGEST_COPIED_INPUT = 50 * MEGABYTE

type Verify = Callable[[Path], list[str]]
"""Returns the reasons why the results in a directory are stale, though its manifest matches."""


class Busy(RunError):
    pass


@dataclass(frozen=True)
class Claim:
    folder: Path
    stored: Manifest | None
    diverted: str | None = None
    """Why the study's own folder could not be used."""
    earlier: tuple[Path, ...] = ()
    """Of a new folder, the others of its name, from which results may be taken."""


def _contents(folder: Path) -> list[Path]:
    paths = folder.iterdir() if folder.is_dir() else ()
    return [
        path
        for path in paths
        if path.name not in (LOCK, LOCATION_FILE) and not path.match(".*.tmp")
    ]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder against other runs. If nothing gets saved, what this made is removed."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise Busy(f"another simstudy is writing to {folder}. Wait for it, or stop it.") from None
    try:
        staging.finish_pending_commit(folder)
        yield
    finally:
        unused = not _contents(folder)
        lock.release()
        with suppress(OSError):
            if unused:
                (folder / LOCK).unlink(missing_ok=True)
                for path in made:
                    path.rmdir()


def _obstacles(folder: Path, wanted: Manifest, replicates: int, verify: Verify) -> list[str]:
    if folder.exists() and not folder.is_dir():
        return ["it is a file"]
    if not _contents(folder):
        return []
    if not (folder / MANIFEST).exists():
        return ["it holds other files"]
    try:
        reasons = differences(Manifest.read(folder), wanted, replicates)
    except RunError as error:
        return [str(error)]
    return reasons or verify(folder)


def _listed(reasons: list[str]) -> str:
    return "; ".join(reasons[:4]) + (f"; and {len(reasons) - 4} more" if len(reasons) > 4 else "")


def _siblings(home: Path) -> list[Path]:
    numbered = re.compile(re.escape(home.name) + r"(-\d+)?")
    return sorted(path for path in _contents(home.parent) if numbered.fullmatch(path.name))


def _candidates(home: Path, find_obstacles: Verify) -> Iterator[Path]:
    """Folders that the study equals or extends, the fullest first; then unused names."""
    usable = [p for p in _siblings(home) if _contents(p) and not find_obstacles(p)]
    yield from sorted(usable, key=lambda path: -_stored_work(Manifest.read(path)))
    yield home
    yield from (home.with_name(f"{home.name}-{number}") for number in count(2))


def _stored_work(manifest: Manifest) -> int:
    return manifest.replicates * work_per_replicate(manifest.ids())


def _lock_if_usable(held: ExitStack, folder: Path, find_obstacles: Verify) -> bool:
    """A run that is just starting has not said which study it is, so this waits to learn that."""
    while not find_obstacles(folder):
        try:
            with ExitStack() as attempt:
                attempt.enter_context(locked(folder))
                if not find_obstacles(folder):
                    held.push(attempt.pop_all())
                    return True
        except Busy:
            if _contents(folder) and not find_obstacles(folder):
                raise
            time.sleep(0.1)
    return False


@contextmanager
def claim(study: Study, wanted: Manifest, out: Path | None, verify: Verify) -> Iterator[Claim]:
    """The locked folder for this study: `out`, or else its own or a sibling under results/."""
    replicates, home = study.header.replicates, out or RESULTS / study.header.name
    find_obstacles = partial(_obstacles, wanted=wanted, replicates=replicates, verify=verify)
    with ExitStack() as held:
        options = [home] if out else _candidates(home, find_obstacles)
        folder = next((f for f in options if _lock_if_usable(held, f, find_obstacles)), None)
        reasons = "" if folder == home else _listed(find_obstacles(home))
        if folder is None:
            raise StudyError(f"{home} cannot take this study: {reasons}. Choose another --out.")
        for leftover in folder.glob("**/.*.tmp"):
            leftover.unlink()
        stored = Manifest.read(folder) if (folder / MANIFEST).exists() else None
        earlier = () if out or stored else tuple(p for p in _siblings(home) if p != folder)
        yield Claim(folder, stored, reasons and f"{home} is another study's: {reasons}.", earlier)


def list_staging_directories(results_directory: Path) -> list[Path]:
    """Return the directories of the unfinished extensions of `results_directory`."""
    paths = _siblings(results_directory / STAGING_NAME)
    return [path for path in paths if (path / MANIFEST).is_file()]


def _is_finished(manifest: Manifest) -> bool:
    return manifest.finished_share == 1 and manifest.before_extension is None


def _may_add_work(claimed: Claim, requested: Manifest, replicates: int) -> bool:
    """Return whether `requested`, with up to `replicates`, asks for more than is stored."""
    stored = claimed.stored
    assert stored is not None
    has_new_variants = any(set(ids) - set(stored.ids()[s]) for s, ids in requested.ids().items())
    if has_new_variants or requested.precision != stored.precision:
        return True
    saved_study = claimed.folder / STUDY
    if (stored.precision or stored.target) and saved_study.is_file():
        # These stop before their limit, which the manifest does not record.
        return bool(replicates != read_yaml(saved_study).get("replicates"))
    return replicates > stored.replicates


@contextmanager
def stage_extension(
    claimed: Claim, requested: Manifest, replicates: int, verify: Verify
) -> Iterator[Claim]:
    """Yield the directory in which to compute `requested`, with up to `replicates`.

    If that extends a finished study, it is a staging directory, which is committed when the block
    succeeds and otherwise kept for the same command to resume. If not, it is `claimed`.
    """
    directory, stored = claimed.folder, claimed.stored
    if not (stored and _is_finished(stored) and _may_add_work(claimed, requested, replicates)):
        yield claimed
        return
    find_obstacles = partial(_obstacles, wanted=requested, replicates=replicates, verify=verify)
    candidates = _candidates(directory / STAGING_NAME, find_obstacles)
    staging_directory = next(path for path in candidates if not find_obstacles(path))
    if not (staging_directory / MANIFEST).exists():
        shutil.rmtree(staging_directory, ignore_errors=True)  # It has at most a lock file.
        staging.create_staging_directory(directory, staging_directory)
    try:
        with locked(staging_directory):
            yield replace(
                claimed, folder=staging_directory, stored=Manifest.read(staging_directory)
            )
    except BaseException:
        if Manifest.read(staging_directory) == stored:
            shutil.rmtree(staging_directory)
        raise
    staging.commit_staging_directory(directory, staging_directory)
    for path in list_staging_directories(directory):
        if not _obstacles(path, requested, requested.replicates, verify):
            with suppress(Busy), locked(path):
                shutil.rmtree(path)


def _copy_name(file: InputFile, is_table: bool, folder: Path, taken: Collection[str]) -> str:
    """The original's name, in a folder of its own if another file has that."""
    own = Path(file.name).name.removesuffix(".gz") or "unpacked"
    own += ".csv" * (is_table and not own.lower().endswith(".csv"))
    path = folder / "inputs" / own
    stored = path.is_file() and with_origin(InputFile(path, path.read_bytes()))
    is_free = f"inputs/{own}" not in taken and (not stored or stored.sha256 == file.sha256)
    digest = re.sub(r"\W", "", file.sha256)[:12]
    return f"inputs/{own}" if is_free else f"inputs/{digest}/{own}"


def save_study(folder: Path, study: Study) -> None:
    """Write study.yaml, its requirements, its plug-ins and what it uses of each input file."""
    tables: dict[str, dict[str, str]] = defaultdict(dict)
    for component in (part for part in study.parts if isinstance(part, Component)):
        for file, key, table in component.tables_to_keep():
            tables[file.sha256][key] = table
    files = {f"plugins/{name}": content for name, content in study.plugins.copies().items()}
    names: dict[tuple[str, str], str] = {}

    def name_file(file: InputFile) -> str:
        if (identity := (file.name, file.sha256)) not in names:
            is_table = file.sha256 in tables
            content = written(file, tables[file.sha256]) if is_table else file.content
            names[identity] = file.path.as_posix()
            if min(len(content), len(file.content)) <= LARGEST_COPIED_INPUT:
                names[identity] = _copy_name(file, is_table, folder, files)
                files[names[identity]] = content
        return names[identity]

    text = yaml_text.dump(study.as_plain(name_file))
    if needs := what_to_give(given.path for given in study.plugins.given):
        text = "".join(f"# {line}\n" for line in textwrap.wrap(f"This study {needs}", 98)) + text
    for name, content in files.items():
        write_atomically(folder / name, content)
    write_atomically(folder / STUDY, text)
    save_requirements(folder, library_versions(study))


def saved_plugins(folder: Path, manifest: Manifest) -> list[Path]:
    """The copies that `--plugin` must name; they import the other modules beside them."""
    copies = (path for path in (folder / "plugins").glob("*") if path.is_file())
    return sorted(path for path in copies if module_name(path) in manifest.plugins)


def saved_inputs(folder: Path, manifest: Manifest) -> list[Path]:
    """The copies that study.yaml names. Format 1's are whole files, and are left out."""
    if manifest.format_version == 1 or not (folder / STUDY).is_file():
        return []
    named = {getattr(token, "value", "") for token in yaml.scan((folder / STUDY).read_bytes())}
    return [p for p in folder.glob("inputs/**/*") if p.relative_to(folder).as_posix() in named]
