"""The commands for one's own data: analyze, predict and advise."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from simstudy.analysis.describing.findings import sentence
from simstudy.analysis.input_rows import read_rows
from simstudy.analysis.labeling import labeled_csv, renaming_notes
from simstudy.analysis.options import Options, Reading, checked, label_of
from simstudy.analysis.predicting import assign_rows
from simstudy.analysis.result import LABELS, Analysis
from simstudy.analysis.saved import new_folder, read_saved
from simstudy.cli.terminal import print_table, progress_bar, say, tell
from simstudy.core.component import Settings
from simstudy.core.errors import StudyError
from simstudy.core.files import InputFile
from simstudy.core.wording import counted, option, speaking
from simstudy.report.page.render import REPORT
from simstudy.runner.threads import one_thread
from simstudy.study import yaml_text

MOST_PRINTED_ROWS = 30


def _options[Kind: Settings](kind: type[Kind], arguments: Namespace) -> Kind:
    given = {name: getattr(arguments, name, None) for name in kind.model_fields}
    for name in ("method", "criterion"):
        if (text := given.get(name)) and text.lstrip().startswith("{"):
            given[name] = yaml_text.load(InputFile(Path(f"--{name}"), text.encode()))
    return checked(kind, given)


def _report(findings: list[str], cautions: list[str]) -> None:
    for line in [*findings, *(f"Caution: {caution}" for caution in cautions)]:
        say(line)


def analyze_command(arguments: Namespace) -> int:
    # The matrices are small, so that more threads would only wait for each other.
    with speaking("command"), one_thread():
        options = _options(Options, arguments)
        with new_folder(arguments.out, arguments.file.name, "analysis") as folder:
            analysis = Analysis(read_rows(arguments.file, options), options, "command")
            for note in analysis.notes:
                say(note)
            analysis.write(folder)
    say("")
    _report(analysis.findings, analysis.cautions)
    for name in ("clusters", "profiles", "shares", "rules", "choices", "known"):
        if name in analysis.tables and len(analysis.tables[name].cells) <= MOST_PRINTED_ROWS:
            print_table(analysis.tables[name])
    say(f"\nLabels:  {folder / LABELS}\nReport:  {folder / REPORT}")
    say(f"Predict: simstudy predict {shlex.quote(str(folder))} FILE")
    return 0


def _write_new(path: Path, content: bytes) -> None:
    try:
        stream = path.open("xb")
    except OSError as error:
        raise StudyError(
            f"{path} cannot be made: {error.strerror}. Choose another {option('out')}."
        ) from None
    try:
        with stream:
            stream.write(content)
    except BaseException:
        path.unlink()
        raise


def predict_command(arguments: Namespace) -> int:
    with speaking("command"):
        saved = read_saved(arguments.folder)
        rows, placed = assign_rows(saved, arguments.file, _options(Reading, arguments))
        content = labeled_csv(rows, placed).encode()
        if arguments.out:
            _write_new(arguments.out, content)
        else:
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
    assigned = counted(int((placed.labels >= 0).sum()), "row")
    summary = f"{assigned} assigned, of which {placed.far.sum():,} far from every cluster"
    for note in [*rows.notes, *renaming_notes(rows), summary]:
        tell(sentence(note))
    return 0


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if set(name) & set(',="') else name


def _as_words(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-").replace("plugins", "plugin")
    if name == "show_ids":
        return [flag] if value else []
    if isinstance(value, bool):
        value = "yes" if value else "no"
    items = value if isinstance(value, list) else [value] * (value is not None)
    if isinstance(value, dict):
        items = [
            _quoted(column) + ("" if levels is None else "=" + ",".join(map(_quoted, levels)))
            for column, levels in value.items()
        ]
    elif name in ("columns", "exclude"):
        items = list(map(_quoted, items))
    return [f"{flag}={item}" for item in items]


def _advised_command(arguments: Namespace, options: Options, method: str, criterion: str) -> str:
    """The advised analysis, with the options that the advice was given."""
    kept = {name: getattr(arguments, name) for name in Options.model_fields}
    # The user's own method or criterion is repeated as typed, with its parameters.
    is_own = (method, criterion) == (label_of(options.clusterer), label_of(options.rule))
    if not (is_own or (arguments.method and method == label_of(options.clusterer))):
        kept["method"] = method
    if not (is_own or arguments.k or (arguments.criterion and criterion == label_of(options.rule))):
        kept["criterion"] = criterion
    path = str(arguments.file)
    words = [word for name, value in kept.items() for word in _as_words(name, value)]
    return shlex.join(["simstudy", "analyze", "./" * path.startswith("-") + path, *words])


def advise_command(arguments: Namespace) -> int:
    from simstudy.analysis.advice.advising import AdviceOptions, simulate

    with speaking("command"), progress_bar() as progress:
        options = _options(AdviceOptions, arguments)
        rows = read_rows(arguments.file, options)
        advice = simulate(rows, options, arguments.out, arguments.jobs, progress, "command")
    _report([*advice.notes, "", *advice.findings], advice.cautions)
    for name in ("methods", "advisable"):
        if name in advice.tables:
            print_table(advice.tables[name])
            say(advice.tables[name].caption)
    say(f"\nReport:  {advice.folder / REPORT}\nStudy:   {advice.rerun}")
    say(f"Analyze: {_advised_command(arguments, advice.options, advice.method, advice.criterion)}")
    return 0
