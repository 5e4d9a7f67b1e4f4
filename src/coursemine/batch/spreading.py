"""Handing courses to workers a few at a time, and going on when one kills its worker."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from coursemine.batch.cluster import WorkerDiedError, died
from coursemine.batch.cores import processes
from coursemine.batch.task import Analysed, Task, analyse

# Each task with its result and report, in the order in which they end.
Finished = Generator[tuple[Task, Analysed, bytes | None], None, None]
Spread = Callable[[Sequence[Task]], Finished]

# Enough to keep a large cluster busy, and few enough that their reports fit in memory.
_AT_ONCE = 512


def on_executor(executor: Executor, tasks: Sequence[Task]) -> Finished:
    return _finished(executor, deque(tasks), {}, _AT_ONCE)


def on_cores(count: int, tasks: Sequence[Task], *, politely: bool = False) -> Finished:
    """One death breaks the whole pool, so the courses then in hand are tried again one by one."""
    waiting, suspects = deque(tasks), deque[Task]()
    while waiting or suspects:
        alone = bool(suspects)
        tasks_now, workers = (suspects, 1) if alone else (waiting, min(count, len(waiting)))
        running: dict[Future[Any], Task] = {}
        with processes(workers, politely=politely) as pool:
            try:
                yield from _finished(pool, tasks_now, running, at_once=1 if alone else 2 * workers)
            except BrokenProcessPool:
                if alone:
                    yield from ((task, Analysed(problem=died()), None) for task in running.values())
                else:
                    suspects.extend(running.values())


def _finished(
    executor: Executor, waiting: deque[Task], running: dict[Future[Any], Task], at_once: int
) -> Finished:
    """After an error, each unfinished task is in `waiting` or in `running`."""
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                future = executor.submit(analyse, waiting[0])
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                try:
                    analysed, report = future.result()
                except WorkerDiedError as error:
                    analysed, report = Analysed(problem=str(error)), None
                yield running.pop(future), analysed, report
    finally:
        for future in running:
            future.cancel()
