"""A progress display for a row of fits."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from zoo.inference.progress import listening


@contextmanager
def show_progress(
    labels: list[str], wanted: bool
) -> Iterator[Callable[[str], AbstractContextManager[None]]]:
    """Give a context for each label's fit to run in. Only a terminal is ever written to."""
    console = Console(stderr=True)
    display = Progress(
        SpinnerColumn(finished_text="✓"),
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.fields[stage]}"),
        console=console,
        disable=not (wanted and console.is_terminal),
        redirect_stdout=False,
    )
    tasks = {label: display.add_task(label, start=False, total=1, stage="") for label in labels}

    @contextmanager
    def watching(label: str) -> Iterator[None]:
        def show(stage: str, done: float | None) -> None:
            display.update(tasks[label], stage=stage, completed=min(done or 0, 0.99))

        display.start_task(tasks[label])
        with listening(show):
            yield
        display.update(tasks[label], stage="", completed=1)

    with nullcontext() if display.disable else display:
        yield watching
