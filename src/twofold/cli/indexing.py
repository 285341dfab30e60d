"""`index` and `reembed`."""

import time
from collections.abc import Mapping
from typing import Annotated

import typer

import twofold
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Embedder, Json, Kb, Store
from twofold.cli.terminal import counted, print_json, progress_shown, say
from twofold.errors import InvalidInput, ModelError, SourceError
from twofold.records import IndexReport

_MOST_LISTED = 20


def index(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Folders or files.")],
    name: Annotated[
        str | None, typer.Option(help="The first part of the pages' ids. Default: the folder's name.")
    ] = None,
    group: Annotated[list[str] | None, typer.Option(help="Show these pages only to this group. Repeatable.")] = None,
    public: Annotated[bool, typer.Option("--public", help="Lift the groups that were given for this source.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the pages of a missing or empty source.")] = False,
    moved: Annotated[bool, typer.Option("--moved", help="This is the source of that name, in a new place.")] = False,
    embed: Annotated[bool, typer.Option(help="With --no-embed, stop once keyword search works.")] = True,
    embedder: Embedder = None,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Such as de. Default: detected.")] = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Mirror sources: add, update and remove pages."""
    if group and public:
        raise InvalidInput("--group restricts these pages and --public opens them. Use one of them.")
    started = time.monotonic()
    with progress_shown() as progress, twofold.open(store, kb, embedder=embedder) as base:
        if language:
            base.configure(language=language)
        groups = group or ([] if public else None)
        report = base.index(*sources, name=name, groups=groups, prune=prune, moved=moved, wait=embed, progress=progress)
    _conclude(report, started, json)
    if not embed:
        say(("Keyword search works. Run this without --no-embed to add the vectors.", "dim"), stderr=True)
    if report.skipped and not report.added + report.updated + report.unchanged:
        raise SourceError("No page could be read. Mend the files above, and run this again.")


def reembed(embedder: Embedder = None, store: Store = DEFAULT_STORE, kb: Kb = DEFAULT_KB, json: Json = False) -> None:
    """Rebuild with another embedder, language or chunk size. Searches keep working."""
    started = time.monotonic()
    with progress_shown() as progress, twofold.open(store, kb, create=False) as base:
        report = base.reembed(embedder, progress=progress)
    _conclude(report, started, json)


def _conclude(report: IndexReport, started: float, json: bool) -> None:
    if json:
        print_json(report.to_dict())
    else:
        summarise(report, time.monotonic() - started, stderr=False)
    if report.failed:
        raise ModelError(
            f"{counted(report.failed, 'chunk')} could not be embedded ({report.error}). "
            "Keyword search finds them, and the next `twofold index` tries again."
        )


def summarise(report: IndexReport, seconds: float, stderr: bool) -> None:
    list_reasons("Skipped", report.skipped, stderr)
    list_reasons("Hidden", report.hidden, stderr)
    if report.hidden:
        say(("Let a hidden page back in with `twofold config keep_pages=ID`.", "dim"), stderr=stderr)
    counts = {name: getattr(report, name) for name in ("added", "updated", "removed", "unchanged")}
    counts["skipped"] = len(report.skipped)
    pages = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    done = f"Pages: {pages}. " if pages else ""
    done += f"Embedded {counted(report.embedded, 'chunk')}. " if report.embedded else ""
    say(done or "Up to date. ", (f"{seconds:.1f} s", "dim"), stderr=stderr)


def list_reasons(verb: str, reasons: Mapping[str, str], stderr: bool = False) -> None:
    for page, reason in list(reasons.items())[:_MOST_LISTED]:
        say((f"{verb} ", "yellow"), f"{page}: {reason.removesuffix('.')}.", stderr=stderr)
    if len(reasons) > _MOST_LISTED:
        say((f"… and {len(reasons) - _MOST_LISTED:,} more. --json lists them all.", "dim"), stderr=stderr)
