"""The results of an evaluation: summaries, the worst questions, and TREC runs."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from twofold.evaluate.datasets import Question
from twofold.evaluate.metrics import NDCG, auc, measure, p_value

DEFAULT = "default"
_WORST = 5


@dataclass(frozen=True)
class Answer:
    question: Question
    pages: list[str]
    confidence: float
    low_confidence: bool
    ms: float

    @property
    def scores(self) -> dict[str, float]:
        return measure(self.pages, self.question.grades)


@dataclass(frozen=True)
class Evaluation:
    runs: dict[str, list[Answer]]

    def to_dict(self) -> dict[str, dict[str, Any]]:
        return {name: self._summary(name) for name in self.runs}

    def ndcg(self, name: str) -> list[float]:
        return [answer.scores[NDCG] for answer in _labelled(self.runs[name])]

    def write_trec(self, folder: Path) -> None:
        """A run for each configuration, and the labels. Scores fall with rank, so that no tool reorders ties."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, answers in self.runs.items():
            lines = (
                f"{_field(answer.question.id)} Q0 {_field(page)} {rank} {len(answer.pages) + 1 - rank} {name}\n"
                for answer in _labelled(answers)
                for rank, page in enumerate(answer.pages, 1)
            )
            (folder / f"{name}.run").write_text("".join(lines), encoding="utf-8")
        questions = (answer.question for answer in next(iter(self.runs.values())))
        labels = (
            f"{_field(one.id)} 0 {_field(page)} {grade}\n" for one in questions for page, grade in one.grades.items()
        )
        (folder / "qrels").write_text("".join(labels), encoding="utf-8")

    def _summary(self, name: str) -> dict[str, Any]:
        answers = _labelled(self.runs[name])
        scores = [answer.scores for answer in answers]
        summary: dict[str, Any] = {key: statistics.fmean(score[key] for score in scores) for key in scores[0]}
        median, slow = np.percentile([answer.ms for answer in answers], [50, 95]).round(2).tolist()
        summary |= {"p50_ms": median, "p95_ms": slow, "questions": len(answers), "flagged": _flagged(answers)}
        if name != DEFAULT and DEFAULT in self.runs:
            summary["p_value"] = p_value(self.ndcg(name), self.ndcg(DEFAULT))
        if unanswerable := [answer for answer in self.runs[name] if not answer.question.grades]:
            summary["unanswerable"] = {
                "questions": len(unanswerable),
                "flagged": _flagged(unanswerable),
                "auc": auc([one.confidence for one in answers], [one.confidence for one in unanswerable]),
            }
        worst = sorted(zip(scores, answers, strict=True), key=lambda pair: (pair[0][NDCG], pair[0]["mrr"]))[:_WORST]
        summary["worst"] = [
            {
                "question": one.question.text,
                NDCG: score[NDCG],
                "wanted": list(one.question.grades),
                "got": one.pages[:3],
            }
            for score, one in worst
            if score[NDCG] < 1
        ]
        return summary


def _labelled(answers: Sequence[Answer]) -> list[Answer]:
    return [answer for answer in answers if answer.question.grades]


def _flagged(answers: Sequence[Answer]) -> float:
    return statistics.fmean(answer.low_confidence for answer in answers)


def _field(text: str) -> str:
    """TREC files split on white space, so it is percent-encoded."""
    return re.sub(r"\s", lambda space: quote(space[0]), text)
