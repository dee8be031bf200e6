"""A function that answers for the data, but raises an error for some resamples."""

import numpy as np
import pytest

import howsure as hs

X = np.random.default_rng(5).normal(size=40)
RUN = {"seed": 1, "resamples": 399}


def fragile(limit, error=RuntimeError("did not converge")):  # noqa: B008
    """It fails where the first value is above the limit, as that of X is not."""

    def fit(x, axis=None):
        if np.any(x[..., 0] > limit):
            raise error
        return x.mean(axis)

    return fit


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_failure_is_an_undefined_replicate_and_is_quoted(vectorized):
    found = hs.bootstrap(X, fragile(1), vectorized=vectorized, **RUN)
    first, means = hs.bootstrap(X, lambda x: [x[0], x.mean()], **RUN)
    assert found.replicates == pytest.approx(means.replicates[first.replicates <= 1])
    [note] = [note for note in found.notes if note.code == "undefined-replicates"]
    assert f"in {(first.replicates > 1).sum()} of 399" in note.message
    assert "RuntimeError: did not converge" in note.message


CALLS = {
    "bootstrap": lambda f: hs.bootstrap(X, f, **RUN),
    "compare": lambda f: hs.compare({"a": X, "b": X - 0.01}, f, **RUN),
    "permutation": lambda f: hs.permutation_test({"a": X, "b": X - 0.01}, f, **RUN),
    "association": lambda f: hs.permutation_test((X, X[::-1]), lambda x, y: f(x) + x @ y, **RUN),
    "bootstrap_test": lambda f: hs.bootstrap_test(X, f, **RUN),
    "parametric": lambda f: hs.bootstrap(X, f, scheme=hs.Parametric("norm"), **RUN),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_verb_quotes_a_few_failures_and_refuses_many(call):
    assert any("did not converge" in note.message for note in call(fragile(1)).notes)
    with pytest.raises(hs.HowsureError, match=r"of 399 resamples.*did not converge"):
        call(fragile(X[0] + 0.3))


def test_the_jackknife_quotes_the_error():
    def fit(x):
        return x.mean() if len(x) == 40 or x.max() == X.max() else [][0]

    with pytest.raises(hs.HowsureError, match=r"without one of the rows.*IndexError"):
        hs.jackknife(X, fit)


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_interrupt_or_a_lack_of_memory_ends_the_call(error):
    with pytest.raises(error):
        hs.bootstrap(X, fragile(1, error()), **RUN)


def test_a_progress_function_still_cancels():
    with pytest.raises(ZeroDivisionError):
        hs.bootstrap(X, fragile(1), progress=lambda share: share / 0, **RUN)
