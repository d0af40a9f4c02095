"""What commands say on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


@contextmanager
def working(what: str) -> Iterator[None]:
    """Shows a spinner and the time taken while work goes on, if a person is watching."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        progress.add_task(what, total=None)
        yield
