"""Which designs, schemes and verbs go together. docs/designs.md shows the same as a table."""

from howsure.errors import HowsureError
from howsure.options import Settings

_DESIGNS = ("cluster", "strata", "time", "counts", "weights", "pair")
_MODELS = ("Wild", "Residual")

# Two things that cannot be asked for together, and why.
_CONFLICTS: list[tuple[tuple[str, ...], tuple[str, ...], str]] = [
    (("time", "Blocks"), ("cluster", "pair"),
     "rows that share a time already stay together. Keep one of the two"),
    (("time", "Blocks"), ("strata",),
     "blocks run across strata. Use by= for each series, or leave strata out"),
    (("time", "Blocks"), ("counts",), "repeated rows have no order in time. Use weights instead"),
    (("time",), ("Bayesian", "Poisson", "Subsample", "Parametric", *_MODELS),
     "that scheme treats rows as independent. Use Blocks, the default for a series"),
    (("pair",), ("counts",), "a pair is one row of each group. Write the rows out"),
    (("Poisson",), ("strata",), "Poisson counts do not keep the strata's sizes. Use the default"),
    (("Parametric",), _DESIGNS,
     "it draws independent values from one distribution. Use the default scheme"),
    (("Residual",), ("cluster", "strata", "counts", "weights"),
     "it needs residuals that are alike and independent. Use Wild, or the default"),
    (("Wild",), ("strata", "counts"), "it keeps every row in place. Use the default scheme"),
    (("bootstrap", "compare", "bootstrap_test", "resample", "coverage"), _MODELS,
     "that scheme needs a model's residuals. Use it with regression"),
    (("regression",), ("Parametric", "Subsample"), "use the default scheme, Wild or Residual"),
    (("jackknife",), ("Bayesian", "Poisson", "Subsample", "Parametric", *_MODELS),
     "the jackknife deletes units, and draws none. Use bootstrap"),
    (("permutation_test",), ("time", "Blocks"),
     "shuffling destroys a series' dependence. Use compare or bootstrap_test"),
    (("permutation_test",), ("Bayesian", "Poisson", "Subsample", "Parametric", *_MODELS),
     "it shuffles units, and takes no scheme. Use compare or bootstrap_test"),
    (("resample",), ("Bayesian",), "its resamples are weights, not rows. Use bootstrap"),
]  # fmt: skip


def check_combination(settings: Settings) -> None:
    asked = {settings.call.verb, type(settings.scheme).__name__}
    asked |= {name for name in _DESIGNS if getattr(settings, name) is not None}
    for these, those, reason in _CONFLICTS:
        first, second = (next((n for n in names if n in asked), None) for names in (these, those))
        if first and second:
            raise HowsureError(f"{first} cannot be combined with {second}: {reason}.")
