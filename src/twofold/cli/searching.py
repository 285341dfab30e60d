"""`search`, `ask`, `context`, `suggest` and `facets`."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

import twofold
from twofold.cli.groups import warn_of_unused_groups
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, AllGroups, Embedder, Groups, Json, Kb, Store, with_options
from twofold.cli.reports import list_reasons, summarise
from twofold.cli.terminal import inert_lines, print_json, progress_shown
from twofold.errors import InvalidInput
from twofold.records import ALL
from twofold.search.request import AskRequest, ContextRequest, Request, SuggestRequest

Query = Annotated[
    str,
    typer.Argument(
        metavar="QUERY",
        help="A question, keywords or an error code, in quotes. If it starts with a dash, put -- before it.",
    ),
]
Within = Annotated[
    str | None, typer.Option("--in", metavar="PATH", help="Index this folder or file first, and search only its pages.")
]
Filters = Annotated[
    list[str] | None,
    typer.Option(
        "--filter",
        metavar="KEY=VALUE",
        help=(
            "Use only the pages whose metadata matches. The operators are =, !=, >=, <=, > and <, and "
            "'$page^=PREFIX' matches the start of a page's id. Repeatable."
        ),
    ),
]
Earlier = Annotated[
    list[str] | None,
    typer.Option(
        "--history", metavar="QUESTION", help="An earlier question of the conversation. Repeatable, oldest first."
    ),
]
_OPERATORS = {">=": "gte", "<=": "lte", ">": "gt", "<": "lt", "^=": "prefix"}


@with_options(Request)
def search(
    query: Query,
    within: Within = None,
    filters: Filters = None,
    group: Groups = None,
    all_groups: AllGroups = False,
    history: Earlier = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show why each result ranks where it does, and how long each step took.")
    ] = False,
    embedder: Embedder = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
    **options: Any,
) -> None:
    """Find the passages that answer a query.

    \b
    Examples:
      twofold search "how do I reset my password"
      twofold search "ERR-4021" --in docs/
      twofold search "install" --filter version=2.0 -n 10
    """
    wanted = parse_filters(filters or [])
    options["history"] = _turns(history)
    request = Request(query, filter=wanted, **options).checked()  # Bad arguments are refused before any indexing.
    twofold.Settings().with_preset(request.preset)
    with _opened(store, kb, embedder, within, wanted, group) as (base, scoped):
        groups = ALL if all_groups else group
        response = base.search(query, filter=scoped, groups=groups, snippets=not json, explain=explain, **options)
        if json:
            print_json(response.to_dict())
        else:
            from twofold.cli.results import show

            show(response, request.page, request.size)


def ask(
    query: Annotated[
        str,
        typer.Argument(metavar="QUERY", help="The question, in quotes. If it starts with a dash, put -- before it."),
    ],
    within: Within = None,
    filters: Filters = None,
    group: Groups = None,
    all_groups: AllGroups = False,
    history: Earlier = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Answer a question from the pages, and cite them.

    If the pages do not have the answer, it says so. To have a chat model write the answer, set one with `twofold config
    chat=openai:MODEL@URL`.
    """
    wanted, turns = parse_filters(filters or []), _turns(history)
    AskRequest(query, filter=wanted, history=turns).checked()
    with (
        _opened(store, kb, None, within, wanted, group) as (base, scoped),
        base.ask_stream(query, filter=scoped, groups=ALL if all_groups else group, history=turns) as stream,
    ):
        if json:
            print_json(stream.answer().to_dict())
        else:
            from twofold.cli.results import show_answer

            show_answer(stream)


@with_options(ContextRequest, without=("mode", "rerank"))
def context(
    query: Query,
    within: Within = None,
    filters: Filters = None,
    group: Groups = None,
    all_groups: AllGroups = False,
    history: Earlier = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
    **options: Any,
) -> None:
    """Print numbered passages, ready for a chatbot's prompt."""
    wanted = parse_filters(filters or [])
    options["history"] = _turns(history)
    ContextRequest(query, filter=wanted, **options).checked()
    with _opened(store, kb, None, within, wanted, group) as (base, scoped):
        built = base.context(query, filter=scoped, groups=ALL if all_groups else group, **options)
    if json:
        print_json(built.to_dict())
    else:
        print(inert_lines(built.text))


