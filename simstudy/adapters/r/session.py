"""An R script, loaded in a process of its own so that two scripts cannot disturb each other."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from simstudy.adapters.r.process import Ended, Process
from simstudy.core import clock, file_log
from simstudy.core.errors import FitWarning, NotApplicable, RunError, StudyError, Undefined
from simstudy.core.files import InputFile

Finder = Callable[[str, Path], InputFile]
"""From what `source` is given, and the folder that it starts at, to the file."""


class RError(Undefined, ValueError):
    """A `ValueError`, as when a library in Python refuses its input."""


@dataclass(frozen=True)
class Script:
    name: str
    file: InputFile
    sourced: tuple[InputFile, ...]
    versions: tuple[tuple[str, str], ...]
    """Of R, and of each package that it loads."""
    function_names: tuple[str, ...]


def file_name(given: str) -> str:
    return PureWindowsPath(given).name


def _raise(reply: dict[str, Any]) -> None:
    message, kinds = " ".join(" ".join(reply["error"]).split()), reply["class"]
    if "not_applicable" in kinds:
        raise NotApplicable(message)
    if "undefined" in kinds:
        raise Undefined(message)
    if "packageNotFoundError" in kinds:
        raise RunError(f"R says: {message}. Install it with install.packages()")
    where = f" in {reply['where'][0]}" if reply["where"] else ""
    raise RError(f"R error{where}: {message}")


class Session:
    def __init__(self, file: InputFile, find: Finder) -> None:
        self.process, self._file, self._find = Process(), file, find
        self._seconds = 0.0
        self.stream: list[int] = []
        """Part of the state in which the last call left R's random numbers."""
        self.loaded = self._exchange({"name": file.name, "text": _code(file)})["value"]

    @property
    def versions(self) -> tuple[tuple[str, str], ...]:
        packages = ((f"R-{name}", version) for name, (version,) in self.loaded["packages"].items())
        return ("R", self.loaded["r"][0]), *sorted(packages)

    def _sourced(self, request: dict[str, Any]) -> dict[str, str]:
        (given,), within = request["source"], Path(request["within"][0] or self._file.path)
        # R starts at the working folder. Failing that, the file that asks is the likeliest place.
        here = Path(*request["folder"] or ())
        is_here = (here / Path(given).expanduser()).is_file() and not request["chdir"][0]
        try:
            file = self._find(given, here if is_here else within.parent)
            return {"path": str(file.path), "text": _code(file)}
        except StudyError as error:
            return {"error": str(error)}

    def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            reply = self.process.ask(request)
            while "source" in reply:
                reply = self.process.ask(self._sourced(reply))
        except BaseException:
            self.process.stop()
            raise
        for path in reply["opened"]["read"]:
            file_log.report_open(path, is_write=False)
        for path in reply["opened"]["written"]:
            file_log.report_open(path, is_write=True)
        if "call" in request:
            clock.charge(reply["seconds"][0] - self._seconds)
        self._seconds, self.stream = float(reply["seconds"][0]), reply["stream"].tolist()
        for message in reply["warnings"] if "call" in request else ():
            warnings.warn(f"R warning: {' '.join(message.split())}", FitWarning, stacklevel=1)
        if "error" in reply:
            _raise(reply)
        return reply

    def _absent_packages(self, name: str, error: RError) -> list[str]:
        """Those that may be why a function failed, as `require` only warns of them."""
        functions, reached, waiting = self.loaded["functions"], set(), [name]
        while waiting:
            reached.add(name := waiting.pop())
            waiting += set(functions[name]["calls"] or ()) - reached
        named = sorted({package for name in reached for package in functions[name]["absent"] or ()})
        return named or (self.loaded["absent"] if "could not find function" in str(error) else [])

    def call(self, request: dict[str, Any]) -> Any:
        try:
            return self._exchange(request)["value"]
        except RError as error:
            if absent := self._absent_packages(request["call"], error):
                raise RunError(f"{error}. Install the R package {absent[0]}") from None
            raise


def _code(file: InputFile) -> str:
    return file.text().replace("\r\n", "\n").replace("\r", "\n")


_sessions: dict[str, tuple[Script, Session]] = {}


def _start(script: Script) -> Session:
    def find(given: str, _: Path) -> InputFile:
        for file in script.sourced:
            if file.name == file_name(given):
                return file
        raise StudyError(f"{given} is not known to the study. Source it at the top of the script")

    try:
        session = Session(script.file, find)
    except (Undefined, NotApplicable, Ended) as error:
        raise RunError(f"{script.file.name} cannot be loaded here: {error}") from None
    here = dict(session.versions)
    for name, version in script.versions:
        if here.get(name) != version:
            raise RunError(f"the study has {name} {version}, and a worker has {here.get(name)}")
    return session


def stop_session(script_name: str) -> None:
    if script_name in _sessions:
        _sessions.pop(script_name)[1].process.stop()


def session_of(script: Script) -> Session:
    """This process's, started on first use."""
    known, session = _sessions.get(script.name, (None, None))
    if session is None or not session.process.stop.alive or known != script:
        stop_session(script.name)
        with clock.loading():
            _sessions[script.name] = script, _start(script)
    return _sessions[script.name][1]


def call(script: Script, request: dict[str, Any]) -> Any:
    try:
        return session_of(script).call(request)
    except Ended:
        pass  # Once is no proof: an earlier call may have damaged the process.
    try:
        return session_of(script).call(request)
    except Ended as ended:
        if ended.was_killed:
            raise RunError("R was killed twice, as it is when memory runs out") from None
        raise RError(f"{ended}, twice") from None
