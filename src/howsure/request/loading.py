"""Load the columns in use as the command line does."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from howsure.files import Loaded, ReadOptions, Role, Source, open_table
from howsure.files.labels import as_numbers


def read_columns(path: str | Path, roles: Mapping[str, Role], **settings: Any) -> pl.DataFrame:
    """Read some columns exactly as the command line does: each as a number, label, time or any."""
    return load(open_table(path, ReadOptions(**settings)), roles).frame


def load(source: Source, roles: Mapping[str, Role]) -> Loaded:
    loaded = source.load(roles)
    labels = [as_numbers(loaded.frame[name]) for name, role in roles.items() if role == "label"]
    return replace(loaded, frame=loaded.frame.with_columns(labels))
