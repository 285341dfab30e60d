"""Embeds the chunks and questions that wait for a vector. A failure costs only the texts that caused it."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from twofold.batches import in_batches
from twofold.cores import usable_cores
from twofold.models import Embedder
from twofold.models.remote.breaker import Unavailable
from twofold.models.vectors import unit_rows
from twofold.records import Generation, IndexReport, Progress, Vector
from twofold.stores.calibration_record import recorded_site_names
from twofold.stores.protocol import Store
from twofold.stores.values import Unembedded
from twofold.text.analysis import Analyser, main_analyser
from twofold.text.messages import what_is_asked
from twofold.text.site_names import longer_name, mentions_in, without_mentions
from twofold.wording import counted

log = logging.getLogger(__name__)

_BATCH_A_CORE = 16
# A cluster passes over every waiting chunk to find the next ones, however few are asked for.
_BATCHES_A_READ = 64
# After this many batches in a row without one vector, the model is taken to be down.
_MOST_FAILED_BATCHES = 3
_QUESTIONS_A_READ = 4096
_QUESTIONS_A_BATCH = 256
# A query is embedded by a call of its own. A local model packs the calls that it gets at the same time.
_QUESTIONS_AT_ONCE = 8


def embed_waiting(
    store: Store, generation: Generation, embedder: Embedder, report: IndexReport, progress: Progress, stop: Event
) -> None:
    """Try each pending or failed chunk once. Every batch is committed, so an interrupted run resumes."""
    done = failed_batches = 0
    failed: set[str] = set()
    size = _BATCH_A_CORE * usable_cores()
    # On a cluster a count reads the whole knowledge base, which a small write must not pay for.
    batches: Iterator[list[Unembedded]]
    if len(few := store.unembedded(generation, "", size)) < size:
        batches, total = filter(None, [few]), len(few)
    else:
        counts = store.counts(generation)
        batches, total = _batches(store, generation, size, failed), counts.pending + counts.failed
    for batch in batches:
        if stop.is_set():
            break
        progress("Embedding", done, total)
        # Longest first, so that no core is left alone with a long text at the end.
        longest_first = sorted(batch, key=lambda one: -len(one.text))
        vectors, errors, is_down = _embed(embedder, generation.dimension, longest_first)
        embedded = store.put_vectors(generation, vectors)
        report.embedded += embedded
        done += embedded + len(errors)
        if errors:
            report.error = next(iter(errors.values()))
            log.warning("Could not embed %s: %s", counted(len(errors), "chunk"), report.error)
            failed.update(errors)
            store.fail_vectors(generation, list(errors), report.error)
        failed_batches = 0 if vectors else failed_batches + 1
        if is_down or failed_batches >= _MOST_FAILED_BATCHES:
            break
    if done:
        progress("Embedding", done, done)
    report.failed = store.counts(generation).failed if failed or stop.is_set() else 0


def embed_waiting_questions(
    store: Store, generation: Generation, embedder: Embedder, progress: Progress, stop: Event
) -> str:
    """Try each question that has no vector once. Returns the error if the model is down, and otherwise nothing."""
    done, after = 0, ""
    while waiting := store.unembedded_questions(generation, after, _QUESTIONS_A_READ):
        after, total = waiting[-1].digest, done + len(waiting)
        for start in range(0, len(waiting), _QUESTIONS_A_BATCH):
            if stop.is_set():
                return ""
            batch = waiting[start : start + _QUESTIONS_A_BATCH]
            vectors, error, is_down = embed_questions(store, generation, embedder, batch)
            if vectors:
                store.put_question_vectors(generation, vectors)
            if error:
                log.warning("Could not embed %s: %s", counted(len(batch) - len(vectors), "question"), error)
            if is_down:
                return error
            done += len(batch)
            progress("Questions", done, total)
    return ""


def embed_questions(
    store: Store, generation: Generation, embedder: Embedder, questions: Sequence[Unembedded]
) -> tuple[dict[str, Vector], str, bool]:
    """Embed each as a query is. Returns the vectors by digest, the first error, and whether the model is down."""
    site_names, analyser = recorded_site_names(store), main_analyser(generation)
    vectors: dict[str, Vector] = {}
    errors: list[Exception] = []

    def is_down() -> bool:
        has_only_failed = not vectors and len(errors) >= _QUESTIONS_AT_ONCE
        return has_only_failed or any(isinstance(error, Unavailable) for error in errors)

    def embed(question: Unembedded) -> None:
        if is_down():
            return
        try:
            vector = embedder.embed_query(_as_searched(question.text, site_names, analyser))
            vectors[question.digest] = unit_rows([vector], 1, generation.dimension)[0]
        except Exception as error:
            errors.append(error)

    try:
        embedder.load()
    except Exception as error:
        return {}, str(error) or type(error).__name__, True
    with ThreadPoolExecutor(_QUESTIONS_AT_ONCE, "twofold-question") as pool:
        list(pool.map(embed, questions))
    return vectors, (str(errors[0]) or type(errors[0]).__name__) if errors else "", is_down()


def _as_searched(question: str, site_names: Sequence[str], analyser: Analyser) -> str:
    """A search drops greetings and the site's names. A question that kept them would be far from its own query."""
    text = what_is_asked(question)
    mentions = [mention for mention in mentions_in(text, site_names) if not longer_name(mention)]
    return without_mentions(text, mentions, analyser)


def _batches(store: Store, generation: Generation, size: int, failed: set[str]) -> Iterator[list[Unembedded]]:
    """Pages' first chunks go before the rest, so that every page of a large site is soon found by meaning."""
    for only_first in (True, False):
        after = ""
        while some := store.unembedded(generation, after, _BATCHES_A_READ * size, only_first):
            after, untried = some[-1].digest, [one for one in some if one.digest not in failed]
            yield from in_batches(untried, size)


def _embed(
    embedder: Embedder, dimension: int, batch: Sequence[Unembedded]
) -> tuple[dict[str, Vector], dict[str, str], bool]:
    """Vectors, errors, and whether the model is down. A part that fails is halved until the bad input is alone."""
    vectors: dict[str, Vector] = {}
    errors: dict[str, str] = {}
    parts = [batch]
    while parts:
        part = parts.pop()
        try:
            rows = unit_rows(embedder.embed([one.text for one in part]), len(part), dimension)
            vectors |= {one.digest: row for one, row in zip(part, rows, strict=True)}
        except Unavailable as error:
            return vectors, {one.digest: str(error) for left in (part, *parts) for one in left} | errors, True
        except Exception as error:
            if middle := len(part) // 2:
                parts += [part[middle:], part[:middle]]
            else:
                errors[part[0].digest] = str(error) or type(error).__name__
    return vectors, errors, False
