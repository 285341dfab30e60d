"""Finds the restricted text that a page would bring to new readers.

It answers as of the start of a run. So a paragraph that one run adds to a public page and to a restricted one was
never private, whichever of the two is written first.
"""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twofold.ingest.gate import origins
from twofold.ingest.gate.origins import Origin
from twofold.ingest.gate.overlap import Overlap
from twofold.ingest.gate.seen_text import QUERY_LENGTHS, SeenText, can_all_see
from twofold.ingest.indexer import Indexer
from twofold.ingest.shingles import Hashes, HashIndex, Mask, Shingles, Sketch, are_among
from twofold.records import Page

_MOST_CANDIDATES = 10
# This many of the best candidates are compared by their whole text, if it is still stored, and not by their sample.
_COMPARED_EXACTLY = 2


class Replacement(NamedTuple):
    """A stored page, and the page that takes its place, if any."""

    old: Page
    new: Page | None
    had_inherited: bool


class Matches(NamedTuple):
    """The origins of a page's restricted text, best first. `has_moved` says that some of it has left its page."""

    origins: list[Origin]
    has_moved: bool = False


class RestrictedText:
    def __init__(self, indexer: Indexer, copies: Collection[str]) -> None:
        """Withheld `copies` are no origins, as their text is in question. A withheld page has no digest."""
        self._indexer = indexer
        self._pages = {
            page: stored for page, stored in indexer.restricted_pages().items() if stored.digest or page not in copies
        }
        self._tombstones = list(origins.stored_tombstones(indexer).values())
        self._audiences = {tuple(stored.groups) for stored in self._pages.values()}
        self._audiences |= {tombstone.groups for tombstone in self._tombstones}
        # The sketches of the restricted pages that this run has since changed or deleted.
        self._replaced: dict[str, Sketch] = {}
        self._seen = SeenText(indexer)
        self.has_new_tombstones = False

    @property
    def is_empty(self) -> bool:
        return not self._audiences

    def page_ids(self) -> set[str]:
        """The pages that have, or had, restricted text."""
        return {*self._pages, *(tombstone.page for tombstone in self._tombstones)}

    def groups(self) -> set[str]:
        """Every group that has, or had, restricted text."""
        return {group for audience in self._audiences for group in audience}

    def origin_ids(self, page: Page) -> set[str]:
        """The pages whose restricted text a new page would bring to new readers."""
        return {origin.page for origin in self.matches(page).origins}

    def origin_of(self, page_id: str) -> Origin | None:
        """The restricted text that a page has, or last had."""
        return self._by_page.get(page_id) if self._audiences else None

    def matches(self, page: Page, own_phrases: Callable[[], Hashes] | None = None) -> Matches:
        """`page` has the groups that it would be stored with.

        `own_phrases` gives those of its earlier version, which are its own to show. A new page has none.
        """
        if all(can_all_see(page.groups, groups) for groups in self._audiences):
            return Matches([])
        text, is_new = Shingles(page), own_phrases is None
        seen = np.zeros(len(text.phrases), bool)
        overlaps = self._overlaps(page, text, seen, is_new)
        suspects = [overlap for overlap in overlaps if not can_all_see(page.groups, overlap.origin.groups)]
        if not suspects:
            return Matches([])
        seen |= self._seen.from_memory(text, page.groups)
        if own_phrases:
            seen |= are_among(text.phrases, own_phrases())
        for overlap in overlaps:
            if overlap not in suspects:
                seen |= overlap.explained()
        for query_length in QUERY_LENGTHS:
            suspects = [overlap for overlap in suspects if overlap.is_significant(seen, is_new)]
            if suspects:
                positions = np.any([overlap.unseen_positions(seen) for overlap in suspects], axis=0)
                seen |= self._seen.from_index(page, text, positions, query_length)
        return _best_first([overlap for overlap in suspects if overlap.is_significant(seen, is_new)], seen, is_new)

    def note_replacements(self, replacements: Iterable[Replacement]) -> None:
        """Call this before the pages are changed. Restricted text that they lose gets its tombstone first."""
        tombstones = []
        for old, new, had_inherited in replacements:
            if (new and new.text == old.text) or not (old.groups or self._audiences):
                continue
            old_text, new_text = Shingles(old), Shingles(new or Page(old.id, ""))
            self._seen.note_removed(old.groups, old_text.phrases[~are_among(old_text.phrases, new_text.phrases)])
            if old.id in self._pages:
                self._replaced.setdefault(old.id, old_text.sketch())
            if old.groups and (lost := origins.lost_text(old_text.exact_sketch(), new_text)):
                tombstones.append(Origin(old.id, tuple(old.groups), lost, had_inherited, is_gone=True))
        origins.add_tombstones(self._indexer, tombstones)
        self.has_new_tombstones |= bool(tombstones)

    def _overlaps(self, page: Page, text: Shingles, nothing_seen: Mask, is_new: bool) -> list[Overlap]:
        """The page's overlap with each origin that would be significant if none of its text were visible elsewhere."""
        every, by_phrase, by_passage = self._index
        by_phrases = by_phrase.best(text.phrases, _MOST_CANDIDATES)
        overlaps = []
        for position in dict.fromkeys([*by_phrases, *by_passage.best(text.passages, _MOST_CANDIDATES)]):
            origin = every[position]
            # A page that keeps its id and loses its groups was opened on purpose, unless it had only inherited them.
            if origin.page == page.id and not origin.had_inherited:
                continue
            overlap = Overlap(text, origin)
            if position in by_phrases[:_COMPARED_EXACTLY] and overlap.is_worth_a_closer_look():
                overlap = Overlap(text, self._exact(origin))
            if overlap.is_significant(nothing_seen, is_new):
                overlaps.append(overlap)
        return overlaps

    def _exact(self, origin: Origin) -> Origin:
        if not origin.is_gone and origin.page not in self._replaced:
            for stored in self._indexer.stored_pages([origin.page]):
                return origin._replace(sketch=Shingles(stored.page).exact_sketch())
        return origin

    @cached_property
    def _by_page(self) -> dict[str, Origin]:
        return {origin.page: origin for origin in self._index[0]}

    @cached_property
    def _index(self) -> tuple[list[Origin], HashIndex, HashIndex]:
        unchanged = {page: stored for page, stored in self._pages.items() if page not in self._replaced}
        sketches = origins.sketches_of(self._indexer, unchanged) | self._replaced
        stored = [Origin(page, tuple(self._pages[page].groups), sketch) for page, sketch in sketches.items()]
        every = [*self._tombstones, *stored]
        phrases, passages = [origin.sketch.phrases for origin in every], [origin.sketch.passages for origin in every]
        return every, HashIndex(phrases), HashIndex(passages)


def _best_first(overlaps: list[Overlap], seen: Mask, is_new: bool) -> Matches:
    """Pages from one template all resemble each other. So an origin counts only for what no better one explains."""

    def share(overlap: Overlap) -> float:
        return int((overlap.shared & ~seen).sum()) / max(int(overlap.in_range.sum()), 1)

    found = []
    for overlap in sorted(overlaps, key=share, reverse=True):
        if overlap.is_significant(seen, is_new):
            found.append(overlap.origin)
            seen = seen | overlap.explained()
    return Matches(found, has_moved=any(overlap.origin.is_gone for overlap in overlaps))
