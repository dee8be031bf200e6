"""An estimator's settings with a value for each class, which a resample may lack."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from howsure.arrays import Array, Ints
from howsure.errors import HowsureError, unknown


def by_class(parameters: Mapping[str, Any], classes: list[Any]) -> dict[str, Any]:
    """The settings that hold a value for each class: weights by label, and priors in order."""
    found: dict[str, Any] = {}
    for name, value in parameters.items():
        if name.endswith("class_weight") and isinstance(value, dict):
            for label in value.keys() - classes:
                raise unknown("class", label, classes, "y, for class_weight")
            found[name] = value
        elif name.endswith(("priors", "class_prior")) and np.ndim(value) == 1:
            if len(value) != len(classes):
                raise HowsureError(f"{name} needs a number for each of the {len(classes)} classes.")
            found[name] = np.asarray(value, np.float64)
    return found


def among(setting: Any, classes: Array, present: Ints) -> Any:
    """Such a setting, for the classes in one resample."""
    if isinstance(setting, dict):
        return {label: setting.get(label, 1.0) for label in classes[present].tolist()}
    if not setting[present].any():
        raise HowsureError("No class in the rows has a prior above 0.")
    return setting[present] * (setting.sum() / setting[present].sum())
