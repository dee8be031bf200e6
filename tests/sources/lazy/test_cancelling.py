"""A cancelled call leaves no work on the cluster, and the next call is whole."""

import os
import signal
import threading
import time
import uuid

import dask
import dask.dataframe as dd
import numpy as np
import pytest

import howsure as hs

OPTIONS = {"seed": 5, "resamples": 199}


@pytest.mark.skipif(os.name == "nt", reason="It sends a signal to a thread.")
def test_cancelling_stops_the_remaining_tasks(client, cluster, orders, tmp_path):
    caller, gate, held = os.getpid(), tmp_path / "gate", tmp_path / "held"
    held.mkdir()

    def until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def read(partition):
        if os.getpid() != caller and gate.exists() and partition.index[0] > 2000:  # In a query.
            (held / uuid.uuid4().hex).touch()
            until(lambda: not gate.exists())
        return partition

    def press_ctrl_c():
        until(lambda: any(held.iterdir()))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def waiting(dask_worker):
        return len(dask_worker.state.ready) + len(dask_worker.state.waiting)

    plain = dd.from_pandas(orders[["spend"]], npartitions=40)
    frame = plain.map_partitions(read, meta=plain._meta)
    gate.touch()
    threading.Thread(target=press_ctrl_c, daemon=True).start()
    # A shell started in the background passes on an ignored SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        # The traceback keeps the futures alive, as in a notebook, so only cancelling frees them.
        with pytest.raises(KeyboardInterrupt) as kept:
            hs.bootstrap(frame, "mean(spend)", **OPTIONS)
        until(lambda: not cluster.scheduler.tasks and not any(client.run(waiting).values()))
    finally:
        signal.signal(signal.SIGINT, handler)
        gate.unlink(missing_ok=True)
    # Dask cannot stop a task that has started, and each of the two threads has at most one.
    assert kept.tb and 1 <= len(list(held.iterdir())) <= 2
    found = hs.bootstrap(frame, "mean(spend)", **OPTIONS)
    with dask.config.set(scheduler="synchronous"):
        expected = hs.bootstrap(plain, "mean(spend)", **OPTIONS)
    np.testing.assert_array_equal(found.replicates, expected.replicates)
