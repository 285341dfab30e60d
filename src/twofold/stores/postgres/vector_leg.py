"""The nearest vectors as one statement, from pgvector's HNSW graph or from an exact scan."""

from twofold.records import Vector
from twofold.stores.filters import Scope
from twofold.stores.postgres.statements import Binder, Statement, Tables, packed
from twofold.stores.postgres.visibility import Visible

# A search of the graph costs about as much as `ef_search` is wide, and a larger graph needs a wider one for the same
# recall. This factor times the fourth root of the number of vectors keeps the recall of the nearest 50 above 0.99:
# it gives 520 for 20,000 vectors, and 780 for 100,000. pgvector allows at most 1,000.
_EF_SEARCH_FACTOR = 44
_LEAST_EF_SEARCH, _MOST_EF_SEARCH, _LEAST_EF_SEARCH_PER_HIT = 400, 1000, 4
_MAX_SCAN_TUPLES = 40_000
# The graph gives a quarter more than the pool and this many, to make up for its rounding and its relaxed order.
_EXTRA_CANDIDATES = 20


def search_settings(tables: Tables, pool: int) -> Statement:
    """By default the graph gives 40 rows, whatever is asked for and however many of them a scope hides."""
    chunks = "SELECT sum(amount)::float8 FROM tallies WHERE kb = $1 AND generation = $2 AND name = 'chunks'"
    ef_search = f"least(greatest({_EF_SEARCH_FACTOR} * greatest(({chunks}), 0) ^ 0.25, $3::integer), {_MOST_EF_SEARCH})"
    text = f"""SELECT set_config('hnsw.ef_search', {ef_search}::integer::text, true),
                   set_config('hnsw.iterative_scan', 'relaxed_order', true),
                   set_config('hnsw.max_scan_tuples', '{_MAX_SCAN_TUPLES}', true)"""
    return Statement(text, [tables.kb, tables.key, max(_LEAST_EF_SEARCH, _LEAST_EF_SEARCH_PER_HIT * pool)])


def knn(tables: Tables, scope: Scope, vector: Vector, pool: int) -> Statement:
    """The scan is exact where there is no graph, the scope is narrow, or the graph stops short. Scores are exact.

    Vectors have unit length, so the inner product is the cosine. Unlike `<=>`, it gives a zero vector no NaN.
    """
    bind = Binder()
    visible, query = Visible(bind, tables, scope), bind(packed(vector), "vector")
    score = f"-(x.vector <#> {query}) AS score"
    # The limit is part of the text, because a generic plan would guess at it, and might then pass over the graph.
    candidates = pool + pool // 4 + _EXTRA_CANDIDATES
    # An index can find the chunks that pass a filter. Without one, it is quicker to score first and look up the best.
    in_scope = f"x.chunk IN (SELECT c.key FROM {visible.rows})" if visible.is_filtered else visible.may_see("x.chunk")
    exact_scores = f"SELECT x.chunk, {score} FROM {tables.vectors} x WHERE NOT (TABLE graph_suffices) AND {in_scope}"
    text = f"""
        WITH {visible.listing},
        from_graph AS MATERIALIZED (
            SELECT v.*, {score} FROM {tables.vectors} x, LATERAL {visible.lookup("x.chunk")} v
            WHERE (SELECT to_regclass({bind(tables.graph, "text")}) IS NOT NULL) AND NOT {visible.is_narrow}
            ORDER BY x.vector::halfvec({tables.dimension}) <#> (SELECT {query}::halfvec) LIMIT {candidates:d}),
        graph_suffices AS (SELECT count(*) >= {pool:d} FROM from_graph)
        SELECT * FROM (
            SELECT * FROM from_graph WHERE (TABLE graph_suffices)
            UNION ALL ({visible.best(exact_scores, pool)})
        ) found ORDER BY score DESC, id, position LIMIT {pool:d}"""
    return Statement(text, bind.values)
