"""One thread in each numerical library, because the last digits depend on their number."""

import sys
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


@lru_cache(maxsize=1)
def _libraries(modules_imported: int) -> Any:
    """Finding them takes milliseconds, and only an import brings more."""
    return ThreadpoolController()


def one_thread() -> Any:
    return _libraries(len(sys.modules)).limit(limits=1)
