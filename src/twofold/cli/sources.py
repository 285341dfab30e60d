"""`sources list` and `remove`, and how `status` shows a source."""

import shlex
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

import twofold
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Json, Kb, Store
from twofold.cli.reports import list_reasons
from twofold.cli.terminal import print_json, print_result, say
from twofold.records import Source
from twofold.wording import counted

sources = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List the indexed sources, or remove one.")
_FLAGS = {"groups": "--group", "metadata": "--meta", "columns": "--column", "headers": "--header"}
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


@sources.command("list")
def list_sources(store: Store = DEFAULT_STORE, kb: Kb = DEFAULT_KB, json: Json = False) -> None:
    """Show each source's options, page counts and last sync."""
    with twofold.open(store, kb, create=False) as base:
        found = base.sources()
    if json:
        print_json({"sources": [source.to_dict() for source in found]})
        return
    for source in found:
        show_source(source)
    if not found:
        say("No sources. `twofold index` adds one.")


@sources.command()
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The source's name, as `twofold sources list` shows it.")],
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Delete a source's pages, and stop syncing it.

    Its group restrictions are remembered, and apply if you index it again.
    """
    with twofold.open(store, kb, create=False) as base:
        deleted = base.remove_source(name)
    print_result(json, {"removed": name, "deleted": deleted}, f"Removed {name} and its {counted(deleted, 'page')}.")


def show_source(source: Source) -> None:
    rows = [("Location", location) for location in source.locations]
    if source.options:
        rows.append(("Options", _options(source.options)))
    rows += [("Part", f"{path}: {_options(options)}") for path, options in source.parts.items()]
    pages = ", ".join(f"{count:,} {state}" for state, count in source.counts.items() if count)
    rows.append(("Pages", pages or "none"))
    rows.append(("Last attempt", _when(source.last_attempt) + (", still running" if source.running else "")))
    rows.append(("Last success", _when(source.last_success)))
    say((f"Source {source.name}", "bold"), (f" ({source.kind})", "dim"))
    for label, value in rows:
        say((f"  {label:14}", "dim"), value)
    if source.error:
        list_reasons("Sync failed", {source.name: source.error})


def _options(options: Mapping[str, Any]) -> str:
    """A source's options, as they would be typed for `twofold index`."""
    words = []
    for name, value in options.items():
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        if name == "groups" and not value:
            words.append("--public")
        elif value is True:
            words.append(flag)
        else:
            for text in _flag_values(value, ": " if name == "headers" else "="):
                words += [flag, text]
    return shlex.join(words)


def _flag_values(value: Any, separator: str) -> list[str]:
    """A flag is repeated for each item of a list, and for each key of a mapping, which `separator` follows."""
    if isinstance(value, Mapping):
        return [f"{key}{separator}{text}" for key, inner in value.items() for text in _flag_values(inner, separator)]
    return list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]


def _when(timestamp: str | None) -> str:
    if timestamp is None:
        return "none recorded"
    time = datetime.fromisoformat(timestamp)
    seconds = int((datetime.now(UTC) - time).total_seconds())
    age = next((f"{counted(seconds // size, unit)} ago" for unit, size in _UNITS if seconds >= size), "just now")
    return f"{time:%Y-%m-%d %H:%M} UTC ({age})"
