"""The keyword leg: the exact best chunks by BM25, found without scoring most of the chunks that match.

It works in two passes over each segment.

1. Add up the stored impacts (see `postings.py`) as small integers, term at a time. That gives every row an upper bound
   of its score.
2. Score exactly only the rows with the highest upper bounds. The pool's lowest score is then a threshold, and any other
   row whose upper bound reaches it is scored too.

As in MaxScore (Turtle and Flood, 1995), the lists of very common terms are non-essential when they cannot lift a row
over the threshold by themselves. They are left out of the first pass, and looked up only for the rows that remain.

An exact score depends on the live chunks alone, and not on how they are spread over segments.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from twofold.stores.embedded.snapshot.arrays import Array, Mask
from twofold.stores.embedded.snapshot.parts import Snapshot
from twofold.stores.embedded.snapshot.postings import (
    K1,
    MAX_IMPACT,
    SIZE,
    Postings,
    QueryLists,
    length_norm,
    saturation,
)
from twofold.stores.embedded.snapshot.segment import SCORED
from twofold.stores.embedded.snapshot.top_rows import TopRows
from twofold.stores.embedded.snapshot.views import View
from twofold.stores.values import Found, KeywordQuery, best_first

# Scores are sums of whole units, so that equal chunks tie exactly in whatever order their lists are read.
_UNITS = 2.0**30
# Rounding makes an upper bound a little higher than its score, so the first pass seeks this many times the pool.
_OVERSAMPLING = 1.6
# An upper bound is seldom higher than its score by more than this factor.
_ROUNDING = 1.06
# Up to this many visible rows, all are scored exactly, as upper bounds would cost more than they save.
_FEW_ROWS = 300
# Up to this many lists, 16-bit upper bounds leave the weights enough precision.
_FEW_LISTS = 80
# Exact scoring handles this many pairs of a list and a row at a time, which bounds its memory.
_MAX_PAIRS = 1 << 20
# In a smaller segment, it is quicker to treat every list as essential.
_MAXSCORE_FROM_ROWS = 50_000
# The non-essential lists may add up to this share of the threshold. More would leave too many rows to look up.
_NON_ESSENTIAL_SHARE = 0.5
# `_estimate_threshold` splits the rows into this many groups for each row that it seeks.
_GROUPS_A_ROW = 16
# A mask that leaves this share of the rows seldom hides many of the best, so the threshold is first chosen without it.
_WIDE = 0.9
# If a mask leaves less than this share, upper bounds are looked up for the visible rows alone.
_NARROW = 0.03


def search(
    snapshot: Snapshot, views: Sequence[View], query: KeywordQuery, pool: int, check_time: Callable[[], None]
) -> list[Found]:
    """The best `pool` chunks, followed by the other matching chunks that the query says to score `always`."""
    weights: dict[str, float] = {}
    for word in query.words:
        for term, weight in word.items():
            weights[term] = weights.get(term, 0) + weight
    max_weight = max(weights.values(), default=0)
    max_boost = max(query.boosts.values(), default=0)
    if not (views and max_weight and max_boost):
        return []

    terms = list(weights)
    tables = [view.segment.scored.lists(terms) for view in views]
    document_frequencies = sum(
        part.document_frequencies(terms, table) for part, table in zip(snapshot.parts, tables, strict=True)
    )
    idf = np.log1p((snapshot.size - document_frequencies + 0.5) / (document_frequencies + 0.5))
    # Weights and boosts are scaled to at most 1, so that no setting can overflow or underflow the units.
    field_factors = np.array([query.boosts.get(field, 0) for field in SCORED], float) * ((K1 + 1) * _UNITS / max_boost)
    term_factors = np.array(list(weights.values())) / max_weight
    max_scores = idf * field_factors * term_factors[:, None]

    best = TopRows(pool, scale=max_weight * max_boost / _UNITS)
    required: list[Found] = []
    for view, table in zip(views, tables, strict=True):
        check_time()
        scorer = _Scorer(view.segment.scored, table, max_scores, snapshot.average_lengths, query, check_time)
        if not view.size or not len(scorer.lists):
            continue
        if query.min_words > 1:
            view = View(view.segment, scorer.with_enough_words(terms, view.mask))
        scorer.add_best(view, best)
        if query.always:
            required_rows = view.visible(view.segment.rows_of(np.array(list(set(query.always)))))
            rows, scores = scorer.score(required_rows)
            required += view.segment.found(rows, scores * best.scale)
    found = best.found()
    if not required:
        return found
    keys = {chunk.key for chunk in found}
    return found + best_first(chunk for chunk in required if chunk.key not in keys)


class _Scorer:
    """Scores the rows of one segment for one query.

    `table` and `max_scores` are indexed by term and field. A list's max score is what its term would add to a score if
    it were repeated without end.
    """

    def __init__(
        self,
        postings: Postings,
        table: Array,
        max_scores: Array,
        average_lengths: Array,
        query: KeywordQuery,
        check_time: Callable[[], None],
    ) -> None:
        self._postings = postings
        self._average_lengths = average_lengths
        self._query = query
        self._check_time = check_time
        # Keep the lists that have rows and a weight, from the shortest to the longest.
        sizes = (table[:, :, SIZE] * (max_scores > 0)).ravel()
        empty = len(sizes) - np.count_nonzero(sizes)
        order = sizes.argsort()[empty:]
        self._terms, self._fields = np.divmod(order, len(SCORED))
        self.lists = table.reshape(len(sizes), -1).take(order, axis=0)
        self._max_scores = max_scores.take(order)
        self._query_lists = QueryLists(postings, self.lists, self._fields)

    def add_best(self, view: View, best: TopRows) -> None:
        """Add every visible row that may belong among the best."""
        if view.size <= _FEW_ROWS:
            best.add(view.segment, *self.score(view.rows))
            return
        # If the generation's fields are longer on average than the segment's, a term counts up to that much more.
        drift = np.maximum(self._average_lengths / self._postings.average_lengths, 1)
        bounds = _UpperBounds(self._query_lists, self._max_scores * drift.take(self._fields), view)

        # First score the rows that are likely to fill the pool.
        wanted = int(_OVERSAMPLING * best.pool) + 1
        candidates = bounds.best(wanted, lowest=bounds.in_units(best.threshold))
        scored_from = max(candidates.threshold, int(_kth_largest(candidates.bounds, best.pool) / _ROUNDING))
        best.add(view.segment, *self.score(candidates.rows[candidates.bounds >= scored_from]))

        # Then score those that could still beat the last of the pool.
        needed = bounds.in_units(best.threshold)
        if needed < scored_from:
            if needed < candidates.threshold:
                candidates = bounds.reaching(needed)
            is_unscored = (candidates.bounds >= needed) & (candidates.bounds < scored_from)
            best.add(view.segment, *self.score(candidates.rows[is_unscored]))

    def with_enough_words(self, terms: Sequence[str], mask: Mask | None) -> Mask:
        """Narrow the mask to the rows that have at least `min_words` of the query's words."""
        term_numbers = {term: number for number, term in enumerate(terms)}
        word_counts = np.zeros(self._postings.size, np.min_scalar_type(len(self._query.words)))
        for word in self._query.words:
            self._check_time()
            is_term_of_word = np.zeros(len(terms), bool)
            is_term_of_word[[term_numbers[term] for term in word]] = True
            word_counts += self._postings.any_of(self.lists[is_term_of_word[self._terms]])
        has_enough = word_counts >= self._query.min_words
        return has_enough if mask is None else has_enough & mask

    def score(self, rows: Array) -> tuple[Array, Array]:
        """Of these sorted rows, return the ones that match, and their exact scores in units."""
        rows = rows.astype(np.intp, copy=False)
        scores = np.empty(len(rows))
        batch = max(_MAX_PAIRS // len(self.lists), 1)
        for start in range(0, len(rows), batch):
            self._check_time()
            scores[start : start + batch] = self._score(rows[start : start + batch])
        is_match = scores > 0
        return rows[is_match], scores[is_match]

    def _score(self, rows: Array) -> Array:
        lengths = self._postings.lengths[:, rows]
        norms = length_norm(lengths, self._average_lengths[:, None]).take(self._fields, axis=0)
        frequencies = self._query_lists.term_frequencies(rows, lengths)
        by_list: Array = np.ceil(self._max_scores[:, None] * saturation(frequencies, norms))
        if self._query.best_field_only:
            by_field = np.array([by_list[self._fields == field].sum(axis=0) for field in SCORED.values()])
            return np.asarray(by_field.max(axis=0))
        return np.asarray(by_list.sum(axis=0))


class _Candidates(NamedTuple):
    """All the visible rows whose upper bounds reach `threshold`, in order, and those bounds."""

    threshold: int
    rows: Array
    bounds: Array


class _UpperBounds:
    """For each row, an integer that is no less than its score once it is multiplied by `_unit`. No match gives 0.

    `_sums` holds the essential lists' part of each bound. The non-essential lists add at most `_slack` to that.
    """

    def __init__(self, lists: QueryLists, max_scores: Array, view: View) -> None:
        dtype, largest = (np.uint16, 0xFFFF) if len(max_scores) <= _FEW_LISTS else (np.uint32, 0xFFFFFFFF)
        # The weights are rounded up, and are as fine as they can be without a sum overflowing.
        step = float(max_scores.sum()) / (largest // MAX_IMPACT - len(max_scores))
        weights = (max_scores / step + 1).astype(dtype)
        self._unit = step / MAX_IMPACT
        self._view = view
        self._sums: Array = np.zeros(view.segment.size, dtype)
        lists.add_sparse_impacts(self._sums, weights)
        # Every dense list starts as non-essential. The heaviest comes last.
        dense = sorted(range(lists.first_dense, len(weights)), key=weights.item)
        self._non_essential = [(lists.dense_impacts(number), weights[number]) for number in dense]
        self._slack = MAX_IMPACT * sum(map(weights.item, dense))
        if len(self._sums) < _MAXSCORE_FROM_ROWS:
            self._add_essential(threshold=0)

    def in_units(self, score: float) -> int:
        """The least upper bound that a matching row with this score can have."""
        return max(int(score / self._unit), 1)

    def best(self, count: int, lowest: int) -> _Candidates:
        """Pick a threshold of `lowest` or more that about `count` visible rows reach, and return those rows."""
        mask = self._view.mask
        if mask is not None and self._view.size < _NARROW * len(mask):
            return _Candidates(lowest, self._view.rows, self._of(self._view.rows))
        if mask is None or self._view.size > _WIDE * len(mask):
            candidates = self.reaching(self._estimate_threshold(count, lowest, None))
            if mask is None or len(candidates.rows) >= _WIDE * count or candidates.threshold == lowest:
                return candidates
        return self.reaching(self._estimate_threshold(count, lowest, mask))

    def reaching(self, threshold: int) -> _Candidates:
        self._add_essential(threshold)
        rows = self._view.visible((self._sums >= threshold - self._slack).nonzero()[0])
        bounds = self._of(rows)
        is_kept = bounds >= threshold
        return _Candidates(threshold, rows[is_kept], bounds[is_kept])

    def _of(self, rows: Array) -> Array:
        bounds = self._sums.take(rows)
        for impacts, weight in self._non_essential:
            bounds += impacts.take(rows) * weight
        return bounds

    def _estimate_threshold(self, count: int, lowest: int, mask: Mask | None) -> int:
        """A threshold that at least `count` rows reach, or else `lowest`.

        It ranks the maxima of groups of rows, which is much quicker than ranking all the rows.
        """
        groups = min(_GROUPS_A_ROW * count, len(self._sums))
        by_group = self._sums[: len(self._sums) // groups * groups].reshape(-1, groups)
        while True:
            if mask is not None:
                self._sums *= mask
            threshold = max(_kth_largest(by_group.max(axis=0), count), lowest)
            if not self._add_essential(threshold):
                return threshold

    def _add_essential(self, threshold: int) -> bool:
        """Add the heaviest dense lists to the sums, until the rest are non-essential. Returns whether it added any."""
        slack_before = self._slack
        while self._slack > _NON_ESSENTIAL_SHARE * threshold:
            impacts, weight = self._non_essential.pop()
            self._sums += impacts * weight
            self._slack -= MAX_IMPACT * int(weight)
        return self._slack < slack_before


def _kth_largest(bounds: Array, k: int) -> int:
    """Returns 0 if there are fewer than `k`."""
    return int(np.partition(bounds, -k)[-k]) if 0 < k <= len(bounds) else 0
