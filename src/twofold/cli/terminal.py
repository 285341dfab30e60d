"""Everything that the command prints passes through here, so that users' text stays text."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import typer

from twofold.records import Progress

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

# Escape sequences could move the cursor or set a title, and direction marks could reorder a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_EVERY_SECONDS = 10
Part = str | tuple[str, str]


def inert(text: str) -> str:
    """Replace control characters. The length stays the same, so that spans still fit."""
    return _CONTROL.sub(" ", text)


def inert_lines(text: str) -> str:
    """Line breaks stay, and tabs become spaces."""
    return "\n".join(inert(line.expandtabs(4)) for line in text.split("\n"))


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def styled(*parts: Part) -> "Text":
    from rich.text import Text

    return Text.assemble(*(inert(part) if isinstance(part, str) else (inert(part[0]), part[1]) for part in parts))


def say(*parts: Part, stderr: bool = False) -> None:
    """One line. A part is text, or text and a style."""
    console(stderr).print(styled(*parts), soft_wrap=True)


def complain(message: str) -> None:
    say(("error: ", "bold red"), message, stderr=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2), flush=True)


def print_result(as_json: bool, value: Any, sentence: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(sentence)


class Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "twofold.report":  # The command prints the report itself.
            say((record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "dim"), stderr=True)


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """Bars on a terminal, and a line now and then in a log. Ctrl-C says that the work is kept."""
    try:
        with _bars() if sys.stderr.isatty() else _lines() as progress:
            yield progress
    except KeyboardInterrupt:
        say(("Stopped. What was done is kept: run the same command to resume.", "yellow"), stderr=True)
        raise typer.Exit(130) from None


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress as bars

    columns = ("{task.description:10}", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(*columns, console=console(True), transient=True) as display:
        task = cache(display.add_task)
        yield lambda stage, done, total: display.update(task(stage), completed=done, total=total)


@contextmanager
def _lines() -> Iterator[Progress]:
    last = time.monotonic()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_EVERY_SECONDS:
            last = time.monotonic()
            say(f"{stage}: {done:,} of {total:,}", stderr=True)

    yield report