@with_options(SuggestRequest)
def suggest(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="What has been typed so far.")],
    within: Within = None,
    filters: Filters = None,
    group: Groups = None,
    all_groups: AllGroups = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
    **options: Any,
) -> None:
    """Suggest titles and headings for a partly typed query."""
    wanted = parse_filters(filters or [])
    SuggestRequest(query, filter=wanted, **options).checked()
    with _opened(store, kb, None, within, wanted, group) as (base, scoped):
        response = base.suggest(query, filter=scoped, groups=ALL if all_groups else group, **options)
    if json:
        print_json(response.to_dict())
    else:
        from twofold.cli.results import show_suggestions

        show_suggestions(response)


def facets(
    keys: Annotated[
        list[str] | None, typer.Argument(metavar="KEY", help="The metadata keys to count by. Default: every key.")
    ] = None,
    filters: Filters = None,
    group: Groups = None,
    all_groups: AllGroups = False,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Count pages by the values of their metadata.

    This shows which keys and values --filter can use.
    """
    wanted = parse_filters(filters or [])
    with _opened(store, kb, None, None, wanted, group) as (base, _):
        counts = base.facets(keys or None, filter=wanted, groups=ALL if all_groups else group)
    if json:
        print_json({"facets": counts})
    else:
        from twofold.cli.results import show_facets

        show_facets(counts)


def _turns(questions: Sequence[str] | None) -> list[dict[str, str]] | None:
    return [{"role": "user", "content": question} for question in questions] if questions else None


@contextmanager
def _opened(
    store: str, kb: str, embedder: str | None, within: str | None, wanted: dict[str, Any], groups: list[str] | None
) -> Iterator[tuple["twofold.KnowledgeBase", dict[str, Any]]]:
    """The knowledge base, and the filter narrowed to `within`, which is indexed first."""
    if within is not None and "$page" in wanted:
        raise InvalidInput("--in and a $page filter both pick pages. Use one of them.")
    with twofold.open(store, kb, create=within is not None, embedder=embedder) as base:
        if within is not None:
            started = time.monotonic()
            with progress_shown() as progress:
                report = base.refresh(within, progress=progress)
            if report.error and not report.failed:  # The embedder is missing, so "up to date" would be untrue.
                list_reasons("Warning", report.warnings, stderr=True)
            elif report.added or report.updated or report.removed or report.embedded or report.skipped or report.unread:
                summarise(report, time.monotonic() - started, stderr=True)
            wanted = wanted | {"$page": {"prefix": report.prefixes}}
        warn_of_unused_groups(store, [kb], groups)
        yield base, wanted


def parse_filters(filters: Sequence[str]) -> dict[str, Any]:
    """A repeated `K=V` means any of the values, and a repeated `K!=V` none of them."""
    wanted: dict[str, Any] = {}
    for text in filters:
        parts = re.fullmatch(r"\s*([^=<>!^]+?)\s*(!=|>=|<=|\^=|=|>|<)\s*(.*?)\s*", text, re.S)
        if not parts:
            raise InvalidInput(f"Write a filter as KEY=VALUE, KEY!=VALUE, KEY>=VALUE or KEY<=VALUE, not {text!r}.")
        key, operator, value = parts.groups()
        entry = wanted.setdefault(key, [] if operator == "=" else {})
        if isinstance(entry, list) != (operator == "="):
            raise InvalidInput(f"The filter on {key} has both = and another operator. Use one of them.")
        if operator == "=":
            entry.append(value)
        elif operator == "!=":
            entry.setdefault("not", []).append(value)
        else:
            entry[_OPERATORS[operator]] = value
    return wanted
