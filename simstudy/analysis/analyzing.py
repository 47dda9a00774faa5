"""Analyzing a table, from Python."""

import os
from typing import Any

from simstudy.analysis.input_rows import Source, read_rows, warn_of
from simstudy.analysis.options import Options, checked
from simstudy.analysis.result import Analysis
from simstudy.analysis.saved import new_folder
from simstudy.core.wording import speaking


def analyze(data: Source, out: str | os.PathLike[str] | None = None, **options: Any) -> Analysis:
    """Cluster, validate and describe a data frame, a matrix or a file.

    Nothing is written unless `out` names a new or empty folder. The options are those of the
    command: `columns`, `exclude`, `categorical`, `ordered`,
    `id`, `show_ids`, `labels`, `scaling`, `metric`, `method`, `criterion`, `k`,
    `max_k`, `subsample`, `seed`, `plugins`, and for reading `missing`, `sheet`, `delimiter`,
    `decimal` and `header`. A mistake in them or in the data raises `StudyError`. Skipped lines,
    missing values and columns of numbers that are set aside give a warning.
    """
    with speaking("python"):
        chosen = checked(Options, options)
        rows = read_rows(data, chosen)
        warn_of(rows)
        if out is None:
            return Analysis(rows, chosen)
        with new_folder(out, None, "analysis") as folder:
            analysis = Analysis(rows, chosen)
            analysis.write(folder)
        return analysis
