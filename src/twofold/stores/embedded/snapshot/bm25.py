"""The keyword leg. Small integers bound every row's score from above, and only the promising rows are scored exactly.

An exact score depends on the live chunks alone, and not on how they are spread over segments.
"""

from collections.abc import Callable, Sequence

import numpy as np

from twofold.stores.embedded.snapshot.arrays import Array, Mask
from twofold.stores.embedded.snapshot.leaders import Leaders
from twofold.stores.embedded.snapshot.parts import Snapshot
from twofold.stores.embedded.snapshot.postings import K1, MOST_IMPACT, SIZE, Chosen, Postings, damping, saturation
from twofold.stores.embedded.snapshot.segment import SCORED
from twofold.stores.embedded.snapshot.views import View
from twofold.stores.values import Found, KeywordQuery, best_first

# Scores are sums of whole units, so that equal chunks tie exactly in whatever order their lists are read.
_UNITS = 2.0**30
# How many rows are sought at first, in pools, as rounding makes a bound a little higher than its score.
_FIRST_POOLS = 1.6
# It is seldom higher by more than this factor.
_ROUNDING = 1.06
# Up to this many rows, bounds would cost more than they save.
_FEW_ROWS = 300
# Up to this many lists, sums of 16 bits leave the weights enough precision.
_FEW_LISTS = 80
_MOST_PROBES = 1 << 20
# From this many rows, a dense list may be looked up for the promising rows, in place of being added to all.
_DEFERRED_FROM = 50_000
# Such lists may together reach this share of the lowest bound sought. More would leave too many rows promising.
_DEFERRED_SHARE = 0.5
_COLUMNS_A_ROW = 16
# A mask that leaves this share of the rows seldom hides many of the best.
_WIDE = 0.9
# Under this share, bounds are looked up for the visible rows alone.
_NARROW = 0.03


def search(
    snapshot: Snapshot, views: Sequence[View], query: KeywordQuery, pool: int, check_time: Callable[[], None]
) -> list[Found]:
    weights: dict[str, float] = {}
    for word in query.words:
        for term, weight in word.items():
            weights[term] = weights.get(term, 0) + weight
    boosts = np.array([query.boosts.get(field, 0) for field in SCORED], float)
    # With the greatest weight and boost as 1, no setting can overflow or underflow the units.
    most_weight, most_boost = max(weights.values(), default=0), max(query.boosts.values(), default=0)
    if not (views and most_weight and most_boost):
        return []
    terms = list(weights)
    tables = [view.segment.scored.lists(terms) for view in views]
    holders = sum(part.holders(terms, table) for part, table in zip(snapshot.parts, tables, strict=True))
    idf = np.log1p((snapshot.size - holders + 0.5) / (holders + 0.5))
    ceilings = (
        idf * (boosts * ((K1 + 1) * _UNITS / most_boost)) * (np.array([*weights.values()]) / most_weight)[:, None]
    )
    leaders, always = Leaders(pool, most_weight * most_boost / _UNITS), []
    for view, table in zip(views, tables, strict=True):
        check_time()
        scorer = _Scorer(view.segment.scored, table, ceilings, snapshot.average_lengths, query, check_time)
        if not view.size or not len(scorer.lists):
            continue
        if query.min_words > 1:
            view = View(view.segment, scorer.with_enough_words(terms, view.mask))
        scorer.add_best(view, leaders)
        if query.always:
            rows, scores = scorer.score(view.among(view.segment.rows_of(np.array([*{*query.always}]))))
            always += view.segment.found(rows, scores * leaders.scale)
    found = leaders.found()
    keys = {one.key for one in found} if always else ()
    return found + best_first(one for one in always if one.key not in keys)


