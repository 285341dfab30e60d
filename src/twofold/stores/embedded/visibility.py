"""A scope as SQL. Both legs, and every read of a hit, pass through this one test."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from twofold.records import AllGroups
from twofold.stores.embedded.changes import ChangeLog
from twofold.stores.embedded.database import IN_LIST, Database, listed
from twofold.stores.protocol import Found, Needle, best_first
from twofold.stores.scope import PAGE_KEY, AnyOf, Between, Condition, PagePrefix, Scope
from twofold.text.analysis import spaced

Sql = tuple[str, list[Any]]
# Takes a number of candidates and an optional allow-list, and gives chunk keys and scores, best first.
Ranker = Callable[[int, Sequence[int] | None], dict[int, float]]
_OVER_FETCH = 10


def page_test(scope: Scope) -> Sql:
    """A test on `pages p`."""
    tests: list[Sql] = [("p.withheld = ''", []), *map(_condition_test, scope.conditions)]
    if not isinstance(scope.groups, AllGroups):
        named = f"EXISTS (SELECT 1 FROM json_each(p.groups) WHERE value {IN_LIST})"
        tests.append((f"p.groups = '[]' OR {named}", [listed(scope.groups)]))
    if scope.hide_junk:
        tests.append((f"p.junk = '' OR p.id {IN_LIST}", [listed(scope.kept_pages)]))
    return _all(tests)


def prefix_range(prefix: str) -> list[str]:
    return [prefix, prefix + chr(sys.maxunicode)]


class Visible:
    """The chunks of one generation that a scope may see, narrowed to a phrase's holders if one is given."""

    def __init__(self, database: Database, generation: int, scope: Scope, phrase: Needle | None = None) -> None:
        self._database = database
        self._passed_over: set[int] = set()
        self._has_listed = False
        tests = [("c.generation = ? AND c.tokens >= ?", [generation, scope.min_tokens]), page_test(scope)]
        for terms in scope.excluded_phrases:
            held, values = _phrase_test(Needle(("text",), terms))
            tests.append((f"NOT {held}", values))
        self.test, self.values = _all(tests + ([_phrase_test(phrase)] if phrase else []))

    def among(self, scores: dict[int, float]) -> list[Found]:
        """The visible ones, best first."""
        if not scores:
            return []
        with self._database.read() as db:
            rows = db.execute(
                f"""SELECT c.key, p.id, c.position, c.fingerprint FROM json_each(?) j
                    CROSS JOIN chunks c ON c.key = j.value CROSS JOIN pages p ON p.key = c.page WHERE {self.test}""",
                [listed(scores), *self.values],
            ).fetchall()
        if len(rows) < len(scores):
            self.pass_over(scores.keys() - {row[0] for row in rows})
        return best_first([Found(key, page, position, mark, scores[key]) for key, page, position, mark in rows])

    def keys(self) -> list[int]:
        with self._database.read() as db:
            query = f"SELECT c.key FROM pages p CROSS JOIN chunks c ON c.page = p.key WHERE {self.test}"
            return [key for (key,) in db.execute(query, self.values)]

    def best(self, rank: Ranker, wanted: int, enough: int | None = None) -> list[Found]:
        """The best visible chunks. Most scopes hide little, so an allow-list is the last resort."""
        for limit in (wanted, wanted * _OVER_FETCH):
            scores = rank(limit, None)
            found = self.among(scores)
            if len(found) >= (enough or wanted) or len(scores) < limit:
                return found[:wanted]
        allowed, self._has_listed = self.keys(), True
        return self.among(rank(wanted, allowed)) if allowed else []

    def pass_over(self, keys: Iterable[int]) -> None:
        """Note candidates of the index that turned out hidden or gone."""
        self._passed_over.update(keys)

    def was_overtaken(self, log: ChangeLog, applied: int) -> bool:
        """Whether a write after the index's last change may have replaced a page, leaving neither version found."""
        if not self._passed_over:
            return False
        with self._database.read() as db:
            if log.span(db)[1] == applied:
                return False
            [(alive,)] = db.execute(f"SELECT count(*) FROM chunks WHERE key {IN_LIST}", [listed(self._passed_over)])
        return self._has_listed or alive < len(self._passed_over)


def _all(tests: Sequence[Sql]) -> Sql:
    return " AND ".join(f"({test})" for test, _ in tests), [value for _, values in tests for value in values]


def _phrase_test(phrase: Needle) -> Sql:
    held = " OR ".join(f"instr(t.{field}, ?)" for field in phrase.fields)
    test = f"EXISTS (SELECT 1 FROM chunk_texts t WHERE t.chunk = c.key AND ({held}))"
    return test, [spaced(phrase.terms)] * len(phrase.fields)


def _condition_test(condition: Condition) -> Sql:
    facet = "EXISTS (SELECT 1 FROM facets f WHERE f.page = p.key AND f.name = ? AND {})"
    match condition:
        case PagePrefix(prefixes):
            starts = "EXISTS (SELECT 1 FROM json_each(?) WHERE substr(p.id, 1, length(value)) = value)"
            return starts, [listed(prefixes)]
        case AnyOf(key, texts) if key == PAGE_KEY:
            return f"p.id {IN_LIST}", [listed(texts)]
        case AnyOf(key, texts):
            return facet.format(f"f.text {IN_LIST}"), [key, listed(texts)]
        case Between(key, axis, low, high):
            return facet.format("f.axis = ? AND f.place BETWEEN ? AND ?"), [key, axis, low, high]
