"""`stats`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import twofold
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Json, Kb, Store
from twofold.cli.terminal import console, print_json, print_result, say, styled
from twofold.errors import InvalidInput
from twofold.records import Channel, DayStats, QuestionStats, Stats
from twofold.wording import counted

if TYPE_CHECKING:
    from rich.text import Text

_CHANNEL_NAMES: dict[Channel, str] = {"box": "Search box", "answers": "Answers", "agents": "Agents"}
_COLUMN = 8
_PLOT_ROWS, _AXIS, _WIDEST_BAR = 4, 10, 3
_BLOCKS, _PLAIN_BLOCKS = " ▁▂▃▄▅▆▇█", " .:#"


def stats(
    days: Annotated[int, typer.Option(min=1, help="How many days to cover, ending today.")] = 30,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, help="How many questions to show in each list.")] = 10,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every question and its counts to this CSV file.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the questions and their clicked pages to this CSV file, for `twofold tune`."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Show what people ask, and which questions fail.

    This lists the top questions, and those that got no answer, no click or bad feedback. Turn counting on first, with
    `twofold config analytics_days=90`.
    """
    for file in filter(None, (csv, labels)):
        if file.exists() and not force:
            raise InvalidInput(f"{file} exists. Pass --force to replace it.")
    if csv and csv == labels:
        raise InvalidInput("--csv and --labels write different tables. Give each its own file.")
    with twofold.open(store, kb, create=False) as base:
        found = base.stats(days, limit=None if csv else limit)
        if not found.enabled:
            raise InvalidInput("Questions are not counted. Turn that on with `twofold config analytics_days=90`.")
        written = {"question": _write_questions(csv, found)} if csv else {}
        written |= {"label": base.export_labels(labels, days)} if labels else {}
    if written:
        sentence = f"Wrote {' and '.join(counted(count, noun) for noun, count in written.items())}."
        print_result(json, {f"{noun}s": count for noun, count in written.items()}, sentence)
    elif json:
        print_json(found.to_dict())
    else:
        _show(kb, found)


def _write_questions(path: Path, found: Stats) -> int:
    from twofold.text.spreadsheets import write_csv

    no_answer = {one.question: one.count for one in found.unanswered}
    asked = {one.question: one for one in found.top}
    # Feedback may come on a day after its question, or for one that was not counted.
    only_rated = [replace(one, count=0, channels={}) for one in found.unhelpful if one.question not in asked]
    rows: list[list[str | int]] = [
        [
            one.question,
            one.count,
            no_answer.get(one.question, 0),
            one.clicks,
            *(one.channels.get(channel, 0) for channel in _CHANNEL_NAMES),
            one.helpful,
            one.unhelpful,
            "\n".join(one.unhelpful_pages),
        ]
        for one in (*found.top, *only_rated)
    ]
    columns = [
        "question",
        "searches",
        "no_answer",
        "clicks",
        *_CHANNEL_NAMES,
        "helpful",
        "unhelpful",
        "unhelpful_pages",
    ]
    write_csv(path, columns, rows)
    return len(rows)


def _show(kb: str, found: Stats) -> None:
    say((kb, "bold"), ("  today, in UTC" if found.days == 1 else f"  the last {found.days} days, in UTC", "dim"))
    if not (found.searches or found.clicks or any(found.feedback.values())):
        say("Nothing was asked yet. A running server adds its counts twice a minute.")
        return
    _totals(found)
    channels = [channel for channel, one in found.channels.items() if one.searches]
    if channels not in ([], ["box"]):
        _channels(found, channels)
    if found.days > 1:
        _plot_trends(found.trend)
    split = channels if len(channels) > 1 else []
    _list("Top questions", found.top, split)
    _list("No answer", found.unanswered, split)
    _unhelpful(found.unhelpful)
    if found.clicks:  # Where nobody reports clicks, this would repeat the top questions.
        _list("Answered, but never clicked", found.unclicked, [])


