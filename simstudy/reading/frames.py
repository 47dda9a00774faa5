"""Data as a data frame and back, with their categories and gaps."""

from typing import TYPE_CHECKING, Any

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.values.data import Data
from simstudy.core.values.scales import NUMERIC, Scale

if TYPE_CHECKING:
    import pandas as pd


def as_frame(data: Data) -> pd.DataFrame:
    """A copy, in which a category is a `Categorical`."""
    import pandas as pd

    def column(values: Floats, scale: Scale) -> Any:
        if not scale.is_category:
            return values.copy()
        codes = np.nan_to_num(values, nan=-1).astype(np.int64)
        return pd.Categorical.from_codes(codes, pd.Index(scale.levels), scale.kind == "ordered")

    columns = dict(enumerate(map(column, data.values.T, data.scales)))
    return pd.DataFrame(columns).set_axis(list(data.variables), axis=1)


def _variable(column: pd.Series) -> tuple[Floats, Scale]:
    if (column := column.infer_objects()).dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan), NUMERIC
    category = column.astype("category").cat
    codes, levels = category.codes.to_numpy(float), tuple(map(str, category.categories))
    scale = Scale("ordered" if category.ordered else "nominal", levels)
    return np.where(codes < 0, np.nan, codes), scale


def from_frame(found: Any) -> Data | None:
    """What a function returned, if that is a data frame. Its text is categories."""
    import pandas as pd

    if not isinstance(found, pd.DataFrame):
        return None
    columns, scales = zip(*(_variable(column) for _, column in found.items()))
    return Data(np.array(columns).T, scales=scales, variables=list(map(str, found.columns)))
