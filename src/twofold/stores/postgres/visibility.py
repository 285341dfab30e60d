"""A scope as SQL. Both legs, and every read of a hit, pass through this one test."""

import sys

from twofold.caches import MB, cached
from twofold.records import AllGroups
from twofold.stores import states
from twofold.stores.filters import PAGE_KEY, AnyOf, Between, Condition, Not, PagePrefix, Scope, VersionRange
from twofold.stores.postgres.statements import Binder, Tables, key_of
from twofold.stores.values import PhraseQuery
from twofold.text.analysis import spaced

# A scope of at most this many chunks is cheaper to list than to look for among a leg's candidates.
NARROW = 4000
# As in the index of page ids.
ID_HEAD = 400
# A longer list of values or prefixes is hashed, as trying each against an index would cost more.
_SHORT_LIST = 20
# Further conditions are kept from becoming joins, whose planning takes ever longer.
_MOST_JOINED = 4


def page_test(bind: Binder, kb: str, scope: Scope) -> str:
    """A test on `pages p`."""
    return _page_tests(bind, kb, scope)[0]


def state_test(bind: Binder, scope: Scope) -> str:
    """The part of `page_test` that concerns a page's state."""
    return states.sql_state_test(scope.hide_junk, f"p.id = ANY({bind(_texts(scope.kept_pages), 'text[]')})")


def _page_tests(bind: Binder, kb: str, scope: Scope) -> tuple[str, str]:
    """The same test twice: for finding all such pages, and for checking a few."""
    tests = [state_test(bind, scope)]
    if scope.groups == ():
        tests.append("p.groups = '{}'")
    elif not isinstance(scope.groups, AllGroups):
        # PostgreSQL hashes the list of an ANY, where && would walk it for every page.
        named = f"SELECT FROM unnest(p.groups) g WHERE g = ANY({bind(_texts(scope.groups), 'text[]')})"
        tests.append(f"p.groups = '{{}}' OR EXISTS ({named})")
    conditions = [_condition_tests(bind, kb, one) for one in scope.conditions]
    tests += [f"coalesce({test}, false)" for _, test in conditions[_MOST_JOINED:]]
    pairs = [(test, test) for test in tests] + conditions[:_MOST_JOINED]
    return " AND ".join(f"({test})" for test, _ in pairs), " AND ".join(f"({test})" for _, test in pairs)


def starts_with(prefix: str) -> str:
    """A test on `pages p` that the index of ids can serve, for a prefix that is itself SQL."""
    head = f"left({prefix}, {ID_HEAD})"
    last = f"{head} || repeat(chr({sys.maxunicode}), 2)"
    return f"left(p.id, {ID_HEAD}) BETWEEN {head} AND {last} AND starts_with(p.id, {prefix})"


