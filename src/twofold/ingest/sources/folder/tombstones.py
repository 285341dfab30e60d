"""Keeps a tombstone for each restricted page whose text left its file, to recognise that text elsewhere."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twofold.errors import InvalidInput
from twofold.ingest.derived import with_derived
from twofold.ingest.indexer import Indexer
from twofold.ingest.pages import digest_of
from twofold.ingest.sources.folder.files import File, holds_records
from twofold.ingest.sources.folder.records import Sources
from twofold.ingest.sources.folder.source import Rule, Source
from twofold.ingest.sources.shingles import RELATED, Overlap, Shingles, Sketch, SketchIndex
from twofold.records import Page
from twofold.stores.filters import Scope
from twofold.stores.protocol import PhraseQuery, RestrictedPage, update_record
from twofold.text.analysis import page_analyser
from twofold.text.folding import composed
from twofold.text.plain import plain

_RECORD = "vanished"
_PAGES_A_BATCH = 200
# A text with this share of a page's wording is that page, edited.
_SAME_PAGE = 0.8
# Fewer shingles than this in common may be a stock phrase.
_LEAST_SHARED = 4
_SHINGLES_CHECKED = 40
# What its file now holds under each page id, if anything.
_Current = dict[str, Page | None]


@dataclass(frozen=True)
class Tombstone:
    """A sketch of a restricted page's text, never the text. `path` is its file, plus its id there for a row."""

    page: str
    path: str
    groups: tuple[str, ...]
    rule: Rule
    sketch: Sketch

    @property
    def key(self) -> str:
        return digest_of(self.path, self.sketch.sample.tobytes(), *self.groups)


def _shingles_of(page: Page) -> Shingles:
    return Shingles(composed(plain(page.text) or page.title))


def stored_tombstones(indexer: Indexer) -> dict[str, Tombstone]:
    rows = indexer.record(_RECORD) or {}
    return {
        key: Tombstone(page, path, tuple(groups), Rule(rule_path, tuple(rule_groups)), Sketch.decoded(sample, size))
        for key, (page, path, groups, rule_path, rule_groups, (sample, size)) in rows.items()
    }


def save_tombstones(indexer: Indexer, new: Iterable[Tombstone], resolved: Collection[str] = ()) -> None:
    """`resolved` has the keys of those to drop, since their text has turned up and got its groups."""
    added = {
        one.key: [one.page, one.path, [*one.groups], one.rule.path, [*one.rule.groups], [*one.sketch.encoded()]]
        for one in new
    }

    def change(record: Any) -> dict[str, Any] | None:
        return {key: tombstone for key, tombstone in (added | (record or {})).items() if key not in resolved} or None

    if added or resolved:
        update_record(indexer, _RECORD, change)


def leave_tombstones(indexer: Indexer, ids: list[str]) -> None:
    """For pages that are about to be deleted by hand, while their files may stay."""
    if by_name := Sources.of(indexer).by_name():
        save_tombstones(indexer, _tombstones(indexer, by_name, dict.fromkeys(ids)))


def find_vanished(indexer: Indexer, sources: Sources, run: Source, listed: Collection[str]) -> Iterator[Tombstone]:
    """Looks in every folder source, as files move between them. `listed` has the file ids of `run`."""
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
            yield from _tombstones(indexer, by_name, changed)
            changed = {}
    yield from _tombstones(indexer, by_name, changed)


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


def _tombstones(indexer: Indexer, sources: Mapping[str, Source], now: _Current) -> Iterator[Tombstone]:
    ids = list(now)
    for start in range(0, len(ids), _PAGES_A_BATCH):
        for stored in indexer.store.stored_pages(ids[start : start + _PAGES_A_BATCH]):
            page, source = stored.page, sources.get(stored.source)
            if not source or not page.groups or not (sketch := _shingles_of(page).sketch()).size:
                continue
            overlap = sketch.overlap(_shingles_of(now[page.id] or Page("", "")))
            if len(overlap.shared) < _SAME_PAGE * overlap.old:
                path = source.path_of(page.id)
                yield Tombstone(page.id, composed(str(path)), tuple(page.groups), source.rules.of_file(path), sketch)


class Predecessors:
    """Finds the tombstones whose text a new or edited page has."""

    def __init__(self, indexer: Indexer, tombstones: Sequence[Tombstone]) -> None:
        self.indexer = indexer
        self._index = SketchIndex((tombstone, tombstone.sketch) for tombstone in tombstones)

    def of(self, page: Page, is_new: bool) -> list[tuple[Tombstone, bool]]:
        """The tombstones whose text the page shares, each with whether the page has nearly all of that text."""
        text = _shingles_of(page)
        overlaps = ((old, old.sketch.overlap(text)) for old in self._index.candidates(text))
        alike = [(old, overlap) for old, overlap in overlaps if _is_related(overlap, 0)]
        best = max((overlap.similarity for _, overlap in alike), default=0)
        is_renamed, found = is_new and best >= _SAME_PAGE, []
        for tombstone, overlap in alike:
            # Pages from one template all resemble each other. A renamed page descends only from the most similar.
            if is_renamed and overlap.similarity >= RELATED:
                descends = overlap.similarity == best
            else:
                descends = _is_related(overlap, self._already_seen(page, tombstone, text, overlap))
            if descends:
                found.append((tombstone, len(overlap.shared) >= _SAME_PAGE * overlap.old))
        return found

    def _already_seen(self, page: Page, tombstone: Tombstone, text: Shingles, overlap: Overlap) -> float:
        """About how many of the shared shingles the page's readers can find anyway, as in a common footer."""
        scope = Scope(groups=tuple(group for group in page.groups if group not in tombstone.groups))
        if not (reader := self.indexer.reader(scope)):
            return 0
        metadata = with_derived(page, reader.generation.language).metadata
        phrases = map(
            page_analyser(reader.generation, metadata).phrase, text.phrases(overlap.shared[:_SHINGLES_CHECKED])
        )
        queries = [PhraseQuery(("text",), phrase) for phrase in phrases if phrase]
        seen = reader.matches(queries, 1) if queries else []
        return len(overlap.shared) * sum(map(bool, seen)) / max(len(seen), 1)


def _is_related(overlap: Overlap, already_seen: float) -> bool:
    shared, old, new = (count - already_seen for count in (len(overlap.shared), overlap.old, overlap.new))
    if shared >= _LEAST_SHARED:
        return shared >= RELATED * min(old, new)
    return shared >= max(RELATED * old, RELATED * new, 1) or shared >= max(old, 2)
