"""What the session does at a given time, unless it is called off first."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count

_Timer = tuple[float, int, object, Callable[[], None]]


class Timers:
    def __init__(self) -> None:
        self._heap: list[_Timer] = []  # With those that were called off.
        self._live: dict[object, _Timer] = {}
        self._numbers = count()

    def set(self, key: object, deadline: float, action: Callable[[], None]) -> None:
        if len(self._heap) > 2 * len(self._live) + 64:
            self._heap = list(self._live.values())
            heapify(self._heap)
        timer = self._live[key] = (deadline, next(self._numbers), key, action)
        heappush(self._heap, timer)

    def cancel(self, key: object) -> None:
        self._live.pop(key, None)

    def next_deadline(self) -> float | None:
        heap = self._heap
        while heap and self._live.get(heap[0][2]) is not heap[0]:
            heappop(heap)
        return heap[0][0] if heap else None

    def fire(self, now: float) -> None:
        while (deadline := self.next_deadline()) is not None and deadline <= now:
            _, _, key, action = heappop(self._heap)
            del self._live[key]
            action()
