"""What follows many writes: postings are merged, the planner's statistics renewed, and the HNSW graph built."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from psycopg import errors

from twofold.records import Generation
from twofold.stores.postgres import graph, postings, tallies
from twofold.stores.postgres.catalog import Catalog
from twofold.stores.postgres.generation_reads import GenerationReads
from twofold.stores.postgres.statements import Statement, Tables, run

# Below this many vectors, an exact scan is as quick as the graph.
GRAPH_FROM = 4000
# Merging scans all posting lists, so it waits until this share of the chunks has changed: a constant cost per write.
_MOST_CHURN, _LEAST_CHURN = 0.1, 200
_POSTINGS_PER_STEP = 1_000_000


def maintain(catalog: Catalog, generation: Generation, reads: GenerationReads) -> None:
    tables = reads.tables
    rows, [(has_graph,)] = reads.read(
        tallies.totals(tables.kb, tables.key), Statement("SELECT to_regclass($1) IS NOT NULL", [tables.graph])
    )
    totals = dict(rows)
    chunks = totals.get("chunks", 0)
    if _is_due(totals) and _claim(catalog, generation):
        _merge_postings(catalog, generation)
        has_graph = has_graph and not _drop_overgrown_graph(catalog, generation, chunks)
        _vacuum(catalog, tables, with_vectors=not has_graph)
    if not has_graph and chunks >= GRAPH_FROM and tables.dimension <= graph.MOST_DIMENSIONS:
        [[(vectors,)]] = reads.read(Statement(f"SELECT count(*) FROM {tables.vectors}"))
        if vectors >= GRAPH_FROM:
            _build_graph(catalog, generation, vectors)


def _is_due(totals: dict[str, int]) -> bool:
    return totals.get(tallies.CHURN, 0) >= max(_LEAST_CHURN, _MOST_CHURN * totals.get("chunks", 0))


def _claim(catalog: Catalog, generation: Generation) -> bool:
    """Of several writers who find the work due, one gets it."""
    with catalog.write() as (db, live):
        key = live[generation.id].key
        if not catalog.lock(db, "tidy", wait=False) or not _is_due(totals := tallies.read(db, catalog.kb, key)):
            return False
        tallies.add(db, catalog.kb, key, {tallies.CHURN: -totals[tallies.CHURN]})
        return True


def _merge_postings(catalog: Catalog, generation: Generation) -> None:
    with catalog.write() as (db, live):
        lists = postings.fragmented(db, live[generation.id])
    for step in _steps(lists):
        with catalog.write() as (db, live):
            catalog.lock(db, "tidy")
            postings.merge(db, live[generation.id], step)


def _steps(lists: Sequence[tuple[str, int, int]]) -> Iterator[Sequence[tuple[str, int, int]]]:
    start = size = 0
    for end, (_, _, entries) in enumerate(lists, 1):
        if (size := size + entries) >= _POSTINGS_PER_STEP or end == len(lists):
            yield lists[start:end]
            start, size = end, 0


def _vacuum(catalog: Catalog, tables: Tables, with_vectors: bool) -> None:
    """Autovacuum gets there too, but searches right after a load would run on guesses and visit every row."""
    schema = catalog.database.address.schema
    narrow = ("pages", "facets", "tallies", tables.chunks, tables.postings, tables.waiting)
    columns = {tables.postings: " (term, field, size)", tables.waiting: " (chunk, digest)"}
    with catalog.database.connection() as db:
        try:
            names = ", ".join(f'"{schema}".{table}{columns.get(table, "")}' for table in narrow)
            run(db, f"VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false) {names}")
            # Vacuuming a graph takes far longer than a write should.
            command = "VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false)" if with_vectors else "ANALYZE (SKIP_LOCKED)"
            run(db, f'{command} "{schema}".{tables.vectors} (chunk, digest)')
        except errors.UndefinedTable:  # The generation was replaced meanwhile.
            pass


def _build_graph(catalog: Catalog, generation: Generation, vectors: int) -> None:
    """Built in one go, it takes a fraction of the time of adding the vectors one by one. Writers wait for it."""
    with catalog.write(exclusive=True) as (db, live):
        graph.build(db, live[generation.id], vectors)


def _drop_overgrown_graph(catalog: Catalog, generation: Generation, chunks: int) -> bool:
    """Searches scan every vector until it is built again."""
    with catalog.write() as (db, live):
        if graph.is_overgrown(db, live[generation.id], max(chunks, GRAPH_FROM)):
            with suppress(errors.LockNotAvailable), db.transaction():
                # Searches queue behind this lock, so it does not wait for a backup to end.
                run(db, "SET LOCAL lock_timeout = '1s'")
                graph.drop(db, live[generation.id])
                return True
    return False
