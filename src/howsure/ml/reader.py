"""Read any fitted model's predictions in the same form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, Ints
from howsure.errors import HowsureError
from howsure.ml.inputs import length, take


@dataclass(frozen=True)
class Reader:
    """Gives a regressor's predictions, or a classifier's vote or probability for every class."""

    classes: Array | None
    soft: bool

    @property
    def width(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def __call__(self, X: Any, model: Any) -> Floats:
        if self.classes is None:
            return np.asarray(model.predict(X), np.float64)
        if not self.soft:
            return np.asarray(np.reshape(model.predict(X), (-1, 1)) == self.classes, np.float64)
        if len(model.classes_) == self.width:
            return np.asarray(model.predict_proba(X), np.float64)
        shares = np.zeros((length(X), self.width))
        shares[:, np.searchsorted(self.classes, model.classes_)] = model.predict_proba(X)
        return shares

    def left_out(self, X: Any, rows: Ints, model: Any) -> Floats:
        try:
            return self(take(X, rows), model)
        except ValueError as error:
            raise HowsureError(
                f"A model cannot predict the rows that it left out: {error}\nA resample may lack "
                'a rare category, so give any encoder handle_unknown="ignore".'
            ) from error