class Visible:
    """The chunks of one generation that a scope may see, and that contain the phrase if one is given."""

    def __init__(self, bind: Binder, tables: Tables, scope: Scope, phrase: PhraseQuery | None = None) -> None:
        tests = []
        if scope.min_tokens:
            tests.append(f"c.tokens >= {bind(scope.min_tokens, 'bigint')}")
        for terms in scope.excluded_phrases:
            tests.append(f"NOT {_phrase_test(bind, tables, PhraseQuery(('text',), terms))}")
        self._bind, self._kb, self._groups = bind, tables.kb, scope.groups
        self._columns = tables.found_columns
        self.is_filtered = bool(scope.conditions)
        # What follows a FROM. It names `chunks c` and `pages p`, and ends in a WHERE. `few_rows` suits given chunks.
        self.rows, self.few_rows = (
            f"{tables.chunks} c JOIN pages p ON p.key = c.page WHERE {' AND '.join([of_page, *tests])}"
            for of_page in _page_tests(bind, tables.kb, scope)
        )
        self._phrase = f" AND {_phrase_test(bind, tables, phrase)}" if phrase else ""

    def lookup(self, chunk: str) -> str:
        """The chunk as a `Found` without its score, or no row. OFFSET keeps it a probe, made only when it is needed."""
        return f"(SELECT {self._columns} FROM {self.few_rows} AND c.key = {chunk}{self._phrase} OFFSET 0)"

    @property
    def listing(self) -> str:
        """The common table `listed`, which `is_narrow` and `may_hold` need. It is read only if they are reached."""
        return f"listed AS MATERIALIZED (SELECT c.key FROM {self.rows} LIMIT {NARROW + 1})"

    @property
    def is_narrow(self) -> str:
        """Only a filter, or groups in a kb that uses them, make it worth finding out."""
        counted = f"(SELECT count(*) <= {NARROW} FROM listed)"
        if self.is_filtered:
            return counted
        if isinstance(self._groups, AllGroups):
            return "false"
        restricted = f"SELECT true FROM pages WHERE kb = {self._bind(self._kb, 'text')} AND groups != '{{}}' LIMIT 1"
        return f"CASE WHEN ({restricted}) THEN {counted} ELSE false END"

    def may_hold(self, chunk: str) -> str:
        """A quick test that spares most lookups in a narrow scope."""
        return f"(NOT {self.is_narrow} OR {chunk} IN (TABLE listed))"


def _phrase_test(bind: Binder, tables: Tables, phrase: PhraseQuery) -> str:
    wanted = bind(spaced(phrase.terms), "text")
    held = " OR ".join(f"strpos(t.{field}, {wanted}) > 0" for field in phrase.fields)
    return f"(SELECT {held} FROM {tables.texts} t WHERE t.chunk = c.key)"


def _condition_tests(bind: Binder, kb: str, condition: Condition) -> tuple[str, str]:
    facet = "EXISTS (SELECT FROM facets f WHERE f.page = p.key AND {})"
    match condition:
        case Not(negated):
            test = f"({_condition_tests(bind, kb, negated)[1]}) IS NOT TRUE"
        case PagePrefix(prefixes) if 0 < len(prefixes) <= _SHORT_LIST:
            ranges = " OR ".join(starts_with(bind(prefix, "text")) for prefix in prefixes)
            test = f"p.kb = {bind(kb, 'text')} AND ({ranges})"
        case PagePrefix(prefixes):  # One lookup for each length, however many prefixes have it.
            sizes, wanted = bind(set(map(len, prefixes)), "integer[]"), bind(_texts(prefixes), "text[]")
            test = f"(SELECT true FROM unnest({sizes}) size WHERE left(p.id, size) = ANY({wanted}) LIMIT 1)"
        case AnyOf(key, texts):
            around, column, names = ("{}", "p.key", (kb,)) if key == PAGE_KEY else (facet, "f.value", (kb, key))
            among = f"{column} = ANY({bind(_keys(names, texts), 'uuid[]')})"
            # Inside coalesce no index can serve it, so it is hashed.
            for_few = among if len(texts) <= _SHORT_LIST else f"coalesce({among}, false)"
            return around.format(among), around.format(for_few)
        case Between(key, axis, low, high):
            ends = f"{bind(low, 'float8')} AND {bind(high, 'float8')}"
            test = facet.format(f"f.scale = {bind(key_of(kb, key, axis), 'uuid')} AND f.place BETWEEN {ends}")
        case VersionRange(start, stop):
            test = facet.format(f"f.version >= {bind(start, 'text')} AND f.version < {bind(stop, 'text')}")
    return test, test


# Every statement of a search binds the same lists, so their literals are kept.
@cached(8 * MB)
def _keys(names: tuple[str, ...], texts: tuple[str, ...]) -> str:
    return "{" + ",".join(key_of(*names, text).hex for text in texts) + "}"


@cached(8 * MB)
def _texts(texts: tuple[str, ...]) -> str:
    return "{" + ",".join('"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts) + "}"
