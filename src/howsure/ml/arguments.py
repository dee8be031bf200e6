"""What goes to an estimator's `fit` besides X and y."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils import check_array
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from howsure.arrays import Floats, Ints
from howsure.errors import HowsureError, unknown
from howsure.ml.inputs import length, refusing, take

_OWN = ("sample_weight", "cluster", "strata", "time")
_MEANT = {"groups": "cluster", "clusters": "cluster", "weights": "sample_weight"}


def checked_arguments(
    estimator: Any, sample_weight: Any, others: Mapping[str, Any], rows: int
) -> dict[str, Any]:
    for name in others:
        _check_name(estimator, name)
    if sample_weight is None:
        return dict(others)
    if not _accepts_weights(estimator):
        raise HowsureError(
            f"{type(estimator).__name__} takes no sample_weight. Leave it out; or, for a "
            "pipeline, name the step, as in ridge__sample_weight."
        )
    return {**others, "sample_weight": _weights(sample_weight, rows)}


def for_rows(arguments: Mapping[str, Any], rows: Ints, total: int) -> dict[str, Any]:
    """An argument with a value for each of the `total` rows is carried with them."""
    return {
        name: take(value, rows) if _is_by_row(value, total) else value
        for name, value in arguments.items()
    }


def weighs_throughout(estimator: Any) -> bool:
    """Whether weights can stand for repeats. A wrapper may take them, and its model not."""
    inner = [part for part in estimator.get_params().values() if hasattr(part, "fit")]
    return all(has_fit_parameter(part, "sample_weight") for part in (estimator, *inner))


def _accepts_weights(estimator: Any) -> bool:
    if has_fit_parameter(estimator, "sample_weight"):
        return True
    routed = get_config()["enable_metadata_routing"]
    return bool(routed and get_routing_for_object(estimator).consumes("fit", ["sample_weight"]))


def _check_name(estimator: Any, name: str) -> None:
    if has_fit_parameter(estimator, name):
        return
    if name in _MEANT and not (name == "groups" and hasattr(estimator, "cv")):
        raise HowsureError(f"fit has no option {name!r}. Use {_MEANT[name]}= instead.")
    if not _may_take(estimator, name):
        raise unknown("option", name, _OWN, "fit, or in the estimator's fit")


def _may_take(estimator: Any, name: str) -> bool:
    step, _, rest = name.partition("__")
    if rest and hasattr(estimator, "named_steps"):
        inner = estimator.named_steps.get(step)
        return hasattr(inner, "fit") and _may_take(inner, rest)
    parameters = inspect.signature(estimator.fit).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _is_by_row(value: Any, rows: int) -> bool:
    sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return sized and length(value) == rows


def _weights(given: Any, rows: int) -> Floats:
    with refusing():
        weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,) or weights.min() < 0 or not weights.any():
        raise HowsureError(
            f"sample_weight needs one number for each of the {rows:,} rows, none negative and "
            "not all zero."
        )
    return np.asarray(weights)
