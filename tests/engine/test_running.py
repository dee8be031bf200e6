"""The engine under threads, forks, cold starts, a read-only install and Ctrl-C."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
import types
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import howsure as hs
from howsure.engine import runner
from howsure.errors import silenced

X = np.random.default_rng(1).lognormal(size=6000)
SCRIPT = "import howsure as hs; print(hs.bootstrap([1, 5, 2, 8, 3] * 9, seed=1).high)"
ANSWER = hs.bootstrap([1, 5, 2, 8, 3] * 9, seed=1).high
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def answer(workers=None):
    return hs.bootstrap(X, seed=1, resamples=1999, workers=workers).replicates.tobytes()


@pytest.mark.parametrize(
    ("verb", "statistic", "options"),
    [
        (hs.bootstrap, ["mean", "skew", "mad"], {}),
        (hs.bootstrap, "median", {"resamples": 40_000}),
        (hs.bootstrap, "mean", {"by": np.arange(6000) % 7}),
        (hs.bootstrap, "mean", {"scheme": hs.Blocks("stationary", 3)}),
        (hs.bootstrap, "mean", {"scheme": hs.Bayesian()}),
        (hs.bootstrap, "mean", {"scheme": hs.Parametric("lognorm")}),
        (hs.bootstrap, lambda x: x[::2].mean(), {"cluster": np.arange(6000) // 7}),
        (hs.compare, "mean", {"group": np.arange(6000) % 3}),
        (hs.permutation_test, "mean", {"group": np.arange(6000) % 2, "resamples": 9999}),
    ],
)
def test_any_number_of_workers_gives_the_same_bits(verb, statistic, options):
    one, three = (
        verb(X, statistic, **{"resamples": 999, "seed": 1, "workers": w} | options) for w in (1, 3)
    )
    for a, b in zip(one.rows, three.rows, strict=True):
        assert a.replicates.tobytes() == b.replicates.tobytes() and a.low == b.low


def test_several_threads_may_call_at_once():
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(answer, [2] * 4)) == {answer(1)}


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_works():
    expected, context = answer(2), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(answer(2) != expected))
    child.start()
    child.join(120)
    assert child.exitcode == 0


def start(script, **environment):
    command = [sys.executable, "-W", "ignore", "-c", script]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )


def test_cold_processes_may_start_at_once(tmp_path):
    children = [start(SCRIPT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(3)]
    assert {float(child.communicate()[0]) for child in children} == {ANSWER}
    assert float(start(SCRIPT, NUMBA_CACHE_DIR=str(tmp_path)).communicate()[0]) == ANSWER


def test_it_works_with_nowhere_to_write(tmp_path):
    """A file stands where each cache folder would go, which stops even an administrator."""
    package, blocked = tmp_path / "howsure", str(tmp_path / "howsure/kernels/__pycache__")
    shutil.copytree(Path(hs.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    Path(blocked).touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    child = start(SCRIPT + "; print(hs.__file__)", PYTHONPATH=str(tmp_path), **places)
    assert child.communicate()[0].split() == [str(ANSWER), str(package / "__init__.py")]


def test_importing_loads_no_numba():
    script = "import howsure, sys; print('numba' in sys.modules)"
    assert start(script).communicate()[0].strip() == "False"


@pytest.fixture
def interruptible():
    """A background job inherits an ignored SIGINT, and Python then installs no handler."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@posix
def test_an_interrupt_stops_the_work_and_its_threads(interruptible):
    shares, working = [], set()

    def interrupt(share):
        shares.append(share)
        working.add(threading.current_thread())
        if len(shares) == 3:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        hs.bootstrap(X, resamples=10**7, workers=2, progress=interrupt)
    assert shares[-1] < 0.1 and not any(thread.is_alive() for thread in working)


