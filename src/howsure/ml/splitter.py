"""Bootstrap resamples as a cross-validator."""

import itertools
from collections.abc import Iterator
from typing import Any, ClassVar

from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from howsure.errors import HowsureError
from howsure.ml.inputs import refusing
from howsure.ml.splits import MAX_FITS, draw_splits, seed_of
from howsure.options import whole_number
from howsure.verbs.resample import Split

_TRIES = 100  # In a row. Even of two units, one is out of bag half the time.


class BootstrapSplit(BaseCrossValidator):  # type: ignore[misc]
    """Train on a resample, and test on the rows that it left out.

    A resample that leaves out nothing is drawn again.

    Parameters
    ----------
    n_splits : int, default 100
        How many resamples.
    cluster, strata, time : array or str, optional
        The design: each is an array, the name of a column of X, or "y".
    scheme : Scheme, optional
        hs.Blocks(), hs.Subsample(size) or hs.Poisson(). By default, units with replacement.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same resamples.

    Examples
    --------
    >>> train, test = next(BootstrapSplit(random_state=1).split(range(10)))
    >>> len(train), set(train) & set(test)
    (10, set())
    """

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        n_splits: int = 100,
        *,
        cluster: Any = None,
        strata: Any = None,
        time: Any = None,
        scheme: Any = None,
        random_state: Any = None,
    ) -> None:
        whole_number("n_splits", n_splits, 1, MAX_FITS)
        self.n_splits, self.scheme, self.random_state = n_splits, scheme, random_state
        self.cluster, self.strata, self.time = cluster, strata, time

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of resamples.

        Parameters
        ----------
        X, y, groups : optional
            Unused. Scikit-learn passes them.

        Returns
        -------
        int
            `n_splits`.
        """
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Draw the resamples.

        Parameters
        ----------
        X, y : array or data frame, and optional array
            The predictors and the outcome.
        groups : array, optional
            Clusters, as scikit-learn's searches pass them.

        Returns
        -------
        iterator of Split
            The row numbers to train on, and those to test on.
        """
        if groups is not None and self.cluster is not None:
            raise HowsureError("groups and cluster mean the same here. Give one of the two.")
        with refusing():
            check_consistent_length(X, y)
        cluster, seed = self.cluster if groups is None else groups, seed_of(self.random_state)
        design = {"cluster": cluster, "strata": self.strata, "time": self.time}
        splits = draw_splits(X, y, self.n_splits * _TRIES, seed, self.scheme, **design)
        return (_next_usable(splits) for _ in range(self.n_splits))


def _next_usable(splits: Iterator[Split]) -> Split:
    for split in itertools.islice(splits, _TRIES):
        if len(split.rows) and len(split.out_of_bag):
            return split
    raise HowsureError("No resample leaves out any row to test on. Make the resamples smaller.")