class _Scorer:
    """A query's lists in one segment. A list's ceiling is the score that endless repeats of its term would add."""

    def __init__(
        self,
        postings: Postings,
        table: Array,
        ceilings: Array,
        average_lengths: Array,
        query: KeywordQuery,
        check_time: Callable[[], None],
    ) -> None:
        self._postings, self._averages, self._query, self._check_time = postings, average_lengths, query, check_time
        sizes = (table[:, :, SIZE] * (ceilings > 0)).ravel()
        order = sizes.argsort()[len(sizes) - np.count_nonzero(sizes) :]
        self._terms, self._fields = np.divmod(order, len(SCORED))
        self.lists, self._ceilings = table.reshape(len(sizes), -1).take(order, 0), ceilings.take(order)
        self._chosen = Chosen(postings, self.lists, self._fields)

    def add_best(self, view: View, leaders: Leaders) -> None:
        if view.size <= _FEW_ROWS:
            rows = np.arange(view.size) if view.mask is None else view.mask.nonzero()[0]
            leaders.add(view.segment, *self.score(rows))
            return
        # If the generation's fields are longer on average than the segment's, a term counts up to that much more.
        drift = np.maximum(self._averages / self._postings.averages, 1)
        bounds = _Bounds(self._chosen, self._ceilings * drift.take(self._fields), view)
        lowest = max(int(leaders.floor / bounds.unit), 1)
        known, rows, reached = bounds.best(int(_FIRST_POOLS * leaders.pool) + 1, lowest)
        cut = max(known, int(_lowest_of_best(reached, leaders.pool) / _ROUNDING))
        leaders.add(view.segment, *self.score(rows[reached >= cut]))
        if (lowest := max(int(leaders.floor / bounds.unit), 1)) < cut:
            if lowest < known:
                rows, reached = bounds.reaching(lowest)
            leaders.add(view.segment, *self.score(rows[(reached >= lowest) & (reached < cut)]))

    def with_enough_words(self, terms: Sequence[str], mask: Mask | None) -> Mask:
        size, numbers = self._postings.size, {term: number for number, term in enumerate(terms)}
        words = np.zeros(size, np.min_scalar_type(len(self._query.words)))
        for word in self._query.words:
            self._check_time()
            is_own = np.zeros(len(terms), bool)
            is_own[[numbers[term] for term in word]] = True
            words += self._postings.any_of(self.lists[is_own[self._terms]])
        is_enough = words >= self._query.min_words
        return is_enough if mask is None else is_enough & mask

    def score(self, rows: Array) -> tuple[Array, Array]:
        """Those of the rows, which are in order, that match, and their scores in units."""
        rows, scores = rows.astype(np.intp, copy=False), np.empty(len(rows))
        batch = max(_MOST_PROBES // len(self.lists), 1)
        for start in range(0, len(rows), batch):
            self._check_time()
            scores[start : start + batch] = self._score(rows[start : start + batch])
        is_match = scores > 0
        return rows[is_match], scores[is_match]

    def _score(self, rows: Array) -> Array:
        lengths = self._postings.lengths[:, rows]
        dampings = damping(lengths, self._averages[:, None]).take(self._fields, 0)
        shares = saturation(self._chosen.frequencies(rows, lengths), dampings)
        shares = np.ceil(self._ceilings[:, None] * shares)
        if self._query.best_field_only:
            return np.max([shares[self._fields == field].sum(axis=0) for field in SCORED.values()], axis=0)  # type: ignore[no-any-return]
        return shares.sum(axis=0)  # type: ignore[no-any-return]


class _Bounds:
    """For each row a number that, times the `unit`, is no less than its score. It is 0 for no match.

    As in MaxScore, the lightest of the dense lists are deferred: they cannot lift a row among the best on their own.
    """

    def __init__(self, chosen: Chosen, ceilings: Array, view: View) -> None:
        dtype, most = (np.uint16, 0xFFFF) if len(ceilings) <= _FEW_LISTS else (np.uint32, 0xFFFFFFFF)
        step = float(ceilings.sum()) / (most // MOST_IMPACT - len(ceilings))
        weights, self.unit = (ceilings / step + 1).astype(dtype), step / MOST_IMPACT
        self._sums: Array = np.zeros(view.segment.size, dtype)
        self._view = view
        chosen.add_sparse_impacts(self._sums, weights)
        dense = sorted(range(chosen.first_dense, len(weights)), key=weights.item)
        self._deferred = [(chosen.dense_impacts(number), weights[number]) for number in dense]
        # The most that the deferred lists add to a row.
        self._slack = MOST_IMPACT * sum(map(weights.item, dense))
        if len(self._sums) < _DEFERRED_FROM:
            self._defer_less(0)

    def best(self, count: int, lowest: int) -> tuple[int, Array, Array]:
        """A cut, of `lowest` or more, and about so many visible rows or more with their bounds: all that reach it."""
        mask = self._view.mask
        if mask is not None and self._view.size < _NARROW * len(mask):
            return lowest, (rows := mask.nonzero()[0]), self._of(rows)
        if mask is None or self._view.size > _WIDE * len(mask):
            rows, bounds = self.reaching(cut := self._cut(count, lowest, None))
            if mask is None or len(rows) >= _WIDE * count or cut == lowest:
                return cut, rows, bounds
        return (cut := self._cut(count, lowest, mask)), *self.reaching(cut)

    def reaching(self, cut: int) -> tuple[Array, Array]:
        """The visible rows whose bounds do, in order, and their bounds."""
        self._defer_less(cut)
        bounds = self._of(rows := self._view.among((self._sums >= cut - self._slack).nonzero()[0]))
        return rows[is_kept := bounds >= cut], bounds[is_kept]

    def _of(self, rows: Array) -> Array:
        bounds = self._sums.take(rows)
        for impacts, weight in self._deferred:
            bounds += impacts.take(rows) * weight
        return bounds

    def _cut(self, count: int, lowest: int, mask: Mask | None) -> int:
        """A bound that so many columns of a grid reach is reached by at least as many rows, and is quicker to find."""
        columns = min(_COLUMNS_A_ROW * count, len(self._sums))
        grid = self._sums[: len(self._sums) // columns * columns].reshape(-1, columns)
        while True:
            if mask is not None:
                self._sums *= mask
            if not self._defer_less(cut := max(_lowest_of_best(grid.max(axis=0), count), lowest)):
                return cut

    def _defer_less(self, cut: int) -> bool:
        """Add the heaviest of the deferred lists, until the rest are light beside the cut. True if it took any."""
        before = self._slack
        while self._slack > _DEFERRED_SHARE * cut:
            impacts, weight = self._deferred.pop()
            self._sums += impacts * weight
            self._slack -= MOST_IMPACT * int(weight)
        return self._slack < before


def _lowest_of_best(bounds: Array, count: int) -> int:
    return int(np.partition(bounds, -count)[-count]) if 0 < count <= len(bounds) else 0
