"""P-values adjusted for making many tests at once."""

from collections.abc import Sequence

import numpy as np

from howsure.arrays import Floats
from howsure.errors import unknown

_NAMES = {"maxt": "max-t", "holm": "holm", "bh": "bh", "fdr": "bh", "benjaminihochberg": "bh"}


def adjustment_named(name: object) -> str | None:
    folded = "".join(filter(str.isalpha, str(name).lower()))
    if folded in ("none", "false"):
        return None
    if folded not in _NAMES:
        raise unknown("adjustment", name, ["max-t", "holm", "bh", "none"])
    return _NAMES[folded]


def _step_down(p: Floats, order: np.ndarray, adjusted: Floats) -> Floats:
    out = np.empty(len(p))
    out[order] = np.minimum(1, np.maximum.accumulate(adjusted))
    return out


def holm(p: Floats) -> Floats:
    order = np.argsort(p, kind="stable")
    return _step_down(p, order, p[order] * np.arange(len(p), 0, -1))


def benjamini_hochberg(p: Floats) -> Floats:
    order, out = np.argsort(-p, kind="stable"), np.empty(len(p))
    out[order] = np.minimum(1, np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1)))
    return out


def null_p_values(pivots: Floats, tails: str, rng: np.random.Generator) -> Floats:
    """Each replicate's p-value among its fellows. `tails` is "less", "greater" or "doubled".

    Ties fall in random order, which keeps the values uniform, and no two terms alike by accident.
    """
    mixed = rng.permutation(len(pivots))
    order = mixed[np.argsort(pivots[mixed])][: np.count_nonzero(~np.isnan(pivots))]
    rising, p = np.arange(1, len(order) + 1) / (len(order) + 1), np.ones(len(pivots))
    p[order] = {"less": rising, "greater": 1 - rising, "doubled": 1 - np.abs(2 * rising - 1)}[tails]
    return p


def max_t(p: Floats, nulls: Sequence[Floats], single_step: bool = False) -> Floats:
    """Westfall and Young's step-down, on the scale of p so that any methods can be mixed."""
    order, adjusted = np.argsort(p, kind="stable"), np.empty(len(p))
    least = np.minimum.reduce(nulls) if single_step else np.ones(len(nulls[0]))
    for place in range(len(p) - 1, -1, -1):
        own, rivals = p[order[place]], len(p) if single_step else len(p) - place
        least = np.minimum(least, nulls[order[place]])
        chance = (1 + np.count_nonzero(least <= own * (1 + 1e-9))) / (len(least) + 1)
        adjusted[place] = min(max(chance, own), own * rivals)  # Beyond these is only noise.
    return _step_down(p, order, adjusted)


def joint_tail(alpha: float, nulls: Sequence[Floats]) -> float:
    """The 1 - level for each term at which all hold together with chance 1 - alpha."""
    least = np.sort(np.minimum.reduce(nulls))
    found = least[max(0, int(np.ceil(alpha * (len(least) + 1) - 1e-9)) - 2)]
    return float(min(max(found, alpha / len(nulls)), alpha))
