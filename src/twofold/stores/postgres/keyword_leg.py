"""BM25 as one statement over the postings."""

from collections import Counter

from twofold.stores.postgres.postings import FIELDS
from twofold.stores.postgres.statements import Binder, Statement, Tables
from twofold.stores.postgres.visibility import Visible
from twofold.stores.protocol import KeywordQuery
from twofold.stores.scope import Scope

_K1, _B = 1.2, 0.75
# A term in more than this share of the chunks, in any field, is common.
_COMMON = 0.2
# How many pools deep to look for visible chunks, before all are sorted.
_POOLS, _FILTERED_POOLS = 4, 40
# Sums are of whole numbers, so that equal chunks tie exactly, in whatever order their postings are read.
_UNITS = 2.0**30


def bm25(tables: Tables, scope: Scope, query: KeywordQuery, pool: int) -> Statement:
    bind = Binder()
    visible, size, always = Visible(bind, tables, scope), bind(pool, "integer"), bind(query.always, "bigint[]")
    weights: Counter[str] = Counter()
    for word in query.words:
        weights.update(word)
    boosts = {name: boost for name, boost in query.boosts.items() if boost}
    # With the greatest weight and boost as 1, no setting can overflow or underflow those whole numbers.
    most_weight, most_boost = max(weights.values(), default=0) or 1, max(boosts.values(), default=1)
    terms = f"{bind(weights, 'text[]')}, {bind((one / most_weight for one in weights.values()), 'float8[]')}"
    fields = (
        f"{bind(boosts, 'text[]')}, {bind((FIELDS[name] for name in boosts), 'smallint[]')}, "
        f"{bind((one / most_boost for one in boosts.values()), 'float8[]')}"
    )
    is_plain = query.min_words <= 1 and not query.best_field_only
    scored = _pruned(tables, visible, size, always) if is_plain else _by_rules(bind, tables, visible, query)
    text = f"""
        WITH {visible.listing},
        totals AS (
            SELECT name, sum(amount)::float8 AS amount FROM tallies
            WHERE kb = {bind(tables.kb, "text")} AND generation = {bind(tables.key, "bigint")} GROUP BY name),
        lists AS MATERIALIZED (
            SELECT t.term, f.field, max(d.holders) OVER (PARTITION BY t.term) > {_COMMON} * n.amount AS is_common,
                   t.weight * f.boost * ln(1 + (n.amount - d.holders + 0.5) / (d.holders + 0.5))
                       * {(_K1 + 1) * _UNITS} AS ceiling,
                   {_K1 * _B} * n.amount / nullif(a.amount, 0) AS by_length
            FROM unnest({terms}) t (term, weight), unnest({fields}) f (name, field, boost), totals n, totals a,
                LATERAL (SELECT sum(holders)::float8 AS holders FROM {tables.postings}
                         WHERE term = t.term AND field = f.field) d
            WHERE n.name = 'chunks' AND a.name = f.name AND d.holders > 0),
        {scored},
        {_leaders("leaders", "scored", visible, size)},
        others AS (
            SELECT v.*, s.score FROM (
                SELECT * FROM scored WHERE (SELECT count(*) FROM leaders) < {size} AND score < (TABLE leaders_cut)
                ORDER BY score DESC OFFSET 0) s,
                LATERAL {visible.lookup("s.chunk")} v
            ORDER BY s.score DESC FETCH FIRST ({size}) ROWS WITH TIES)
        SELECT key, id, position, fingerprint, score * {bind(most_weight * most_boost / _UNITS, "float8")} FROM (
            (SELECT * FROM (TABLE leaders UNION ALL TABLE others) found ORDER BY score DESC, id, position LIMIT {size})
            UNION
            SELECT v.*, s.score FROM scored s, LATERAL {visible.lookup("s.chunk")} v WHERE s.chunk = ANY({always})
        ) found"""
    return Statement(text, bind.values)


