"""Arguments and exit status. Nothing heavy is imported until a command needs it."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from simstudy import __version__
from simstudy.cli import own_data_arguments
from simstudy.core import compiling
from simstudy.core.collector import collect_rarely
from simstudy.core.errors import RunError, StudyError, stop_if_interrupted
from simstudy.core.streams import ignore_broken_pipes

EXAMPLES = """examples:
  simstudy run quickstart
  simstudy run quickstart replicates=200 'methods=[ward,k_means]' methods.k_means.starts=1,10
  simstudy table results/quickstart --rows clusters --columns method
  simstudy ui
  simstudy analyze measurements.csv

exit status: 0 done; 2 a mistake in the study or its input; 1 anything else"""


def _jobs(text: str) -> int:
    if not text.removeprefix("-").isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("must be a number of workers, or -1 for one per core")
    return int(text)


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="simstudy",
        description="Monte Carlo studies of clustering methods and validity criteria.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"simstudy {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands = {
        name: subparsers.add_parser(name, help=purpose, description=purpose)
        for name, purpose in {
            "run": "run a study, or resume or extend it",
            "plan": "show the resolved study, its size and its likely cost",
            "reproduce": "run a saved study afresh and compare the numbers",
            "report": "rebuild the summaries, the report and the MLflow record",
            "table": "print a table of any value by any factors",
            "plot": "draw any value against any factor",
            "compare": "say how two studies differ in design and results",
            "replay": "rebuild one data set and fit, and let any exception surface",
            "check": "test a plug-in's components against the contracts of their roles",
            "ui": "open the MLflow UI on the comparison of methods",
            "list": "list the studies and components, or one's parameters",
            **own_data_arguments.PURPOSES,
        }.items()
    }

    def add(names: str, *flags: str, **settings: Any) -> None:
        for name in names.split():
            commands[name].add_argument(*flags, **settings)

    add("run plan", "study", metavar="STUDY", help="a shipped study, or a YAML file")
    add(
        "run plan",
        "overrides",
        metavar="OVERRIDE",
        nargs="*",
        default=[],
        help="as in replicates=30 or data.milligan.clusters=2,3,4",
    )
    add("run plan", "--multirun", "-m", action="store_true", help="is implied")
    add("run plan", "--cfg", "-c", choices=["job"], help="print the study, and stop")
    add(
        "reproduce report replay table plot",
        "folder",
        metavar="DIR",
        type=Path,
        help="a results folder",
    )
    add("run", "--out", metavar="DIR", type=Path, help="default: results/<name>")
    add("run plan reproduce advise", "--jobs", metavar="N", type=_jobs, help="default: all cores")
    add("run", "--scheduler", metavar="ADDRESS", help="compute on the Dask cluster at this address")
    add(
        "run plan reproduce replay list",
        "--plugin",
        metavar="FILE",
        action="append",
        default=[],
        help="a Python or R file of your own components",
    )
    add("run report", "--no-mlflow", action="store_true", help="do not log to MLflow")
    add(
        "run report ui",
        "--log-inputs",
        action="store_true",
        help="send the data and plug-ins to the store at MLFLOW_TRACKING_URI too",
    )
    for option in ("data", "perturbation", "method"):
        add("replay", f"--{option}", metavar="NAME", help="as the report names it")
    add("replay", "--replicate", metavar="N", type=int, default=0, help="from 0")
    add("replay", "--out", metavar="DIR", type=Path, help="default: DIR/replay")
    add(
        "ui",
        "folder",
        metavar="DIR",
        type=Path,
        nargs="?",
        help="a study's folder, or one that holds several (default: results)",
    )
    add("ui", "--port", metavar="N", type=int, help="default: the first free from 5000")
    add("table plot", "name", metavar="NAME", nargs="?", help="one that is in DIR/paper")
    for names, option, metavar, purpose in (
        ("table", "rows", "FACTORS", "as in clusters,method"),
        ("table", "columns", "FACTORS", "as in criterion"),
        ("plot", "x", "FACTOR", "what runs along the horizontal axis"),
        ("plot", "lines", "FACTORS", "a line for each of their levels"),
        ("plot", "panels", "FACTORS", "a panel for each of their levels"),
        (
            "table plot",
            "value",
            "VALUE",
            "a score, SCORE_at_choice, hit_rate, rejection_rate, time",
        ),
        ("table plot", "where", "FACTOR=LEVELS", "as in method=ward,average; may be repeated"),
    ):
        add(names, f"--{option}", metavar=metavar, action="append", default=[], help=purpose)
    add("table plot", "--title", metavar="TEXT", default="", help="default: what it shows")
    add("compare", "folders", metavar="DIR", type=Path, nargs=2, help="two results folders")
    add(
        "table compare",
        "--format",
        type=str.lower,
        choices=["text", "csv", "markdown", "latex"],
        default="text",
    )
    add("plot", "--out", metavar="FILE", type=Path, required=True, help="a .pdf, .svg or .png")
    add("list", "name", metavar="NAME", nargs="?", help="a component, study, set or section")
    add("check", "file", metavar="FILE", type=Path, help="a Python or R plug-in")
    add(
        "check",
        "choices",
        metavar="NAME[.PARAMETER=VALUE]",
        nargs="*",
        help="check only these, with these parameters (default: all)",
    )
    own_data_arguments.add_arguments(commands)
    return parser, commands


def _parse(words: Sequence[str]) -> tuple[str, argparse.Namespace]:
    parser, commands = _parsers()
    if not words or words[0] not in commands:
        parser.parse_args(words or ["--help"])
    # Intermixed, so that overrides may follow options.
    return words[0], commands[words[0]].parse_intermixed_args(words[1:])


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    ignore_broken_pipes()
    # Commands compute on one thread, and the others would spin on the cores that workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_rarely()
    with compiling.announced():
        status = execute(sys.argv[1:])
    gc.freeze()
    return status


def _in_words(error: OSError | MemoryError) -> str:
    if isinstance(error, MemoryError):
        return "the machine ran out of memory"
    return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}"


@contextmanager
def _workers(jobs: int | None) -> Iterator[None]:
    """They load their code while this process loads its own."""
    from simstudy.runner import workers

    try:
        workers.start(jobs)
        yield
    finally:
        workers.stop()


def execute(words: Sequence[str]) -> int:
    command, arguments = _parse(words)
    command = "plan" if getattr(arguments, "cfg", None) else command
    modules = {"list": "listing", "plan": "plan", "ui": "ui", "compare": "comparing"}
    modules |= dict.fromkeys(["table", "plot"], "slicing")
    modules |= dict.fromkeys(own_data_arguments.PURPOSES, "own_data")
    module = modules.get(command, "commands")
    computes = command in ("run", "reproduce") and not getattr(arguments, "scheduler", None)
    try:
        try:
            with _workers(arguments.jobs) if computes else nullcontext():
                act = getattr(import_module(f"simstudy.cli.{module}"), f"{command}_command")
                return int(act(arguments))
        except SystemError as error:
            stop_if_interrupted(error)
            raise
    except (StudyError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, StudyError) else 1
    except (OSError, MemoryError) as error:
        if command == "replay":
            raise
        resume = " What finished is saved; the same command resumes." * (command == "run")
        print(f"error: {_in_words(error)}.{resume}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Stopped." + " The same command resumes." * (command == "run"), file=sys.stderr)
    return 1
