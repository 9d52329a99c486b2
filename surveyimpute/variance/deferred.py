"""Work that is put off until its result is read."""

from collections.abc import Callable, Iterator, Sequence
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")


class Deferred(Sequence[Item]):
    """A sequence that is made once, by the first thread to read it. After an error or Ctrl-C, the next tries again."""

    def __init__(self, make: Callable[[], Sequence[Item]]) -> None:
        self._make: Callable[[], Sequence[Item]] | None = make
        self._lock = Lock()

    def made(self) -> Sequence[Item]:
        with self._lock:
            if self._make is not None:
                self._items, self._make = self._make(), None  # which lets go of all that the work needed
        return self._items

    def __len__(self) -> int:
        return len(self.made())

    def __getitem__(self, index: Any) -> Any:
        return self.made()[index]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.made())

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.made(),)
