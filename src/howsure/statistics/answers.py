"""Read what a user's function returns as numbers, each under its own label."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from howsure.arrays import Floats
from howsure.data import series
from howsure.data.columns import is_instance
from howsure.errors import HowsureError

Path = tuple[str, ...]  # The labels that lead to a number, outermost first.
Keys = dict[Path, list[Any]]  # For each frame in an answer, the columns that label its rows.

_FRAMES = (
    ("pandas", "DataFrame"),
    ("polars", "DataFrame"),
    ("pyarrow", "Table"),
    ("pyarrow", "RecordBatch"),
)


@dataclass(frozen=True)
class Answer:
    """`values` has a row for each of the `paths`; or, with no paths, it is a plain array."""

    values: Floats
    paths: list[Path] | None = None
    shapes: dict[Path, tuple[int, ...]] = field(default_factory=dict)  # Of unlabelled parts.
    frames: dict[Path, Any] = field(default_factory=dict)  # Those with no index of labels.

    @property
    def names(self) -> list[str] | None:
        """As in "mean", "x[north]" or "fit[coef, 0]"."""
        if self.paths is None:
            return None
        return [f"{head}[{', '.join(rest)}]" if rest else head for head, *rest in self.paths]

    def term_names(self, term: str, alone: bool) -> list[str]:
        """One for each number. Labels need no prefix if the function is `alone` in its call."""
        if not self.values.ndim:
            return [term]
        if alone and self.names:
            return self.names
        places = (", ".join(map(str, place)) for place in np.ndindex(self.values.shape))
        return [f"{term}[{part}]" for part in self.names or places]

    def agrees_with(self, other: "Answer", tolerance: float = 1e-9) -> bool:
        """Whether they have the same numbers under the same labels, but for rounding."""
        if self.values.shape != other.values.shape:
            return False
        if sorted(self.paths or ()) != sorted(other.paths or ()):
            return False
        return bool(np.allclose(self._sorted(), other._sorted(), tolerance, 0, equal_nan=True))

    def _sorted(self) -> Floats:
        paths = self.paths
        return (
            self.values[sorted(range(len(paths)), key=paths.__getitem__)] if paths else self.values
        )

    def arranged(self, order: dict[Path, int]) -> "Answer":
        """With its labels in this order, to the end of which any new ones are added."""
        if not self.paths:
            return self
        rows = np.argsort([order.setdefault(path, len(order)) for path in self.paths])
        return replace(self, values=self.values[rows], paths=[self.paths[row] for row in rows])

    def in_order_of(self, first: "Answer") -> Floats:
        """Its numbers, matched by label to those of `first`. An absent label's is undefined."""
        for path, shape in self.shapes.items():
            if first.shapes.get(path, shape) != shape:
                raise _other_parts(f"shape {first.shapes[path]}", shape)
        if self.paths == first.paths or self.paths is None or first.paths is None:
            return self.values
        self.check_labels()
        place = {path: k for k, path in enumerate(self.paths)}
        padded = np.concatenate([self.values, np.full((1, *self.values.shape[1:]), np.nan)])
        return padded[[place.get(path, -1) for path in first.paths]]

    def check_labels(self) -> None:
        names = self.names or []
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise HowsureError(
                f"The function returned two numbers labelled {twice!r}. Give each its own label, "
                "or return a plain array to match them by position."
            )


def _other_parts(before: object, now: object) -> HowsureError:
    return HowsureError(
        f"The function returned {before} for the data, but {now} for a resample. "
        "Return the same parts each time, or a mapping of names to numbers."
    )


def check_size(found: int, width: int) -> None:
    if found != width:
        raise _other_parts(f"{width} numbers", found)


def read_answer(answer: Any, keys: Keys | None = None, batched: bool = False) -> Answer:
    """With `batched`, each number is a vector of replicates along the last axis."""
    try:
        if not _is_labelled(answer):
            return Answer(_numbers(answer))
        reader = _Reader(keys or {}, batched)
        reader.read((), answer)
        values = np.asarray(reader.values, dtype=np.float64)
    except (TypeError, ValueError):
        raise HowsureError(
            f"The function returned {answer!r:.80}. It must return a number, an array, a series "
            "or frame of numbers, or a mapping of names to those."
        ) from None
    return Answer(values, reader.paths, reader.shapes, reader.frames)


def _is_frame(answer: Any) -> bool:
    return any(is_instance(answer, *kind) for kind in _FRAMES)


def _is_labelled(answer: Any) -> bool:
    if isinstance(answer, np.ndarray | np.generic):
        return False
    if hasattr(answer, "items") or hasattr(answer, "_fields"):
        return True
    if isinstance(answer, list | tuple):
        parts = [part for part in answer if not isinstance(part, float | int)]
        shapes = {len(part) for part in answer if _is_sized(part)}
        ragged = bool(shapes) and (len(shapes) > 1 or not all(map(_is_sized, answer)))
        return ragged or any(map(_is_labelled, parts))
    return _is_frame(answer)


def _is_sized(part: Any) -> bool:
    return hasattr(part, "__len__") and getattr(part, "ndim", 1) > 0


def _numbers(answer: Any) -> Floats:
    if is_instance(answer, "pyarrow", "Scalar"):
        answer = answer.as_py()
    if is_instance(answer, "pandas", "Series") and answer.dtype.kind in "biuf":
        return np.asarray(answer.to_numpy(np.float64, na_value=np.nan))
    array = np.asarray(answer)
    if array.dtype.kind in "cUS" or (array.dtype == object and any(map(_is_text, array.flat))):
        raise TypeError
    if array.dtype == object:
        cells = [np.nan if type(cell).__name__ == "NAType" else cell for cell in array.flat]
        return np.array(cells, dtype=np.float64).reshape(array.shape)
    return np.asarray(array, dtype=np.float64)


