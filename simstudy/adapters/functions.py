"""A user's function, in Python or R. The names of its arguments say what it takes."""

import inspect
from abc import ABC, abstractmethod
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal

import numpy as np

from simstudy.adapters.base import PLAIN
from simstudy.core.arrays import Floats, Ints, Rng
from simstudy.core.errors import StudyError
from simstudy.core.values.blocks import Blocks
from simstudy.core.values.cover import Cover
from simstudy.core.values.data import Data
from simstudy.core.values.partition import Partition
from simstudy.core.values.sample import Sample
from simstudy.core.values.tree import Tree
from simstudy.reading.frames import as_frame, from_frame

Wanted = Literal["clusters", "sample", "data", "number"]
INPUTS = {
    "features": ("x", "X", "features"),
    "frame": ("frame",),
    "distances": ("d", "distances"),
    "k": ("k", "K", "n_clusters"),
    "labels": ("labels", "cluster", "labels_pred"),
    "truth": ("truth", "labels_true"),
}


class Default(Enum):
    NONE = "required"
    COMPUTED = "computed"


@dataclass(frozen=True, eq=False)
class Function(ABC):
    name: str
    arguments: dict[str, Any]
    """Each with its default, where that is a plain value."""
    takes_more: bool

    def inputs(self) -> dict[str, str]:
        """The argument for each kind of input. `d = 2` is a parameter, and `k = 2` is still k."""
        return {
            kind: name
            for kind, names in INPUTS.items()
            for name in names
            if name in self.arguments and (kind == "k" or self.arguments[name] is Default.NONE)
        }

    @property
    def signature(self) -> str:
        shown = (n if isinstance(v, Default) else f"{n} = {v!r}" for n, v in self.arguments.items())
        return f"{self.name}({', '.join(shown)})"

    def stream_mark(self) -> Any:
        return None

    @abstractmethod
    def call(
        self, wanted: Wanted, data: Data | None, inputs: dict[str, Any],
        parameters: dict[str, Any], rng: Rng,
    ) -> Any:  # fmt: skip
        """A solution or `Tree`, a `Sample`, `Data` or a float. `inputs` are by their kinds."""


def dendrogram(children: Ints, heights: Floats, n: int) -> Tree:
    """From merges in SciPy's numbering, checked since the kernels index by them."""
    is_whole = np.array_equal(np.sort(children, axis=None), np.arange(2 * n - 2))
    if not is_whole or (children.max(axis=1, initial=0) >= np.arange(n, 2 * n - 1)).any():
        raise ValueError(f"expected a dendrogram of {n} objects")
    if heights.shape != (n - 1,) or not np.isfinite(heights).all():
        raise ValueError("the dendrogram's heights are not all finite")
    return Tree.from_merges(np.ascontiguousarray(children), heights)


def as_step_result(data: Data, values: Floats, names: list[str] | None) -> Data:
    """Dissimilarities if it looks like them. Only its name shows that a variable is an old one."""
    if (
        values.shape == (data.n, data.n)
        and not values.diagonal().any()
        and np.allclose(values, values.T)
    ):
        return data.with_distances((values + values.T) / 2, "computed")
    is_known = names and len(set(names)) == len(names) and data.has_values
    if is_known and names and set(names) <= set(data.variables):
        return data.with_features(values, names)
    return data.with_components(values)


def as_step_records(data: Data, records: Data) -> Data:
    if records.n != data.n:
        raise ValueError(f"expected the same {data.n} objects, but got {records.n}")
    return data.with_values(records.values, records.scales, records.variables)


def _generated(found: Any) -> Data:
    frame = from_frame(found)
    return Data(found) if frame is None or frame.has_features else frame


def _with_truth(data: Data, clusters: Any, *more: Any) -> Sample:
    if isinstance(clusters, Cover):
        return Sample(data, cover=clusters)
    blocks = next((each for each in more if isinstance(each, Blocks)), None)
    return Sample(data, np.asarray(clusters), blocks=blocks)


@dataclass(frozen=True, eq=False)
class PythonFunction(Function):
    function: Callable[..., Any]
    takes_rng: bool

    @classmethod
    def of(cls, name: str, function: Callable[..., Any]) -> PythonFunction:
        try:
            # An annotation may name what is imported only for a type checker.
            signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
            every = list(signature.parameters.values())
        except TypeError, ValueError:
            raise StudyError(f"the arguments of {name} cannot be read.") from None
        arguments = {
            p.name: Default.NONE
            if p.default is p.empty
            else p.default
            if isinstance(p.default, PLAIN)
            else Default.COMPUTED
            for p in every
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        }
        takes_more, takes_rng = any(p.kind == p.VAR_KEYWORD for p in every), "rng" in arguments
        arguments.pop("rng", None)
        return cls(name, arguments, takes_more, function, takes_rng)

    def inputs(self) -> dict[str, str]:
        """Beside a k, the first argument is the features, whatever it is called."""
        found = super().inputs()
        first = next(iter(self.arguments), None)
        if found.keys() == {"k"} and first not in (None, found["k"], "n"):
            found["features"] = str(first)
        return found

    def call(
        self, wanted: Wanted, data: Data | None, inputs: dict[str, Any],
        parameters: dict[str, Any], rng: Rng,
    ) -> Any:  # fmt: skip
        names = self.inputs()
        copies = {
            names[kind]: as_frame(v) if kind == "frame" else np.array(v) if np.ndim(v) else v
            for kind, v in inputs.items()
        }
        result = self.function(**copies, **parameters, **({"rng": rng} if self.takes_rng else {}))
        if result is None:
            raise ValueError(f"{self.name} returned nothing")
        if wanted == "number":
            return float(result)
        if data is None:
            if isinstance(result, tuple):
                return _with_truth(_generated(result[0]), *result[1:])
            return result if isinstance(result, Sample) else Sample(_generated(result))
        if wanted == "data" and isinstance(result, Data):
            return result
        if wanted == "data" and (frame := from_frame(result)) is not None:
            if not frame.has_features:
                return as_step_records(data, frame)
            kept = list(frame.variables) if "frame" in inputs else None
            return as_step_result(data, frame.features, kept)
        if wanted == "clusters" and isinstance(result, Cover):
            return result
        if wanted == "clusters" and isinstance(result, tuple) and isinstance(result[-1], Blocks):
            return Partition(data, result[0], blocks=result[-1])
        if hasattr(result, "fit") and not hasattr(result, "labels_"):
            raise ValueError("an estimator without `labels_` was returned. Return its labels")
        values = np.asarray(getattr(result, "labels_", result))
        if wanted == "data":
            return as_step_result(data, values, None)
        if values.shape == (data.n - 1, 4):
            return dendrogram(values[:, :2].astype(np.int64), values[:, 2], data.n)
        return result if isinstance(result, Tree) else Partition(data, values)
