"""`index`, `sync` and `reembed`."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

import twofold
from twofold.cli.options import DEFAULT_KB, DEFAULT_STORE, Embedder, Json, Kb, Store, assignments
from twofold.cli.reports import show_dry_run, summarise
from twofold.cli.terminal import print_json, progress_shown, say
from twofold.cli.watching import keep_running
from twofold.errors import InvalidInput, ModelError, NotFound, SourceError
from twofold.ingest.options import LINK_STYLES, CrawlLimits
from twofold.records import IndexReport
from twofold.wording import counted

if TYPE_CHECKING:
    from twofold.client import Client


def index(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE", help="Folders, files, or the URLs of sites, sitemaps or help desk APIs."),
    ],
    name: Annotated[
        str | None,
        typer.Option(help="The source's name, which starts each page's id. Default: taken from the path or URL."),
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Restrict these pages to readers in this group. Repeatable."),
    ] = None,
    public: Annotated[
        bool,
        typer.Option(
            "--public",
            help=(
                "Let everyone see these pages. This lifts an earlier --group, and publishes pages that were "
                "withheld because their readers were unknown."
            ),
        ),
    ] = False,
    include: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Read only the paths that match this pattern. Repeatable.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Leave out the paths that match this pattern. Repeatable.")
    ] = None,
    base_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The URL at which these files are published, so that results link there."),
    ] = None,
    links: Annotated[
        str | None,
        typer.Option(
            metavar="STYLE",
            help=(
                f"How a file's path becomes its link: {', '.join(LINK_STYLES)}. "
                "Default: detected from the site generator's configuration file."
            ),
        ),
    ] = None,
    meta: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="Give every page of the source this metadata, to filter by. Repeatable."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help=(
                "Name the column of an exported file that has the id, title, body or url, as in body=Answer. "
                "Repeatable."
            ),
        ),
    ] = None,
    header: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'NAME: VALUE'",
            help=(
                "Send this HTTP header to the site or API. Write a secret as an environment variable whose name "
                "starts with TWOFOLD_SOURCE_, as in 'Authorization: Bearer $TWOFOLD_SOURCE_TOKEN'. Repeatable."
            ),
        ),
    ] = None,
    ignore_noindex: Annotated[
        bool | None,
        typer.Option(
            "--ignore-noindex/--obey-noindex",
            help="Whether to index pages that are marked noindex, as those of a preview or an intranet often are.",
        ),
    ] = None,
    max_pages: Annotated[
        int, typer.Option(help="Stop after this many pages of a site, or responses of an API.")
    ] = CrawlLimits.max_pages,
    max_depth: Annotated[
        int, typer.Option(help="Follow links at most this many steps from the first page.")
    ] = CrawlLimits.max_depth,
    rate: Annotated[float, typer.Option(help="Send at most this many requests a second.")] = CrawlLimits.rate,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and index files again whenever they change.")
    ] = False,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="Show what would happen to each page and how it would be split, and change nothing."
        ),
    ] = False,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune",
            help=(
                "Also delete the pages that are kept as a precaution, as when a source is missing or empty, or "
                "most of a site is closed or gone."
            ),
        ),
    ] = False,
    moved: Annotated[
        bool, typer.Option("--moved", help="Confirm that the source with this name has moved to this path or URL.")
    ] = False,
    embed: Annotated[
        bool,
        typer.Option(help="With --no-embed, stop once keyword search works, and leave the vectors for a later run."),
    ] = True,
    embedder: Embedder = None,
    language: Annotated[
        str | None,
        typer.Option(
            metavar="CODE", help="The pages' main language, as a code such as de. Default: detected from the pages."
        ),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help=(
                "Read the files here and send the changes to this twofold server. It needs a write key in TWOFOLD_KEY."
            ),
        ),
    ] = None,
    store: Store = DEFAULT_STORE,
    kb: Kb = DEFAULT_KB,
    json: Json = False,
) -> None:
    """Index folders, files, sites or help desks.

    Run it again to add, update and remove the pages that changed. A source remembers its options, such as --group and
    --exclude.

    \b
    Examples:
      twofold index docs/ --base-url https://example.com/docs/
      twofold index https://help.example.com/
      twofold index runbooks/ --group staff
    """
    given = dict(locals())
    from twofold.ingest.sources.registry import kind_of  # It brings the stores, which `--help` has no need of.

    if group and public:
        raise InvalidInput("--group restricts these pages and --public opens them. Use one of them.")
    if watch and (dry_run or not all(kind_of(source).can_watch for source in sources)):
        raise InvalidInput("--watch follows folders and files, and not in a dry run. Re-crawl a site on a schedule.")
    # Each option that has the name of a keyword argument of `kb.index` is passed on as it is.
    options = {key: given[key] for key in twofold.KnowledgeBase.index.__kwdefaults__ or () if key in given}
    options["groups"] = group or ([] if public else None)
    options["columns"] = {role: named or "" for role, named in assignments(column).items()} if column else None
    options["metadata"] = _metadata(meta) if meta else None
    options["headers"] = _headers(header) if header else None
    options["wait_for_questions"] = not watch  # A change must not wait for the chat model.
    if server is not None and (embedder or language):
        raise InvalidInput("The server chooses its own embedder and language. Set them there, with `twofold config`.")
    with to_write(store, kb, embedder, dry_run) if server is None else _to_push(server, kb) as base:
        if language and not dry_run and isinstance(base, twofold.KnowledgeBase):
            base.configure(language=language)

        def run() -> None:
            started = time.monotonic()
            with progress_shown() as progress:
                report = base.index(*sources, **options, progress=progress)
            if dry_run and not json:
                show_dry_run(report)
                return
            _conclude(report, started, json)
            if report.skipped and not report.added + report.updated + report.unchanged + report.removed:
                raise SourceError("No page could be read. Mend the files above, and run this again.")

        if watch:
            keep_running(run, sources, store)
        else:
            run()
    if not embed and not dry_run:
        say(("Keyword search works. Run this without --no-embed to add the vectors.", "dim"), stderr=True)


def _headers(lines: list[str]) -> dict[str, str]:
    """An empty line gives nothing, and so `--header ''` clears them all."""
    parts = [line.partition(":") for line in lines if line]
    if not all(colon for _, colon, _ in parts):  # The message leaves the line out, as it may be a secret.
        raise InvalidInput("Write a header as 'NAME: VALUE', in single quotes.")
    return {name.strip(): value for name, _, value in parts}


def _metadata(pairs: list[str]) -> dict[str, str | list[str]]:
    """A key that is repeated gets a list. An empty value gives nothing, and so `--meta ''` clears them all."""
    values: dict[str, list[str]] = {}
    for pair in filter(None, pairs):
        key, is_pair, value = (part.strip() for part in pair.partition("="))
        if not is_pair:
            raise InvalidInput(f"Write metadata as KEY=VALUE, not {pair!r}.")
        if value:
            values.setdefault(key, []).append(value)
    return {key: some if len(some) > 1 else some[0] for key, some in values.items()}


def _to_push(server: str, kb: str) -> "Client":
    """The key is no option, so that it stays out of the shell's history and the list of processes."""
    if not (key := os.environ.get("TWOFOLD_KEY")):
        raise InvalidInput("--server needs a write key in TWOFOLD_KEY. `twofold keys create --write` makes one.")
    return twofold.connect(server, key, kb=kb)


