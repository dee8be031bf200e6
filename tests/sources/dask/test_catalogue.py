"""Every built-in statistic is answered from totals, answered from order, or refused."""

import dask.dataframe as dd
import pytest

import howsure as hs
from howsure.sources.dask.question import ordered_by
from howsure.statistics.catalog import STATISTICS
from howsure.statistics.terms import read_terms

TOTALS = {
    *("mean", "sum", "var", "std", "skew", "kurtosis", "cov", "corr", "slope", "accuracy"),
    *("precision", "recall", "f1", "mcc", "log_loss", "brier", "mae", "rmse", "r2"),
}
ORDER = {"median", "quantile", "min", "max", "iqr"}
REFUSED = {"mad", "trimmed_mean", "spearman", "auc", "average_precision", "autocorr"}
ARGUMENTS = {
    ("x",): "spend",
    ("x", "y"): "spend, weight",
    ("y", "x"): "spend, weight",
    ("truth", "predicted"): "bought, shop_arm",
    ("truth", "score"): "bought, weight",
}


@pytest.mark.parametrize("name", STATISTICS)
def test_each_statistic_is_classified(orders, name):
    assert name in TOTALS | ORDER | REFUSED, "Say here what it needs."
    level = ", 0.3" if name == "quantile" else ""
    text = f"{name}({ARGUMENTS[STATISTICS[name].columns]}{level})"
    frame = dd.from_pandas(orders[:600], npartitions=3)
    options = {"seed": 1, "resamples": 199, "method": "percentile"}
    if name in REFUSED:
        with pytest.raises(hs.HowsureError, match=f"{name} cannot be done on a Dask frame"):
            hs.bootstrap(frame, text, **options)
        return
    assert (ordered_by(read_terms(text, [])[0]) is not None) == (name in ORDER)
    found, expected = (hs.bootstrap(each, text, **options) for each in (frame, orders[:600]))
    assert found.estimate == pytest.approx(expected.estimate)
