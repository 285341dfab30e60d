"""BM25 as one statement over the postings."""

from collections import Counter

from twofold.stores.filters import Scope
from twofold.stores.postgres.postings import FIELDS
from twofold.stores.postgres.statements import Binder, Statement, Tables
from twofold.stores.postgres.visibility import Visible
from twofold.stores.values import KeywordQuery

_K1, _B = 1.2, 0.75
# The non-essential lists may add up to this share of the threshold. More would leave too many chunks to probe for.
_MOST_SPARED = 0.7
# In multiples of the pool: the shortest non-essential list, the postings sampled, and the chunks taken from those.
_LONG_POOLS, _SAMPLED_POOLS, _PROMISING_POOLS = 20, 40, 3
# How many pools deep to look for visible chunks, before all are sorted.
_POOLS, _FILTERED_POOLS = 4, 40
# Sums are of whole numbers, so that equal chunks tie exactly, in whatever order their postings are read.
_UNITS = 2.0**30
_SCORE = f"round(ceiling * count / (count + {_K1 * (1 - _B)}::float8 + by_length * length))"
_UNSPARED = "(SELECT * FROM lists WHERE (term, field) NOT IN (SELECT term, field FROM spared))"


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
            SELECT t.term, f.field, d.holders,
                   t.weight * f.boost * ln(1 + (n.amount - d.holders + 0.5) / (d.holders + 0.5))
                       * {(_K1 + 1) * _UNITS} AS ceiling,
                   {_K1 * _B} * n.amount / nullif(a.amount, 0) AS by_length
            FROM unnest({terms}) t (term, weight), unnest({fields}) f (name, field, boost), totals n, totals a,
                LATERAL (SELECT sum(holders)::float8 AS holders FROM {tables.postings}
                         WHERE term = t.term AND field = f.field) d
            WHERE n.name = 'chunks' AND a.name = f.name AND d.holders > 0),
        {scored},
        cut AS MATERIALIZED (SELECT coalesce(
            (SELECT score FROM scored ORDER BY score DESC OFFSET {_depth(visible)} * {size} LIMIT 1), 0)),
        leaders AS MATERIALIZED ({_best(visible, "score >= (TABLE cut)", size)}),
        others AS ({_best(visible, f"(SELECT count(*) FROM leaders) < {size} AND score < (TABLE cut)", size)})
        SELECT key, id, position, fingerprint, family, version, title_hash,
            score * {bind(most_weight * most_boost / _UNITS, "float8")} FROM (
            (SELECT * FROM (TABLE leaders UNION ALL TABLE others) found ORDER BY score DESC, id, position LIMIT {size})
            UNION
            SELECT v.*, s.score FROM scored s, LATERAL {visible.lookup("s.chunk")} v WHERE s.chunk = ANY({always})
        ) found"""
    return Statement(text, bind.values)


def _best(visible: Visible, test: str, size: str) -> str:
    """The best visible ones of some scored chunks. They are looked up in order, and only until there are enough."""
    return f"""
        SELECT v.*, s.score FROM (SELECT * FROM scored WHERE {test} ORDER BY score DESC OFFSET 0) s,
            LATERAL {visible.lookup("s.chunk")} v
        ORDER BY s.score DESC FETCH FIRST ({size}) ROWS WITH TIES"""


def _scanned(tables: Tables, visible: Visible, lists: str) -> str:
    """Each posting of the lists, with what it adds to its chunk's score."""
    return f"""
        SELECT term, field, chunk, {_SCORE} AS score FROM (
            SELECT l.*, unnest(o.chunks) AS chunk, unnest(o.counts) AS count, unnest(o.lengths) AS length
            FROM {lists} l, LATERAL {_blocks(tables)} o) entries
        WHERE {visible.may_hold("chunk")}"""


