"""Runs questions through the real search path, under each configuration."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from twofold.errors import InvalidInput, SearchFailed
from twofold.evaluate.datasets import Question
from twofold.evaluate.report import DEFAULT, Answer, Evaluation
from twofold.models.registry import Models
from twofold.records import ALL, Mode, Progress, Rerank
from twofold.search.pipeline import Outcome, search
from twofold.search.request import Request
from twofold.settings import PRESETS, Settings
from twofold.stores.protocol import Store
from twofold.wording import counted

_ABLATIONS: dict[str, tuple[Mode, Rerank]] = {
    "keyword": ("keyword", "off"),
    "vector": ("vector", "off"),
    "rrf": ("hybrid", "off"),
    "light": ("hybrid", "light"),
    "full": ("hybrid", "full"),
}
CONFIGURATIONS = (*_ABLATIONS, DEFAULT, *PRESETS)
_SIZE = 10
_DEPTH = 100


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
    # The default reranker runs only on English, so elsewhere its configurations would repeat other rows.
    can_rerank = bool(settings.reranker or models.given_reranker) or (generation and generation.language == "en")
    names = configurations or [name for name in CONFIGURATIONS if can_rerank or name not in ("full", "article-1")]
    done: dict[tuple[Mode, Settings], list[Answer]] = {}
    for name in names:
        mode, tried = _configured(name, settings)
        if (mode, tried) not in done:
            done[mode, tried] = answers = []
            for answer in answer_all(store, models, tried, mode, questions):
                answers.append(answer)
                if progress:
                    progress(name, len(answers), len(questions))
    return Evaluation({name: done[_configured(name, settings)] for name in names})


def check_names(configurations: Sequence[str]) -> None:
    if unknown := [name for name in configurations if name not in CONFIGURATIONS]:
        raise InvalidInput(f"There is no configuration {unknown[0]!r}. Use {', '.join(CONFIGURATIONS)}.")


def check_ready(store: Store, questions: Sequence[Question]) -> None:
    if not any(question.grades for question in questions):
        raise InvalidInput("No question has a right page, so there is nothing to measure.")
    counts = store.counts(store.generation())
    if not counts.chunks:
        raise InvalidInput("There are no pages. Run `twofold index` first.")
    if waiting := counts.pending + counts.failed:
        raise InvalidInput(f"There is no vector yet for {counted(waiting, 'chunk')}. Run `twofold index` first.")


def answer_all(
    store: Store, models: Models, settings: Settings, mode: Mode, questions: Sequence[Question]
) -> Iterator[Answer]:
    for question in questions:
        outcome = outcome_of(store, models, settings, mode, question)
        response = outcome.response
        yield Answer(question, outcome.pages[:_DEPTH], response.confidence, response.low_confidence, response.ms)


def outcome_of(store: Store, models: Models, settings: Settings, mode: Mode, question: Question) -> Outcome:
    """With no deadlines, so that a run is repeatable. A failed stage is an error, as the figures would mislead."""
    no_deadlines = replace(settings, leg_timeout_ms=0, rerank_deadline_ms=0)
    outcome = search(
        store, models, lambda _: no_deadlines, Request(question.text, _SIZE, mode=mode, groups=ALL).checked()
    )
    for stage in outcome.response.stages:
        if stage.name in outcome.response.degraded:
            raise SearchFailed(f"The {stage.name} stage failed: {stage.detail}")
    return outcome


def _configured(name: str, settings: Settings) -> tuple[Mode, Settings]:
    if name not in _ABLATIONS:
        return "hybrid", settings.with_preset(None if name == DEFAULT else name)
    mode, rerank = _ABLATIONS[name]
    return mode, replace(settings, rerank=rerank)
