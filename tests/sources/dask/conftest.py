import logging

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
        silence_logs=logging.CRITICAL,
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture(scope="session")
def orders():
    """Simulated. Users span arms; shops lie within arms, and within regions."""
    rng, n = np.random.default_rng(0), 6000
    user, shop = rng.integers(0, 300, n), rng.integers(0, 120, n)
    spend, truth = rng.gamma(3, size=n) + user % 4, rng.choice(["cat", "dog", "eel"], n)
    visits = 2 + spend / 3 + rng.random(n) + shop % 5
    return pd.DataFrame(
        {
            "spend": spend,
            "visits": np.where(rng.random(n) < 0.02, np.nan, visits),
            "bought": rng.random(n) < 0.2,
            "arm": rng.choice(["a", "b", "c"], n),
            "size": rng.integers(1, 4, n),
            "user": [f"u{each}" for each in user],
            "shop": shop,
            "shop_arm": shop % 2,
            "region": shop % 12,
            "weight": rng.random(n),
            "repeats": rng.integers(0, 4, n),
            "truth": truth,
            "guess": np.where(rng.random(n) < 0.6, truth, rng.choice(["cat", "dog"], n)),
        }
    )
