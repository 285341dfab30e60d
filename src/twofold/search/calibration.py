"""What is measured about a knowledge base after writes, so that no search has to.

That is the site's own names, the languages that only a few pages have, and the baseline: how close off-topic questions
(probes) come to its chunks.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple, cast

from twofold.caches import MB, Cache
from twofold.models import Embedder
from twofold.models.adapters import OWN
from twofold.models.vectors import unit_rows
from twofold.records import ALL, Generation, Vector
from twofold.search import names
from twofold.search.query.lexicon import as_form
from twofold.stores.calibration_record import CALIBRATION
from twofold.stores.filters import Scope
from twofold.stores.protocol import Store, update_record
from twofold.stores.questions import Legs, Matches
from twofold.text.analysis import analyser_for, language_mark
from twofold.text.languages import code_of

# It is measured again when this share of the chunks has changed.
_MOST_DRIFT = 0.05
# Until one is stored, as during a first indexing run, a measurement serves for this many seconds.
_SECONDS_UNSTORED = 10.0
# A language is a stray if it has at most so many pages, or this share of the pages. In a small knowledge base a few
# pages are many, so it must also have no more than `_MOST_STRAY_SHARE`.
_FEW_PAGES, _FEW_SHARE, _MOST_STRAY_SHARE = 5, 0.001, 0.05
# These depend only on the model and the language, so all knowledge bases share them.
_probe_vectors = Cache[tuple[str, str, int, str], Vector](4 * MB, size=lambda _, vectors: vectors.nbytes)


class Calibration(NamedTuple):
    """`baseline` is the best cosine that a typical unrelated question gets."""

    baseline: float | None = None
    chunks: int = 0
    names: Sequence[str] = ()
    stray_languages: Sequence[str] = ()


def stored(store: Store, generation: Generation, record: Any) -> Calibration:
    """From what the record `CALIBRATION` holds. It is empty until the generation has vectors."""
    if not record or record["generation"] != generation.id:
        return Calibration()
    if "names" in record:
        found = record["names"]
    else:  # A record from an earlier release has no names.
        found = store.cache.get_or_make(("site names", generation.id), lambda: _find_names(store, generation))
    return Calibration(record["baseline"], record["size"], found, record.get("strays", ()))


def without_drift(record: Any) -> Any:
    """The record without its count of changes, which every write raises and no search uses."""
    return record and record | {"drift": 0}


def baseline(store: Store, generation: Generation, embedder: Embedder) -> float | None:
    """For a generation that has none stored yet. Measuring it takes a search for each probe."""
    key = ("unstored baseline", generation.id)
    expires, recent = store.cache.get(key, (0.0, None))
    if time.monotonic() < expires:
        return cast(float | None, recent)
    if recent is not None:  # Other threads use the old value while this one measures.
        store.cache.put(key, (time.monotonic() + _SECONDS_UNSTORED, recent))
    if (measured := _measure(store, generation, embedder)) is not None:
        store.cache.put(key, (time.monotonic() + _SECONDS_UNSTORED, measured))
    return measured


def keep_current(store: Store, generation: Generation, load: Callable[[], Embedder], changed: int) -> None:
    """After a write of `changed` chunks, measure again if the knowledge base has drifted enough."""
    counts = store.counts(generation)
    size = counts.chunks - counts.pending - counts.failed
    record = store.record(CALIBRATION)
    if record and record["generation"] == generation.id and "names" in record:
        drift = record["drift"] + changed
        if max(drift, abs(size - record["size"])) <= _MOST_DRIFT * size:
            if changed:
                updated = _with_strays(record | {"drift": drift}, store, generation, counts.pages)
                store.swap_record(CALIBRATION, record, updated)
            return
    measured = _measure(store, generation, load()) if size else None
    found = _find_names(store, generation)
    new = {"generation": generation.id, "baseline": measured, "size": size, "drift": 0, "names": found}
    new = _with_strays(new, store, generation, counts.pages)
    update_record(store, CALIBRATION, lambda _: None if measured is None else new)


def _with_strays(record: dict[str, Any], store: Store, generation: Generation, pages: int) -> dict[str, Any]:
    """The record with the languages that only a few pages have. One page can add one, so each write looks again."""
    languages = sorted(set(map(code_of, generation.other_languages)) - {generation.language})
    if not languages:
        return record
    few = int(min(max(_FEW_PAGES, _FEW_SHARE * pages), _MOST_STRAY_SHARE * pages))
    questions = [Matches(as_form(language_mark(language)), few + 1) for language in languages]
    answers = store.reader(generation, Scope(groups=ALL, hide_junk=False)).read(questions)
    pages_in = ({chunk.page for chunk in chunks} for chunks in answers)
    return record | {"strays": [one for one, some in zip(languages, pages_in, strict=True) if len(some) <= few]}


def _find_names(store: Store, generation: Generation) -> list[str]:
    return names.of_store(store, analyser_for(generation.language))


def _measure(store: Store, generation: Generation, embedder: Embedder) -> float | None:
    """The median, because some probes may well be on topic."""
    questions = [Legs(None, probe, 1) for probe in probe_vectors(embedder, generation.language)]
    cosines = []
    for leg in (answer.knn for answer in store.reader(generation, Scope(groups=ALL)).read(questions)):
        if leg.error:
            raise leg.error
        cosines += [found.score for found in leg.found]
    return statistics.median(cosines) if cosines else None


def probe_vectors(embedder: Embedder, language: str) -> Vector:
    """Probes in the pages' own language come closer to them, so they are used where they exist."""

    def embed() -> Vector:
        folder = files(__package__) / "probes"
        own = folder / f"{language}.txt"
        questions = (own if own.is_file() else folder / "en.txt").read_text(encoding="utf-8").splitlines()
        vectors = [embedder.embed_query(question) for question in questions]
        return unit_rows(vectors, len(questions), embedder.dimension)

    revision = embedder.revision
    if embedder.name.startswith(OWN):  # A caller's functions may share a name, so one vector tells them apart.
        revision = embedder.embed_query("Which model is this?").tobytes().hex()
    return _probe_vectors.get_or_make((embedder.name, revision, embedder.dimension, language), embed)
