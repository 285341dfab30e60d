"""BM25 as one statement over the postings. A posting list is that of one term in one field."""

from collections import Counter

from twofold.stores.filters import Scope
from twofold.stores.postgres.postings import FIELDS
from twofold.stores.postgres.statements import Binder, Statement, Tables
from twofold.stores.postgres.visibility import Visible
from twofold.stores.values import KeywordQuery

_K1, _B = 1.2, 0.75
# The upper bounds of the non-essential lists may add up to this share of the threshold. With more, too many chunks
# would remain candidates.
_NON_ESSENTIAL_SHARE = 0.7
# These are multiples of the pool's size. A list may be non-essential if it is this long, since a shorter one is quicker
# to scan than to probe. The threshold comes from a sample of so many postings, of which so many chunks are scored.
_LONG_LIST_POOLS, _SAMPLE_POOLS, _SEED_POOLS = 10, 20, 2
# How many pools of the best chunks are searched for visible ones, before all the others are sorted too.
_DEPTH_POOLS, _FILTERED_DEPTH_POOLS = 4, 40
# Scores are whole numbers of this many units, so that equal chunks tie exactly in whatever order they are summed.
_UNITS = 2.0**30
# What one posting adds to its chunk's score. `upper_bound` is the limit of that as the term frequency grows.
_POSTING_SCORE = f"""round(upper_bound * term_frequency
    / (term_frequency + {_K1 * (1 - _B)}::float8 + length_factor * field_length))"""


def bm25(tables: Tables, scope: Scope, query: KeywordQuery, pool: int) -> Statement:
    bind = Binder()
    visible = Visible(bind, tables, scope)
    weights: Counter[str] = Counter()
    for word in query.words:
        weights.update(word)
    boosts = {name: boost for name, boost in query.boosts.items() if boost}
    # With the greatest weight and boost scaled to 1, no setting can overflow or underflow the whole numbers.
    max_weight, max_boost = max(weights.values(), default=0) or 1, max(boosts.values(), default=1)
    terms = f"{bind(weights, 'text[]')}, {bind((weight / max_weight for weight in weights.values()), 'float8[]')}"
    fields = (
        f"{bind(boosts, 'text[]')}, {bind((FIELDS[name] for name in boosts), 'smallint[]')}, "
        f"{bind((boost / max_boost for boost in boosts.values()), 'float8[]')}"
    )
    if query.min_words <= 1 and not query.best_field_only:
        scored = _scored_by_maxscore(tables, visible, pool)
    else:
        scored = _scored_by_field(bind, tables, visible, query)
    text = f"""
        WITH {visible.listing},
        required AS MATERIALIZED (SELECT unnest({bind(query.always, "bigint[]")}) AS chunk),
        lists AS MATERIALIZED ({_posting_lists(bind, tables, terms, fields)}),
        {scored},
        {_best_visible(visible, pool)}
        SELECT key, id, position, fingerprint, family, version, title_hash,
            score * {bind(max_weight * max_boost / _UNITS, "float8")} AS score
        FROM (
            TABLE best
            UNION
            SELECT v.*, s.score FROM scored s, LATERAL {visible.lookup("s.chunk")} v
            WHERE (SELECT count(*) > 0 FROM required) AND {_is_required("s.chunk")}
        ) found"""
    return Statement(text, bind.values)


def _posting_lists(bind: Binder, tables: Tables, terms: str, fields: str) -> str:
    """A row for each list that is not empty, with the parts of BM25 that are the same for all its postings."""
    return f"""
        WITH totals AS (
            SELECT name, sum(amount)::float8 AS amount FROM tallies
            WHERE kb = {bind(tables.kb, "text")} AND generation = {bind(tables.key, "bigint")} GROUP BY name)
        SELECT t.term, f.field, document_frequency,
            t.weight * f.boost * ln(1 + (all_chunks.amount - document_frequency + 0.5) / (document_frequency + 0.5))
                * {(_K1 + 1) * _UNITS} AS upper_bound,
            {_K1 * _B} * all_chunks.amount / nullif(field_terms.amount, 0) AS length_factor
        FROM unnest({terms}) t (term, weight), unnest({fields}) f (name, field, boost),
            totals all_chunks, totals field_terms,
            LATERAL (SELECT sum(holders)::float8 AS document_frequency FROM {tables.postings}
                     WHERE term = t.term AND field = f.field) counted
        WHERE all_chunks.name = 'chunks' AND field_terms.name = f.name AND document_frequency > 0"""


