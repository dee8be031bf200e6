"""A method that is defined outside the package works wherever a built-in one does."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import howsure as hs
from howsure.cli import main
from howsure.inference.auto import RULES
from howsure.inference.methods import METHODS

RUN = {"seed": 1, "resamples": 399}
MANUAL = (Path(__file__).parents[2] / "docs/methods.md").read_text("utf-8")


@pytest.fixture
def chebyshev():
    before = dict(METHODS)

    class Chebyshev(hs.IntervalMethod):
        name = "chebyshev"
        description = "holds for any distribution"
        is_closed_form = True

        @classmethod
        def objection(cls, estimand):
            return "is not for a series" if estimand.block else None

        def bounds(self, p, shift):
            k = np.sign(p - 0.5) / np.sqrt(2 * np.minimum(p, 1 - p))
            return self.distribution.estimate + k * self.distribution.standard_error

    yield Chebyshev
    METHODS.clear()
    METHODS.update(before)


@pytest.mark.parametrize("by_name", [True, False])
def test_a_new_method_runs_through_the_verbs(chebyshev, by_name, rng):
    method = "chebyshev" if by_name else chebyshev
    x, y = rng.normal(size=(2, 40))
    results = [
        hs.bootstrap(x, method=method, **RUN),
        hs.compare({"a": x, "b": y + 2}, method=method, **RUN),
        hs.regression({"x": x, "y": x + y}, "y ~ x", method=method, **RUN)["x"],
    ]
    for result in results:
        margin = np.sqrt(20) * result.standard_error
        expected = pytest.approx((result.estimate - margin, result.estimate + margin))
        assert (result.method, (result.low, result.high)) == ("chebyshev", expected)
        assert pickle.loads(pickle.dumps(result)).interval() == expected
    for result in results[1:]:
        assert result.p_value == pytest.approx((result.standard_error / result.estimate) ** 2, 1e-5)
    assert hs.bootstrap(x, **RUN).interval(method) == results[0].interval()
    assert "The chebyshev interval holds for any distribution." in results[0].explain()
    run = hs.coverage(stats.norm(), n=20, methods=[method, "t"], experiments=50, **RUN)
    assert run["chebyshev"].coverage == 1
    assert hs.coverage("norm", n=20, methods=method, experiments=2, **RUN)["chebyshev"].coverage


def test_its_objection_is_a_refusal(chebyshev):
    with pytest.raises(hs.HowsureError, match="'chebyshev' is not for a series"):
        hs.bootstrap(np.sin(np.arange(50)), time=range(50), method=chebyshev, **RUN)


def test_its_name_may_be_defined_again_but_not_taken_from_the_package(chebyshev):
    again = type("Again", (chebyshev,), {"name": "chebyshev"})
    assert METHODS["chebyshev"] is again
    for name, words in [("bca", "is taken"), ("auto", "is taken"), ("My own", "needs a name")]:
        with pytest.raises(hs.HowsureError, match=words):
            type("Mine", (chebyshev,), {"name": name})


def test_the_manual_has_the_default_rule_and_every_method():
    table = "".join(f"| {rule.words} | `{rule.method.name}` |\n" for rule in RULES)
    assert f"|---|---|\n{table}\n" in MANUAL, f"Put this in docs/methods.md:\n{table}"
    built_in = [
        name
        for name, each in METHODS.items()
        if each.__module__ != hs.IntervalMethod.__module__
        and each.__module__.startswith("howsure.")
    ]
    listed = MANUAL.partition("## The methods")[2]
    assert [name for name in built_in if f"`{name}`" not in listed] == []


def test_the_shell_lists_the_methods_and_the_rule(chebyshev, capsys):
    assert main(["methods"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "chebyshev holds for any distribution" in printed
    assert all(rule.words.replace("`", "") in printed for rule in RULES)
