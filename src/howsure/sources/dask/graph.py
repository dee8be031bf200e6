"""One pass over the partitions, on whichever scheduler Dask is set to use."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from dask import threaded
from dask.base import get_scheduler
from dask.task_spec import DataNode, Task, TaskRef
from partd.core import Interface  # type: ignore[import-untyped]

from howsure.errors import HowsureError

Found = TypeVar("Found")
Key = TypeVar("Key")
FAN_IN = 4


def add_up(parts: Sequence[dict[Key, Any]]) -> dict[Key, Any]:
    """Join mappings, adding the values of a key that several have."""
    joined: dict[Key, Any] = {}
    for key, value in (item for part in parts for item in part.items()):
        joined[key] = joined[key] + value if key in joined else value
    return joined


def changed_data() -> HowsureError:
    return HowsureError(
        "The partitions held other rows when they were read again. Leave the files alone until "
        "the call ends, and persist() or save a frame that is random or shuffled."
    )


def _call(function: Callable[..., Found], *arguments: Any) -> Found:
    with np.errstate(all="ignore"):  # What is undefined is counted afterwards.
        return function(*arguments)


def _join(merge: Callable[[Any], Found], *parts: Found) -> Found:
    return _call(merge, parts)


def _nothing(_: object) -> None:
    """A task that shows that another is done, without holding on to its answer."""


def active_client() -> Any:
    """The client of the cluster in use, or None for one of Dask's local schedulers."""
    return getattr(get_scheduler(), "__self__", None)


class Partitions:
    """A Dask frame, optimised once so that every pass meets the same partitions."""

    def __init__(self, frame: Any, workers: int | None) -> None:
        self.frame, self.workers = frame.optimize(), workers
        self._graph, self._keys = dict(self.frame.__dask_graph__()), self.frame.__dask_keys__()

    def __len__(self) -> int:
        return len(self._keys)

    def reduce(
        self,
        work: Callable[[Any, Any], Any],
        merge: Callable[[Sequence[Any]], Found] = add_up,  # type: ignore[assignment]
        extras: Sequence[Any] | None = None,
        advance: Callable[[float], None] | None = None,
    ) -> Found:
        """Merge `work(partition, extra)`, where the extra is by default the partition's number.

        The tree is fixed, so that no scheduler can change the order in which floats are added.
        """
        name, graph = f"howsure-{uuid.uuid4().hex}", dict(self._graph)

        def add(kind: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
            key = (f"{kind}-{name}", len(graph))
            graph[key] = Task(key, function, *arguments)
            return TaskRef(key)

        for key, shared in ((f"work-{name}", work), (f"merge-{name}", merge)):
            graph[key] = DataNode(key, shared)  # Sent once, not with each task.
        given = zip(self._keys, extras or range(len(self)), strict=True)
        level = [add("part", _call, TaskRef(f"work-{name}"), TaskRef(k), x) for k, x in given]
        marks = [add("done", _nothing, bound).key for bound in level] if advance else []
        while len(level) > 1:
            runs = [level[at : at + FAN_IN] for at in range(0, len(level), FAN_IN)]
            level = [add("join", _join, TaskRef(f"merge-{name}"), *run) for run in runs]
        tick = functools.partial(advance or _nothing, 1 / len(self))
        client, root = active_client(), level[0].key
        if client is None:
            return cast(Found, _locally(self.workers, graph, root, marks, tick))
        return cast(Found, _on_cluster(client, graph, root, marks, tick))


def _locally(
    workers: int | None, graph: Any, root: Any, marks: list[Any], tick: Callable[[], None]
) -> Any:
    get, watched, spills = get_scheduler() or threaded.get, set(marks), []

    def after_task(key: Any, answer: Any, *_: Any) -> None:
        if key in watched:
            tick()
        elif isinstance(answer, Interface):
            spills.append(answer)

    options: dict[str, Any] = {"callbacks": [(None, None, None, after_task, None)]}
    if not isinstance(get, functools.partial):  # That is an executor, which has its own number.
        options["num_workers"] = workers
    try:
        return get(graph, [root, *marks], **options)[0]
    finally:
        for spill in spills:  # Dask would keep each pass's shuffle on disk until Python exits.
            with contextlib.suppress(OSError):
                spill.drop()


def _on_cluster(
    client: Any, graph: Any, root: Any, marks: list[Any], tick: Callable[[], None]
) -> Any:
    from distributed import as_completed

    answer, *others = client.get(graph, [root, *marks], sync=False)
    try:
        for future in as_completed(others, loop=client.loop):
            if future.status != "finished":
                break
            future.release()  # Or the loss of its worker would have the work done again.
            tick()
        return answer.result()
    except BaseException:
        # A kept traceback holds the futures. Dask drops waiting tasks, and lets running ones end.
        client.cancel([answer, *others])
        raise
