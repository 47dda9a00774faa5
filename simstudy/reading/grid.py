"""A table in any format as named columns of cells: where its header is, and its rows."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from simstudy.core.errors import StudyError
from simstudy.core.files import InputFile
from simstudy.core.paths import fold
from simstudy.core.values.scales import Scale
from simstudy.core.wording import option
from simstudy.reading import arff, typed, workbook
from simstudy.reading.delimited import SAMPLED_ROWS, Row, is_comment, read_delimited, usual_width
from simstudy.reading.numbers import is_decorated_number, is_missing, is_number

if TYPE_CHECKING:
    import pandas as pd

_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£]|-+|°[CF]?|[kcmnµμ]?[gmsl](/\w+|[23²³])?|min|h|years?|ppm")


@dataclass(frozen=True)
class Grid:
    source: str
    delimiter: str
    """Empty unless the source is delimited text."""
    names: list[str]
    """Empty for a column that the header leaves unnamed."""
    columns: Sequence[Sequence[str]]
    lines: list[int]
    notes: list[str]
    roles: dict[str, str] = field(default_factory=dict)
    """Why a column is no measurement, where the format says so."""
    declared: dict[str, Scale] = field(default_factory=dict)
    """The levels of each column for which the file gives them in an order."""

    def place(self, row: int) -> str:
        return f"{'line' if self.delimiter else 'row'} {self.lines[row]}"


def _numeric_columns(sample: list[list[str]], width: int) -> list[int]:
    return [
        j
        for j in range(width)
        if 2 * sum(is_decorated_number(cells[j]) for cells in sample)
        >= max(sum(not is_missing(cells[j]) for cells in sample), 1)
    ]


def _first_data_row(rows: list[Row], sample: list[list[str]], numeric: list[int]) -> int:
    """The first row with numbers, or marks of missing values, where most rows have numbers."""
    # Dashes in one row alone are a rule or a row of units, and not missing values.
    dashes_are_gaps = sum("-" in cells for cells in sample) > 1
    for place, (_, cells) in enumerate(rows if numeric else ()):
        if set(cells) <= {"", "-"} and not dashes_are_gaps:
            continue
        values = [cells[j] for j in numeric if j < len(cells)]
        if any(map(is_decorated_number, values)) and 2 * sum(map(bool, cells)) > len(numeric):
            return place
        if any(values) and all(map(is_missing, values)):
            return place
    return 1


def _could_be_numbered_header(row: Row, below: list[Row]) -> bool:
    """Whether the row's numbers run like years, positions, or times above measurements."""
    first = list(filter(is_number, row.cells))
    if len(first) < 2 or not all(cell.isdecimal() for cell in first):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(first)}
    values = [cell for other in below[:20] for cell in other.cells if is_number(cell)]
    fractional = 2 * sum(not cell.lstrip("-").isdecimal() for cell in values) > len(values)
    return min(steps) > 0 and (len(steps) == 1 or fractional or all(len(c) == 4 for c in first))


def _filled(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell]


