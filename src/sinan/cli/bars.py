"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TaskID


@contextmanager
def bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function of what is being done, how much is, and of what total.

    They are drawn on a terminal only, and leave no trace.
    """
    console = Console(stderr=True)
    drawn = Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
    tasks: dict[str, TaskID] = {}

    def show(what: str, done: int, total: int) -> None:
        if what not in tasks:
            tasks[what] = drawn.add_task(what)
        drawn.update(tasks[what], completed=done, total=total)

    with drawn:
        yield show
