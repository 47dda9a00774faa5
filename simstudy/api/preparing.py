"""Getting ready to publish a study, while other processes compute it."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from simstudy.tracking.store import Store

FOR_RENDERING = (
    "simstudy.report.plotting.drawing", "matplotlib.backends.backend_pdf",
    "matplotlib.backends.backend_svg",
)  # fmt: skip
FOR_THE_REPORT = (
    "simstudy.report.figures.requested", "simstudy.report.figures.summaries", "jinja2",
    *FOR_RENDERING,
)  # fmt: skip
# A worker waits for its next chunk until this thread lets the others run.
SWITCH_SECONDS = 0.0002


@contextmanager
def preparing(report: bool, store: Store | None) -> Iterator[Callable[[], None]]:
    """Load the libraries in a thread. Calling what this gives lets it create the store, too.

    Whatever goes wrong there will go wrong again where it can be reported.
    """
    modules = FOR_THE_REPORT * report + ("simstudy.tracking.log",) * bool(store)
    may_go_on, abandoned, usual = threading.Event(), threading.Event(), sys.getswitchinterval()

    def prepare() -> None:
        with suppress(Exception):
            for name in modules:
                if not abandoned.is_set():
                    import_module(name)
            may_go_on.wait()
            if store and store.is_missing and not abandoned.is_set():
                store.create()
        sys.setswitchinterval(usual)

    thread = threading.Thread(target=prepare, daemon=True)
    sys.setswitchinterval(SWITCH_SECONDS)
    thread.start()
    try:
        yield may_go_on.set
    except BaseException:
        abandoned.set()
        raise
    finally:
        may_go_on.set()
        thread.join()
