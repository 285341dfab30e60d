"""Keeps sketches of restricted text: of each stored page that has groups, and of the text that has left such pages."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from twofold.ingest.indexer import Indexer
from twofold.ingest.pages import digest_of
from twofold.ingest.shingles import HashIndex, Shingles, Sketch, are_among
from twofold.stores.protocol import Records, update_record
from twofold.stores.schema import Codec, Field, Schema
from twofold.stores.values import RestrictedPage

TOMBSTONES = "tombstones"
# The sketches of stored pages are a cache. It is split over several records, so that one edit rewrites little.
_CACHE = "derived:sketches:{}"
_CACHE_RECORDS = 16
# Text is worth a tombstone if it has this many phrases, or this share of its page's.
_FEWEST_PHRASES = 20
_SMALLEST_SHARE = 0.4
_MOST_CANDIDATES = 20


class Origin(NamedTuple):
    """Text that only `groups` could see in `page`. With `is_gone` it has left that page, and this is its tombstone.

    `had_inherited` says that the page had its groups from an earlier page, and not from its own fields or its place.
    """

    page: str
    groups: tuple[str, ...]
    sketch: Sketch
    had_inherited: bool = False
    is_gone: bool = False


_TOMBSTONE = Schema(
    lambda **values: Origin(**values, is_gone=True),
    "page",
    Field("groups", "groups", Codec(list, tuple)),
    Field("sketch", "sketch", Codec(Sketch.to_json, Sketch.from_json)),
    "had_inherited",
)


def stored_tombstones(records: Records) -> dict[str, Origin]:
    return {key: _TOMBSTONE.from_json(stored) for key, stored in (records.record(TOMBSTONES) or {}).items()}


def add_tombstones(records: Records, tombstones: Iterable[Origin]) -> None:
    added = {
        digest_of(origin.page, origin.sketch.phrases.tobytes(), *origin.groups): _TOMBSTONE.to_json(origin)
        for origin in tombstones
    }
    if added:
        update_record(records, TOMBSTONES, lambda stored: (stored or {}) | added)


def lost_text(old: Sketch, new: Shingles) -> Sketch | None:
    """The part of the old text that the new one lacks, or None if that is too little to recognise."""
    phrases = old.phrases[~are_among(old.phrases, new.phrases)]
    share = len(phrases) / max(len(old.phrases), 1)
    if share < _SMALLEST_SHARE and share * old.size < _FEWEST_PHRASES:
        return None
    return Sketch.sampled(phrases, np.setdiff1d(old.passages, new.passages).astype(np.uint64))


def drop_tombstones_of(indexer: Indexer, pages: Collection[str]) -> None:
    """Forget the text that has turned up in these pages. They passed the gate with it, and now stand for it."""
    tombstones = stored_tombstones(indexer) if pages else {}
    if not tombstones:
        return
    keys = list(tombstones)
    index = HashIndex([tombstones[key].sketch.phrases for key in keys])
    dropped = set()
    for stored in indexer.stored_pages(pages):
        text = Shingles(stored.page)
        for position in index.best(text.phrases, _MOST_CANDIDATES):
            if lost_text(tombstones[keys[position]].sketch, text) is None:
                dropped.add(keys[position])
    if dropped:
        update_record(indexer, TOMBSTONES, lambda stored: _without(stored or {}, dropped) or None)


def sketches_of(indexer: Indexer, pages: Mapping[str, RestrictedPage]) -> dict[str, Sketch]:
    """The sketch of each of these stored pages. The cache is brought up to date, and keeps no other page."""
    by_record: defaultdict[int, list[str]] = defaultdict(list)
    for page in pages:
        by_record[zlib.crc32(page.encode()) % _CACHE_RECORDS].append(page)
    sketches: dict[str, Sketch] = {}
    for number in range(_CACHE_RECORDS):
        name = _CACHE.format(number)
        cached = indexer.record(name)
        # A blank digest says nothing about the text, so such a page is sketched again.
        current = {
            page: cached[page]
            for page in by_record[number]
            if cached and page in cached and pages[page].digest and cached[page][0] == pages[page].digest
        }
        for stored in indexer.stored_pages([page for page in by_record[number] if page not in current]):
            current[stored.page.id] = [stored.digest, Shingles(stored.page).sketch().to_json()]
        if (current or None) != cached:
            indexer.swap_record(name, cached, current or None)
        sketches |= {page: Sketch.from_json(sketch) for page, (_, sketch) in current.items()}
    return sketches


def _without(record: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}
