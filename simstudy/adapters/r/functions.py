"""The functions of an R script, and their arguments and results in our terms."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.adapters.functions import (
    Default,
    Function,
    Wanted,
    as_step_records,
    as_step_result,
    dendrogram,
)
from simstudy.adapters.r import session
from simstudy.adapters.r.process import Ended
from simstudy.adapters.r.session import Script, Session, file_name
from simstudy.adapters.r.wire import Shaped
from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.errors import (
    FitWarning,
    NotApplicable,
    RunError,
    StudyError,
    Undefined,
    machine_fault,
)
from simstudy.core.files import MEGABYTE, InputFile
from simstudy.core.values.data import Data
from simstudy.core.values.models import Mixture
from simstudy.core.values.partition import Likelihood, Partition
from simstudy.core.values.sample import Sample
from simstudy.core.values.scales import NUMERIC, Scale
from simstudy.core.values.tree import Tree

LARGEST_SCRIPT = 10 * MEGABYTE
# Mersenne-Twister with R's default methods, about to draw from the start of its state.
_STATE_HEAD = (10403, 624)
# R's NA is one particular NaN, and among integers the lowest.
_NA_REAL, _NA_INTEGER = np.array(0x7FF80000000007A2).view(float), -(2**31)


def sources_folder(script: Path) -> str:
    """Where the results keep what a script sources, beside their copy of it."""
    return f"{script.stem}.sources"


def _column(values: Floats, scale: Scale) -> Any:
    if not scale.is_category:
        return np.where(np.isnan(values), _NA_REAL, values)
    codes = np.where(np.isnan(values), _NA_INTEGER, values + 1).astype(np.int32)
    kinds = ["ordered", "factor"] if scale.kind == "ordered" else "factor"
    return Shaped(codes, {"levels": scale.levels, "class": kinds})


def _argument(kind: str, value: Any, data: Data | None) -> Any:
    if kind == "frame":
        rows = np.array([_NA_INTEGER, -value.n])  # As R abbreviates the row names 1 to n.
        columns = list(map(_column, value.values.T, value.scales))
        return Shaped(columns, {"names": value.variables, "class": "data.frame", "row.names": rows})
    if kind == "features" and data is not None:
        shape = {"dim": np.array(value.shape), "dimnames": [None, data.variables]}
        return Shaped(value.ravel("F"), shape)
    if kind == "distances":
        from scipy.spatial.distance import squareform

        shape = {"Size": np.array([len(value)]), "Diag": False, "Upper": False, "class": "dist"}
        return Shaped(squareform(value, "tovector", checks=False), shape)
    return np.array([value]) if kind == "k" else value + 1


def _labels(values: Floats) -> Ints:
    values = np.where(np.isnan(values), 0, values)
    if not ((values >= 0) & (values < 2**31) & (values == np.floor(values))).all():
        raise ValueError("labels must be whole numbers from 1, with 0 or NA for noise")
    return values.astype(np.int64) - 1


def _matrix(found: dict[str, Any]) -> Floats:
    if "x" in found:
        return found["x"].reshape(found["columns"][0], -1).T
    from scipy.spatial.distance import squareform

    return squareform(found["d"])


def _records(found: dict[str, Any]) -> Data:
    scales = [
        NUMERIC if kind == "numeric" else Scale(kind, tuple(levels))
        for kind, levels in zip(found["kinds"], found["levels"])
    ]
    return Data(_matrix(found), scales=scales, variables=found["names"])


def _mixture(found: dict[str, Any], data: Data) -> Mixture | None:
    """Mclust's, unless the function gave it other data, or it has a component for noise."""
    if "weights" not in found or not data.has_features:
        return None
    k, p = len(found["weights"]), data.features.shape[1]
    if len(found["means"]) != k * p or not np.array_equal(found["fitted_to"], data.features[0]):
        return None
    covariances = found["covariances"].reshape(k, p, p)
    return Mixture(found["means"].reshape(k, p), found["weights"], covariances)


def _variables(found: dict[str, Any], data: Data) -> list[str] | None:
    if "variables" not in found:
        return found.get("variable_names")
    if not np.isin(found["variables"] - 1, range(len(data.variables))).all():
        raise ValueError(f"`variables` must be column numbers, from 1 to {len(data.variables)}")
    return [data.variables[int(number) - 1] for number in found["variables"]]


def _read_memberships(
    result: dict[str, Any], labels: Ints, has_noise_component: bool
) -> Floats | None:
    """Return the result's probabilities if they agree with `labels`. A noise column comes last."""
    values = result.get("memberships", np.empty(0))
    if not len(values) or len(values) % len(labels):
        return None
    table = values.reshape(-1, len(labels)).T
    if labels.max() >= table.shape[1] or (labels.min() < 0 and not has_noise_component):
        return None
    # The noise label, -1, indexes the last column.
    is_most_probable = table[np.arange(len(labels)), labels] == table.max(axis=1)
    return table if is_most_probable.all() and np.allclose(table.sum(axis=1), 1) else None


