"""Finds the chunks that contain a phrase."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from twofold.stores.embedded.database import Database, listed
from twofold.stores.embedded.snapshot.arrays import Array
from twofold.stores.embedded.snapshot.parts import NO_ROWS
from twofold.stores.embedded.snapshot.views import View
from twofold.stores.embedded.visibility import phrase_test
from twofold.stores.values import Found, PhraseQuery, best_first

# A phrase is checked in batches of rows, each four times as large as the last, between these two sizes.
_FIRST_CHECKED, _MAX_CHECKED = 2, 2048
# If there are enough matches, at least this many chunks are returned for each page that was asked for.
_CHUNKS_A_PAGE = 4


class PhraseMatches(NamedTuple):
    """They are not complete if a write deleted a chunk that may have had the phrase, before it could be checked."""

    found: list[Found]
    is_complete: bool


def find_phrase(views: Sequence[View], phrase: PhraseQuery, pages: int, database: Database) -> PhraseMatches:
    """The first matches by page and position, so that the answer does not depend on how chunks lie in segments."""
    by_view = [_in_view(view, phrase, pages, database) for view in views]
    found = [chunk for matches in by_view for chunk in matches.found]
    if sum(bool(matches.found) for matches in by_view) > 1:
        found = best_first(found)
        found = found[: _chunks_needed(np.array([chunk.page for chunk in found], object), pages)]
    return PhraseMatches(found, all(matches.is_complete for matches in by_view))


def _in_view(view: View, phrase: PhraseQuery, pages: int, database: Database) -> PhraseMatches:
    if pages == 1 and len(phrase.terms) == 1:
        row = view.first_row_with(phrase)
        return PhraseMatches([] if row is None else [view.segment.chunk(row)], True)
    if (known := view.matches.get((phrase, pages))) is not None:
        return PhraseMatches(known, True)
    rows, needed, is_complete = NO_ROWS, None, True
    for matching, deleted in containing(view, phrase, database):
        rows = np.concatenate([rows, matching])
        is_complete = is_complete and not len(deleted)
        if needed := _chunks_needed(view.segment.page_of[rows], pages):
            break
    found = view.segment.found(rows[:needed])
    if is_complete:
        view.matches.put((phrase, pages), found)
    return PhraseMatches(found, is_complete)


def _chunks_needed(page_of: Array, pages: int) -> int | None:
    """Given each match's page, in order, how many of the matches cover so many pages. None if they are too few."""
    least = _CHUNKS_A_PAGE * (pages - 1) + 1
    if len(page_of) < least:
        return None
    if pages <= 1:
        return 1
    page_starts = (page_of[1:] != page_of[:-1]).nonzero()[0] + 1  # Of every page but the first.
    if len(page_starts) < pages - 1:
        return None
    return max(int(page_starts[pages - 2]) + 1, least)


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
