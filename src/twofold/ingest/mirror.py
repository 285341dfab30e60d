"""Makes a knowledge base follow a source. In doubt, nothing is deleted."""

from collections.abc import Iterator
from pathlib import Path

from twofold.errors import InvalidInput, SourceError
from twofold.ingest.folders import SUFFIXES, Listing, list_files, read_file, reason_of
from twofold.ingest.front_matter import BrokenFrontMatter
from twofold.ingest.indexer import Indexer
from twofold.ingest.sources import Source, claim, find_source, forget, overlapping
from twofold.records import ALL, IndexReport
from twofold.stores.protocol import PageVersion, Store, StoredPage
from twofold.stores.scope import Scope

_LINK = "it is a link out of the source. Index its target instead"
_PRUNE = "Nothing was deleted. Pass --prune to remove its pages."


def mirror(
    indexer: Indexer, path: Path, name: str | None, groups: tuple[str, ...] | None, prune: bool, moved: bool
) -> None:
    store, report = indexer.store, indexer.report
    try:
        target = path.expanduser().resolve()
        listing = list_files(target) if target.exists() else Listing()
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}. Nothing was deleted.") from error
    if not listing.files:
        _mirror_nothing(store, report, target, name, listing, prune)
        return
    source = claim(store, target, name, groups, moved)
    report.prefixes.append(source.page_id(target) + ("/" if target.is_dir() else ""))
    stored = _pages_under(store, source)
    report.skipped |= {source.page_id(link): _LINK for link in listing.links}
    for folder, reason in listing.unreadable.items():
        report.skipped[prefix := source.page_id(folder) + "/"] = reason
        below = (page for page in _own(stored, source) if page.startswith(prefix))
        store.withhold([page for page in below if _lacks_groups(store, source, source.path_of(page))], reason)
    # Removals come after the writes, so that a renamed page finds its vectors.
    indexer.put(_changed(indexer, source, listing.files, stored), stored)
    present = {source.page_id(file) for file in listing.files}
    unseen = tuple(source.page_id(folder) + "/" for folder in listing.unreadable)
    gone = [page for page in _own(stored, source) if page not in present and not page.startswith(unseen)]
    report.removed += store.delete_pages(gone) if gone else 0
    # Groups cover files, so they also reach the copies that another source holds.
    for other in overlapping(store, source) if groups is not None else ():
        copies = _pages_under(store, other)
        indexer.put(_changed(indexer, other, [other.path_of(page) for page in _own(copies, other)], copies), copies)


def _changed(
    indexer: Indexer, source: Source, files: list[Path], stored: dict[str, PageVersion]
) -> Iterator[StoredPage]:
    for done, path in enumerate(files):
        indexer.progress("Reading", done, len(files))
        page_id = source.page_id(path)
        known = stored.get(page_id)
        try:
            if known and known.source != source.name:
                raise InvalidInput("a page with this id was added directly. Delete that page first")
            page = read_file(source, path, known.digest if known else None)
        except (InvalidInput, OSError) as error:
            indexer.report.skipped[page_id] = reason_of(error)
            is_doubtful = isinstance(error, BrokenFrontMatter) or _lacks_groups(indexer.store, source, path)
            if known and known.source == source.name and is_doubtful:
                indexer.store.withhold([page_id], reason_of(error))
            continue
        if page:
            yield page
        else:
            indexer.report.unchanged += 1
    indexer.progress("Reading", len(files), len(files))


def _lacks_groups(store: Store, source: Source, path: Path) -> bool:
    """Whether a skipped file's stored copy could be more open than its source now is."""
    groups = source.groups_of(path)
    copy = store.page(source.page_id(path), Scope(groups=ALL, hide_junk=False)) if groups else None
    return copy is not None and list(copy.groups) != groups


def _mirror_nothing(
    store: Store, report: IndexReport, target: Path, name: str | None, listing: Listing, prune: bool
) -> None:
    for folder, reason in listing.unreadable.items():
        raise SourceError(f"{folder}: {reason}. Nothing was deleted.")
    source = find_source(store, target, name)
    pages = _own(_pages_under(store, source), source) if source else []
    if source and prune:
        report.removed += store.delete_pages(pages)
        if not target.exists() and target == source.root:
            forget(store, source.name)
    elif target.exists():
        way_on = _PRUNE if pages else f"twofold reads {', '.join(SUFFIXES)} files."
        raise SourceError(f"{target} has no pages. {way_on}")
    else:
        raise SourceError(f"{target} does not exist. {_PRUNE if pages else 'Check the path.'}")


def _pages_under(store: Store, source: Source) -> dict[str, PageVersion]:
    place = source.page_id(source.target)
    versions = store.page_versions([place])
    return {page: version for page, version in versions.items() if page == place or page.startswith(f"{place}/")}


def _own(pages: dict[str, PageVersion], source: Source) -> list[str]:
    return [page for page, version in pages.items() if version.source == source.name]
