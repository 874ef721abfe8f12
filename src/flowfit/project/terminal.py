"""What a run shows: progress with the time left, and at the end the answer."""

import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)
from rich.spinner import Spinner
from rich.text import Text

LINE_INTERVAL = 20.0
"""In a log file, where a bar cannot move, progress is printed every this many seconds."""

ESTIMATE_SECONDS = 600.0
"""The time left is judged from the last this many seconds, which span several rounds of a fit."""


class Terminal:
    """Prints all text literally: to rich, the unit in `u [m/s]` would be markup."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, quiet=quiet)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            console=self._console,
            speed_estimate_period=ESTIMATE_SECONDS,
        )
        self._step = Spinner("line", style="dim")
        self._live = Live(
            Group(self._bars, self._step), console=self._console, refresh_per_second=2
        )
        self._tasks: dict[str, TaskID] = {}
        self._printed_at = time.monotonic()

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.update(self._bars)
        self._live.stop()

    def say(self, text: str, style: str | None = None, wrap: bool = True) -> None:
        """Print `text`, with a stand-in for any character that the terminal cannot encode.

        On a screen its lines end between words. In a log they stay whole, to be searched.
        """
        encoding, whole = self._console.encoding, not (wrap and self._console.is_interactive)
        printable = text.encode(encoding, "replace").decode(encoding)
        self._console.print(printable, style=style, soft_wrap=whole)

    def step(self, name: str) -> None:
        """Name the step at hand under the bars, so that one with no bar does not look stuck."""
        self._step.update(text=Text(name, style="dim"))

    def progress(self, task: str, done: int, total: int) -> None:
        """Show that `done` of the `total` steps of `task` are over."""
        is_new = task not in self._tasks
        if is_new:
            self._tasks[task] = self._bars.add_task(task, total=total, completed=done)
        bar = self._bars.tasks[self._tasks[task]]
        if done < bar.completed:  # The same work, for another fit or other windows.
            self._bars.reset(bar.id, total=total, completed=done)
        was_finished = bar.finished
        self._bars.update(bar.id, total=total, completed=done)
        is_due = time.monotonic() - self._printed_at > LINE_INTERVAL
        if not self._console.is_interactive and (is_new or is_due or bar.finished != was_finished):
            left = bar.time_remaining
            estimate = f", {timedelta(seconds=round(left))} left" if left else ""
            self.say(f"{task}: {done:,} of {total:,}{estimate}")
            self._printed_at = time.monotonic()

    def conclude(self, answers: Sequence[str], files: Sequence[Path], runs: str) -> None:
        """Print the answers, the address of MLflow's `runs`, and the pages or else all files."""
        self.say("")
        for answer in answers:
            self.say(answer, style="bold")
        self.say(f"Runs, while MLflow's UI is up: {runs}", style="dim", wrap=False)
        pages = [path for path in files if path.suffix == ".html"]
        for path in pages or files:
            self.say(f"{'Report' if pages else 'Result'}: {shortened(path)}", wrap=False)


def shortened(path: Path) -> Path:
    """Return `path` from the current folder, if it lies there."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
