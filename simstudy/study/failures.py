"""The study key `failures`, which sets what a failure counts as in a ranked mean."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from simstudy.core.component import Settings
from simstudy.core.errors import StudyError, suggestion
from simstudy.core.wording import listed


class Fallback(Settings):
    fallback: str = Field(coerce_numbers_to_str=True)
    """The label of a method, or the name of one variant of it."""

    def find_method_index(self, labels: Sequence[str], names: Sequence[str]) -> int:
        """Return the index of the fallback among the method variants' `labels` and `names`."""
        indices = [i for i, pair in enumerate(zip(labels, names)) if self.fallback in pair]
        if not indices:
            raise StudyError(
                f"failures.fallback: expected an entry of `methods`; got '{self.fallback}'. "
                + suggestion(self.fallback, names)
            )
        if len(indices) > 1:
            variants = listed([f"'{names[index]}'" for index in indices], last="or")
            raise StudyError(
                f"failures.fallback: expected one variant, {variants}; got '{self.fallback}'."
            )
        return indices[0]


def _validate_setting(value: Any) -> Any:
    if value is None:
        return "declared"
    is_fallback = isinstance(value, Mapping) and list(value) == ["fallback"]
    if is_fallback or isinstance(value, Fallback) or value in ("declared", "omit", "worst"):
        return value
    raise ValueError("expected declared, omit, worst or {fallback: METHOD}")


FailureSetting = Annotated[Fallback | str, BeforeValidator(_validate_setting)]
