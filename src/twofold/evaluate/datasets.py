"""Labelled questions, and data sets in the BEIR layout."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from twofold.errors import InvalidInput
from twofold.records import Page
from twofold.text.decoding import decode

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    """`grades` has the relevance of each right page. A question with none should get no confident answer."""

    id: str
    text: str
    grades: Mapping[str, int]


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from error
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}.") from error


def read_corpus(folder: Path) -> list[Page]:
    def page(line: str) -> Page:
        row = json.loads(line)
        return Page(str(row["_id"]), row["text"], row.get("title") or "")

    return list(_rows(folder, "corpus.jsonl", page))


def read_questions(folder: Path, split: str = "test") -> list[Question]:
    """The questions that have a relevant page in the split."""

    def label(line: str) -> tuple[str, str, int] | None:
        question, page, grade, *_ = (cell.strip() for cell in line.split("\t"))
        return None if grade.lower() == "score" else (question, page, int(grade))

    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for question, page, grade in filter(None, _rows(folder, f"qrels/{split}.tsv", label)):
        if grade > 0:
            grades[question][page] = grade
    name = f"queries.{split}.jsonl" if (folder / f"queries.{split}.jsonl").is_file() else "queries.jsonl"
    questions = [Question(key, text, grades[key]) for key, text in _rows(folder, name, _query) if key in grades]
    if not questions:
        raise InvalidInput(
            f"No question in {folder / name} has a label in qrels/{split}.tsv. Check that the ids agree."
        )
    return questions


def read_unanswerable(path: Path) -> list[Question]:
    """Every question of a JSON Lines file, as one that the knowledge base cannot answer."""
    return [Question(f"unanswerable-{key}", text, {}) for key, text in _rows(path.parent, path.name, _query)]


def _query(line: str) -> tuple[str, str]:
    row: dict[str, Any] = json.loads(line)
    if not row["text"].strip():
        raise ValueError("the question is empty")
    return str(row["_id"]), row["text"]


def _rows(folder: Path, name: str, parse: Callable[[str], T]) -> Iterator[T]:
    if not (folder / name).is_file():
        raise InvalidInput(
            f"{folder} has no {name}. A BEIR folder holds corpus.jsonl, queries.jsonl and qrels/test.tsv."
        )
    for number, line in enumerate(read_text(folder / name).split("\n"), 1):
        try:
            if line.strip():
                yield parse(line)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InvalidInput(f"Line {number} of {folder / name} is not in the BEIR layout: {cause}.") from error
