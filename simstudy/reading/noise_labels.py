"""Which of a file's true labels mark objects that belong to no cluster."""

from collections.abc import Sequence

import numpy as np

from simstudy.core.arrays import Bools, Ints
from simstudy.core.errors import StudyError, suggestion
from simstudy.reading.table import label_spelling

AMBIGUOUS_LABELS = frozenset({"noise", "outlier", "outliers"})


def find_noise_rows(
    label_names: Sequence[str | None],
    noise_labels: Sequence[str] | None,
    source: str,
    must_occur: bool,
) -> Bools:
    """Return a mask of the `label_names` that are among `noise_labels`, ignoring case.

    Raises `StudyError` if `source` has an ambiguous label that `noise_labels` does not settle,
    or if `must_occur` is true and one of `noise_labels` is absent.
    """
    spellings = {name.casefold(): name for name in label_names if name is not None}
    requested = {label_spelling(label).casefold(): label for label in noise_labels or ()}
    absent = [label for key, label in requested.items() if key not in spellings]
    if absent and must_occur:
        raise StudyError(
            f"`noise_label` is '{absent[0]}', but {source} has no such label. "
            f"{suggestion(absent[0], spellings.values())}"
        )
    ambiguous = [name for key, name in spellings.items() if key in AMBIGUOUS_LABELS]
    # In a collection, labels that match nothing in this file say nothing about it.
    is_settled = noise_labels is not None and (not requested or len(absent) < len(requested))
    if ambiguous and not is_settled:
        raise StudyError(
            f"{source} has the label '{ambiguous[0]}', which could mark outliers or a class. "
            f"Set `noise_label: {ambiguous[0]}`, or `noise_label: []` if it is a class."
        )
    return np.array([name is not None and name.casefold() in requested for name in label_names])


def mark_noise(labels: Ints, is_noise: Bools, source: str) -> Ints:
    """Return `labels` with -1 where `is_noise`, and the other clusters numbered from 0."""
    labels = np.where(is_noise, -1, labels)
    if labels.max() < 0:
        raise StudyError(f"{source}: `noise_label` leaves no object in a cluster.")
    return np.unique(np.append(labels, -1), return_inverse=True)[1][:-1] - 1
