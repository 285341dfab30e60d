"""Turns a scope into a view of each part of a snapshot. The mask of a segment is made once, and kept across writes."""

from functools import partial

import numpy as np

from twofold.stores.embedded.database import Database
from twofold.stores.embedded.snapshot.arrays import Mask
from twofold.stores.embedded.snapshot.parts import Part, Snapshot
from twofold.stores.embedded.snapshot.phrases import containing
from twofold.stores.embedded.snapshot.segment import Segment
from twofold.stores.embedded.snapshot.views import View
from twofold.stores.filters import Scope
from twofold.stores.values import PhraseQuery


def views_of(snapshot: Snapshot, scope: Scope, database: Database) -> list[View]:
    return [part.views.get_or_make(scope.digest, partial(_view, database, part, scope)) for part in snapshot.parts]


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