def _entries(tables: Tables, visible: Visible, which: str) -> str:
    """Each posting of some of the lists, with what it adds to its chunk's score."""
    return f"""(
        SELECT term, field, chunk, (ceiling * count / (count + {_K1 * (1 - _B)}::float8 + by_length * length))::bigint
        FROM (SELECT l.*, unnest(o.chunks) AS chunk, unnest(o.counts) AS count, unnest(o.lengths) AS length
              FROM lists l, LATERAL (SELECT chunks, counts, lengths FROM {tables.postings}
                                     WHERE term = l.term AND field = l.field OFFSET 0) o
              WHERE {which}) entries
        WHERE {visible.may_hold("chunk")}
    ) e (term, field, chunk, score)"""


def _leaders(name: str, source: str, visible: Visible, size: str) -> str:
    """The visible ones among the best few. Most scopes hide little, so the rest need seldom be sorted or looked up."""
    depth = _FILTERED_POOLS if visible.is_filtered else _POOLS
    return f"""
        {name}_cut AS MATERIALIZED (
            SELECT coalesce((SELECT score FROM {source} ORDER BY score DESC OFFSET {depth} * {size} LIMIT 1), 0)),
        {name} AS MATERIALIZED (
            SELECT v.*, s.score
            FROM (SELECT * FROM {source} WHERE score >= (TABLE {name}_cut) ORDER BY score DESC OFFSET 0) s,
                LATERAL {visible.lookup("s.chunk")} v
            ORDER BY s.score DESC FETCH FIRST ({size}) ROWS WITH TIES)"""


def _pruned(tables: Tables, visible: Visible, size: str, always: str) -> str:
    """MaxScore, which changes no result: common terms are scored only for chunks that they could lift into the pool.

    `bar` is the least that the other terms must give such a chunk. At 0 or below, any chunk might get there.
    """
    contends = "((TABLE bar) <= 0 OR chunk IN (TABLE contenders))"
    return f"""
        rare AS MATERIALIZED (
            SELECT chunk, sum(score::float8) AS score
            FROM {_entries(tables, visible, "NOT is_common")} GROUP BY chunk),
        {_leaders("first", "rare", visible, size)},
        bar AS MATERIALIZED (
            SELECT coalesce((SELECT (SELECT min(score) FROM first HAVING count(*) >= {size}) - sum(ceil(ceiling))
                             FROM lists WHERE is_common HAVING count(*) > 0), 0)),
        contenders AS (SELECT chunk FROM rare WHERE score >= (TABLE bar) UNION ALL SELECT unnest({always})),
        scored AS MATERIALIZED (
            SELECT * FROM rare WHERE NOT EXISTS (SELECT FROM lists WHERE is_common)
            UNION ALL
            SELECT chunk, sum(score) FROM (
                SELECT * FROM rare WHERE {contends}
                UNION ALL
                SELECT chunk, score::float8 FROM {_entries(tables, visible, "is_common")} WHERE {contends}) parts
            WHERE EXISTS (SELECT FROM lists WHERE is_common) GROUP BY chunk)"""


def _by_rules(bind: Binder, tables: Tables, visible: Visible, query: KeywordQuery) -> str:
    having = ""
    if query.min_words > 1:
        terms = list({term: None for word in query.words for term in word})
        masks = ("".join("01"[term in word] for word in query.words) for term in terms)
        words = f"bit_or(({bind(masks, 'varbit[]')})[array_position({bind(terms, 'text[]')}, term)])"
        having = f"HAVING bit_count(bit_or(words)) >= {bind(query.min_words, 'integer')}"
    return f"""
        scored AS MATERIALIZED (
            SELECT chunk, {"max" if query.best_field_only else "sum"}(score) AS score FROM (
                SELECT chunk, sum(score::float8) AS score, {words if having else "NULL"} AS words
                FROM {_entries(tables, visible, "true")} GROUP BY chunk, field) by_field
            GROUP BY chunk {having})"""