def _totals(found: Stats) -> None:
    rank = f", at rank {found.click_rank} on average" if found.click_rank else ""
    rows = {"Questions": f"{found.searches:,}", "No answer": _with_share(found.no_answer, found.searches)}
    rows["Clicks"] = f"{found.clicks:,}{rank}"
    if rated := sum(found.feedback.values()):
        rows["Helpful"] = f"{_with_share(found.feedback['helpful'], rated)} of {counted(rated, 'rated answer')}"
    if found.latency_ms["p50"] is not None:
        rows["Search time"] = "{p50:,} ms at the median, {p95:,} ms at the 95th percentile".format(**found.latency_ms)
    for label, value in rows.items():
        say((f"  {label:13}", "dim"), value)


def _with_share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.0%})" if whole else f"{part:,}"


def _channels(found: Stats, channels: Sequence[Channel]) -> None:
    say()
    say((f"{'':14}{'questions':>10}{'no answer':>16}{'median ms':>12}{'95% within':>12}", "dim"))
    for channel in channels:
        one = found.channels[channel]
        counts = f"{one.searches:10,}{_with_share(one.no_answer, one.searches):>16}"
        times = "".join(f"{ms or 0:12,.0f}" for ms in one.latency_ms.values())
        say((f"  {_CHANNEL_NAMES[channel]:12}", "dim"), counts, times)


def _list(heading: str, questions: Sequence[QuestionStats], channels: Sequence[Channel]) -> None:
    if questions:
        _heading(heading, ["asked", *channels, "clicks"])
    for one in questions:
        _row([one.count, *(one.channels.get(channel, 0) for channel in channels), one.clicks], one.question)


def _unhelpful(questions: Sequence[QuestionStats]) -> None:
    if questions:
        _heading("Answers that did not help", ["no help", "helped"])
    for one in questions:
        _row([one.unhelpful, one.helpful], one.question)
        if one.unhelpful_pages:
            _print_line(styled((f"{'':{2 * _COLUMN}}  cited {', '.join(one.unhelpful_pages)}", "dim")))


def _heading(heading: str, columns: Sequence[str]) -> None:
    say()
    say((heading, "bold"))
    say(("".join(f"{name:>{_COLUMN}}" for name in columns), "dim"))


def _row(counts: Sequence[int], question: str) -> None:
    first, *rest = (f"{count:{_COLUMN},}" for count in counts)
    _print_line(styled(first, (f"{''.join(rest)}  ", "dim"), question))


def _print_line(line: "Text") -> None:
    console().print(line, no_wrap=True, overflow="ellipsis")


def _plot_trends(trend: Sequence[DayStats]) -> None:
    """Where the days do not fit the terminal, a bar is the mean of several."""
    room = max(console().width - _AXIS, 1)
    step = math.ceil(len(trend) / room)
    spans = [trend[max(end - step, 0) : end] for end in range(len(trend), 0, -step)][::-1]
    width = min(room // len(spans), _WIDEST_BAR)
    plots = {"Questions a day": ("searches", "cyan"), "No answer a day": ("no_answer", "yellow")}
    plots |= {"Clicks a day": ("clicks", "green"), "Median ms": ("p50_ms", "magenta")}
    for heading, (name, colour) in plots.items():
        known = [[value for day in span if (value := getattr(day, name)) is not None] for span in spans]
        if any(means := [sum(values) / max(len(values), 1) for values in known]):
            say()
            say((heading, "bold"))
            _plot(means, width, colour)
    first, last = trend[0].day, trend[-1].day
    say((f"{'':{_AXIS}}{first} {last:>{max(len(spans) * width - len(first) - 1, 0)}}", "dim"))


def _plot(values: Sequence[float], width: int, colour: str) -> None:
    blocks = _PLAIN_BLOCKS if console().options.ascii_only else _BLOCKS
    top, steps = max(values), len(blocks) - 1
    heights = [math.ceil(value / top * _PLOT_ROWS * steps) for value in values]
    for row in reversed(range(_PLOT_ROWS)):
        cells = (blocks[min(max(height - row * steps, 0), steps)] for height in heights)
        bars = "".join((cell * max(width - 1, 1)).ljust(width) for cell in cells)
        label = {_PLOT_ROWS - 1: f"{top:,.0f}" if top >= 10 else f"{top:.2g}", 0: "0"}.get(row, "")
        say((f"{label:>{_AXIS - 2}} |", "dim"), (bars.rstrip(), colour))
