"""`status`, `gaps`, `delete`, `drop`, `export` and `import`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import twofold
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Json, Kb, Store
from twofold.cli.questions import show_questions
from twofold.cli.reports import list_reasons
from twofold.cli.rules import show_rule
from twofold.cli.sources import show_source
from twofold.cli.terminal import complain, print_json, print_result, progress_shown, say
from twofold.errors import InvalidInput, NotFound
from twofold.records import PageState, Status
from twofold.wording import counted

_MOST_GAPS = 30


def status(
    check: Annotated[
        bool, typer.Option("--check", help="First verify the store, and repair any data that can be rebuilt.")
    ] = False,
    strict: Annotated[
        bool,
        typer.Option("--strict", help="Exit with 1 if a source's last sync failed or a page is withheld from search."),
    ] = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Show the state of a knowledge base and its sources.

    This counts the pages, lists those that are not searchable with the reason for each, and shows each source's last
    sync.
    """
    with twofold.open(store, kb, create=False) as base:
        repaired = base.check() if check else []
        state = base.status()
    if json:
        print_json(state.to_dict() | ({"repaired": repaired} if check else {}))
    else:
        _show_status(state, repaired if check else None)
    if strict and (faults := _faults(state)):
        complain(" ".join(faults))
        raise typer.Exit(1)


def _faults(state: Status) -> list[str]:
    faults = [f"The last sync of {', '.join(state.sync_errors)} failed."] if state.sync_errors else []
    if withheld := sum(page.state == PageState.WITHHELD for page in state.not_listed):
        faults.append(f"{counted(withheld, 'page')} {'is' if withheld == 1 else 'are'} withheld.")
    return faults


def _show_status(state: Status, repaired: list[str] | None) -> None:
    """`repaired` is None if the store was not checked."""
    rows = [("Pages", f"{state.pages:,}"), ("Chunks", f"{state.chunks:,}")]
    rows.append(("Embeddings", ", ".join(f"{count:,} {name}" for name, count in state.embeddings.items())))
    if generation := state.generation:
        rows += [
            ("Embedder", generation.embedder),
            ("Language", ", ".join([generation.language, *generation.other_languages])),
        ]
    rows.append(("Last error", state.error))
    if repaired is not None:
        rows += [("Repaired", repair) for repair in repaired] or [("Check", "nothing to repair")]
    say((state.kb, "bold"))
    for label, value in rows:
        if value:
            say((f"  {label:12}", "dim"), value)
    for name in (PageState.WITHHELD, PageState.UNPUBLISHED, PageState.UNLISTED):
        reasons = {page.page: page.reason for page in state.not_listed if page.state == name}
        list_reasons(name.capitalize(), reasons, whole=True)
    for source in state.source_details:
        show_source(source)
    for rule in state.missing_rules:
        show_rule(rule)
    show_questions(state.missing_questions)
    if others := [name for name in state.kbs if name != state.kb]:
        say((f"Other knowledge bases in this store: {', '.join(others)}. Pick one with --kb.", "dim"))
    if state.migration_due:
        say(("An earlier twofold stored this. The next `twofold index` or `reembed` migrates it.", "yellow"))
    if state.embeddings["ok"] < state.chunks:
        say(
            ("Chunks without a vector are found by keyword only. `twofold index` or `reembed` finishes them.", "yellow")
        )


def gaps(store: Store = DEFAULT_STORE, kb: Kb = DEFAULT_KB, json: Json = False) -> None:
    """List the unanswered questions, grouped by topic.

    The most asked come first, and those that a public page now answers are left out. Turn the log on first, with
    `twofold config question_log_days=30`.
    """
    with twofold.open(store, kb, create=False) as base:
        found = base.gaps()
        if not base.settings.question_log_days:
            raise InvalidInput("The question log is off. Turn it on with `twofold config question_log_days=30`.")
    if json:
        print_json({"gaps": [asdict(gap) for gap in found]})
        return
    for gap in found[:_MOST_GAPS]:
        say((f"{gap.count:5} × ", "dim"), (gap.questions[0], "bold"), (f"  last on {gap.last_asked}", "dim"))
        for question in gap.questions[1:4]:
            say(" " * 8, question)
    say((f"{counted(len(found), 'topic')} without a confident answer.", "dim"))
    if found:
        say(("If a page does answer one, teach it with `twofold questions add PAGE QUESTION`.", "dim"))


def delete(
    pages: Annotated[list[str], typer.Argument(metavar="PAGE", help="Page ids or URLs, as search shows them.")],
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Delete pages from a knowledge base.

    A page that is still in its source returns when that is next indexed. To keep it out of the results, use `twofold
    rules add --hide PAGE`.
    """
    with twofold.open(store, kb, create=False) as base:
        if missing := [page for page in pages if base.page_id(page) is None]:
            raise NotFound(f"There is no page {missing[0]!r}, so nothing was deleted. An id looks like docs/setup.md.")
        deleted = base.delete(pages)
    print_result(json, {"deleted": deleted}, f"Deleted {counted(deleted, 'page')}.")


def drop(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Delete a whole knowledge base, with its settings."""
    with twofold.open(store, kb, create=False) as base:
        what = f"{kb!r} and its {counted(base.status().pages, 'page')}"
        if not yes and not sys.stdin.isatty():
            raise InvalidInput(f"This would delete {what}. Pass --yes to confirm.")
        if not yes:
            typer.confirm(f"Delete {what}?", abort=True, err=True)
        base.drop()
    print_result(json, {"dropped": kb}, f"Dropped {what}.")


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write, such as kb.jsonl.gz.")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Write a whole knowledge base to one file.

    Use it as a backup, or to move to another store. The file includes restricted pages, so keep it private.
    """
    if file.exists() and not force:
        raise InvalidInput(f"{file} exists. Pass --force to replace it.")
    with progress_shown() as progress, twofold.open(store, kb, create=False) as base:
        pages = base.export_to(file, progress=progress)
    print_result(json, {"pages": pages}, f"Exported {counted(pages, 'page')}.")


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `twofold export`.")],
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Fill a new knowledge base from an exported file.

    The file includes the vectors, so nothing is embedded again.
    """
    with progress_shown() as progress, twofold.open(store, kb) as base:
        pages = base.import_from(file, progress=progress)
    print_result(json, {"pages": pages}, f"Imported {counted(pages, 'page')}.")