def _clusters(found: dict[str, Any], data: Data) -> Partition | Tree:
    if "merge" in found:
        merges = found["merge"].astype(np.int64).reshape(2, -1).T
        children = np.where(merges < 0, -merges - 1, merges + data.n - 1)
        return dendrogram(children, found["height"], data.n)
    labels = _labels(found["labels"])
    parts: dict[str, Any] = {}
    if [len(found.get(name, ())) for name in ("loglik", "df")] == [1, 1]:
        value = float(found["loglik"][0])
        value = value if math.isfinite(value) else math.nan
        parts["likelihood"] = Likelihood(value, int(found["df"][0]))
    details = {"within_ss": float(found["within_ss"][0])} if "within_ss" in found else {}
    has_noise_component = bool(found.get("has_noise_component", False))
    parts["memberships"] = table = _read_memberships(found, labels, has_noise_component)
    if table is not None and has_noise_component:
        # The last column is no cluster. `icl` recovers it as the remainder of each row.
        parts["memberships"] = table[:, :-1] if table.shape[1] > 1 else None
        entropy = Partition(data, table.argmax(axis=1), memberships=table).entropy
        if entropy is not None:
            details["entropy"] = entropy
    if "medoids" in found:
        parts["exemplars"] = found["medoids"].astype(np.int64) - 1
    return Partition(
        data, labels, details, fitted=_mixture(found, data), variables=_variables(found, data),
        **parts,
    )  # fmt: skip


@dataclass(frozen=True, eq=False)
class RFunction(Function):
    script: Script
    is_helper: bool
    """Whether another of the script's functions calls it, and it takes no k."""

    def stream_mark(self) -> list[int]:
        return session.session_of(self.script).stream

    def call(
        self, wanted: Wanted, data: Data | None, inputs: dict[str, Any],
        parameters: dict[str, Any], rng: Rng,
    ) -> Any:  # fmt: skip
        names = self.inputs()
        arguments = {names[kind]: _argument(kind, value, data) for kind, value in inputs.items()}
        # The whole state, since 31 bits of seed would repeat within a large study.
        state = np.append(_STATE_HEAD, rng.integers(1 - 2**31, 2**31, 624))
        request = {"call": self.name, "wanted": wanted, "seed": state}
        found = session.call(self.script, request | {"arguments": arguments | parameters})
        if wanted == "number":
            return float(found[0])
        found = {name: value for name, value in found.items() if value is not None}
        if data is None:
            if "kinds" in found:
                made = _records(found)
            else:
                made = Data(distances=_matrix(found)) if "d" in found else Data(_matrix(found))
            return Sample(made, _labels(found["labels"]) if "labels" in found else None)
        if wanted == "clusters":
            clusters, k = _clusters(found, data), inputs.get("k", 0)
            if isinstance(clusters, Partition) and k > 1 and clusters.lacks_one_for_noise(k):
                message = "one cluster too few, and noise: labels in R start at 1, and 0 is noise"
                warnings.warn(message, FitWarning, stacklevel=1)
            return clusters
        if "kinds" in found:
            return as_step_records(data, _records(found))
        if "d" in found:
            return data.with_distances(_matrix(found), self.name)
        return as_step_result(data, _matrix(found), found.get("names"))


def _default(described: dict[str, Any]) -> Any:
    if described["kind"] != ["plain"]:
        return Default(described["kind"][0])
    if (value := described["value"]) is None or isinstance(value, list):
        return value and value[0]
    number = value.item()
    return int(number) if isinstance(number, float) and number == int(number) < 1e15 else number


def read_script(name: str, path: Path) -> tuple[Script, list[RFunction]]:
    """Only running a script shows what it defines, sources and loads."""
    file = InputFile.read(path, LARGEST_SCRIPT)
    sourced: dict[str, InputFile] = {}
    session.stop_session(name)  # It may hold values from files that have since changed.

    def find(given: str, start: Path) -> InputFile:
        if "://" in given:
            raise StudyError(f"download {given} and source the file, so that the study can keep it")
        saved = file.path.with_name(sources_folder(path)) / file_name(given)
        place = saved if saved.is_file() else start / Path(given).expanduser()
        found = InputFile.read(place, LARGEST_SCRIPT)
        if sourced.setdefault(found.name, found) != found:
            raise StudyError(f"two of the sourced files are named {found.name}. Rename one")
        return found

    try:
        loaded = Session(file, find)
    except (Undefined, NotApplicable, Ended) as error:
        kind = RunError if machine_fault(error) else StudyError
        raise kind(f"the plug-in {file.path}: {error}") from None
    loaded.process.stop()
    described = loaded.loaded["functions"]
    sourced_files = tuple(sourced[key] for key in sorted(sourced))
    script = Script(name, file, sourced_files, loaded.versions, tuple(described))
    called = {other for own, f in described.items() for other in f["calls"] if other != own}
    return script, [
        RFunction(
            own, {key: _default(v) for key, v in f["arguments"].items() if key != "..."},
            "..." in f["arguments"], script, own in called and "k" not in f["arguments"],
        )
        for own, f in described.items()
    ]  # fmt: skip
