import numpy as np
import pandas as pd
import pytest

from simstudy.report import formats


@pytest.mark.parametrize(
    ("values", "dtype", "fields"),
    [
        *(([1 / 3, 2.0, None], kind, ["0.333333333333", "2", ""])
          for kind in (float, "Float64", "double[pyarrow]", object, "category")),
        ([np.inf, -1e-20, np.nan], float, ["inf", "-1e-20", ""]),
        ([10**15 + 1, -2, None], "Int64", ["1000000000000001", "-2", ""]),
        ([True, False, None], "bool[pyarrow]", ["True", "False", ""]),
        *((["=1+1", 'a,"b"', None], kind, ["'=1+1", '"a,""b"""', ""])
          for kind in (str, "string[pyarrow]", object, "category")),
        (["2020-01-31", "2020-02-01", None], "datetime64[s]", ["2020-01-31", "2020-02-01", ""]),
    ],
)  # fmt: skip
def test_every_type_of_column_is_written_alike(values, dtype, fields, monkeypatch):
    monkeypatch.setattr(formats, "ROWS_AT_ONCE", 2)
    frame = pd.DataFrame({"@name": pd.Series(values, dtype=dtype), "row": range(3)})
    lines = [f"{field},{row}\n" for row, field in enumerate(fields)]
    assert formats.as_csv(frame) == "".join(["'@name,row\n", *lines])
