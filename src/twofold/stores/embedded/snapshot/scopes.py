"""Turns a scope into a view of each part of a snapshot. The mask of a segment is made once, and kept across writes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from twofold.stores.embedded.database import Database, listed
from twofold.stores.embedded.snapshot.arrays import Array, Mask
from twofold.stores.embedded.snapshot.parts import Part, Snapshot
from twofold.stores.embedded.snapshot.segment import Segment
from twofold.stores.embedded.snapshot.views import View
from twofold.stores.embedded.visibility import phrase_test
from twofold.stores.filters import Scope
from twofold.stores.values import PhraseQuery

# A phrase is checked in so many rows at first, and then in four times as many at each step, up to the maximum.
_FIRST_CHECKED, _MAX_CHECKED = 2, 2048


def views_of(snapshot: Snapshot, scope: Scope, database: Database) -> list[View]:
    return [part.views.get_or_make(scope.digest, partial(_view, database, part, scope)) for part in snapshot.parts]


def containing(view: View, phrase: PhraseQuery, database: Database) -> Iterator[tuple[Array, Array]]:
    """In batches, the visible rows that contain the phrase, and those that may but have been deleted meanwhile.

    Postings have no positions, so the order of the terms is checked in SQLite.
    """
    size = _FIRST_CHECKED
    for rows in view.phrase_candidates(phrase):
        if len(phrase.terms) == 1:
            yield rows, rows[:0]
            continue
        test, values = phrase_test(phrase)
        # The verdict is 1 for a match, 0 for none, and -1 for a chunk that is gone.
        query = f"SELECT iif(c.key IS NULL, -1, {test}) FROM json_each(?) j LEFT JOIN chunks c ON c.key = j.value"
        while len(rows):
            batch, rows = rows[:size], rows[size:]
            size = min(4 * size, _MAX_CHECKED)
            keys = listed(view.segment.keys[batch].tolist())
            with database.read() as db:
                verdicts = np.ravel(db.execute(query, [*values, keys]).fetchall())
            yield batch[verdicts > 0], batch[verdicts < 0]


def _view(database: Database, part: Part, scope: Scope) -> View:
    mask = part.segment.masks.get_or_make(scope.digest, partial(_mask, database, part.segment, scope))
    if len(part.dead):
        mask = ~part.is_dead if mask is None else mask & ~part.is_dead
    return View(part.segment, mask)


def _mask(database: Database, segment: Segment, scope: Scope) -> Mask | None:
    pages = segment.pages.mask(scope)
    mask = np.ones(segment.size, bool) if pages.all() else pages.repeat(np.diff(segment.first_rows))
    if scope.min_tokens:
        mask &= segment.tokens >= scope.min_tokens
    for terms in scope.excluded_phrases:
        for matching, deleted in containing(View(segment, mask), PhraseQuery(("text",), terms), database):
            mask[matching] = mask[deleted] = False
    return None if mask.all() else mask
