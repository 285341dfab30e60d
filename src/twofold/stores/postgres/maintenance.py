"""What follows many writes: postings are merged, the planner's statistics renewed, and the HNSW graphs built."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from psycopg import errors

from twofold.records import Generation
from twofold.stores.postgres import graph, postings, tallies
from twofold.stores.postgres.catalog import Catalog
from twofold.stores.postgres.generation_reads import GenerationReads
from twofold.stores.postgres.statements import Statement, Tables, graph_of, run

# Below this many vectors, an exact scan is as quick as the graph.
GRAPH_FROM = 4000
# The questions' graph is searched more narrowly, so it pays sooner.
QUESTION_GRAPH_FROM = 2000
# Merging scans all posting lists, so it waits until this share of the chunks has changed: a constant cost per write.
_MOST_CHURN, _LEAST_CHURN = 0.1, 200
_POSTINGS_PER_STEP = 1_000_000
_COUNT_VECTORS = "SELECT count(vector) FROM {}"


def maintain(catalog: Catalog, generation: Generation, reads: GenerationReads) -> None:
    tables = reads.tables
    thresholds = {tables.vectors: GRAPH_FROM}
    if tables.has_questions:
        thresholds[tables.questions] = QUESTION_GRAPH_FROM
    graphs = [Statement("SELECT true WHERE to_regclass($1) IS NOT NULL", [graph_of(table)]) for table in thresholds]
    totals, *graph_exists = reads.read(tallies.totals(tables.kb, tables.key), *graphs)
    has_graph = dict(zip(thresholds, map(bool, graph_exists), strict=True))
    if _is_due(dict(totals)) and _claim(catalog, generation):
        _merge_postings(catalog, generation)
        for table, threshold in thresholds.items():
            if has_graph[table] and _drop_overgrown_graph(catalog, generation, table, threshold):
                has_graph[table] = False
        _vacuum(catalog, tables, has_graph)
    without_graph = [table for table in thresholds if not has_graph[table]]
    if without_graph and tables.dimension <= graph.MOST_DIMENSIONS:
        counts = reads.read(*(Statement(_COUNT_VECTORS.format(table)) for table in without_graph))
        for table, [(vectors,)] in zip(without_graph, counts, strict=True):
            if vectors >= thresholds[table]:
                _build_graph(catalog, generation, table, vectors)


def _is_due(totals: dict[str, int]) -> bool:
    return totals.get(tallies.CHURN, 0) >= max(_LEAST_CHURN, _MOST_CHURN * totals.get("chunks", 0))


def _claim(catalog: Catalog, generation: Generation) -> bool:
    """Claim the maintenance work. If several writers find that it is due, only one succeeds."""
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


def _vacuum(catalog: Catalog, tables: Tables, has_graph: Mapping[str, bool]) -> None:
    """Autovacuum gets there too, but searches right after a load would run on guesses and visit every row."""
    schema = catalog.database.address.schema
    narrow = ("pages", "facets", "tallies", tables.chunks, tables.postings, tables.waiting)
    columns = {tables.postings: " (term, field, size)", tables.waiting: " (chunk, digest)"}
    with catalog.database.connection() as db:
        try:
            names = ", ".join(f'"{schema}".{table}{columns.get(table, "")}' for table in narrow)
            run(db, f"VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false) {names}")
            for table, is_in_graph in has_graph.items():
                # Vacuuming a graph takes far longer than a write should.
                command = "ANALYZE (SKIP_LOCKED)" if is_in_graph else "VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false)"
                run(db, f'{command} "{schema}".{table} (chunk, digest)')
        except errors.UndefinedTable:  # The generation was replaced meanwhile.
            pass


def _build_graph(catalog: Catalog, generation: Generation, table: str, vectors: int) -> None:
    """Built in one go, it takes a fraction of the time of adding the vectors one by one. Writers wait for it."""
    with catalog.write(exclusive=True) as (db, live):
        graph.build(db, table, live[generation.id].dimension, vectors)


def _drop_overgrown_graph(catalog: Catalog, generation: Generation, table: str, fewest_vectors: int) -> bool:
    """Searches scan every vector until it is built again."""
    with catalog.write() as (db, live):
        dimension = live[generation.id].dimension
        [(counted,)] = run(db, _COUNT_VECTORS.format(table))
        vectors = max(counted, fewest_vectors)
        if not graph.is_overgrown(db, table, dimension, vectors):
            return False
    # Counting takes a shared lock on the table, and dropping needs it alone. If two writers did both in one
    # transaction, each would wait for the other. So the drop has its own, and the second writer finds it done.
    with catalog.write(exclusive=True) as (db, _):
        if graph.is_overgrown(db, table, dimension, vectors):
            with suppress(errors.LockNotAvailable), db.transaction():
                # Searches queue behind this lock, so it does not wait for a backup to end.
                run(db, "SET LOCAL lock_timeout = '1s'")
                graph.drop(db, table)
                return True
    return False