def _best_visible(visible: Visible, pool: int) -> str:
    """Defines `best`, the pool. It nearly always lies above `cutoff`, which spares sorting all the scored chunks."""
    above = "SELECT * FROM scored WHERE score >= (TABLE cutoff)"
    below = f"SELECT * FROM scored WHERE (SELECT count(*) FROM above_cutoff) < {pool:d} AND score < (TABLE cutoff)"
    return f"""
        cutoff AS MATERIALIZED (SELECT coalesce(
            (SELECT score FROM scored ORDER BY score DESC OFFSET {_depth(visible) * pool:d} LIMIT 1), 0)),
        above_cutoff AS MATERIALIZED ({visible.best(above, pool)}),
        best AS (
            SELECT * FROM (TABLE above_cutoff UNION ALL ({visible.best(below, pool)})) found
            ORDER BY score DESC, id, position LIMIT {pool:d})"""


def _scored_by_maxscore(tables: Tables, visible: Visible, pool: int) -> str:
    """Defines `scored` with MaxScore pruning (Turtle and Flood, 1995), which changes no result.

    1. `seeds` are visible chunks that score well in a sample of the lists with the highest upper bounds.
    2. They are scored in full. That gives `threshold`, a score that the last chunk of the pool is sure to reach.
    3. Long lists whose upper bounds add up to less than that are `non_essential`: no chunk gets in by those alone.
    4. The other lists are scanned. A chunk is a candidate if the non-essential lists could lift it to the threshold.
    5. The non-essential lists are probed for the candidates only.

    A narrow scope needs no threshold: all its long lists are probed, for all its chunks.
    """
    depth = _depth(visible)
    by_upper_bound = "(SELECT * FROM lists ORDER BY upper_bound DESC OFFSET 0)"
    essential = "(SELECT * FROM lists WHERE (term, field) NOT IN (SELECT term, field FROM non_essential))"
    return f"""
        seeds AS MATERIALIZED (SELECT ARRAY(
            SELECT key FROM (
                SELECT v.key FROM (
                    SELECT chunk FROM (
                        {_scan(tables, visible, by_upper_bound)} LIMIT {(_SAMPLE_POOLS + depth) * pool:d}) sample
                    GROUP BY chunk ORDER BY sum(score) DESC LIMIT {depth * pool:d}) best_of_sample,
                    LATERAL {visible.lookup("best_of_sample.chunk")} v
                LIMIT {_SEED_POOLS * pool:d}) visible
            WHERE NOT {visible.is_narrow} ORDER BY key)),
        threshold AS MATERIALIZED (
            SELECT sum(score) FROM ({_probe(tables, "lists", "(TABLE seeds)")}) postings
            GROUP BY chunk ORDER BY 1 DESC OFFSET {pool - 1:d} LIMIT 1),
        non_essential AS MATERIALIZED (
            SELECT * FROM (
                SELECT *, sum(ceil(upper_bound)) OVER (ORDER BY upper_bound / document_frequency, term, field)
                    AS summed_upper_bounds
                FROM lists WHERE document_frequency >= {_LONG_LIST_POOLS * pool:d}) long_lists
            WHERE {visible.is_narrow} OR summed_upper_bounds < {_NON_ESSENTIAL_SHARE} * (TABLE threshold)),
        candidate_threshold AS (
            SELECT (TABLE threshold) - max(summed_upper_bounds) FROM non_essential HAVING count(*) > 0),
        candidates AS MATERIALIZED (
            SELECT chunk, sum(score) AS score FROM ({_scan(tables, visible, essential)}) postings GROUP BY chunk
            HAVING sum(score) >= coalesce((TABLE candidate_threshold), 0) OR {_is_required("chunk")}),
        keys_to_probe AS MATERIALIZED (SELECT ARRAY(
            SELECT chunk FROM candidates UNION TABLE required
            UNION SELECT key FROM listed WHERE {visible.is_narrow} ORDER BY 1)),
        scored AS MATERIALIZED (
            SELECT * FROM candidates WHERE NOT EXISTS (TABLE non_essential)
            UNION ALL
            SELECT chunk, sum(score)
            FROM (TABLE candidates UNION ALL {_probe(tables, "non_essential", "(TABLE keys_to_probe)")}) parts
            WHERE EXISTS (TABLE non_essential) GROUP BY chunk)"""


