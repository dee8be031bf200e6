"""How sure are we? Intervals and tests by resampling.

Every verb takes the data, then a statistic, then keyword options: see `help(howsure.bootstrap)`.
This module owns the public names. They are imported on first use, so that `import howsure`
loads no Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

from howsure.errors import HowsureError, HowsureWarning

if TYPE_CHECKING:
    from howsure.diagnostics.notes import Note
    from howsure.files import read
    from howsure.inference.methods import IntervalMethod
    from howsure.reporting.readout import report
    from howsure.results.coverage import Coverage, MethodCoverage
    from howsure.results.curves import Curve
    from howsure.results.fitted import Effect, Prediction, Regression
    from howsure.results.pairs import PairComparison
    from howsure.results.power import Power
    from howsure.results.ranks import Rank
    from howsure.results.values import (
        Coefficient,
        Comparison,
        Contrast,
        DerivedTerm,
        Jackknife,
        Result,
        Results,
        Test,
    )
    from howsure.schemes.base import Scheme
    from howsure.schemes.blocks import Blocks
    from howsure.schemes.parametric import Parametric
    from howsure.schemes.replacement import Bayesian, Poisson
    from howsure.schemes.residuals import Residual, Wild
    from howsure.schemes.subsample import Subsample
    from howsure.statistics.base import Direct, Parameter, Sums
    from howsure.statistics.catalog import Statistic
    from howsure.verbs.bootstrap import bootstrap
    from howsure.verbs.bootstrap_test import bootstrap_test
    from howsure.verbs.compare import compare
    from howsure.verbs.coverage import coverage
    from howsure.verbs.curve import curve
    from howsure.verbs.jackknife import jackknife
    from howsure.verbs.permutation_test import permutation_test
    from howsure.verbs.power import power
    from howsure.verbs.rank import rank
    from howsure.verbs.regression import regression
    from howsure.verbs.resample import Split, resample

__version__ = "0.1.0"
__all__ = [
    "Bayesian",
    "Blocks",
    "Coefficient",
    "Comparison",
    "Contrast",
    "Coverage",
    "Curve",
    "DerivedTerm",
    "Direct",
    "Effect",
    "HowsureError",
    "HowsureWarning",
    "IntervalMethod",
    "Jackknife",
    "MethodCoverage",
    "Note",
    "PairComparison",
    "Parameter",
    "Parametric",
    "Poisson",
    "Power",
    "Prediction",
    "Rank",
    "Regression",
    "Residual",
    "Result",
    "Results",
    "Scheme",
    "Split",
    "Statistic",
    "Subsample",
    "Sums",
    "Test",
    "Wild",
    "bootstrap",
    "bootstrap_test",
    "compare",
    "coverage",
    "curve",
    "jackknife",
    "permutation_test",
    "power",
    "rank",
    "read",
    "regression",
    "report",
    "resample",
]

SCHEMES = {
    "Bayesian": "schemes.replacement",
    "Blocks": "schemes.blocks",
    "Parametric": "schemes.parametric",
    "Poisson": "schemes.replacement",
    "Residual": "schemes.residuals",
    "Subsample": "schemes.subsample",
    "Wild": "schemes.residuals",
}
_HOMES = SCHEMES | {
    "Scheme": "schemes.base",
    "Statistic": "statistics.catalog",
    "Sums": "statistics.base",
    "Direct": "statistics.base",
    "Parameter": "statistics.base",
    "IntervalMethod": "inference.methods",
    "read": "files",
    "report": "reporting.readout",
    "Note": "diagnostics.notes",
    "Coverage": "results.coverage",
    "MethodCoverage": "results.coverage",
    "PairComparison": "results.pairs",
    "Curve": "results.curves",
    "Power": "results.power",
    "Rank": "results.ranks",
    "Result": "results.values",
    "Results": "results.values",
    "Coefficient": "results.values",
    "Comparison": "results.values",
    "Contrast": "results.values",
    "DerivedTerm": "results.values",
    "Effect": "results.fitted",
    "Prediction": "results.fitted",
    "Regression": "results.fitted",
    "Jackknife": "results.values",
    "Test": "results.values",
    "Split": "verbs.resample",
}


def _load(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'howsure' has no attribute {name!r}")
    home = _HOMES.get(name, f"verbs.{name}")
    value = globals()[name] = getattr(importlib.import_module(f"howsure.{home}"), name)
    return value


if not TYPE_CHECKING:  # A checker that saw it would accept any name.
    __getattr__ = _load


def __dir__() -> list[str]:
    return __all__
