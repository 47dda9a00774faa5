"""The files that the user's code reads, observed through Python's audit events and R's reports."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from simstudy.core.files import file_digest
from simstudy.core.library_paths import is_library_path

MISSING = "missing"
"""The digest of a path at which there is no readable file."""
MODIFIED = "modified"
"""The digest of a file that was read in more than one version. No file has it."""

# Package metadata, Numba's cache and the standard library's archive are not inputs.
_IGNORED_PATTERNS = ("*.dist-info/*", "*.egg-info/*", "*.nbi", "*.nbc", "lib/python3*.zip")
_IGNORED_DIRECTORIES = (Path("/dev"), Path("/proc"), Path("/sys"), Path(__file__).parent.parent)

type _Stamp = tuple[int, int, int] | None

_active_logs: list[FileLog] = []


def _get_stamp(path: str) -> _Stamp:
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def compute_digest(path: str) -> str:
    """Return the SHA-256 of the file at `path`, or `MISSING`."""
    with suppress(OSError):
        if Path(path).is_file():  # Reading a named pipe would block.
            return file_digest(Path(path))
    return MISSING


def merge_digests(*mappings: Mapping[str, str]) -> dict[str, str]:
    """Merge digests by path. A path on which `mappings` disagree gets `MODIFIED`."""
    merged: dict[str, str] = {}
    for mapping in mappings:
        for path, digest in mapping.items():
            merged[path] = digest if merged.get(path, digest) == digest else MODIFIED
    return dict(sorted(merged.items()))


def _is_user_file(path: Path) -> bool:
    return not (
        any(map(path.match, _IGNORED_PATTERNS))
        or any(map(path.is_relative_to, _IGNORED_DIRECTORIES))
        or is_library_path(path)
        or (path.exists() and not path.is_file())
    )


class FileLog:
    """The user's files that were read while it recorded. What the code itself wrote is no input."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._unhashed: dict[str, _Stamp] = {}
        self._hashed: dict[str, tuple[_Stamp, str]] = {}
        self._ignored: set[str] = set()

    @contextmanager
    def record(self) -> Iterator[None]:
        _install_audit_hook()
        _active_logs.append(self)
        try:
            yield
        finally:
            _active_logs.remove(self)

    def add(self, path: str, is_write: bool) -> None:
        """Hashing is deferred, so that it is not part of a fit's time."""
        if is_write:
            self._ignored.add(path)
        elif path not in self._ignored and path not in self._unhashed:
            stamp = _get_stamp(path)
            if path not in self._hashed or self._hashed[path][0] != stamp:
                self._unhashed[path] = stamp

    def _hash_new_files(self) -> None:
        for path, stamp in self._unhashed.copy().items():
            is_temporary = stamp is not None and not os.path.lexists(path)
            if is_temporary or path in self._ignored or not _is_user_file(Path(path)):
                self._ignored.add(path)
            else:
                digest = compute_digest(path)
                earlier_digest = self._hashed.get(path, (stamp, digest))[1]
                is_stable = _get_stamp(path) == stamp and digest == earlier_digest
                self._hashed[path] = stamp, digest if is_stable else MODIFIED
            del self._unhashed[path]

    def get_digests(self) -> dict[str, str]:
        """Return each file's digest by its path, which is relative inside the working directory."""
        self._hash_new_files()
        prefix = f"{Path.cwd()}{os.sep}"
        return {
            path.removeprefix(prefix): digest
            for path, (_, digest) in self._hashed.items()
            if path not in self._ignored
        }

    def has_changed(self) -> bool:
        """Return whether a file now differs from the version that was read."""
        return any(compute_digest(path) != digest for path, digest in self.get_digests().items())


def report_open(path: str, is_write: bool) -> None:
    """Add `path` to each log that is recording. Cached bytecode stands for its source file."""
    if path.endswith(".pyc"):
        if is_write:
            return
        with suppress(ValueError):
            path = source_from_cache(path)
    for log in _active_logs:
        log.add(str(Path(path).absolute()), is_write)


def _handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _active_logs:
        return
    match event, arguments:
        case "open", (path, _, flags) if not isinstance(path, int):
            # Tracebacks and warnings read source files through `tokenize`, only to display them.
            caller = sys._getframe().f_back
            if caller is None or caller.f_globals.get("__name__") != "tokenize":
                report_open(os.fsdecode(path), is_write=bool(flags & (os.O_WRONLY | os.O_RDWR)))
        case "os.rename", (_, destination, *_):
            report_open(os.fsdecode(destination), is_write=True)
        # Compiled code is loaded without an `open` event.
        case ("import", (_, path, *_)) | ("ctypes.dlopen", (path,)):
            if path and os.sep in os.fsdecode(path):
                report_open(os.fsdecode(path), is_write=False)


@cache
def _install_audit_hook() -> None:
    sys.addaudithook(_handle_audit_event)
