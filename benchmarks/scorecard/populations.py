"""The populations: tables that samples are drawn from, so that every true value is exact.

Rules are chosen on the "tuning" populations. The "held-out" ones are only ever reported.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import datasets

ROWS = 2**16
AIR = "messy_air_quality_semicolon.csv"
_SPELLINGS = {AIR: {"sep": ";", "decimal": ",", "na_values": [-200]}}


class Simulated(NamedTuple):
    """x and y have one distribution, and are joined by a normal copula."""

    distribution: object
    correlation: float
    events: float  # The share of rows in which b is 1.

    def columns(self, folder):
        u, v = stats.qmc.Sobol(2, seed=0).random(ROWS).T
        z = self.correlation * stats.norm.ppf(u) + np.sqrt(
            1 - self.correlation**2
        ) * stats.norm.ppf(v)
        return self.distribution.ppf(u), self.distribution.ppf(stats.norm.cdf(z)) + 1


class Real(NamedTuple):
    """Two columns of a CSV file in the folder that --data names."""

    file: str
    x: str
    y: str
    events: float

    def frame(self, folder):
        return pd.read_csv(Path(folder) / self.file, **_SPELLINGS.get(self.file, {}))

    def columns(self, folder):
        rows = self.frame(folder)[[self.x, self.y]].dropna().to_numpy(float)
        return np.tile(rows, (ROWS // len(rows), 1)).T


class Bundled(Real):
    """Two columns of a data set that comes with scikit-learn, in their original units."""

    def frame(self, folder):
        unscaled = {"scaled": False} if self.file == "diabetes" else {}
        return getattr(datasets, f"load_{self.file}")(as_frame=True, **unscaled).frame


SETS = {
    "tuning": {
        "normal": Simulated(stats.norm(5), 0.6, 0.3),
        "exponential": Simulated(stats.expon(), 0.4, 0.2),
        "lognormal(0.8)": Simulated(stats.lognorm(0.8), 0.7, 0.4),
        "t(6)": Simulated(stats.t(6, 10), 0.2, 0.15),
        "birth weights": Real("birthwt.csv", "bwt", "lwt", 0.3),
        "chick weights": Real("chickweight.csv", "weight", "Time", 0.4),
        "gamma(3)": Simulated(stats.gamma(3), 0.5, 0.25),
        "logistic": Simulated(stats.logistic(12), 0.3, 0.35),
        "Weibull(0.9)": Simulated(stats.weibull_min(0.9), 0.6, 0.2),
        "beta(2, 4)": Simulated(stats.beta(2, 4), 0.7, 0.45),
        "lognormal(0.6)": Simulated(stats.lognorm(0.6), 0.35, 0.15),
        "salaries": Real("ds_salaries.csv", "salary_in_usd", "remote_ratio", 0.4),
        "penguins": Real("penguins.csv", "body_mass_g", "bill_length_mm", 0.3),
        "enrolments": Real("apistrat.csv", "enroll", "api00", 0.25),
        "earnings": Real("nsw.csv", "re78", "age", 0.3),
        "Weibull(1.4)": Simulated(stats.weibull_min(1.4), 0.45, 0.3),
        "t(9)": Simulated(stats.t(9, 12), 0.35, 0.25),
        "gamma(0.7)": Simulated(stats.gamma(0.7), 0.55, 0.2),
        "triangular(0.2)": Simulated(stats.triang(0.2), 0.7, 0.4),
        "inverse Gaussian(0.6)": Simulated(stats.invgauss(0.6), 0.3, 0.15),
        "flipper lengths": Real("penguins.csv", "flipper_length_mm", "bill_depth_mm", 0.35),
        "risk scores": Real("pima_test_scores.csv", "score_small", "score_full", 0.45),
        "mothers' weights": Real("birthwt.csv", "lwt", "age", 0.25),
        "S100B levels": Real("asah.csv", "s100b", "age", 0.3),
        "Gumbel": Simulated(stats.gumbel_r(4), 0.5, 0.3),
        "hyperbolic secant": Simulated(stats.hypsecant(15), 0.4, 0.2),
        "Lomax(20)": Simulated(stats.lomax(20), 0.3, 0.25),
        "beta(3, 1.5)": Simulated(stats.beta(3, 1.5), 0.65, 0.4),
        "Birnbaum-Saunders(0.7)": Simulated(stats.fatiguelife(0.7), 0.55, 0.15),
        "bill depths": Real("penguins.csv", "bill_depth_mm", "body_mass_g", 0.3),
        "school scores": Real("apistrat.csv", "api99", "meals", 0.4),
        "trainees' ages": Real("nsw.csv", "age", "re78", 0.25),
        "firms' capital": Real("grunfeld.csv", "capital", "value", 0.35),
        "Rayleigh": Simulated(stats.rayleigh(), 0.55, 0.3),
        "t(7)": Simulated(stats.t(7, 15), 0.4, 0.2),
        "chi-squared(2.5)": Simulated(stats.chi2(2.5), 0.3, 0.25),
        "skew normal(-4)": Simulated(stats.skewnorm(-4, 6), 0.65, 0.4),
        "F(6, 30)": Simulated(stats.f(6, 30), 0.5, 0.15),
        "bill lengths": Real("penguins.csv", "bill_length_mm", "flipper_length_mm", 0.3),
        "free meals": Real("apistrat.csv", "meals", "enroll", 0.4),
        "mothers' ages": Real("birthwt.csv", "age", "bwt", 0.25),
        "firms' values": Real("grunfeld.csv", "value", "invest", 0.35),
        "Maxwell": Simulated(stats.maxwell(), 0.45, 0.25),
        "Laplace": Simulated(stats.laplace(18), 0.55, 0.3),
        "gamma(1.5)": Simulated(stats.gamma(1.5), 0.65, 0.15),
        "beta(4, 2.5)": Simulated(stats.beta(4, 2.5), 0.3, 0.4),
        "lognormal(0.5)": Simulated(stats.lognorm(0.5), 0.4, 0.2),
        "Nile flows": Real("nile.csv", "flow", "year", 0.3),
        "later school scores": Real("apistrat.csv", "api00", "enroll", 0.4),
        "years of school": Real("nsw.csv", "educ", "re78", 0.25),
        "firms' investment": Real("grunfeld.csv", "invest", "capital", 0.35),
        "generalised normal(1.3)": Simulated(stats.gennorm(1.3, 14), 0.5, 0.3),
        "Weibull(1.2)": Simulated(stats.weibull_min(1.2), 0.35, 0.2),
        "log-logistic(8)": Simulated(stats.fisk(8), 0.6, 0.25),
        "beta(5, 2)": Simulated(stats.beta(5, 2), 0.65, 0.4),
        "inverse gamma(12)": Simulated(stats.invgamma(12), 0.3, 0.15),
        "air temperatures": Real(AIR, "T", "RH", 0.3),
        "nitrogen oxides": Real(AIR, "NOx(GT)", "PT08.S4(NO2)", 0.35),
        "WFNS grades": Real("asah.csv", "wfns", "age", 0.25),
        "patients' ages": Real("asah.csv", "age", "ndka", 0.4),
        "Weibull(2.5)": Simulated(stats.weibull_min(2.5), 0.55, 0.3),
        "gamma(2)": Simulated(stats.gamma(2), 0.4, 0.2),
        "t(8)": Simulated(stats.t(8, 15), 0.6, 0.25),
        "beta(1.5, 3)": Simulated(stats.beta(1.5, 3), 0.3, 0.4),
        "lognormal(0.55)": Simulated(stats.lognorm(0.55), 0.65, 0.15),
        "carbon monoxide": Real(AIR, "CO(GT)", "RH", 0.3),
        "absolute humidity": Real(AIR, "AH", "NO2(GT)", 0.35),
        "earlier earnings": Real("nsw.csv", "re75", "age", 0.25),
        "chicks' ages": Real("chickweight.csv", "Time", "weight", 0.4),
        "Nakagami(1.5)": Simulated(stats.nakagami(1.5), 0.5, 0.3),
        "gamma(1.8)": Simulated(stats.gamma(1.8), 0.6, 0.25),
        "t(7.5)": Simulated(stats.t(7.5, 15), 0.35, 0.2),
        "beta(3.5, 2)": Simulated(stats.beta(3.5, 2), 0.65, 0.4),
        "inverse Gaussian(0.4)": Simulated(stats.invgauss(0.4), 0.45, 0.15),
        "benzene": Real(AIR, "C6H6(GT)", "RH", 0.3),
        "ozone readings": Real(AIR, "PT08.S5(O3)", "PT08.S4(NO2)", 0.35),
        "relative humidity": Real(AIR, "RH", "NOx(GT)", 0.4),
        "earliest earnings": Real("nsw.csv", "re74", "age", 0.25),
        "Rice(1.5)": Simulated(stats.rice(1.5), 0.45, 0.25),
        "Weibull(1.3)": Simulated(stats.weibull_min(1.3), 0.6, 0.3),
        "t(6.5)": Simulated(stats.t(6.5, 15), 0.5, 0.2),
        "beta(4, 1.8)": Simulated(stats.beta(4, 1.8), 0.35, 0.4),
        "Birnbaum-Saunders(0.6)": Simulated(stats.fatiguelife(0.6), 0.65, 0.15),
        "hydrocarbons": Real(AIR, "NMHC(GT)", "RH", 0.3),
        "nitrogen dioxide": Real(AIR, "NO2(GT)", "PT08.S1(CO)", 0.4),
        "nitrogen oxide readings": Real(AIR, "PT08.S3(NOx)", "T", 0.25),
        "full risk scores": Real("pima_test_scores.csv", "score_full", "score_small", 0.35),
        "chi(3.5)": Simulated(stats.chi(3.5), 0.6, 0.25),
        "gamma(1.3)": Simulated(stats.gamma(1.3), 0.45, 0.3),
        "skew logistic(2)": Simulated(stats.genlogistic(2, 14), 0.35, 0.2),
        "beta(1.8, 5)": Simulated(stats.beta(1.8, 5), 0.65, 0.4),
        "lognormal(0.65)": Simulated(stats.lognorm(0.65), 0.5, 0.15),
        "carbon monoxide readings": Real(AIR, "PT08.S1(CO)", "T", 0.3),
        "hydrocarbon readings": Real(AIR, "PT08.S2(NMHC)", "AH", 0.4),
        "nitrogen dioxide readings": Real(AIR, "PT08.S4(NO2)", "NOx(GT)", 0.25),
        "survey weights": Real("nhanes.csv", "WTMEC2YR", "SDMVSTRA", 0.35),
    },
    "held-out": {
        "Gompertz(0.5)": Simulated(stats.gompertz(0.5), 0.55, 0.3),
        "chi-squared(3.3)": Simulated(stats.chi2(3.3), 0.4, 0.2),
        "t(8.5)": Simulated(stats.t(8.5, 15), 0.6, 0.25),
        "beta(2.5, 1.6)": Simulated(stats.beta(2.5, 1.6), 0.35, 0.4),
        "log-logistic(6)": Simulated(stats.fisk(6), 0.5, 0.15),
        "body mass indexes": Bundled("diabetes", "bmi", "target", 0.3),
        "tumour areas": Bundled("breast_cancer", "mean area", "mean texture", 0.35),
        "malic acid": Bundled("wine", "malic_acid", "color_intensity", 0.25),
        "spatial test scores": Real("spatial.csv", "A", "B", 0.4),
    },
}


@cache
def table_of(population, folder):
    """Columns x and y, sorted by x; a, which is 1 in x's upper half; and b, in y's upper part."""
    x, y = population.columns(folder)
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    exposed = x > np.median(x)
    event = y >= np.quantile(y, 1 - population.events)
    return {"x": x, "y": y, "a": 1.0 * exposed, "b": 1.0 * event} | _for_models(x, y)


def _for_models(x, y):
    """u is x in standard units; r is a rare event; c is a count that varies more than Poisson's."""
    rng, ranks = np.random.default_rng(0), stats.rankdata(y) / (len(y) + 1)
    score = stats.norm.ppf(ranks)
    noisy = score + rng.standard_normal(len(y))
    return {
        "u": (x - x.mean()) / x.std(),
        "r": 1.0 * (noisy >= np.quantile(noisy, 0.97)),
        "c": 1.0 * rng.poisson(2 * np.exp(0.5 * score) * rng.gamma(2, 0.5, len(y))),
    }
