"""Tables as CSV, Markdown and LaTeX. What a user typed stays text in each."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.report.latex import escape_latex

BEST = "*"
ROWS_AT_ONCE = 20_000
_NUMBER = re.compile(
    r"[-+]?[0-9.,]+( \([0-9.]+\)| to -?[0-9.]+| or (less|more))?( \[[\w ,.;/-]+\])?\*?"
)


@dataclass(frozen=True)
class Table:
    """A table for reading: every cell is finished text, and `BEST` ends a marked one."""

    name: str
    title: str
    caption: str
    cells: pd.DataFrame
    stubs: int = 1
    """How many columns at the left hold names rather than numbers."""


def escape_formula(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky and not _NUMBER.fullmatch(value) else value


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with `escape_formula` applied to its labels and text cells."""
    escaped = frame.rename(index=escape_formula, columns=escape_formula)
    for index, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            escaped.isetitem(index, column.map(escape_formula, na_action="ignore"))
    return escaped


def _digits(number: float | None) -> str:
    return "" if number is None else f"{number:.12g}"


def _fields(column: pd.Series) -> list[Any]:
    if column.dtype.kind in "biuf":
        numbers: list[Any] = column.to_numpy(object, na_value=None).tolist()
        return [_digits(number) for number in numbers] if column.dtype.kind == "f" else numbers
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.StringDtype):
        codes, distinct = column.astype(str).array.factorize()
        return list(np.array([*map(escape_formula, distinct), None])[codes])
    values = column.astype(object).to_numpy(na_value=None)
    return [
        _digits(value) if isinstance(value, float) else escape_formula(value) for value in values
    ]


def as_csv(frame: pd.DataFrame) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_fields(pd.Series(frame.columns, dtype=object)))
    for start in range(0, len(frame), ROWS_AT_ONCE):
        rows = frame.iloc[start : start + ROWS_AT_ONCE]
        writer.writerows(zip(*(_fields(column) for _, column in rows.items())))
    return text.getvalue()


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&#!~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text).replace(
        "\n", " "
    )


def as_markdown(table: Table) -> str:
    rule = [":--" if j < table.stubs else "--:" for j in range(table.cells.shape[1])]
    header, *body = (
        list(map(markdown_text, row)) for row in [table.cells.columns, *table.cells.to_numpy()]
    )
    lines = ["| " + " | ".join(row) + " |" for row in [header, rule, *body]]
    return "\n".join([*lines, "", markdown_text(f"{table.title}. {table.caption}"), ""])


def as_latex(table: Table) -> str:
    """A bare tabular that needs only booktabs, with the caption as a comment above it."""
    cells = table.cells
    align = "l" * table.stubs + "r" * (cells.shape[1] - table.stubs)
    header, *body = (
        " & ".join(map(escape_latex, row)) + r" \\" for row in [cells.columns, *cells.to_numpy()]
    )
    lines = [rf"\begin{{tabular}}{{{align}}}", r"\toprule", header, r"\midrule", *body]
    caption = " ".join(f"{table.title}. {table.caption}".split())
    return "\n".join([f"% {escape_latex(caption)}", *lines, r"\bottomrule", r"\end{tabular}", ""])


FORMATS: dict[str, Callable[[Table], str]] = {
    "csv": lambda table: as_csv(table.cells),
    "markdown": as_markdown,
    "latex": as_latex,
}
