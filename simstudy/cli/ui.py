"""The `ui` command."""

import sys
import webbrowser
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from simstudy.api.results import read_results
from simstudy.cli.terminal import say, tell
from simstudy.core.errors import RunError, StudyError, first_line
from simstudy.report.page.render import REPORT
from simstudy.store.folder import RESULTS
from simstudy.store.manifest import MANIFEST, Manifest
from simstudy.tracking import log, server
from simstudy.tracking.store import Store


def _up_to_date(store: Store, folder: Path) -> log.Logged:
    """The folder's record, logged again if it is missing, stale, or was made before a move."""
    try:
        return log.find(store, folder, Manifest.read(folder)) or log.log(
            store, folder, read_results(folder).summaries, restore=False
        )
    except RunError, StudyError:
        raise
    except Exception as error:
        raise RunError(f"MLflow cannot be used: {first_line(error)}") from None


def _print_links(records: dict[Path, log.Logged], base: str) -> str:
    for folder, record in records.items():
        say(folder.resolve().name)
        for title, link in record.links.items():
            say(f"  {title}: {base}/{link}")
        if not (folder / REPORT).exists():
            tell(f"note: {folder} has no report. `simstudy report {folder}` writes it.")
    newest = next(iter(records.values()))
    tell(newest.advice)
    return f"{base}/{next(iter(newest.links.values()))}"


def ui_command(arguments: Namespace) -> int:
    root = arguments.folder or RESULTS
    if (root / MANIFEST).exists():
        folders = [root]
    else:
        newest_first = sorted(root.glob(f"*/{MANIFEST}"), key=lambda path: -path.stat().st_mtime)
        folders = [path.parent for path in newest_first]
    if not folders:
        raise StudyError(f"there are no results in {root}. Try `simstudy run quickstart` first.")
    store = Store.for_results(folders[0], arguments.log_inputs)
    port = None if store.is_server else server.free_port(arguments.port)
    records = {}
    for folder in folders:
        try:
            records[folder] = _up_to_date(store, folder)
        except RunError as error:
            if folder == folders[-1] and not records:
                raise
            tell(f"note: {folder} is left out: {error}")
    if port is None:
        _print_links(records, store.address)
        return 0
    tell("Starting MLflow...")
    with suppress(KeyboardInterrupt), server.serving(store, port) as process:
        first = _print_links(records, f"http://{server.HOST}:{port}")
        tell("Press Ctrl-C to stop.")
        if sys.stdout.isatty():
            webbrowser.open(first)
        if process.wait():
            raise RunError("the MLflow server stopped.")
    return 0
