"""Applies the file of questions. The memory has a short digest of each question that it gave, by page."""

import hashlib
from collections.abc import Iterable

from twofold.config.file import ConfigFile
from twofold.config.memory import recall, remember
from twofold.ingest.chunking.questions import question_key
from twofold.ingest.questions.files import Given
from twofold.ingest.questions.listing import given_questions
from twofold.ingest.questions.teaching import Teacher
from twofold.records import ALL, Change, PageQuestion
from twofold.stores.protocol import Store
from twofold.text.folding import composed


class QuestionsPlan:
    def __init__(self, store: Store, file: ConfigFile) -> None:
        self._store, self._file = store, file
        self._earlier: dict[str, list[str]] = (recall(store, "questions") or {}).get("pages", {})
        self._declared = {
            page: sorted({_digest(text) for texts in by_giver.values() for text in texts})
            for page, by_giver in file.questions.items()
        }
        self._to_import: Given = {}
        self._to_delete: dict[str, list[str]] = {}
        self.changes: list[Change] = []
        if self._earlier or self._declared:
            stored = list(given_questions(store))
            self._plan_additions(stored)
            self._plan_deletions(stored)

    def has_work(self) -> bool:
        return bool(self._to_import or self._to_delete)

    def teach(self, teacher: Teacher) -> list[str]:
        """Returns the pages that the file names, and that do not exist."""
        for page, texts in self._to_delete.items():
            teacher.delete(page, texts, ALL)
        unknown = teacher.take(self._to_import, replace_taught=False).unknown
        self.changes = [change for change in self.changes if change.action != "add" or change.name not in unknown]
        return unknown

    def remember(self) -> None:
        path = self._file.questions_file
        remember(self._store, "questions", path and {"file": str(path), "pages": self._declared})

    def _plan_additions(self, stored: Iterable[PageQuestion]) -> None:
        present = set()
        taught_by_hand = {}
        for given in stored:
            page, digest = composed(given.page), _digest(given.question)
            present.add((page, given.by, digest))
            is_the_files = digest in self._earlier.get(page, ()) or digest in self._declared.get(page, ())
            if given.by == "person" and not is_the_files:
                taught_by_hand[digest] = given.page
        for page, by_giver in self._file.questions.items():
            count = 0
            for by, texts in by_giver.items():
                new = [text for text in texts if (page, by, _digest(text)) not in present]
                # Teaching a question takes it from its other page, which would undo a correction that was made by hand.
                moved = [text for text in new if by == "person" and _digest(text) in taught_by_hand]
                for text in moved:
                    reason = f"“{text}” was taught to {taught_by_hand[_digest(text)]} by hand, and stays there"
                    self.changes.append(Change("keep", "questions", page, reason))
                if len(new) > len(moved):
                    count += len(new) - len(moved)
                    self._to_import.setdefault(page, {})[by] = [text for text in texts if text not in moved]
            if count:
                self.changes.append(Change("add", "questions", page, str(count)))
        # An import takes a question from each page that it does not name with that question.
        if any("person" in by_giver for by_giver in self._to_import.values()):
            for page, by_giver in self._file.questions.items():
                if kept := [text for text in by_giver.get("person", ()) if (page, "person", _digest(text)) in present]:
                    self._to_import.setdefault(page, {}).setdefault("person", kept)

    def _plan_deletions(self, stored: Iterable[PageQuestion]) -> None:
        for given in stored:
            page, digest = composed(given.page), _digest(given.question)
            if digest in self._earlier.get(page, ()) and digest not in self._declared.get(page, ()):
                self._to_delete.setdefault(given.page, []).append(given.question)
        self.changes += [
            Change("remove", "questions", page, str(len(texts))) for page, texts in self._to_delete.items()
        ]


def _digest(question: str) -> str:
    return hashlib.sha256(question_key(question).encode()).hexdigest()[:12]
