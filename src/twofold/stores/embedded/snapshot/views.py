"""The rows of one segment that are alive and that one scope may see, and what can be told from them alone."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from twofold.caches import MB, Cache
from twofold.stores.embedded.snapshot.arrays import Array, Mask, ranges, utf8
from twofold.stores.embedded.snapshot.postings import SIZE, Postings
from twofold.stores.embedded.snapshot.segment import Segment
from twofold.stores.embedded.vectors import Allowed
from twofold.stores.values import Found, PhraseQuery
from twofold.text.spelling import completing, within_edits

_FIRST_LOOK, _NEXT_LOOK = 256, 16
VIEW_CACHE_BYTES = 3 * MB


class View:
    """Without a `mask`, every row is visible."""

    def __init__(self, segment: Segment, mask: Mask | None) -> None:
        self.segment, self.mask = segment, mask
        self.size = segment.size if mask is None else int(np.count_nonzero(mask))
        self._completions = Cache[str, dict[str, int]](VIEW_CACHE_BYTES // 3)
        self._firsts = Cache[PhraseQuery, Found | None](VIEW_CACHE_BYTES // 3)
        # The first rows with a phrase, for so many pages. The same few names recur in most questions.
        self.matches = Cache[tuple[PhraseQuery, int], Array](VIEW_CACHE_BYTES // 3)

    @cached_property
    def allowed(self) -> Allowed:
        return self.segment.vectors.prepare(self.mask)

    def among(self, rows: Array) -> Array:
        return rows if self.mask is None else rows[self.mask.take(rows)]

    def with_terms(self, phrase: PhraseQuery) -> Iterator[Array]:
        """The rows that may have the phrase, in order, in ever larger batches. Each has all its terms in one field."""
        fields = []
        for postings, field in map(self.segment.field, phrase.fields):
            lists = postings.lists(phrase.terms)[:, field]
            if len(lists) and all(sizes := lists[:, SIZE].tolist()):
                fields.append((postings, [lists[at] for at in sorted(range(len(sizes)), key=sizes.__getitem__)]))
        start, end = 0, _FIRST_LOOK * self.segment.size // max(self.size, 1)
        if fields:  # So that the first batch has about `_FIRST_LOOK` visible rows of the shortest lists.
            end = end * self.segment.size // sum(int(lists[0][SIZE]) for _, lists in fields)
        while fields and start < self.segment.size:
            held = (one.may_adjoin(phrase.terms, self._in_all(one, lists, start, end)) for one, lists in fields)
            rows = reduce(np.union1d, held)
            if len(rows):
                yield rows
            start, end = end, end * _NEXT_LOOK

    def _in_all(self, postings: Postings, lists: Sequence[Array], start: int, end: int) -> Array:
        rows = self.among(postings.rows(lists[0], start, end))
        for one in lists[1:]:
            rows = rows[postings.holds(one, rows)]
        return rows

    def first_with(self, term: PhraseQuery) -> Found | None:
        """The first chunk with a phrase of one term, which a search asks of each of its words."""
        return self._firsts.get_or_make(term, lambda: self._find_first(term))

    def _find_first(self, term: PhraseQuery) -> Found | None:
        fields, size = map(self.segment.field, term.fields), self.segment.size
        row = min((postings.first_row(term.terms[0], field, self.mask) for postings, field in fields), default=size)
        return self.segment.chunk(row) if row < size else None

    def first_rows(self, ends: Sequence[tuple[str, str]]) -> Array:
        """The first visible row of each page whose id has one of these pairs as its start and its end."""
        pages = np.unique(np.concatenate([np.empty(0, np.intp), *(self.segment.pages.with_ends(*one) for one in ends)]))
        starts = self.segment.first_rows[pages]
        rows = self.among(ranges(starts, self.segment.first_rows[pages + 1] - starts))
        return rows[np.unique(self.segment.page_of[rows], return_index=True)[1]]

    def similar_forms(self, word: str, edits: int) -> dict[str, int]:
        numbers = self.segment.speller.candidates(word, edits)
        forms = dict(zip(self.segment.forms.terms.texts(numbers), numbers.tolist(), strict=True))
        return self._counts({form: forms[form] for form in within_edits(word, list(forms), edits)})

    def completions(self, start: str) -> dict[str, int]:
        return self._completions.get_or_make(start, lambda: self._complete(start))

    def _complete(self, start: str) -> dict[str, int]:
        terms = self.segment.forms.terms
        found = terms.starting(utf8(start))
        forms = dict(zip(terms.texts(np.arange(found.start, found.stop)), range(found.start, found.stop), strict=True))
        return self._counts({form: forms[form] for form in completing(start, forms)})

    def _counts(self, numbers: dict[str, int]) -> dict[str, int]:
        """How many visible rows have each form, for those that any has."""
        if not numbers:
            return {}
        forms = self.segment.forms
        lists = forms.table[list(numbers.values()), 0]
        counts = lists[:, SIZE]
        if self.mask is not None:
            is_narrow, rows, mask = self._minority
            counts = forms.count(lists, rows, mask) if is_narrow else counts - forms.count(lists, rows, mask)
        return {form: count for form, count in zip(numbers, counts.tolist(), strict=True) if count}

    @cached_property
    def _minority(self) -> tuple[bool, Array, Mask]:
        """Whether the visible rows are fewer than the others, and whichever are fewer."""
        assert self.mask is not None
        is_narrow = 2 * self.size < self.segment.size
        mask = self.mask if is_narrow else ~self.mask
        return is_narrow, mask.nonzero()[0].astype(np.uint32), mask
