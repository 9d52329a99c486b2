"""One line of progress, in a terminal or a notebook, for work that outlasts a second.

A thread of its own draws the line, so that it appears and ticks however long one step takes.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from datetime import timedelta
from threading import Event, Lock, Thread

_QUIET_SECONDS, _REDRAW_SECONDS = 1.0, 0.25
_BAR_WIDTH = 20


@dataclass(eq=False)
class Task:
    label: str
    total: int = 0  # steps, or 0 if they cannot be counted
    done: int = 0
    started: float = field(default_factory=time.monotonic)
    _lock: Lock = field(default_factory=Lock)

    def advance(self) -> None:
        with self._lock:
            self.done += 1

    def __str__(self) -> str:
        if self.total < 2:
            return self.label
        filled = _BAR_WIDTH * self.done // self.total
        text = f"{self.label} [{'#' * filled:-<{_BAR_WIDTH}}] {self.done:,}/{self.total:,}"
        if not self.done:
            return text
        return f"{text}, {_clock((time.monotonic() - self.started) * (self.total / self.done - 1))} left"


# The tasks under way, from the outermost in. Jobs inherit the list from the thread that starts them.
_tasks: ContextVar[list[Task] | None] = ContextVar("tasks", default=None)
in_job = ContextVar("in_job", default=False)


@contextmanager
def working(label: str, total: int = 0, from_job: bool = False) -> Iterator[Task]:
    """Show a task in place of the one around it. The tasks of a job, of which many run at once, stay out of sight."""
    task, tasks = Task(label, total), _tasks.get()
    if tasks is not None and (from_job or not in_job.get()):
        tasks.append(task)
        try:
            yield task
        finally:
            tasks.remove(task)
    elif not in_job.get() and (screen := _screen()):
        tasks, finished = [task], Event()
        drawer = Thread(target=copy_context().run, args=(_draw, screen, tasks, finished), daemon=True)
        drawer.start()
        token = _tasks.set(tasks)
        try:
            yield task
        finally:
            _tasks.reset(token)
            finished.set()
            drawer.join()
    else:
        yield task


def _draw(screen: Callable, tasks: list[Task], finished: Event) -> None:
    def line() -> str:
        return f"{_clock(time.monotonic() - tasks[0].started)} {tasks[-1]}"

    if finished.wait(_QUIET_SECONDS):
        return
    with screen(line()) as show:
        while not finished.wait(_REDRAW_SECONDS):
            show(line())


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")


def _screen() -> Callable | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        return _notebook
    return _terminal if sys.stderr is not None and sys.stderr.isatty() else None


@contextmanager
def _notebook(line: str) -> Iterator[Callable[[str], None]]:
    """An output that is updated in place. It needs no widgets, and is emptied at the end."""
    from IPython.display import display

    output = display({"text/plain": line}, raw=True, display_id=True)
    yield lambda line: output.update({"text/plain": line}, raw=True)
    output.update({"text/plain": ""}, raw=True)


@contextmanager
def _terminal(line: str) -> Iterator[Callable[[str], None]]:
    """Whatever else is printed meanwhile goes above the line."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console, shared = Console(stderr=True), sys.stdout.isatty()
    with Live(Text(line), console=console, auto_refresh=False, transient=True, redirect_stdout=shared) as live:
        live.refresh()
        yield lambda line: live.update(Text(line), refresh=True)
