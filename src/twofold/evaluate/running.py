"""Runs questions through the real search path, under each configuration."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from twofold.errors import InvalidInput, SearchFailed
from twofold.evaluate.datasets import Question
from twofold.evaluate.report import DEFAULT, Answer, Evaluation
from twofold.models.registry import Models
from twofold.records import ALL, Mode, Progress
from twofold.search.pipeline import search
from twofold.search.request import Request
from twofold.settings import PRESETS, Settings
from twofold.stores.protocol import Store

CONFIGURATIONS = ("keyword", "vector", "rrf", "light", "full", DEFAULT, *PRESETS)
_SIZE = 10
_DEEPEST = 100


def evaluate(
    store: Store,
    models: Models,
    settings: Settings,
    questions: Sequence[Question],
    configurations: Sequence[str],
    progress: Progress | None,
) -> Evaluation:
    check_names(configurations)
    check_ready(store, questions)
    generation = store.generation()
    # The English reranker is kept from other languages, so these would only repeat other rows.
    can_rerank = bool(settings.reranker or models.given_reranker) or (generation and generation.language == "en")
    names = configurations or [name for name in CONFIGURATIONS if can_rerank or name not in ("full", "article-1")]
    done: dict[tuple[Mode, Settings], list[Answer]] = {}
    for name in names:
        mode, tried = _configured(name, settings)
        if (mode, tried) not in done:
            done[mode, tried] = answer_all(
                store, models, tried, mode, questions, _stepper(progress, name, len(questions))
            )
    return Evaluation({name: done[_configured(name, settings)] for name in names})


def check_names(configurations: Sequence[str]) -> None:
    if unknown := [name for name in configurations if name not in CONFIGURATIONS]:
        raise InvalidInput(f"There is no configuration {unknown[0]!r}. Use {', '.join(CONFIGURATIONS)}.")


def check_ready(store: Store, questions: Sequence[Question]) -> None:
    if not any(question.grades for question in questions):
        raise InvalidInput("No question has a right page, so there is nothing to measure.")
    counts = store.counts(store.generation())
    if not counts.chunks or counts.pending + counts.failed:
        cause = f"{counts.pending + counts.failed} chunks have no vector yet" if counts.chunks else "There are no pages"
        raise InvalidInput(f"{cause}. Run `twofold index` first.")


def answer_all(
    store: Store,
    models: Models,
    settings: Settings,
    mode: Mode,
    questions: Sequence[Question],
    step: Callable[[], None],
) -> list[Answer]:
    """With no deadline, so that a run repeats. A lost stage is an error, as the figures would mislead."""
    patient = replace(settings, leg_timeout_ms=0, rerank_deadline_ms=0)
    answers = []
    for question in questions:
        outcome = search(store, models, patient, Request(question.text, _SIZE, mode=mode, groups=ALL).checked())
        response = outcome.response
        for stage in response.stages:
            if stage.name in response.degraded:
                raise SearchFailed(f"The {stage.name} stage failed: {stage.detail}")
        pages = outcome.pages[:_DEEPEST]
        answers.append(Answer(question, pages, response.confidence, response.low_confidence, response.ms))
        step()
    return answers


def _stepper(progress: Progress | None, stage: str, total: int) -> Callable[[], None]:
    steps = iter(range(1, total + 1))
    return lambda: progress(stage, next(steps), total) if progress else None


def _configured(name: str, settings: Settings) -> tuple[Mode, Settings]:
    match name:
        case "keyword":
            return "keyword", replace(settings, rerank="off")
        case "vector":
            return "vector", replace(settings, rerank="off")
        case "rrf":
            return "hybrid", replace(settings, rerank="off")
        case "light":
            return "hybrid", replace(settings, rerank="light")
        case "full":
            return "hybrid", replace(settings, rerank="full")
    return "hybrid", settings.with_preset(None if name == DEFAULT else name)
