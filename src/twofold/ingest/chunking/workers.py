"""Chunks a long run's batches in other processes, since parsing and analysis hold Python's lock."""

import gc
import signal
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future

from twofold.cores import usable_cores
from twofold.ingest.chunking.preparer import Preparer
from twofold.models.registry import as_embedder
from twofold.records import Generation
from twofold.stores.values import PageWrite, StoredPage

# One process writes the store, and it keeps up with about this many.
_MOST_WORKERS = 4
# Workers end by themselves if their parent is killed.
_IDLE_SECONDS = 20
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def prepare_in_workers(generation: Generation, batches: Iterable[list[StoredPage]]) -> Iterator[list[PageWrite]]:
    """In order, and only a few batches ahead. Unlike multiprocessing, loky does not run the user's script again."""
    from loky import ProcessPoolExecutor

    count = min(usable_cores(), _MOST_WORKERS)
    quiet = {"TOKENIZERS_PARALLELISM": "false"}
    pool = ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, initializer=_start_worker, env=quiet)
    ahead: deque[Future[list[PageWrite]]] = deque()
    try:
        for batch in batches:
            ahead.append(pool.submit(_prepare, generation, batch))
            if len(ahead) > count:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(kill_workers=bool(ahead))


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    # Chunking makes many objects and few cycles, so collect seldom, and never look through the imported modules.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def _prepare(generation: Generation, batch: list[StoredPage]) -> list[PageWrite]:
    return Preparer(generation, as_embedder(generation.embedder, generation.revision), lambda digests: {}).prepare(
        batch
    )
