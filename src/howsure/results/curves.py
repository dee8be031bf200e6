"""A curve with its band."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.results.values import Contrast


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Curve(Contrast):
    """What `curve` found for one curve, or one gap. It has the other fields of `Contrast` too.

    Attributes
    ----------
    grid : ndarray
        The points, such as false positive rates.
    estimate, low, high, standard_error : ndarray or None
        At each point: the curve, the ends of its band, and the spread of its replicates.
    group_estimate, baseline_estimate : ndarray or None
        With groups, the two curves whose gap this is.
    simultaneous : bool
        Whether the band holds along the whole curve, or only at each point alone.
    point_level : float or None
        The confidence level of each point's own interval.
    differs : ndarray of bool, or None
        For a gap, the points at which the band leaves out 0.
    axes : tuple of str
        What the grid and the values are called.
    has_diagonal : bool
        Whether the curve is judged against the line y = x.

    Examples
    --------
    >>> import howsure as hs
    >>> ecdf = hs.curve(range(1, 101), "ecdf", grid=[25, 50], seed=1)
    >>> ecdf.estimate.tolist(), ecdf.low.round(1).tolist()
    ([0.25, 0.5], [0.2, 0.4])
    """

    grid: Any = None
    estimate: Any = None
    low: Any = None
    high: Any = None
    standard_error: Any = None
    group_estimate: Any = None
    baseline_estimate: Any = None
    differs: Any = None
    simultaneous: bool = True
    point_level: float | None = None
    axes: tuple[str, str] = ("grid", "value")
    has_diagonal: bool = False

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def to_dict(self) -> dict[str, Any]:
        """Give every field as plain values, with a list for each array.

        Returns
        -------
        dict
            Unrounded. A field that does not apply is None.
        """
        fields = super().to_dict().items()
        return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in fields}
