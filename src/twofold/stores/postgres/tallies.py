"""Counters, sharded so that no writer waits for another: of pages, of chunks, and of the terms in each field."""

from collections.abc import Mapping

from twofold.stores.postgres.statements import Connection, Statement, run

OF_KB = 0
# How many chunks have come or gone since the generation was last maintained.
CHURN = "churn"


def add(db: Connection, kb: str, generation: int, amounts: Mapping[str, int]) -> None:
    """Add to the counters. Unlocked rows are merged into the new one, so a counter has about one row per writer."""
    if any(amounts.values()):
        run(
            db,
            """WITH folded AS (
                   DELETE FROM tallies WHERE ctid = ANY(ARRAY(
                       SELECT ctid FROM tallies WHERE kb = $1 AND generation = $2 FOR UPDATE SKIP LOCKED))
                   RETURNING name, amount)
               INSERT INTO tallies SELECT $1, $2, name, sum(amount)
               FROM (TABLE folded UNION ALL SELECT * FROM unnest($3::text[], $4::bigint[])) parts GROUP BY name""",
            kb,
            generation,
            list(amounts),
            list(amounts.values()),
        )


def totals(kb: str, generation: int) -> Statement:
    query = "SELECT name, sum(amount)::bigint FROM tallies WHERE kb = $1 AND generation = $2 GROUP BY name"
    return Statement(query, [kb, generation])


def read(db: Connection, kb: str, generation: int) -> dict[str, int]:
    query, values = totals(kb, generation)
    return dict(run(db, query, *values))
