"""A result for other programs: a frame, strict JSON, and CSV that is safe in a spreadsheet."""

import json
import math
from typing import Any

import numpy as np
import polars as pl

from howsure.results.coverage import Coverage
from howsure.results.words import Answered

_FORMULA = r"^(\s*[=+\-@\t\r\n])"
_TEXTS = ("method", "verdict", "adjust", "effect", "group", "baseline")


def plain(answer: Answered) -> dict[str, Any]:
    """One term has the same shape as several."""
    if isinstance(answer, Coverage):
        return answer.to_dict()
    return {"results": [row.to_dict() for row in answer.rows]}


def to_frame(answer: Answered) -> pl.DataFrame:
    records = [_flat(record) for record in plain(answer)["results"]]
    frame = pl.DataFrame(records, infer_schema_length=None)
    empty = [column.name for column in frame if column.dtype == pl.Null]
    return frame.cast({name: pl.String if name in _TEXTS else pl.Float64 for name in empty})


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """With a column for each part of the segment, and the notes as their codes."""
    if "term" not in record:
        return record
    segment, seed = record.pop("segment"), record["seed"]
    record["notes"] = " ".join(note["code"] for note in record["notes"])
    record["seed"] = str(seed) if seed and seed >= 2**63 else seed
    parts = {f"by_{name}" if name in record else name: label for name, label in segment.items()}
    return {"term": record["term"], "statistic": record["statistic"], **parts, **record}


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
