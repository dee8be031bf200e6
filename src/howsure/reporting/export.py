"""An answer for other programs: a frame, strict JSON, and CSV that is safe in a spreadsheet."""

import json
import math
from typing import Any

import numpy as np
import polars as pl

from howsure.errors import HowsureError

_FORMULA = r"^(\s*[=+\-@\t\r\n])"


def frame_of(records: list[dict[str, Any]]) -> pl.DataFrame:
    """A column with no values is taken to be of numbers."""
    return pl.DataFrame(records, infer_schema_length=None).cast({pl.Null: pl.Float64})


def to_pandas(frame: pl.DataFrame) -> Any:
    """By way of lists, since Polars' own conversion needs PyArrow."""
    try:
        import pandas as pd
    except ImportError:
        raise HowsureError(
            "to_pandas() needs pandas. Run `pip install pandas`, or use to_frame() for Polars."
        ) from None
    floats = {column.name: float for column in frame if column.dtype.is_float()}
    return pd.DataFrame(frame.to_dict(as_series=False)).astype(floats)


def to_json(value: Any) -> str:
    """An infinite number becomes null."""
    return json.dumps(_strict(value), indent=2, allow_nan=False, default=str)


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_csv(frame: pl.DataFrame) -> str:
    """Text that a spreadsheet would run gets an apostrophe; so would -inf, so it is left empty."""
    floats = pl.col(pl.Float64)
    safe = frame.with_columns(
        pl.col(pl.String).str.replace(_FORMULA, "'$1").replace("", None),
        pl.when(floats.is_finite()).then(floats).name.keep(),
    )
    safe.columns = pl.Series(frame.columns).str.replace(_FORMULA, "'$1").to_list()
    return safe.write_csv()
