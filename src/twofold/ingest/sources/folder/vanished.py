"""Keeps a trace of each restricted page whose text has left its file, so that the text is known when it turns up."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.pages import digest_of
from twofold.ingest.sources.folder.files import File, holds_records
from twofold.ingest.sources.folder.group_rules import Rule
from twofold.ingest.sources.folder.records import Sources
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sources.shingles import Shingles, Sketch
from twofold.records import Page
from twofold.stores.protocol import RestrictedPage, Store, update_record
from twofold.text.folding import composed
from twofold.text.plain import plain

_RECORD = "vanished"
_PAGES_A_BATCH = 200
# A text with this share of a page's wording is that page, edited.
SAME_PAGE = 0.8


@dataclass(frozen=True)
class Trace:
    """It holds no text. `path` is the page's file, followed by its name there if it was a row."""

    page: str
    path: str
    groups: tuple[str, ...]
    rule: Rule
    sketch: Sketch

    @property
    def key(self) -> str:
        return digest_of(self.path, self.sketch.sample.tobytes(), *self.groups)


def shingles_of(page: Page) -> Shingles:
    return Shingles(composed(plain(page.text) or page.title))


def stored_traces(store: Store) -> dict[str, Trace]:
    return {
        key: Trace(page, path, tuple(groups), Rule(place, tuple(given)), Sketch.decoded(*sketch))
        for key, (page, path, groups, place, given, sketch) in (store.record(_RECORD) or {}).items()
    }


def save_traces(store: Store, new: Iterable[Trace], followed: Collection[str] = ()) -> None:
    """`followed` has the keys of those whose text has turned up."""
    added = {t.key: [t.page, t.path, [*t.groups], t.rule.place, [*t.rule.groups], [*t.sketch.encoded()]] for t in new}

    def change(record: Any) -> dict[str, Any] | None:
        return {key: trace for key, trace in (added | (record or {})).items() if key not in followed} or None

    if added or followed:
        update_record(store, _RECORD, change)


def trace_deleted(store: Store, ids: list[str]) -> None:
    """For pages that are about to be deleted by hand, while their files may stay."""
    if (sources := Sources.of(store)).known:
        save_traces(store, _traces(store, {name: sources.source(name) for name in sources.known}, dict.fromkeys(ids)))


def find_vanished(store: Store, sources: Sources, run: Source, listed: Collection[str]) -> Iterator[Trace]:
    """Of every folder source, as a file may have moved between two. `listed` has the ids of the files of `run`."""
    by_name = {name: sources.source(name) for name in sources.known}
    by_file: dict[tuple[str, str], dict[str, RestrictedPage]] = defaultdict(dict)
    for page, restricted in store.restricted_pages().items():
        if source := by_name.get(restricted.source):
            by_file[source.name, source.file_of(page)][page] = restricted
    changed: dict[str, Page | None] = {}
    for (name, file), pages in by_file.items():
        source = by_name[name]
        path = source.path_of(file)
        if name == run.name and file not in listed and path.is_relative_to(run.target):
            changed |= dict.fromkeys(pages)
        elif not source.is_untouched(path):
            changed |= _changed(store, source, path, pages)
        if len(changed) >= _PAGES_A_BATCH:
            yield from _traces(store, by_name, changed)
            changed = {}
    yield from _traces(store, by_name, changed)


def _changed(store: Store, source: Source, path: Path, pages: Mapping[str, RestrictedPage]) -> dict[str, Page | None]:
    """What the file now holds in place of each of its stored pages that has changed."""
    with suppress(InvalidInput, OSError):
        file = File.read(source, path)
        known = store.page_versions([f"{source.page_id(path)}/"]) if holds_records(path) else pages
        if file.is_stored(store, {page: version.digest for page, version in known.items()}):
            return {}
        now = {stored.page.id: stored for stored in file.pages().pages}
        return {
            page: now[page].page if page in now else None
            for page, old in pages.items()
            if page not in now or now[page].digest != old.digest
        }
    return dict.fromkeys(pages)


def _traces(store: Store, sources: Mapping[str, Source], now: Mapping[str, Page | None]) -> Iterator[Trace]:
    ids = list(now)
    for start in range(0, len(ids), _PAGES_A_BATCH):
        for stored in store.stored_pages(ids[start : start + _PAGES_A_BATCH]):
            page, source = stored.page, sources.get(stored.source)
            if not source or not page.groups or not (sketch := shingles_of(page).sketch()).size:
                continue
            overlap = sketch.overlap(shingles_of(now[page.id] or Page("", "")))
            if len(overlap.shared) < SAME_PAGE * overlap.old:
                path = source.path_of(page.id)
                yield Trace(page.id, composed(str(path)), tuple(page.groups), source.rules.of_file(path), sketch)