def _probed(tables: Tables, lists: str, keys: str) -> str:
    """What the lists add to the scores of a few chunks, given as a sorted array. `width_bucket` is a binary search."""
    inside = f"({keys})[width_bucket(chunks[1] - 1, {keys}) + 1 : width_bucket(chunks[holders], {keys})]"
    return f"""
        SELECT chunk, {_SCORE} AS score FROM (
            SELECT ceiling, by_length, chunk,
                   counts[width_bucket(chunk, chunks)] AS count, lengths[width_bucket(chunk, chunks)] AS length
            FROM (SELECT l.ceiling, l.by_length, o.*, unnest({inside}) AS chunk
                  FROM (SELECT term, field, ceiling, by_length FROM {lists} l) l, LATERAL {_blocks(tables)} o) tried
            WHERE chunks[width_bucket(chunk, chunks)] = chunk OFFSET 0) entries"""


def _blocks(tables: Tables) -> str:
    return f"""(SELECT holders, chunks, counts, lengths FROM {tables.postings}
                WHERE term = l.term AND field = l.field AND holders > 0 OFFSET 0)"""


def _pruned(tables: Tables, visible: Visible, size: str, always: str) -> str:
    """MaxScore pruning, which changes no result.

    Some promising visible chunks are scored first, which sets the threshold (`bar`) that the pool's last will reach.
    Long lists whose upper bounds (`ceiling`) add up to less are non-essential (`spared`): they are not scanned, only
    probed for chunks that score well in the others. A narrow scope needs no threshold: all its chunks are probed for.
    """
    depth, is_long = _depth(visible), f"holders >= {_LONG_POOLS} * {size}"
    return f"""
        promising AS MATERIALIZED (SELECT ARRAY(
            SELECT key FROM (
                SELECT v.key FROM (
                    SELECT chunk FROM (
                        {_scanned(tables, visible, "(SELECT * FROM lists ORDER BY ceiling DESC OFFSET 0)")}
                        LIMIT {_SAMPLED_POOLS + depth} * {size}) sample
                    GROUP BY chunk ORDER BY sum(score) DESC LIMIT {depth} * {size}) s,
                    LATERAL {visible.lookup("s.chunk")} v
                LIMIT {_PROMISING_POOLS} * {size}) seen
            WHERE NOT {visible.is_narrow} ORDER BY key)),
        bar AS MATERIALIZED (
            SELECT sum(score) FROM ({_probed(tables, "lists", "(TABLE promising)")}) parts
            GROUP BY chunk ORDER BY 1 DESC OFFSET {size} - 1 LIMIT 1),
        spared AS MATERIALIZED (
            SELECT * FROM (
                SELECT *, sum(ceil(ceiling)) OVER (ORDER BY ceiling / holders, term, field) AS lift
                FROM lists WHERE {is_long}) long
            WHERE {visible.is_narrow} OR lift < {_MOST_SPARED} * (TABLE bar)),
        contenders AS MATERIALIZED (
            SELECT chunk, sum(score) AS score
            FROM ({_scanned(tables, visible, _UNSPARED)}) parts GROUP BY chunk
            HAVING sum(score) >= coalesce((SELECT (TABLE bar) - max(lift) FROM spared HAVING count(*) > 0), 0)
                OR chunk = ANY({always})),
        sought AS MATERIALIZED (SELECT ARRAY(
            SELECT chunk FROM contenders UNION SELECT unnest({always})
            UNION SELECT key FROM listed WHERE {visible.is_narrow} ORDER BY 1)),
        scored AS MATERIALIZED (
            SELECT chunk, sum(score) AS score
            FROM (TABLE contenders UNION ALL {_probed(tables, "spared", "(TABLE sought)")}) parts GROUP BY chunk)"""


def _depth(visible: Visible) -> int:
    return _FILTERED_POOLS if visible.is_filtered else _POOLS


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
                SELECT chunk, sum(score) AS score, {words if having else "NULL"} AS words
                FROM ({_scanned(tables, visible, "lists")}) parts GROUP BY chunk, field) by_field
            GROUP BY chunk {having})"""