def _holds_units(row: Row) -> bool:
    cells = _filled(row)
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def _split_header(
    rows: list[Row], width: int, header: bool | None, source: str
) -> tuple[list[Row], Row | None, list[Row]]:
    """The rows to skip, the header if there is one, and the data."""
    sample = [row.cells for row in rows[:SAMPLED_ROWS] if len(row.cells) == width]
    numeric = _numeric_columns(sample, width)
    start = _first_data_row(rows, sample, numeric)
    filled = max(len(_filled(row)) for row in rows[:SAMPLED_ROWS])
    if header is False and not numeric:  # Nothing tells a title from an object of words.
        return [], None, rows
    # The header is the last full row above the data; anything shorter above it is a title.
    full = [i for i in range(start) if len(_filled(rows[i])) > (filled > 2) * filled // 2]
    # An object without measurements is full of text too, but names none of their columns.
    full = [i for i in full if any(any(rows[i].cells[j : j + 1]) for j in numeric)] or full
    # Of two columns, a lone number below a whole header is an object with a missing value.
    while full[1:] and len(cells := _filled(rows[full[-1]])) == 1 and is_decorated_number(cells[0]):
        if all(len(_filled(rows[i])) == 1 for i in full):
            break
        full.pop()
    if full and header is not False:
        last, above = rows[start - 1], rows[start - 2]
        if start - 2 in full and len(_filled(above)) >= len(_filled(last)):
            if _holds_units(last):
                return [*rows[: start - 2], last], above, rows[start:]
            # Names do not repeat, but a word for a missing value does.
            if start - 1 in full and len(set(_filled(last))) < len(_filled(last)):
                full.pop()
        return rows[: full[-1]], rows[full[-1]], rows[full[-1] + 1 :]
    if header:
        return rows[:start], rows[start], rows[start + 1 :]
    unlike = any(
        not (is_number(cell) or is_missing(cell)) and is_number(below)
        for cell, below in zip(rows[start].cells, rows[-1].cells)
    )
    if header is None and (unlike or _could_be_numbered_header(rows[start], rows[start + 1 :])):
        raise StudyError(
            f"{source}, line {rows[start].line}: this row could be the header or the first object. "
            f"Set {option('header', True)} or {option('header', False)}."
        )
    return rows[:start], None, rows[start:]


def _holds(row: Row | None, headings: Sequence[str]) -> bool:
    return row is not None and set(map(fold, headings)) <= set(map(fold, row.cells))


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and not cell.isdecimal()


def _lines_note(rows: list[Row], what: str) -> list[str]:
    lines = [str(row.line) for row in rows[:8]] + ["..."] * (len(rows) > 8)
    if len(lines) == 1:
        return [f"line {lines[0]} is {what} and is skipped"]
    return [f"lines {', '.join(lines)} are {what} and are skipped"] if lines else []


def _without_footer(body: list[Row], columns: int) -> tuple[list[Row], list[Row]]:
    """The data, and the remarks under them: one cell of text each, as in 'Source: ...'."""
    end = len(body)
    while end > 1 and columns > 1 and _filled(body[end - 1]) == body[end - 1].cells[:1]:
        remark, parted = body[end - 1].cells[0], body[end - 1].line > body[end - 2].line + 1
        if is_number(remark) or not (parted or ": " in remark or remark.count(" ") > 3):
            break
        end -= 1
    return body[:end], body[end:]


def _arranged(
    rows: list[Row], source: str, delimiter: str, notes: list[str], headings: Sequence[str],
    header: bool | None,
) -> Grid:  # fmt: skip
    comments = [row for row in rows if is_comment(row.cells)]
    rows = [row for row in rows if not is_comment(row.cells)] if comments else rows
    if len(rows) < 2:
        raise StudyError(f"{source} has no rows of data.")
    width = usual_width(rows)
    titles, head, body = _split_header(rows, width, header, source)
    if headings and header is not False and not _holds(head, headings):
        # Numbers show where the data start, but a row of categories may have none.
        for i in [i for i, row in enumerate(rows[:SAMPLED_ROWS]) if _holds(row, headings)][:1]:
            titles, head, body = rows[:i], rows[i], rows[i + 1 :]
    if not body:
        raise StudyError(f"{source} has no rows of data.")

    names = list(head.cells) if head else [""] * width
    body, footer = _without_footer(body, len(_filled(head or body[0])))
    if len(names) == width - 1 and any(row.cells[-1] for row in body):
        firsts = [row.cells[0] for row in body]
        if len(set(firsts)) == len(firsts) and not any(map(_is_fraction, firsts)):
            names.insert(0, "")  # R's write.table gives its row names no heading.
    for line, cells in body:
        if any(cells[len(names) :]) or any((names if head else body[0].cells)[len(cells) :]):
            raise StudyError(
                f"{source}, line {line}: found {len(cells)} cells, but the table has "
                f"{len(names)} columns."
            )
    columns = list(zip(*(cells + [""] * (len(names) - len(cells)) for _, cells in body)))
    used = [j for j in range(len(names)) if any(columns[j]) or names[j]]
    notes = [
        *notes,
        *_lines_note(titles, "above the data"),
        *_lines_note(footer, "below the data"),
        *_lines_note(comments, "commented out"),
    ]
    if head is None:
        notes.append("there is no header, so the columns are named column_1, column_2, ...")
    return Grid(
        source,
        delimiter,
        [" ".join(names[j].split()) if head else f"column_{i}" for i, j in enumerate(used, 1)],
        [columns[j] for j in used],
        [row.line for row in body],
        notes,
    )


def _typed_grid(table: typed.Columns, source: str) -> Grid:
    if not table.cells or not table.cells[0]:
        raise StudyError(f"{source} has no rows of data.")
    lines = list(range(1, len(table.cells[0]) + 1))
    return Grid(source, "", table.names, table.cells, lines, [], table.roles, table.declared)


def frame_grid(frame: pd.DataFrame, source: str = "the data frame") -> Grid:
    """Every row of a frame, even an empty one."""
    return _typed_grid(typed.frame_columns(frame, source), source)


def is_table(file: InputFile) -> bool:
    """Whether its format can hold nothing else."""
    return workbook.is_workbook(file) or typed.is_parquet(file) or arff.is_arff(file)


def _rough_cells(content: bytes) -> int:
    delimiters = max(map(content.count, b",;\t"))
    if delimiters or content.count(b" ") <= typed.MOST_CELLS:
        return delimiters
    return sum(len(line.split()) for line in io.BytesIO(content))


def parsed(
    file: InputFile, delimiter: str | None, sheet: str | None, headings: Sequence[str] = ()
) -> Callable[[bool | None], Grid]:
    """The file's grid, given whether it has a header. Its format is told from its content."""
    source = file.path.name
    if workbook.is_workbook(file):
        rows, notes = workbook.read_workbook(file, sheet)
        return partial(_arranged, rows, source, "", notes, headings)
    if sheet is not None:
        raise StudyError(f"{option('sheet')} does not apply, since {source} is not a workbook.")
    if is_table(file):
        read = typed.read_parquet if typed.is_parquet(file) else arff.read_arff
        grid = _typed_grid(read(file), source)
        return lambda header: grid
    typed.require_modest(_rough_cells(file.content), source)
    rows, delimiter = read_delimited(file, delimiter)
    return partial(_arranged, rows, source, delimiter, [], headings)


def read_grid(
    file: InputFile, delimiter: str | None = None, header: bool | None = None,
    sheet: str | None = None, headings: Sequence[str] = (),
) -> Grid:  # fmt: skip
    """`headings` are some that the header is known to hold."""
    return parsed(file, delimiter, sheet, headings)(header)
