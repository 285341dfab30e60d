"""The nearest vectors as one statement."""

from twofold.records import Vector
from twofold.stores.filters import Scope
from twofold.stores.postgres.statements import Binder, Statement, Tables
from twofold.stores.postgres.visibility import Visible

_LEAST_WIDTH, _WIDTH_PER_HIT, _MOST_WIDTH = 500, 8, 1000
_MOST_SCANNED = 40_000
_LEAST_SLACK = 20


def settings(pool: int) -> dict[str, str]:
    """By default the graph gives 40 rows, whatever is asked for and however many of them a scope hides."""
    return {
        "hnsw.ef_search": str(min(max(_LEAST_WIDTH, _WIDTH_PER_HIT * pool), _MOST_WIDTH)),
        "hnsw.iterative_scan": "relaxed_order",
        "hnsw.max_scan_tuples": str(_MOST_SCANNED),
    }


def knn(tables: Tables, scope: Scope, vector: Vector, pool: int) -> Statement:
    """Exact where there is no graph, the scope is narrow, or the graph stops short. Scores are always exact.

    Vectors have unit length, so the inner product is the cosine. Unlike `<=>`, it gives a zero vector no NaN.
    """
    bind = Binder()
    visible, size = Visible(bind, tables, scope), bind(pool, "integer")
    asked = bind(str(vector.tolist()), "vector")
    score = f"-(x.vector <#> {asked}) AS score"
    # A little more than the pool makes up for the graph's rounding and its relaxed order.
    fetched = bind(pool + pool // 4 + _LEAST_SLACK, "integer")
    text = f"""
        WITH {visible.listing},
        near AS MATERIALIZED (
            SELECT x.chunk, {score} FROM {tables.vectors} x
            WHERE to_regclass({bind(tables.graph, "text")}) IS NOT NULL AND NOT {visible.is_narrow}
                AND EXISTS {visible.lookup("x.chunk")}
            ORDER BY x.vector::halfvec({tables.dimension}) <#> {asked}::halfvec LIMIT {fetched}),
        way AS (SELECT count(*) >= {size} FROM near)
        SELECT * FROM (
            SELECT v.*, near.score FROM near, LATERAL {visible.lookup("near.chunk")} v WHERE (TABLE way)
            UNION ALL
            SELECT v.*, {score} FROM (SELECT {tables.found_columns} FROM {visible.rows}) v
                JOIN {tables.vectors} x ON x.chunk = v.key WHERE NOT (TABLE way)
        ) found ORDER BY score DESC, id, position LIMIT {size}"""
    return Statement(text, bind.values)
