"""A bounded memory of things that are costly to make."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

T = TypeVar("T")
Key = tuple[Hashable, ...]


class Memory:
    """Forgets the least recently used. Threads that want the same thing wait for one to make it.

    A thing may refer to those whose keys begin its own, as a result does to its course. They are
    never forgotten before it, so its weight need not include theirs.
    """

    def __init__(self, most_weight: int) -> None:
        self._room = most_weight
        self._kept: OrderedDict[Key, tuple[Future[Any], int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key, make: Callable[[], T], weight: int) -> T:
        fresh: Future[T] = Future()
        with self._lock:
            future, _weight = self._kept.setdefault(key, (fresh, weight))
            self._touch(key)
            if future is fresh:
                self._make_room()
        if future is fresh:
            return self._made(key, fresh, make)
        try:
            thing: T = future.result()
        except CancelledError:  # by whoever was making it
            return self.get(key, make, weight)
        return thing

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()

    def _made(self, key: Key, future: Future[T], make: Callable[[], T]) -> T:
        try:
            future.set_result(make())
        except BaseException as error:
            with self._lock:
                self._kept.pop(key, None)
            future.set_exception(error)
        return future.result()

    def _touch(self, key: Key) -> None:
        for length in range(len(key), 0, -1):
            if key[:length] in self._kept:
                self._kept.move_to_end(key[:length])

    def _make_room(self) -> None:
        total = sum(weight for _future, weight in self._kept.values())
        while total > self._room:
            total -= self._kept.popitem(last=False)[1][1]
