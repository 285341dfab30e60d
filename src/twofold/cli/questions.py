"""`questions add`, `list`, `delete`, `import` and `export`."""

import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import twofold
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Json, Kb, Store
from twofold.cli.terminal import print_json, print_result, progress_shown, say
from twofold.errors import InvalidInput, NotFound
from twofold.records import PageQuestion
from twofold.wording import counted

if TYPE_CHECKING:
    from twofold.kb import KnowledgeBase

questions = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Teach pages the questions that they answer.")
_PAGE_HELP = "A page's id, such as docs/plans.md, or its URL."
_Page = Annotated[str, typer.Argument(metavar="PAGE", help=_PAGE_HELP)]
_WHERE_IDS_ARE = "`twofold search --json` shows pages' ids, and `twofold status` lists the pages that were left out."
_MOST_NAMED = 20


@questions.command()
def add(
    page: _Page,
    texts: Annotated[list[str], typer.Argument(metavar="QUESTION", help="The questions, each in quotes.")],
    by: Annotated[
        str,
        typer.Option(metavar="WHO", help="Who wrote them: person or model. A model's questions count for less."),
    ] = "person",
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Teach a page the questions that it answers.

    The page then comes first for those questions and for close rewordings. A question that was taught to another page
    for the same readers moves to this one.

    \b
    Example:
      twofold questions add docs/themes.md "my eyes hurt at night"
    """
    if len(texts) > 2 and all(text.isascii() and " " not in text for text in texts):
        raise InvalidInput("Each of these words would be a question of its own. Put quotes around the question.")
    with twofold.open(store, kb, create=False) as base:
        _check_page(base, page)
        added = base.add_questions(page, texts, by)  # type: ignore[arg-type]
        reason = base.status().hidden.get(added[0].page)
    if json:
        _show(added, json)
    else:
        say(f"Added {counted(len(added), 'question')} to ", (added[0].page, "cyan"), ".")
    if reason:
        say((f"These take effect once the page is searchable. Now it is not: {reason}.", "yellow"), stderr=True)


@questions.command("list")
def list_questions(
    page: Annotated[str | None, typer.Argument(metavar="PAGE", help=f"{_PAGE_HELP} Default: every page.")] = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """List pages' questions, and where each came from."""
    with twofold.open(store, kb, create=False) as base:
        found = base.questions(page)
        if page is not None and not found:
            _check_page(base, page)
    _show(found, json)
    if not found and not json:
        say("No questions. `twofold questions add` teaches one.")


@questions.command()
def delete(
    page: _Page,
    texts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="QUESTION", help="The questions to delete. Default: all but those written in the page itself."
        ),
    ] = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Delete a page's questions.

    This also works after the page itself has been removed.
    """
    with twofold.open(store, kb, create=False) as base:
        deleted = base.delete_questions(page, texts or None)
        if not deleted and not base.questions(page):
            _check_page(base, page)
        if not deleted and texts:
            raise NotFound(f"{page} has no such question. `twofold questions list` shows those that it has.")
        has_authors = not texts and bool(base.questions(page))
    note = " The author's stay until you remove them from the page's front matter." if has_authors else ""
    print_result(json, {"deleted": deleted}, f"Deleted {counted(deleted, 'question')}.{note}")


@questions.command("import")
def import_questions(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A JSON Lines file whose lines have the keys page, questions and, optionally, by."
        ),
    ],
    replace: Annotated[
        bool,
        typer.Option(
            "--replace", help="Also replace the questions that people taught these pages, instead of adding to them."
        ),
    ] = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Import questions from a file.

    A model's questions replace those that the page already has from a model. A person's questions are added.
    """
    with twofold.open(store, kb, create=False) as base, progress_shown() as progress:
        report = base.import_questions(file, replace=replace, progress=progress)
    changes = f"{counted(report.added, 'question')} added, {report.removed:,} removed"
    print_result(json, report.to_dict(), f"{counted(report.pages, 'page')}: {changes}.")
    if report.unknown:
        advice = "A page's whole id starts with its source's name, as in docs/plans.md."
        say((f"Left out {counted(len(report.unknown), 'unknown page')}. {advice}", "yellow"), stderr=True)
        for page in report.unknown[:_MOST_NAMED]:
            say(f"  {page}", stderr=True)
        if more := len(report.unknown[_MOST_NAMED:]):
            say(f"  and {more:,} more, which --json lists.", stderr=True)


@questions.command()
def export(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="The file to write. Default: standard output.")
    ] = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Export the questions of people and models as JSON Lines.

    The lines are sorted, so that a diff shows only what changed.
    """
    with twofold.open(store, kb, create=False) as base:
        lines = base.export_questions()
    content = "".join(f"{line}\n" for line in lines).encode()
    if file is None or str(file) == "-":
        sys.stdout.buffer.write(content)
        return
    file.write_bytes(content)
    print_result(json, {"lines": len(lines)}, f"Wrote {counted(len(lines), 'line')} to {file}.")


def show_questions(found: Sequence[PageQuestion]) -> None:
    for (page, is_missing), of_page in groupby(found, lambda question: (question.page, question.missing)):
        say((page, "cyan"), ("  The page is missing, and these questions wait for it." if is_missing else "", "yellow"))
        for question in of_page:
            say(
                (f"  {question.by:7} ", "dim"), question.question, ("  outdated" if question.outdated else "", "yellow")
            )


def _show(found: Sequence[PageQuestion], as_json: bool) -> None:
    if as_json:
        print_json({"questions": [question.to_dict() for question in found]})
    else:
        show_questions(found)


def _check_page(base: "KnowledgeBase", page: str) -> None:
    if base.page_id(page) is None:
        alike = [other for other in base.page_ids() if other.endswith(page)]
        advice = f"Did you mean {alike[0]}?" if alike else _WHERE_IDS_ARE
        raise NotFound(f"There is no page {page}. {advice}")
