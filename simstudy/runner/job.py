"""A study on its way to another process."""

import io
import pickle
import sys
from annotationlib import Format, ForwardRef, get_annotations
from dataclasses import dataclass, field
from functools import lru_cache
from types import FunctionType
from typing import Any

import cloudpickle

from simstudy.core.component import home_of
from simstudy.core.errors import RunError, StudyError, first_line
from simstudy.study.model import Study
from simstudy.study.own_modules import is_own
from simstudy.study.plugins import Plugins


@dataclass(frozen=True)
class Job:
    """The receiver must load the plug-ins before it can unpickle the study."""

    plugins: Plugins
    pickled: bytes = field(repr=False)
    timeout: float | None
    guarded: bool
    """Whether to run it in a process that may crash or be killed without harm."""
    load_id: str
    """That of its plug-ins, or empty if it has none."""

    @classmethod
    def of(cls, study: Study) -> Job:
        modules = Plugins(study.plugins.names, study.plugins.sources)
        load_id = study.plugins.load_id if study.plugins else ""
        return cls(modules, _pickled(study), study.header.timeout, needs_guard(study), load_id)


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Reduce the values that cloudpickle cannot send to a worker."""
        if isinstance(value, ForwardRef):  # It refers to all globals of its notebook.
            return ForwardRef, (value.__forward_arg__,)
        # A function under `functools.cache` would go by its name, which a worker does not know.
        if hasattr(type(value), "cache_info") and hasattr(value, "__wrapped__"):
            home = home_of(value)
            if home not in sys.modules or is_own(home):
                return _cached, (value.__wrapped__, value.cache_parameters())
        try:
            return super().reducer_override(value)
        except NameError:
            # cloudpickle evaluates annotations, which may name what only a type checker imports.
            if not isinstance(value, FunctionType):
                raise
            value.__annotations__ = get_annotations(value, format=Format.STRING)
            return super().reducer_override(value)


def _pickled(study: Study) -> bytes:
    """A given object travels whole: a worker may lack its module, or hold an older one."""
    own = {name for given in study.plugins.given for name in given.modules}
    own -= cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in own if name in sys.modules]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        (_Pickler if study.plugins.given else pickle.Pickler)(stream := io.BytesIO()).dump(study)
        return stream.getvalue()
    except (pickle.PicklingError, TypeError) as error:
        raise StudyError(f"the study cannot be sent to a worker: {first_line(error)}.") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def needs_guard(study: Study) -> bool:
    return bool(study.plugins or study.header.timeout)


def unpack(job: Job) -> Study:
    job.plugins.load()
    return _unpickled(job)


@lru_cache(maxsize=1)
def _unpickled(job: Job) -> Study:
    # scikit-learn and SciPy load their thread pools late, and only loaded pools can be limited.
    import scipy.linalg  # noqa: F401

    try:
        return pickle.loads(job.pickled)
    except (AttributeError, ImportError) as error:
        raise RunError(f"a worker cannot rebuild the study: {first_line(error)}.") from None
