"""The saved analysis: versioned JSON in a folder that nothing else may be overwritten in."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simstudy import __version__
from simstudy.analysis.model import SavedModel
from simstudy.core.component import Settings
from simstudy.core.errors import StudyError
from simstudy.core.files import MEGABYTE, InputFile
from simstudy.core.wording import option
from simstudy.store.folder import LOCK, RESULTS, Busy, locked

SAVED = "analysis.json"
FORMAT, VERSION = "simstudy analysis", 3
_FIRST_VERSIONS = dict.fromkeys(("degrees_of_freedom", "exponent", "patches"), 2)
_FIRST_VERSIONS |= dict.fromkeys(("scales", "variances", "ranges"), 3)
LARGEST_SAVED = 500 * MEGABYTE


class Saved(Settings):
    model: SavedModel
    missing: tuple[str, ...] = ()
    """The user's marks of a missing value, which new rows are likely to use too."""


def as_json(saved: Saved, record: dict[str, Any]) -> str:
    """`record` says how the analysis was made. Nothing reads it back."""
    body = {"model": saved.model.model_dump(mode="json", exclude_defaults=True)}
    body |= saved.model_dump(mode="json", exclude={"model"})
    # The earliest version that can hold it, so that a colleague need not upgrade without cause.
    version = max(_FIRST_VERSIONS.get(key, 1) for key in body["model"])
    head = {"format": FORMAT, "version": version, "simstudy": __version__, "record": record}
    return json.dumps(head | body, indent=1, ensure_ascii=False, default=str) + "\n"


def read_saved(folder: Path) -> Saved:
    path = folder if folder.name == SAVED else folder / SAVED
    if not path.is_file():
        raise StudyError(f"{folder} holds no saved analysis. `simstudy analyze` writes one.")
    try:
        content = json.loads(InputFile.read(path, LARGEST_SAVED).content)
    except ValueError, RecursionError:
        raise StudyError(f"{path} is damaged: it is not JSON.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise StudyError(f"{path} is not a saved analysis.")
    if content.get("version") not in range(1, VERSION + 1):
        raise StudyError(
            f"{path} is in version {content.get('version')} of the format, and this simstudy "
            f"reads up to version {VERSION}. Upgrade simstudy."
        )
    try:
        return Saved.model_validate({k: content[k] for k in Saved.model_fields if k in content})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place, reason = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
        raise StudyError(f"{path} is damaged at {place}: {reason}.") from None


def _is_free(folder: Path) -> bool:
    return not folder.exists() or (
        folder.is_dir() and all(path.name == LOCK for path in folder.iterdir())
    )


@contextmanager
def new_folder(out: str | os.PathLike[str] | None, source: str | None, kind: str) -> Iterator[Path]:
    """`out` if it is new or empty, or else the first free name under results/; held meanwhile."""
    stem = Path(source or "data").stem
    name = re.sub(r"[^\w.-]+", "_", stem)[:60].lstrip(".-") + f"-{kind}"
    numbered = (RESULTS / (name if i == 1 else f"{name}-{i}") for i in count(1))
    for folder in numbered if out is None else [Path(out)]:
        with ExitStack() as held:
            try:
                if _is_free(folder):
                    held.enter_context(locked(folder))
            except Busy:
                continue
            except OSError as error:
                raise StudyError(f"{folder} cannot be made: {error.strerror}.") from None
            if _is_free(folder):
                yield folder
                return
    raise StudyError(
        f"{out} is in use, and nothing is ever overwritten. Choose another {option('out')}."
    )
