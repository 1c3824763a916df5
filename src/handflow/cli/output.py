"""Results go to stdout; messages and progress go to stderr."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from handflow.errors import HandflowError
from handflow.terms import Progress

if TYPE_CHECKING:
    from handflow.runtime.events import Adjustment, Event, Hand


def printable(text: str) -> str:
    """A file name or label cannot send control codes to the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def show(text: str) -> None:
    typer.echo(printable(text))


def tell(text: str) -> None:
    typer.echo(printable(text), err=True)


class Warnings(logging.Handler):
    """Shows what the library logs, such as a camera being lost."""

    def emit(self, record: logging.LogRecord) -> None:
        tell(f"handflow: {record.getMessage()}")


def show_json(record: dict[str, object]) -> None:
    typer.echo(json.dumps(record))


def event_line(event: Event) -> str:
    return f"{event.at:7.2f} s  {event.label:<12} {event.score:.2f}"


def adjustment_line(adjustment: Adjustment) -> str:
    return f"{adjustment.at:7.2f} s  {adjustment.control:<12} {adjustment.value:<4g}"


def hands_line(seconds: float, hands: Sequence[Hand]) -> str:
    places = (f"hand {hand.id} at {hand.x:.2f}, {hand.y:.2f}" for hand in hands)
    return f"{seconds:7.2f} s  {'; '.join(places) or 'no hands'}"


class Failures:
    """Reports bad input as it is met, and ends the command with exit code 1 if there was any."""

    def __init__(self) -> None:
        self.count = 0

    def report(self, error: Exception) -> None:
        self.count += 1
        for fault in (error if isinstance(error, HandflowError) else HandflowError(error)).args:
            tell(f"handflow: {fault}")

    def __enter__(self) -> Failures:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, HandflowError | OSError) and not isinstance(error, BrokenPipeError):
            self.report(error)
        elif error:
            return
        if self.count:
            raise typer.Exit(1)


@contextmanager
def progress_bars(shown: bool = True) -> Iterator[Progress]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    console = Console(stderr=True, quiet=not shown)
    with Bars(console=console, transient=True, disable=not console.is_terminal, redirect_stdout=False) as bars:
        stages: dict[str, TaskID] = {}

        def progress(stage: str, done: int, total: int, remark: str) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(escape(printable(stage)))
            if done <= 1:  # A stage may come round again, and its time left starts afresh.
                bars.reset(stages[stage])
            bars.update(stages[stage], completed=done, total=total)
            if remark:
                console.print(printable(f"{stage} {done}/{total}: {remark}"), markup=False, emoji=False, soft_wrap=True)

        yield progress