@contextmanager
def to_write(store: str, kb: str, embedder: str | None, dry_run: bool) -> Iterator["twofold.KnowledgeBase"]:
    """A dry run creates nothing: without a knowledge base, it is tried against an empty one elsewhere."""
    folder = Path(store).expanduser().absolute()
    is_new_folder = "://" not in store and not folder.exists()
    with ExitStack() as stack:
        try:
            base = twofold.open(store, kb, create=not dry_run, embedder=embedder)
        except NotFound:
            base = twofold.open(stack.enter_context(TemporaryDirectory()), embedder=embedder)
        yield stack.enter_context(base)
    if is_new_folder and not dry_run:
        say((f"Created a new store in {folder}.", "dim"), stderr=True)


def sync(store: Store = DEFAULT_STORE, kb: Kb = DEFAULT_KB, json: Json = False) -> None:
    """Index every known source again, with its stored options."""
    started = time.monotonic()
    with progress_shown() as progress, twofold.open(store, kb, create=False) as base:
        if not base.status().sources:
            raise InvalidInput(f"{kb!r} has no source to sync. Add one with `twofold index FOLDER`.")
        report = base.sync(progress=progress)
    _conclude(report, started, json)
    if failed := report.sync_errors:
        raise SourceError(
            f"Could not sync {', '.join(failed)}. The pages stay. "
            "If a source has moved, give it to `twofold index --moved`. To remove one, run `twofold sources remove`."
        )


def reembed(embedder: Embedder = None, store: Store = DEFAULT_STORE, kb: Kb = DEFAULT_KB, json: Json = False) -> None:
    """Rebuild with another embedding model, language or chunk size.

    Name a new model with --embedder, or first change a setting with `twofold config`. Searches keep working meanwhile.
    """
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