def _is_text(cell: object) -> bool:
    return isinstance(cell, str | bytes)


def _label(key: Any) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _sort_key(cells: tuple[Any, ...]) -> list[tuple[bool, Any]]:
    return [(cell is None, cell) for cell in cells]


class _Reader:
    """Walks through nested mappings, series, frames and arrays."""

    def __init__(self, keys: Keys, batched: bool) -> None:
        self.keys = keys
        self.batched = batched
        self.paths: list[Path] = []
        self.values: list[Any] = []
        self.shapes: dict[Path, tuple[int, ...]] = {}
        self.frames: dict[Path, Any] = {}

    def read(self, path: Path, part: Any) -> None:
        if isinstance(part, float):
            self.paths.append(path)
            self.values.append(part)
        elif _is_frame(part):
            self._read_frame(path, part)
        elif is_instance(part, "pandas", "Series") and part.dtype != object:
            self._add(path, list(map(_label, part.index.tolist())), part)
        elif _is_labelled(part):
            for key, item in _items(part):
                self.read((*path, _label(key)), item)
        else:
            numbers = _numbers(part)
            self.shapes[path] = shape = numbers.shape[: numbers.ndim - self.batched]
            for place in np.ndindex(shape):
                self.paths.append((*path, *map(str, place)))
                self.values.append(numbers[place])

    def _add(self, path: Path, labels: Sequence[str], column: Any) -> None:
        self.paths += [(*path, label) for label in labels]
        self.values += _numbers(column).tolist()

    def _read_frame(self, path: Path, frame: Any) -> None:
        columns = columns_of(frame)
        index = frame.index if is_instance(frame, "pandas", "DataFrame") else None
        labels = None if index is None else index.tolist()
        if index is None or (index.names == [None] and index.dtype.kind in "iu"):
            self.frames[path] = frame
            keys = self.keys[path] if path in self.keys else _text_columns(columns)
            if keys:
                labels = list(zip(*(_cells(columns.pop(key)) for key in keys), strict=True))
                if index is None:  # Polars and Arrow give groups in a new order on each run.
                    order = sorted(range(len(labels)), key=list(map(_sort_key, labels)).__getitem__)
                    labels = [labels[row] for row in order]
                    columns = {name: _numbers(column)[order] for name, column in columns.items()}
            elif index is None or is_instance(index, "pandas", "RangeIndex"):
                self.shapes[path] = (len(frame),)
                labels = list(range(len(frame))) if len(frame) != 1 else None
        for name, column in columns.items():
            if labels is None:
                self._add(path, [_label(name)], column)
            else:
                self._add((*path, _label(name)), list(map(_label, labels)), column)


def _items(part: Any) -> Iterator[tuple[Any, Any]]:
    if hasattr(part, "items"):
        return ((key, item) for key, item in part.items())
    return zip(part._fields, part, strict=False) if hasattr(part, "_fields") else enumerate(part)


def columns_of(frame: Any) -> dict[Any, Any]:
    if is_instance(frame, "pandas", "DataFrame"):
        if not frame.columns.is_unique:
            raise ValueError
        return dict(frame.items())
    names = frame.columns if is_instance(frame, "polars", "DataFrame") else frame.schema.names
    return {name: frame[name] for name in names}


def _cells(column: Any) -> list[Any]:
    return list(column.to_pylist() if hasattr(column, "to_pylist") else column.to_list())


def _is_real(column: Any) -> bool:
    name = str(series.type_of(column)).lower()
    return name.startswith(("float", "double", "halffloat", "decimal", "null"))


def _text_columns(columns: Mapping[Any, Any]) -> list[Any]:
    """Those that hold anything but numbers: text, categories or dates."""
    return [name for name, c in columns.items() if not (_is_real(c) or series.is_whole(c))]


def lacks_keys(answer: Answer) -> bool:
    """Whether it has a frame whose rows its text columns do not tell apart."""
    frames = map(columns_of, answer.frames.values())
    return not all(_tell_apart(columns, _text_columns(columns)) for columns in frames)


def _tell_apart(columns: Mapping[Any, Any], keys: Sequence[Any]) -> bool:
    rows = len(next(iter(columns.values()), ()))
    return rows <= 1 or len(set(zip(*(_cells(columns[key]) for key in keys), strict=True))) == rows


def exact_keys(answer: Answer) -> Keys:
    """Columns free of rounding. As labels, they let two frames be compared in any row order."""
    frames = {path: columns_of(frame) for path, frame in answer.frames.items()}
    return {
        path: [name for name, column in columns.items() if not _is_real(column)][: len(columns) - 1]
        for path, columns in frames.items()
    }


def find_keys(answer: Answer, repeated: Answer | None, names: Sequence[str]) -> Keys:
    """The columns that label each frame's rows, as a group-by leaves them, in any order.

    Numbers are labels only if they are whole or share a name with one of the data's columns, and
    stay the same in `repeated`, the answer for the same rows with some of them repeated.
    """
    found = {}
    for path, frame in answer.frames.items():
        columns = columns_of(frame)
        again = columns_of(repeated.frames[path]) if repeated and path in repeated.frames else {}
        keys = _text_columns(columns)
        steady = [
            name
            for name, column in columns.items()
            if name not in keys
            and name in again
            and (series.is_whole(column) or str(name) in names)
            and set(map(str, _cells(column))) == set(map(str, _cells(again[name])))
        ]
        for count in range(min(len(steady) + 1, len(columns) - len(keys))):
            if _tell_apart(columns, [*keys, *steady[:count]]):
                keys = [name for name in columns if name in keys or name in steady[:count]]
                break
        found[path] = keys
    return found
