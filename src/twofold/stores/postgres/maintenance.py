"""What follows many writes: postings are merged, the planner's statistics renewed, and the graph first built."""

from collections.abc import Iterator, Sequence

from psycopg import errors

from twofold.records import Generation
from twofold.stores.postgres import postings, tallies, vector_leg
from twofold.stores.postgres.catalog import Catalogue
from twofold.stores.postgres.reader import Retrieval
from twofold.stores.postgres.statements import Statement, Tables, run

# Below this many vectors, an exact scan is as quick as the graph.
GRAPH_FROM = 4000
# Tidying reads the head of every list. Waiting for this share of the chunks to change keeps its cost a write constant.
_MOST_CHURN, _LEAST_CHURN = 0.1, 200
_POSTINGS_A_STEP = 1_000_000


def maintain(catalogue: Catalogue, generation: Generation, retrieval: Retrieval) -> None:
    tables = retrieval.tables
    rows, [(has_graph,)] = retrieval.read(
        tallies.totals(tables.kb, tables.key), Statement("SELECT to_regclass($1) IS NOT NULL", [tables.graph])
    )
    totals = dict(rows)
    chunks = totals.get("chunks", 0)
    if _is_due(totals) and _claim(catalogue, generation):
        _tidy(catalogue, generation)
        _vacuum(catalogue, tables)
    if not has_graph and chunks >= GRAPH_FROM and tables.dimension <= vector_leg.MOST_DIMENSIONS:
        [[(vectors,)]] = retrieval.read(Statement(f"SELECT count(*) FROM {tables.vectors}"))
        if vectors >= GRAPH_FROM:
            _build_graph(catalogue, generation, vectors)


def _is_due(totals: dict[str, int]) -> bool:
    return totals.get(tallies.CHURN, 0) >= max(_LEAST_CHURN, _MOST_CHURN * totals.get("chunks", 0))


def _claim(catalogue: Catalogue, generation: Generation) -> bool:
    """Of several writers who find the work due, one gets it."""
    with catalogue.write() as (db, live):
        key = live[generation.id].key
        if not catalogue.lock(db, "tidy", wait=False) or not _is_due(totals := tallies.read(db, catalogue.kb, key)):
            return False
        tallies.add(db, catalogue.kb, key, {tallies.CHURN: -totals[tallies.CHURN]})
        return True


def _tidy(catalogue: Catalogue, generation: Generation) -> None:
    with catalogue.write() as (db, live):
        lists = postings.untidy(db, live[generation.id])
    for step in _steps(lists):
        with catalogue.write() as (db, live):
            catalogue.lock(db, "tidy")
            postings.tidy(db, live[generation.id], step)


def _steps(lists: Sequence[tuple[str, int, int]]) -> Iterator[Sequence[tuple[str, int, int]]]:
    start = size = 0
    for end, (_, _, entries) in enumerate(lists, 1):
        if (size := size + entries) >= _POSTINGS_A_STEP or end == len(lists):
            yield lists[start:end]
            start, size = end, 0


def _vacuum(catalogue: Catalogue, tables: Tables) -> None:
    """Autovacuum gets there too, but searches right after a load would run on guesses and visit every row."""
    schema = catalogue.database.address.schema
    narrow = ("pages", "facets", "tallies", tables.chunks, tables.postings, tables.waiting)
    columns = {tables.postings: " (term, field, size)", tables.waiting: " (chunk, digest)"}
    with catalogue.database.connection() as db:
        try:
            names = ", ".join(f'"{schema}".{table}{columns.get(table, "")}' for table in narrow)
            run(db, f"VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false) {names}")
            run(db, f'ANALYZE (SKIP_LOCKED) "{schema}".{tables.vectors} (chunk, digest)')
        except errors.UndefinedTable:  # The generation was replaced meanwhile.
            pass


def _build_graph(catalogue: Catalogue, generation: Generation, vectors: int) -> None:
    """Built in one go, it takes a fraction of the time of adding the vectors one by one. Writers wait for it."""
    with catalogue.write(alone=True) as (db, live):
        tables = live[generation.id]
        try:
            with db.transaction():
                vector_leg.build_graph(db, tables, vectors, in_parallel=True)
        except (errors.DiskFull, errors.OutOfMemory):  # Workers need shared memory, of which containers have little.
            vector_leg.build_graph(db, tables, vectors, in_parallel=False)
        run(db, f"ANALYZE {tables.vectors} (chunk, digest)")
