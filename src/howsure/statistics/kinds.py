"""The kinds of statistic that the choice of method, and the notes, tell apart."""

from typing import Literal

Kind = Literal[
    "mean",
    "sum",
    "loss",  # A mean of losses.
    "variance",
    "deviation",  # The root of a variance or of a mean square.
    "shape",  # Skewness and kurtosis.
    "correlation",
    "slope",  # By least squares. In a regression, only a small model's, and not a dummy's.
    "lagged",
    "ratio",  # Of two means or sums.
    "smooth",  # Any other function of totals.
    "proportion",  # Successes over trials.
    "f1",  # A rising function of such a proportion.
    "score",  # A bounded model score that is no proportion.
    "best_score",  # The best over thresholds, which jumps when a distant one qualifies.
    "quantile",
    "extreme",
    "spread",  # Of quantiles.
    "ranked",  # A smooth function of the sorted values or ranks.
    "distance",  # From independence. Noise alone keeps it above 0.
    "rough",  # An expression that has a quantile in it.
    "model",  # A coefficient of a model that is not linear, or a function of any coefficients.
    "opaque",  # A callable.
]
SCORES: tuple[Kind, ...] = ("score", "best_score")
VARIANCES: tuple[Kind, ...] = ("variance", "deviation")
FORMULAS: tuple[Kind, ...] = ("smooth", "shape")  # Of totals, with no more particular form.

# Two of the things that a result may be `measured_in`.
PROPORTION = "proportion"
SECONDS = "seconds"
