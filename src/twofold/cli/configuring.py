"""`config` and `apply`."""

import json as json_text
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import twofold
from twofold.cli.indexing import to_write
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Json, Kb, Store, assignments
from twofold.cli.reports import summarise
from twofold.cli.terminal import print_json, progress_shown, say
from twofold.errors import InvalidInput, ModelError, SourceError
from twofold.records import Change
from twofold.search.synonyms import same_as
from twofold.settings import COMMON, FIELDS
from twofold.wording import counted

_NEED_REBUILD = {"language", "chunk_tokens", "writer"}
_STYLES = {"add": "green", "change": "cyan", "remove": "red", "keep": "yellow"}
_MOST_OF_A_KIND = 20


def apply(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The configuration file to apply.")] = Path(
        "twofold.toml"
    ),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    lift: Annotated[
        bool,
        typer.Option(
            "--lift",
            help=(
                "Remove the groups, include and exclude patterns, and hide rules that are no longer in the file. "
                "This can make pages visible."
            ),
        ),
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the sources that are no longer in the file, and delete their pages.")
    ] = False,
    moved: Annotated[
        bool, typer.Option("--moved", help="Confirm that the file's sources have moved to a new path or URL.")
    ] = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Make a knowledge base match a twofold.toml file.

    This applies the file's settings, rules and questions, and syncs its sources. `twofold config --export` prints such
    a file for an existing knowledge base.
    """
    from twofold.config.file import read_config

    read_config(file)  # A mistake creates no store.
    started = time.monotonic()
    with to_write(store, kb, None, dry_run) as base, progress_shown() as progress:
        report = base.apply(file, dry_run=dry_run, lift=lift, prune=prune, moved=moved, progress=progress)
    pages = report.pages
    if json:
        print_json(report.to_dict())
    else:
        _show_changes(report.changes)
        for verdict in [verdict for verdict in pages.verdicts if verdict.verdict == "removed"][:_MOST_OF_A_KIND]:
            say((f"{'remove':8}", _STYLES["remove"]), "page ", (verdict.page, "bold"))
        summarise(pages, time.monotonic() - started, stderr=False)
        if dry_run:
            say("Dry run, so nothing was written.")
    if pages.sync_errors:
        raise SourceError(f"Could not sync {', '.join(pages.sync_errors)}. The pages stay as they were.")
    if pages.failed:
        raise ModelError(
            f"{counted(pages.failed, 'chunk')} could not be embedded ({pages.error}). "
            "Keyword search finds them, and the next `twofold apply` tries again."
        )


def _show_changes(changes: list[Change]) -> None:
    """A first run may teach thousands of pages, so only the lines about questions are cut short."""
    taught = [change for change in changes if change.kind == "questions" and change.action != "keep"]
    left_out = set(taught[_MOST_OF_A_KIND:])
    for change in changes:
        if change not in left_out:
            action = (f"{change.action:8}", _STYLES[change.action])
            say(action, f"{change.kind} ", (change.name, "bold"), f": {change.detail}" if change.detail else "")
    if left_out:
        say((f"… and the questions of {counted(len(left_out), 'more page')}. --json lists them all.", "dim"))
    if not changes:
        say("The configuration matches the file.")


def config(
    changes: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME=VALUE", help="The settings to change. NAME= with no value restores the default."),
    ] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help="Show every setting, including those that tune the ranking.")
    ] = False,
    export: Annotated[
        bool, typer.Option("--export", help="Print the settings, sources and rules as a twofold.toml.")
    ] = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Show or change a knowledge base's settings.

    With no arguments, this shows the common settings and any that differ from their defaults.

    \b
    Example:
      twofold config analytics_days=90
    """
    wanted = assignments(changes or [])
    if export:
        if wanted or json:
            raise InvalidInput("--export prints TOML and changes nothing. Use it without settings and --json.")
        with twofold.open(store, kb, create=False) as base:
            sys.stdout.buffer.write(base.export_config().encode())
        return
    twofold.Settings().changed(wanted)  # A mistake creates no store.
    with twofold.open(store, kb, create=bool(wanted)) as base:
        earlier_synonyms = base.synonyms()
        settings = base.configure(**wanted) if wanted else base.settings
        needs_rebuild = bool(_NEED_REBUILD & set(wanted)) and base.status().pages
    if "synonyms" in wanted:
        _warn_of_deleted([entry for entry in earlier_synonyms if not same_as(entry, settings.synonyms)])
    if json:
        print_json(asdict(settings))
        return
    shown = list(wanted) or [name for name in FIELDS if show_all or name in COMMON or name in settings.differences()]
    for name in shown:
        value = json_text.dumps(getattr(settings, name), ensure_ascii=False)
        style = "bold" if name in settings.differences() else ""
        say((f"{name:24}{value:10}", style), (f" {FIELDS[name].metadata['about']}", "dim"))
    if not wanted and (others := len(FIELDS) - len(shown)):
        say((f"{others} more are at their defaults. `twofold config --all` shows them.", "dim"))
    if settings.write_questions and not settings.chat:
        say(("write_questions needs a chat model. Set one with `twofold config chat=openai:MODEL@URL`.", "yellow"))
    elif settings.write_questions and {"chat", "write_questions"} & set(wanted):
        say(("The next `twofold index` sends the pages to the chat model. --dry-run shows the cost.", "yellow"))
    if needs_rebuild:
        say(("Stored pages follow at the next `twofold index` or `twofold reembed`.", "yellow"))


def _warn_of_deleted(synonyms: list[str]) -> None:
    if synonyms:
        advice = "`twofold synonyms add` adds an entry and keeps the others."
        say((f"This replaced the whole list, and deleted the synonyms below. {advice}", "yellow"), stderr=True)
    for entry in synonyms:
        say(f"  {entry}", stderr=True)
