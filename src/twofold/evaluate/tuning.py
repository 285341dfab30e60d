"""Fits weights and picks settings on a team's own labels, and checks them on questions that took no part in that."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from twofold.errors import InvalidInput
from twofold.evaluate.datasets import Question
from twofold.evaluate.fitting import example_of, fit
from twofold.evaluate.metrics import NDCG, p_value
from twofold.evaluate.running import answer_all, check_ready
from twofold.models import Embedder, Reranker
from twofold.models.registry import Models
from twofold.records import Generation, Progress
from twofold.settings import Settings
from twofold.stores.protocol import Store

_FEWEST_QUESTIONS = 20
_FOLDS = 5
# Two-sided, so a gain that is only luck is kept one time in twenty.
_SIGNIFICANT = 0.1


@dataclass(frozen=True)
class Tuning:
    """`held_out` is the nDCG@10 of each fold under the settings that the other folds chose."""

    changes: dict[str, Any]
    current: float
    held_out: float
    p_value: float
    wins: bool
    questions: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def tune(
    store: Store, models: Models, settings: Settings, questions: Sequence[Question], progress: Progress | None
) -> Tuning:
    questions = [question for question in questions if question.grades]
    if len(questions) < _FEWEST_QUESTIONS:
        raise InvalidInput(f"Tuning needs at least {_FEWEST_QUESTIONS} labelled questions, not {len(questions)}.")
    check_ready(store, questions)
    models, trials = CachedModels(models), _trials(settings)
    rows = []
    for changes in trials:
        answers = answer_all(store, models, settings.changed(changes), "hybrid", questions)
        rows.append([answer.scores[NDCG] for answer in answers])
        if progress:
            progress("Trying settings", len(rows), len(trials))
    weights, scores = _fitted(store, models, settings, questions, progress)
    best, held_out = cross_validate([*rows, scores])
    changes = _differing([*trials, weights][best], settings)
    p = p_value(held_out, rows[0])
    current, tuned = float(np.mean(rows[0])), float(np.mean(held_out))
    return Tuning(changes, current, tuned, p, tuned > current and p < _SIGNIFICANT, len(questions))


def cross_validate(rows: Sequence[Sequence[float]]) -> tuple[int, list[float]]:
    """From each trial's score on each question: the best trial, and each question's score when held out."""
    scores = np.array(rows)
    held_out = np.zeros(scores.shape[1])
    for fold in _folds(scores.shape[1]):
        held_out[fold] = scores[np.delete(scores, fold, axis=1).mean(axis=1).argmax(), fold]
    return int(scores.mean(axis=1).argmax()), held_out.tolist()


def _folds(questions: int) -> list[NDArray[np.int64]]:
    return np.array_split(np.random.default_rng(0).permutation(questions), _FOLDS)


def _fitted(
    store: Store, models: Models, settings: Settings, questions: Sequence[Question], progress: Progress | None
) -> tuple[dict[str, Any], list[float]]:
    """The weights fitted to all the questions, and each question's score under those fitted to the other folds."""
    examples = [example_of(store, models, settings, question) for question in questions]
    second_pass = {"rerank": "light"} if settings.rerank == "off" else {}
    scores = np.zeros(len(questions))
    for done, fold in enumerate(_folds(len(questions)), 1):
        weights = fit([examples[at] for at in np.delete(np.arange(len(questions)), fold)], settings) | second_pass
        answers = answer_all(store, models, settings.changed(weights), "hybrid", [questions[at] for at in fold])
        scores[fold] = [answer.scores[NDCG] for answer in answers]
        if progress:
            progress("Fitting weights", done, _FOLDS)
    return fit(examples, settings) | second_pass, scores.tolist()


def _differing(changes: dict[str, Any], settings: Settings) -> dict[str, Any]:
    return {name: value for name, value in changes.items() if getattr(settings, name) != value}


def _trials(settings: Settings) -> list[dict[str, Any]]:
    """The first changes nothing, and wins ties. They are few, since every trial is a chance to fit noise."""
    light = [{"rerank": "light", "boost_title": title} for title in (0.0, 1.0, 2.5)]
    full = [{"rerank": "full", "rerank_weight": weight} for weight in (0.03, 0.1)]
    return [{}, *light, {"rerank": "off"}, *full]


class _Embedder:
    def __init__(self, inner: Embedder) -> None:
        self._inner, self.embed_query = inner, cache(inner.embed_query)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class _Reranker:
    def __init__(self, inner: Reranker) -> None:
        self._inner, self.name, self.load = inner, inner.name, inner.load
        self._logits: dict[tuple[str, str], float] = {}

    def score(self, query: str, passages: Sequence[str], seconds: float | None) -> list[float]:
        new = [passage for passage in passages if (query, passage) not in self._logits]
        logits = self._inner.score(query, new, None) if new else []
        self._logits |= {(query, passage): logit for passage, logit in zip(new, logits, strict=True)}
        return [self._logits[query, passage] for passage in passages]


class CachedModels(Models):
    def __init__(self, models: Models) -> None:
        super().__init__(models.given_embedder, models.given_reranker)
        self._cached_embedder = cache(lambda generation: _Embedder(models.embedder_of(generation)))
        self._cached_reranker = cache(lambda *choice: (inner := models.reranker(*choice)) and _Reranker(inner))

    def embedder_of(self, generation: Generation) -> Embedder:
        return cast(Embedder, self._cached_embedder(generation))

    def reranker(self, configured: str, language: str, device: str) -> Reranker | None:
        return self._cached_reranker(configured, language, device)
