"""Reading users' files and writing ours."""

import gzip
import hashlib
import io
import json
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from simstudy.core.errors import StudyError

MEGABYTE = 1_000_000


def _unpacked(content: bytes, path: Path, limit: int) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise StudyError(f"{path} is a damaged gzip file: {error}.") from None
    if len(content) > limit:
        raise StudyError(f"{path} unpacks to more than the limit of {limit / MEGABYTE:g} MB.")
    return content


@dataclass(frozen=True)
class InputFile:
    """A user's file, read once so that an edit during a run cannot reach the results.

    A gzip file is held unpacked, and so has the digest of what is in it.
    """

    path: Path = field(compare=False)
    content: bytes = field(repr=False)
    origin: tuple[str, str] | None = None
    """The name and SHA-256 of the file that this one stands for."""

    @classmethod
    def read(cls, path: Path, limit: int) -> InputFile:
        try:
            if not path.is_file():
                reason = "is not a file" if path.exists() else "does not exist"
                raise StudyError(f"{path} {reason}.")
            if path.stat().st_size > limit:
                raise StudyError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB.")
            content = _unpacked(path.read_bytes(), path, limit)
            return cls(Path(os.path.normpath(path.absolute())), content)
        except OSError as error:
            raise StudyError(f"{path} cannot be read: {error.strerror}.") from None

    @property
    def name(self) -> str:
        return self.origin[0] if self.origin else self.path.name

    @cached_property
    def sha256(self) -> str:
        return self.origin[1] if self.origin else hashlib.sha256(self.content).hexdigest()

    def text(self) -> str:
        from bs4 import UnicodeDammit

        encodings = [json.detect_encoding(self.content), "cp1252"]
        text = UnicodeDammit(self.content, user_encodings=encodings).unicode_markup
        if text is None or "\0" in text:
            raise StudyError(f"{self.path} is not a text file. Save it as UTF-8 text.")
        return text


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path`, whole, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        with temporary.open("r+b") as stream:
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    encoded = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.read_bytes() == encoded:
        return
    with replacing(path) as temporary:
        temporary.write_bytes(encoded)
