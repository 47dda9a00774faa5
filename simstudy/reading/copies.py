"""What a study computes on, as the file that its results keep in place of the user's.

It is CSV. A first comment names the original, whose digest still makes the seeds. Each way in which
the study reads that file then has a comment and a table.
"""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode

import numpy as np

from simstudy.core.errors import StudyError, Undefined
from simstudy.core.files import InputFile
from simstudy.core.values.data import Data
from simstudy.core.values.dna import as_letters
from simstudy.core.values.sample import Sample
from simstudy.core.values.scales import Scale

_OPENING, _READING = "# simstudy copy ", "# reading "
# A spreadsheet would run some of these as a formula, and a reader would skip a comment.
_ESCAPED = ("=", "+", "-", "@", "#", "'")


def _text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_ESCAPED) else cell


def _checksum(body: bytes) -> str:
    return hashlib.sha256(body.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _split(file: InputFile) -> tuple[dict[str, str], bytes]:
    first, _, body = file.content.partition(b"\n")
    return dict(parse_qsl(first[len(_OPENING) :].decode("ascii", "replace").strip())), body


def is_copy(file: InputFile) -> bool:
    return file.content.startswith(_OPENING.encode())


def with_origin(file: InputFile) -> InputFile:
    """An intact copy stands for its original. One that was edited is just another file."""
    if not is_copy(file):
        return file
    said, body = _split(file)
    intact = said.get("check") == _checksum(body) and said.keys() >= {"of", "sha256"}
    return replace(file, origin=(said["of"], said["sha256"])) if intact else file


def _cells(values: Sequence[float], scale: Scale) -> list[object]:
    return [
        "" if np.isnan(value) else _text(scale.levels[int(value)]) if scale.is_category else value
        for value in values
    ]


def _values(cells: Sequence[str], scale: Scale) -> list[float]:
    places = {level: float(place) for place, level in enumerate(scale.levels)}
    return [(places[c] if scale.is_category else float(c)) if c else np.nan for c in cells]


def table_of(sample: Sample, with_names: bool) -> str:
    """A line that says what the columns are, and then the columns."""
    data = sample.data
    columns: list[Iterable[object]]
    scales = ""
    if data.has_sequences:
        kind, headings, columns = "sequences", ["sequence"], [as_letters(data.sequences)]
    elif data.has_features:
        kind, headings, columns = "features", list(data.variables), data.features.T.tolist()
    elif data.has_values:
        kind, headings, scales = "records", list(data.variables), f"; {json.dumps(data.scales)}"
        columns = list(map(_cells, data.values.T.tolist(), data.scales))
    else:
        kind, headings, columns = "distances", list(data.names), data.distances.tolist()
    extras: dict[str, Iterable[object]] = {}
    if with_names:
        extras["name"] = map(_text, data.names)
    if data.has_response:
        extras["response"] = data.response.tolist()
    if sample.labels is not None:
        extras["label"] = sample.labels.tolist()
    writer = csv.writer(stream := io.StringIO(), lineterminator="\n")
    writer.writerows([map(_text, [*headings, *extras]), *zip(*columns, *extras.values())])
    return f"{' '.join([kind, *extras])}{scales}\n{stream.getvalue()}"


def written(file: InputFile, tables: Mapping[str, str]) -> bytes:
    """`tables` has a `table_of` for each reading of the file, by a key of its options."""
    body = "".join(f"{_READING}{key} {table}" for key, table in sorted(tables.items())).encode()
    said = urlencode({"of": file.name, "sha256": file.sha256, "check": _checksum(body)})
    return f"{_OPENING}{said}\n".encode() + body


def _sample(kind: str, extras: list[str], scales: str, rows: list[list[str]]) -> Sample:
    headings, *body = ([cell.removeprefix("'") for cell in row] for row in rows)
    width, columns = len(headings) - len(extras), list(zip(*body, strict=True))
    more = dict(zip(extras, columns[width:], strict=True))
    names, response = (
        more.get("name"),
        np.array(more["response"], float) if "response" in more else None,
    )
    if kind == "sequences":
        data = Data(sequences=columns[0], names=names)
    elif kind == "distances":
        data = Data(distances=np.array(columns[:width], float), names=names)
    elif kind == "records":
        known = [Scale(kind, tuple(levels)) for kind, levels in json.loads(scales)]
        values = np.array([_values(*pair) for pair in zip(columns[:width], known, strict=True)]).T
        data = Data(
            values, scales=known, response=response, names=names, variables=headings[:width]
        )
    else:
        features = np.array(columns[:width], float).T
        data = Data(features, response=response, names=names, variables=headings[:width])
    return Sample(data, np.array(more["label"], np.int64) if "label" in more else None)


def read_copy(file: InputFile, key: str) -> Sample:
    text = _split(file)[1].decode(errors="replace").replace("\r\n", "\n")
    _, found, rest = f"\n{text}".partition(f"\n{_READING}{key} ")
    if not found:
        raise StudyError(
            f"{file.path} holds only what its study computed on. To read the data in another "
            "way, set `path` to the original file."
        )
    parts, _, table = rest.partition(f"\n{_READING}")[0].partition("\n")
    csv.field_size_limit(max(csv.field_size_limit(), len(table)))  # A sequence is one long cell.
    try:
        parts, _, scales = parts.partition("; ")
        kind, *extras = parts.split()
        return _sample(kind, extras, scales, list(filter(None, csv.reader(io.StringIO(table)))))
    except ValueError, LookupError, TypeError, csv.Error, Undefined:
        raise StudyError(f"{file.path} is damaged. Set `path` to the original file.") from None
