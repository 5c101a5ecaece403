"""Progress bars for long work. They show on a terminal only."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

_console = Console(stderr=True)
_bars = Progress(console=_console, transient=True, disable=not _console.is_terminal)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar, and yield the function that advances it. Bars may nest."""
    task = _bars.add_task(description, total=total)
    _bars.start()
    try:
        yield lambda amount: _bars.advance(task, amount)
    finally:
        _bars.remove_task(task)
        if not _bars.tasks:
            _bars.stop()
