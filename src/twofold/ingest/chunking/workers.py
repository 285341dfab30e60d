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

# One process reads the pages and writes the store, and it keeps up with about this many workers.
_MOST_WORKERS = 4
# Batches are shared out in small parts, so that all processes finish at about the same time.
_CHARACTERS_A_PART = 100_000
# This is enough to keep a worker busy while this process commits one batch and reads the next.
_PARTS_A_WORKER = 5
# This process waits, instead of reading on, once it holds this many parts that are not committed.
_MOST_PARTS_AHEAD = 30
# Workers end by themselves if their parent is killed.
_IDLE_SECONDS = 20
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

_Part = Future[list[PageWrite]]


def prepare_in_workers(generation: Generation, batches: Iterable[list[StoredPage]]) -> Iterator[list[PageWrite]]:
    """Yields each batch's writes, in order. This process prepares a part itself whenever the workers have enough.

    Each process has to load the tokeniser and analyse the site's vocabulary, so there are no more of them than cores.
    """
    from loky import ProcessPoolExecutor  # Unlike multiprocessing, loky does not run the user's script again.

    workers = max(1, min(usable_cores() - 1, _MOST_WORKERS))
    quiet = {"TOKENIZERS_PARALLELISM": "false"}
    pool = ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, initializer=_start_worker, env=quiet)
    ahead: deque[list[_Part]] = deque()
    try:
        for batch in batches:
            ahead.append([])
            for pages in _parts_of(batch):
                unfinished = sum(not part.done() for parts in ahead for part in parts)
                if unfinished < workers * _PARTS_A_WORKER:
                    ahead[-1].append(pool.submit(_prepare, generation, pages))
                else:
                    ahead[-1].append(_prepare_here(generation, pages))
            while ahead and (all(part.done() for part in ahead[0]) or sum(map(len, ahead)) > _MOST_PARTS_AHEAD):
                yield _writes_of(ahead.popleft())
        while ahead:
            yield _writes_of(ahead.popleft())
    finally:
        pool.shutdown(kill_workers=bool(ahead))


def _parts_of(batch: list[StoredPage]) -> Iterator[list[StoredPage]]:
    start = characters = 0
    for end, stored in enumerate(batch, 1):
        characters += len(stored.page.text)
        if characters >= _CHARACTERS_A_PART or end == len(batch):
            yield batch[start:end]
            start, characters = end, 0


def _prepare_here(generation: Generation, pages: list[StoredPage]) -> _Part:
    part: _Part = Future()
    part.set_result(_prepare(generation, pages))
    return part


def _writes_of(parts: list[_Part]) -> list[PageWrite]:
    return [write for part in parts for write in part.result()]


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    # Chunking makes many objects and few cycles, so collect seldom, and never look through the imported modules.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def _prepare(generation: Generation, batch: list[StoredPage]) -> list[PageWrite]:
    embedder = as_embedder(generation.embedder, generation.revision)
    return Preparer(generation, embedder, lambda digests: {}).prepare(batch)
