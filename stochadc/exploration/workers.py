"""Running independent jobs on local processes or on a Dask cluster, so that one job's crash loses no other."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from stochadc.model.errors import InputError, MissingToolError

# A job's place in the list, and what it returned or raised.
Outcomes = Generator[tuple[int, Any], None, None]
_CONNECT_SECONDS = 10


def run_locally(work: Callable[[Any], Any], jobs: Sequence[Any], workers: int | None = None) -> Outcomes:
    """Outcomes as they come. The default is a process for each core. Closing the iterator stops the processes."""
    workers = workers or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
    waiting, suspects = dict(enumerate(jobs)), 0
    while waiting:
        # After a crash, the jobs that may have been running go one at a time, until the one at fault shows.
        size = 1 if suspects else min(workers, len(waiting))
        places = list(waiting)[: suspects or None]
        with _pool(size) as pool:
            try:
                futures = {pool.submit(_stoppable, work, waiting[place]): place for place in places}
            except BrokenProcessPool:
                futures = {}
            for future in as_completed(futures):
                if not isinstance(error := future.exception(), BrokenProcessPool):
                    del waiting[futures[future]]
                    yield futures[future], error or future.result()
        unfinished = [place for place in places if place in waiting]
        if unfinished and size == 1:
            del waiting[unfinished[0]]
            yield unfinished[0], RuntimeError("its process died, perhaps for want of memory")
        suspects = size if unfinished and size > 1 else 0


def run_on_cluster(work: Callable[[Any], Any], jobs: Sequence[Any], address: str) -> Outcomes:
    """Outcomes as they come from the Dask scheduler at `address`. Closing the iterator cancels the rest."""
    try:
        import distributed
    except ImportError:
        raise MissingToolError('a Dask cluster needs the extra: pip install "stochadc[cluster]"') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers ({' '.join(str(error).split())})") from None
    with client:
        futures = {client.submit(work, job, pure=False): place for place, job in enumerate(jobs)}
        for future in distributed.as_completed(futures, loop=client.loop):
            if future.status not in ("finished", "error"):
                raise InputError(f"{address}: the cluster dropped the work; run again to resume")
            yield futures[future], future.exception() or future.result()


@contextmanager
def _pool(size: int) -> Iterator[ProcessPoolExecutor]:
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _prepare) as pool:
        try:
            yield pool
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _prepare() -> None:
    """The parent alone answers Ctrl-C. A worker unwinds on SIGTERM, which stops any tool that it has started."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _unwind)
    # The cores are shared out by process.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    threading.Thread(target=_follow_parent, daemon=True).start()


def _unwind(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    sys.exit(1)


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _stoppable(work: Callable[[Any], Any], job: Any) -> Any:
    try:
        return work(job)
    except SystemExit:
        # The pool would take this for the job's result, and start the next one.
        os._exit(1)