def _scored_by_field(bind: Binder, tables: Tables, visible: Visible, query: KeywordQuery) -> str:
    """Defines `scored` for a query that takes only a chunk's best field, or that needs several words to match."""
    matched_words, having = "NULL", ""
    if query.min_words > 1:
        # Each term has a mask, with a bit for each word of the query that the term stands for.
        terms = list(dict.fromkeys(term for word in query.words for term in word))
        masks = ("".join("1" if term in word else "0" for word in query.words) for term in terms)
        matched_words = f"bit_or(({bind(masks, 'varbit[]')})[array_position({bind(terms, 'text[]')}, term)])"
        having = f"HAVING bit_count(bit_or(matched_words)) >= {bind(query.min_words, 'integer')}"
    return f"""
        scored AS MATERIALIZED (
            SELECT chunk, {"max" if query.best_field_only else "sum"}(score) AS score FROM (
                SELECT chunk, sum(score) AS score, {matched_words} AS matched_words
                FROM ({_scan(tables, visible, "lists")}) postings GROUP BY chunk, field) by_field
            GROUP BY chunk {having})"""


def _scan(tables: Tables, visible: Visible, lists: str) -> str:
    """Every posting of the lists, with what it adds to its chunk's score."""
    return f"""
        SELECT term, field, chunk, {_POSTING_SCORE} AS score FROM (
            SELECT list.*, unnest(block.chunks) AS chunk, unnest(block.counts) AS term_frequency,
                unnest(block.lengths) AS field_length
            FROM {lists} list, LATERAL {_blocks(tables)} block) postings
        WHERE {visible.may_see("chunk")}"""


def _probe(tables: Tables, lists: str, keys: str) -> str:
    """The postings of a few chunks, whose keys are a sorted array. `width_bucket` is a binary search in an array."""
    keys_in_range = f"({keys})[width_bucket(chunks[1] - 1, {keys}) + 1 : width_bucket(chunks[holders], {keys})]"
    return f"""
        SELECT chunk, {_POSTING_SCORE} AS score FROM (
            SELECT upper_bound, length_factor, chunk, counts[width_bucket(chunk, chunks)] AS term_frequency,
                lengths[width_bucket(chunk, chunks)] AS field_length
            FROM (SELECT upper_bound, length_factor, block.*, unnest({keys_in_range}) AS chunk
                  FROM {lists} list, LATERAL {_blocks(tables)} block) probes
            WHERE chunks[width_bucket(chunk, chunks)] = chunk OFFSET 0) postings"""


def _blocks(tables: Tables) -> str:
    """The blocks of the posting list `list`. `postings.py` describes them."""
    return f"""(SELECT holders, chunks, counts, lengths FROM {tables.postings}
                WHERE term = list.term AND field = list.field AND holders > 0 OFFSET 0)"""


def _is_required(chunk: str) -> str:
    """Inside coalesce the test is a look-up in a hash table, which the planner cannot turn into a join."""
    return f"coalesce({chunk} IN (TABLE required), false)"


def _depth(visible: Visible) -> int:
    return _FILTERED_DEPTH_POOLS if visible.is_filtered else _DEPTH_POOLS