def test_an_interrupt_while_threads_start_leaves_none_working(monkeypatch):
    begin, threads, shares = threading.Thread.start, [], []

    def interrupted(thread):
        begin(thread)
        threads.append(thread)
        thread.join(0.2)  # Time enough to begin work, if it were allowed to.
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        hs.bootstrap(X, resamples=10**6, workers=2, progress=shares.append)
    threads[0].join(60)
    assert not shares and not threads[0].is_alive()


FIRST_CALLS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import howsure as hs, polars as pl
sys.setswitchinterval(1e-5)
table = {"x": list(range(40)), "y": [k**0.5 for k in range(40)], "g": list("ab") * 20}
calls = [
    lambda: hs.regression(table, "y ~ x", resamples=99),
    lambda: hs.regression(table, "y ~ x + g", resamples=99),
    lambda: hs.regression(pl.DataFrame(table), "y ~ g", resamples=99),
    lambda: hs.compare(pl.DataFrame(table), "mean(y)", group="g", resamples=99),
] * 2
together = threading.Barrier(len(calls))
with ThreadPoolExecutor(len(calls)) as threads:
    print(len(list(threads.map(lambda call: (together.wait(), call()), calls))))
"""


def test_first_calls_may_come_from_several_threads():
    assert start(FIRST_CALLS).communicate()[0].strip() == "8"


@pytest.mark.parametrize("options", [{}, {"by": np.arange(6000) % 5}])
def test_progress_rises_to_one(options):
    shares = []
    hs.bootstrap(X, progress=shares.append, **options)
    assert len(shares) > 1 and shares == sorted(shares) and shares[-1] == pytest.approx(1)


def test_a_functions_error_on_the_data_comes_back():
    with pytest.raises(KeyError, match="inner"):
        hs.bootstrap(X, lambda x: {}["inner"])


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_long_run_says_so_once_and_early(vectorized, monkeypatch):
    calls, clock = [], types.SimpleNamespace(perf_counter=lambda: len(calls) * cost)

    def fit(x, axis=None):
        calls.extend(np.atleast_2d(x)[:, 0])
        return x.mean(axis)

    monkeypatch.setattr(runner, "time", clock)
    options = {"seed": 1, "resamples": 999, "vectorized": vectorized, "method": "percentile"}
    x = np.random.default_rng(0).normal(size=400)
    with warnings.catch_warnings():
        warnings.simplefilter("error", hs.HowsureWarning)
        cost = 0.05
        hs.bootstrap(x, fit, **options)
        cost, _ = 0.3, calls.clear()
        with pytest.raises(hs.HowsureWarning, match=r"about 5 minutes.*workers.*fewer resamples"):
            hs.bootstrap(x, fit, **options)
    assert len(calls) < (200 if vectorized else 10)
    with pytest.warns(hs.HowsureWarning, match="minutes") as caught:
        hs.bootstrap(x, fit, by=np.arange(400) % 4, **options)
    assert sum("minutes" in str(each.message) for each in caught) == 1


@pytest.mark.parametrize("statistic", ["mean", "mad", lambda x: x[0]])
def test_memory_does_not_grow_with_the_resamples(statistic):
    hs.bootstrap(X, statistic, resamples=99)
    tracemalloc.start()
    hs.bootstrap(X, statistic, resamples=5000, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * X.nbytes / 6


def test_two_threads_that_silence_warnings_leave_no_filter_behind():
    before, inside, left = list(warnings.filters), threading.Event(), threading.Event()

    def second():
        with silenced():
            inside.set()
            left.wait(5)

    thread = threading.Thread(target=second)
    with silenced():
        thread.start()
        inside.wait(0.05)
    left.set()
    thread.join()
    assert warnings.filters == before


def test_silencing_does_not_hold_up_a_thread_that_it_waits_for():
    def warn():
        with silenced("Quiet"):
            warnings.warn("Quiet, please", stacklevel=1)

    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(1) as pool, silenced("Other"):
        pool.submit(warn).result(timeout=30)
        with pytest.raises(UserWarning):
            warnings.warn("Quiet, please", stacklevel=1)
