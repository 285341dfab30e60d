"""Measures the baseline cosine: how close off-topic questions (probes) come to this kb's chunks."""

import statistics
from collections.abc import Callable
from importlib.resources import files

from twofold.models import Embedder
from twofold.models.vectors import unit_rows
from twofold.records import ALL, Generation, Vector
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store, update_record

_RECORD = "calibration"
# It is measured again when this share of the chunks has changed.
_MOST_DRIFT = 0.05
_probe_vectors: dict[tuple[str, str, int, str], Vector] = {}


def baseline(store: Store, generation: Generation, embedder: Embedder) -> float | None:
    """The best cosine that a typical unrelated question gets. It is measured now if none is stored yet."""
    record = store.record(_RECORD)
    if record and record["generation"] == generation.id:
        return float(record["baseline"])
    return _measure(store, generation, embedder)


def keep_current(store: Store, generation: Generation, load: Callable[[], Embedder], changed: int) -> None:
    """After a write of `changed` chunks, measure the baseline again if the knowledge base has drifted enough."""
    counts = store.counts(generation)
    size = counts.chunks - counts.pending - counts.failed
    record = store.record(_RECORD)
    if record and record["generation"] == generation.id:
        drift = record["drift"] + changed
        if max(drift, abs(size - record["size"])) <= _MOST_DRIFT * size:
            if changed:
                store.swap_record(_RECORD, record, record | {"drift": drift})
            return
    measured = _measure(store, generation, load()) if size else None
    new = {"generation": generation.id, "baseline": measured, "size": size, "drift": 0}
    update_record(store, _RECORD, lambda _: None if measured is None else new)


def _measure(store: Store, generation: Generation, embedder: Embedder) -> float | None:
    """The median, because some probes may well be on topic."""
    cosines = []
    for probe in probe_vectors(embedder, generation.language):
        _, leg = store.reader(generation, Scope(groups=ALL)).retrieve(None, probe, 1, None)
        if leg.error:
            raise leg.error
        cosines += [found.score for found in leg.found]
    return statistics.median(cosines) if cosines else None


def probe_vectors(embedder: Embedder, language: str) -> Vector:
    """Probes in the pages' own language come closer to them, so they are used where they exist."""
    key = (embedder.name, embedder.revision, embedder.dimension, language)
    if key not in _probe_vectors:
        folder = files(__package__) / "probes"
        own = folder / f"{language}.txt"
        questions = (own if own.is_file() else folder / "en.txt").read_text(encoding="utf-8").splitlines()
        vectors = [embedder.embed_query(question) for question in questions]
        _probe_vectors[key] = unit_rows(vectors, len(questions), embedder.dimension)
    return _probe_vectors[key]
