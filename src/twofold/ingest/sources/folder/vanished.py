"""Keeps a trace of each restricted page whose text has left its file, so that the text is known when it turns up."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.indexer import Indexer
from twofold.ingest.pages import digest_of
from twofold.ingest.sources.folder.files import File, holds_records
from twofold.ingest.sources.folder.group_rules import Rule
from twofold.ingest.sources.folder.records import Sources
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sources.shingles import Shingles, Sketch
from twofold.records import Page
from twofold.stores.protocol import RestrictedPage, update_record
from twofold.text.folding import composed
from twofold.text.plain import plain

_RECORD = "vanished"
_PAGES_A_BATCH = 200
# A text with this share of a page's wording is that page, edited.
SAME_PAGE = 0.8
# What its file now holds under each page id, if anything.
_Current = dict[str, Page | None]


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


def stored_traces(indexer: Indexer) -> dict[str, Trace]:
    rows = indexer.record(_RECORD) or {}
    return {
        key: Trace(page, path, tuple(groups), Rule(rule_path, tuple(rule_groups)), Sketch.decoded(sample, size))
        for key, (page, path, groups, rule_path, rule_groups, (sample, size)) in rows.items()
    }


def save_traces(indexer: Indexer, new: Iterable[Trace], followed: Collection[str] = ()) -> None:
    """`followed` has the keys of those whose text has turned up."""
    added = {t.key: [t.page, t.path, [*t.groups], t.rule.place, [*t.rule.groups], [*t.sketch.encoded()]] for t in new}

    def change(record: Any) -> dict[str, Any] | None:
        return {key: trace for key, trace in (added | (record or {})).items() if key not in followed} or None

    if added or followed:
        update_record(indexer, _RECORD, change)


def trace_deleted(indexer: Indexer, ids: list[str]) -> None:
    """For pages that are about to be deleted by hand, while their files may stay."""
    if by_name := Sources.of(indexer).by_name():
        save_traces(indexer, _traces(indexer, by_name, dict.fromkeys(ids)))


def find_vanished(indexer: Indexer, sources: Sources, run: Source, listed: Collection[str]) -> Iterator[Trace]:
    """Of every folder source, as a file may have moved between two. `listed` has the ids of the files of `run`."""
    by_name = sources.by_name()
    by_file: dict[tuple[str, str], dict[str, RestrictedPage]] = defaultdict(dict)
    for page, restricted in indexer.store.restricted_pages().items():
        if source := by_name.get(restricted.source):
            by_file[source.name, source.file_of(page)][page] = restricted
    changed: _Current = {}
    for (name, file), pages in by_file.items():
        source = by_name[name]
        path = source.path_of(file)
        if name == run.name and file not in listed and path.is_relative_to(run.target):
            changed |= dict.fromkeys(pages)
        elif not source.is_untouched(path):
            changed |= _changed(indexer, source, path, pages)
        if len(changed) >= _PAGES_A_BATCH:
            yield from _traces(indexer, by_name, changed)
            changed = {}
    yield from _traces(indexer, by_name, changed)


def _changed(indexer: Indexer, source: Source, path: Path, pages: Mapping[str, RestrictedPage]) -> _Current:
    """The file's stored pages that have changed or gone."""
    with suppress(InvalidInput, OSError):
        file = File.read(source, path)
        known = indexer.page_versions([f"{source.page_id(path)}/"]) if holds_records(path) else pages
        if file.is_stored(indexer, {page: version.digest for page, version in known.items()}):
            return {}
        now = {stored.page.id: stored for stored in file.pages().pages}
        return {
            page: now[page].page if page in now else None
            for page, old in pages.items()
            if page not in now or now[page].digest != old.digest
        }
    return dict.fromkeys(pages)


def _traces(indexer: Indexer, sources: Mapping[str, Source], now: _Current) -> Iterator[Trace]:
    ids = list(now)
    for start in range(0, len(ids), _PAGES_A_BATCH):
        for stored in indexer.store.stored_pages(ids[start : start + _PAGES_A_BATCH]):
            page, source = stored.page, sources.get(stored.source)
            if not source or not page.groups or not (sketch := shingles_of(page).sketch()).size:
                continue
            overlap = sketch.overlap(shingles_of(now[page.id] or Page("", "")))
            if len(overlap.shared) < SAME_PAGE * overlap.old:
                path = source.path_of(page.id)
                yield Trace(page.id, composed(str(path)), tuple(page.groups), source.rules.of_file(path), sketch)
