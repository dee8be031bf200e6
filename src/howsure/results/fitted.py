"""A fitted regression, and the kinds of result that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, overload

from howsure.results.values import Coefficient, DerivedTerm, Result, Results

EffectScale = Literal["difference", "ratio", "lift"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Effect(DerivedTerm):
    """A column's average effect on the response. It has the fields of `Contrast` too.

    Attributes
    ----------
    statistic : str
        The column's name. With over two levels, the level follows, as in "race[black]".
    group, baseline : object
        The two levels that are compared. None for a number, whose effect is per unit.
    group_estimate, baseline_estimate : float or None
        The mean response, were every row at that level.

    Examples
    --------
    >>> import howsure as hs
    >>> trial = {"treated": [0, 0, 1, 1], "cured": [0, 1, 0, 1], "n": [60, 40, 30, 70]}
    >>> fit = hs.regression(trial, "cured ~ treated", family="binomial", counts="n", seed=1)
    >>> effect = fit.effects("treated")
    >>> round(effect.baseline_estimate, 2), round(effect.estimate, 2)
    (0.4, 0.3)
    """

    @property
    def group_name(self) -> str | None:
        """None, as `statistic` already tells the levels apart."""
        return None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Prediction(Result):
    """The mean response of rows like one that was given. It has the fields of `Result` too.

    Attributes
    ----------
    statistic : str
        "row 0", "row 1" and so on.
    at : str
        That row's values, as text.
    inputs : mapping
        The same, by column.

    Examples
    --------
    >>> import howsure as hs
    >>> data = {"dose": range(12), "effect": [1, 2, 6, 5, 9, 10, 14, 13, 18, 17, 22, 23]}
    >>> hs.regression(data, "effect ~ dose", seed=1).predict({"dose": [4]})[0].at
    'dose=4'
    """

    at: str = ""
    inputs: Mapping[str, Any] = field(metadata={"bulky": True}, default_factory=dict)


class Model(Protocol):
    def effects(self, fit: "Regression", columns: Any, effect: EffectScale) -> Any: ...
    def predict(self, fit: "Regression", rows: Any) -> Results[Prediction]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Results[Coefficient]):
    """The coefficients of a `regression`, as `Results`, with what else follows from the fit.

    It keeps a copy of the regressors' columns, for `effects`.

    Examples
    --------
    >>> import howsure as hs
    >>> trial = {"treated": [0, 0, 1, 1], "cured": [0, 1, 0, 1], "n": [60, 40, 30, 70]}
    >>> fit = hs.regression(trial, "cured ~ treated", family="binomial", counts="n", seed=1)
    >>> round(fit.derive("exp(treated)").estimate, 1)
    3.5
    """

    _model: Model = field(kw_only=True)

    @overload
    def effects(self, columns: str, effect: EffectScale = ...) -> Any: ...
    @overload
    def effects(
        self, columns: Sequence[str] | None = None, effect: EffectScale = ...
    ) -> Results[Effect]: ...
    def effects(
        self, columns: str | Sequence[str] | None = None, effect: EffectScale = "difference"
    ) -> Any:
        """Find a column's average effect on the response, on the response's own scale.

        For labels, categories or two values, every row is set to each level in turn, and the mean
        prediction is compared with the baseline's. For a number, the effect is the mean derivative.
        Each resample averages over its own rows.

        Parameters
        ----------
        columns : str or list of str, optional
            Columns of the data that the formula uses. By default, all its regressors.
        effect : {"difference", "ratio", "lift"}
            With "ratio", a logistic model gives a risk ratio. For a number, a ratio or lift is
            that of adding 1 to it in every row.

        Returns
        -------
        Effect or Results of Effect
            One alone for one number or one column of two levels, without `by`.

        Examples
        --------
        >>> import howsure as hs
        >>> trial = {"treated": [0, 0, 1, 1], "cured": [0, 1, 0, 1], "n": [60, 40, 30, 70]}
        >>> fit = hs.regression(trial, "cured ~ treated", family="binomial", counts="n", seed=1)
        >>> round(fit.effects("treated", effect="ratio").estimate, 2)
        1.75
        """
        return self._model.effects(self, columns, effect)

    def predict(self, rows: Any) -> Results[Prediction]:
        """Find the mean response for each of some rows, with an interval.

        The interval is for the mean of such rows. One new observation varies much more. If the
        rows run along one number, such as a dose, `plot` draws a curve, with a band that holds
        along all of it and so is wider than these intervals.

        Parameters
        ----------
        rows : data frame or mapping of columns
            With the columns on the formula's right. In a mapping, one value serves every row.
            With `by`, each row is given to its own segment, or to all if it has no such columns.

        Returns
        -------
        Results of Prediction
            In the order of the rows. `estimates`, `lows` and `highs` give them as arrays.

        Examples
        --------
        >>> import howsure as hs
        >>> data = {"dose": range(12), "effect": [1, 2, 6, 5, 9, 10, 14, 13, 18, 17, 22, 23]}
        >>> means = hs.regression(data, "effect ~ dose", seed=1).predict({"dose": [2, 8]})
        >>> means.estimates.round(1).tolist()
        [4.6, 16.7]
        """
        return self._model.predict(self, rows)
