"""Bagging beside scikit-learn's: speed, out-of-bag against held-out scores, and coverage.

Run: python benchmarks/bagging.py [speed|scores|clusters|intervals]... [--repeats N]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import datasets, ensemble
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from howsure import ml

TREES = {"classifier": DecisionTreeClassifier, "regressor": DecisionTreeRegressor}


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|" + "---|" * len(headings))


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def mean_and_error(values: list[float] | np.ndarray) -> str:
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def both(estimator, **options):
    """The same ensemble from howsure and from scikit-learn."""
    name = "BaggingClassifier" if is_classifier(estimator) else "BaggingRegressor"
    return [getattr(library, name)(estimator, **options) for library in (ml, ensemble)]


def best_times(tasks: list[Callable[[], object]], repeats: int, serial: bool) -> str:
    """Tasks take turns. On one thread, processor time leaves out the waits of a busy machine."""
    clock = time.process_time if serial else time.perf_counter
    best = [float("inf")] * len(tasks)
    for _ in range(repeats):
        for place, task in enumerate(tasks):
            start = clock()
            task()
            best[place] = min(best[place], clock() - start)
    return f"{best[0] * 1000:,.0f} / {best[1] * 1000:,.0f} ({best[1] / best[0]:.2f}x)"


def speed(repeats: int) -> None:
    table("50 models, simulated rows x 10", "Fit, ms: howsure / scikit-learn", "Predict, ms")
    jobs = [
        ("Classification trees", DecisionTreeClassifier(), 300, {}),
        ("Classification trees", DecisionTreeClassifier(), 5000, {}),
        ("Classification trees", DecisionTreeClassifier(), 5000, {"n_jobs": 2}),
        ("Regression trees", DecisionTreeRegressor(), 300, {}),
        ("Regression trees", DecisionTreeRegressor(), 5000, {}),
        ("Regression trees", DecisionTreeRegressor(), 5000, {"oob_score": True}),
        ("Ridge", Ridge(), 300, {}),
        ("Ridge", Ridge(), 50_000, {}),
        ("Nearest neighbours", KNeighborsRegressor(), 1000, {}),
        ("Nearest neighbours", KNeighborsRegressor(), 1000, {"oob_score": True}),
    ]
    for name, estimator, rows, options in jobs:
        X, y = datasets.make_friedman1(rows, noise=1, random_state=0)
        y = y > np.median(y) if is_classifier(estimator) else y
        models = both(estimator, n_estimators=50, random_state=0)
        for model in models:
            model.set_params(**{k: v for k, v in options.items() if k in model.get_params()})
        tries, serial = max(2, repeats // 4), "n_jobs" not in options
        fit = best_times([partial(model.fit, X, y) for model in models], tries, serial)
        predict = best_times([partial(model.predict, X) for model in models], 2 * tries, serial)
        row(
            ", ".join([name, f"{rows:,}", *(f"`{k}={v}`" for k, v in options.items())]),
            fit,
            predict,
        )


def scores(repeats: int) -> None:
    table("Data", "One tree, held out", "100 trees, held out", "Out of bag", "Rows out of bag")
    for name in ("breast_cancer", "wine", "digits", "diabetes"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        tree, found = TREES["regressor" if name == "diabetes" else "classifier"], []
        for seed in range(repeats):
            train, test, known, truth = train_test_split(X, y, random_state=seed)
            model = both(tree(), oob_score=True, random_state=seed)[0].fit(train, known)
            single = tree(random_state=seed).fit(train, known).score(test, truth)
            share = model.oob_counts_.mean() / model.n_estimators
            found.append([single, model.score(test, truth), model.oob_score_, share])
        *columns, shares = np.transpose(found)
        row(name, *map(mean_and_error, columns), f"{shares.mean():.1%}")


def clustered(clusters: int, random: np.random.Generator):
    """Eight rows a cluster, with alike features and a shared effect that no feature explains."""
    ids, centres = np.repeat(np.arange(clusters), 8), random.normal(size=(clusters, 4))
    X = centres[ids] + 0.1 * random.normal(size=(len(ids), 4))
    effects = random.normal(size=clusters)[ids]
    return X, 1.5 * X[:, 0] + X[:, 1] + effects + 0.5 * random.normal(size=len(ids)), ids


def clusters(repeats: int) -> None:
    found = []
    for seed in range(repeats):
        random = np.random.default_rng(seed)
        (X, y, ids), (new, truth, _) = clustered(100, random), clustered(500, random)
        ours, theirs = both(
            TREES["regressor"](), n_estimators=100, oob_score=True, random_state=seed
        )
        models = ours.fit(X, y, cluster=ids), theirs.fit(X, y)
        found.append([[model.oob_score_, model.score(new, truth)] for model in models])
    table("R², 100 simulated clusters of 8 rows", "Out of bag", "On new clusters")
    names = "howsure with `cluster=`", "scikit-learn"
    for name, columns in zip(names, np.transpose(found, (1, 2, 0)), strict=True):
        row(name, *map(mean_and_error, columns))


def friedman(rows: int, seed: int):
    X, y = datasets.make_friedman1(rows + 2000, noise=1, random_state=seed)
    return X[:rows], X[rows:], y[:rows], y[rows:], None


def diabetes(seed: int):
    return *train_test_split(*datasets.load_diabetes(return_X_y=True), random_state=seed), None


def in_clusters(told: bool, seed: int):
    random = np.random.default_rng(seed)
    (X, y, ids), (new, truth, _) = clustered(100, random), clustered(250, random)
    return X, new, y, truth, ids if told else None


def intervals(repeats: int) -> None:
    table("Data", "Model", "Held by the 90% interval", "Held by ± 1.645 `predict_std`")
    jobs = [
        ("diabetes", None, diabetes),
        ("diabetes", Ridge(0.1), diabetes),
        ("Simulated, 50 rows", None, partial(friedman, 50)),
        ("Simulated, 500 rows", None, partial(friedman, 500)),
        ("Simulated clusters, with `cluster=`", None, partial(in_clusters, True)),
        ("Simulated clusters, without it", None, partial(in_clusters, False)),
    ]
    for name, estimator, make in jobs:
        found = []
        for seed in range(repeats):
            X, new, y, truth, ids = make(seed)
            model = ml.BaggingRegressor(estimator, random_state=seed).fit(X, y, cluster=ids)
            low, high = model.predict_interval(new, level=0.9)
            near = np.abs(model.predict(new) - truth) <= 1.645 * model.predict_std(new)
            found.append([np.mean((low <= truth) & (truth <= high)), near.mean()])
        row(name, "Ridge" if estimator else "Trees", *map(mean_and_error, np.transpose(found)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, scores, clusters, intervals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=20)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.parts or parts:
        with threadpool_limits(1):
            parts[name](arguments.repeats)
