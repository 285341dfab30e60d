"""The calls that measure the quality of results on labelled questions, and tune the settings by them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twofold.kb.base import Base
from twofold.models.registry import Named
from twofold.records import Progress

if TYPE_CHECKING:
    from twofold.evaluate.datasets import Question
    from twofold.evaluate.report import Evaluation
    from twofold.evaluate.tuning import Tuning


class Evaluating(Base):
    def evaluate(
        self,
        questions: "Sequence[Question]",
        configurations: Sequence[str] = (),
        *,
        settings: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> "Evaluation":
        """Measure how well searches find the right pages, over all groups.

        Args:
            questions: Questions with their right pages, from `read_questions` or `identifier_questions`.
            configurations: The ways of searching to compare: `keyword`, `vector`, `rrf`, `light`, `full`, `default` or
                the name of a preset. By default it compares all that apply.
            settings: Settings to try for this run only, by name.
            progress: A function that is called with the name of a stage, the work done so far, and the total.

        Returns:
            The evaluation, whose `to_dict()` has the figures of each configuration.

        Raises:
            InvalidInput: No question has a right page, a configuration is unknown, or some pages are not embedded yet.
            SearchFailed: A stage of a search failed, which would make the figures misleading.
        """
        from twofold.evaluate.running import evaluate

        tried = self.settings.changed(settings or {})
        return evaluate(self._store, self._models, tried, questions, configurations, progress)

    def read_questions(self, path: Named) -> "list[Question]":
        """Read labelled questions for `evaluate` and `tune`.

        Args:
            path: A CSV file with the columns `question` and `page`. A page is named by its id, the end of its id, its
                URL or its title.

        Returns:
            The questions, each with its right pages.

        Raises:
            InvalidInput: The file cannot be read, or it names a page that is unknown or ambiguous.
        """
        from twofold.evaluate.labels import read_labels

        return read_labels(Path(path), self._store)

    def identifier_questions(self, most: int = 500) -> "list[Question]":
        """Make questions for `evaluate` from the identifiers in the pages, such as error codes. They need no labels.

        Args:
            most: The most identifiers to use. Each gives two questions.

        Returns:
            Questions that ask for each identifier, alone and in a sentence.

        Raises:
            InvalidInput: No page has an identifier of its own.
        """
        from twofold.evaluate.identifiers import identifier_questions

        return identifier_questions(self._store, self.settings, most)

    def tune(self, questions: "Sequence[Question]", *, keep: bool = True, progress: Progress | None = None) -> "Tuning":
        """Look for settings that rank your questions better, by cross-validation.

        Args:
            questions: Questions with their right pages, from `read_questions`.
            keep: Store the new settings if they win on held-out questions. With False, only report them.
            progress: A function that is called with the name of a stage, the work done so far, and the total.

        Returns:
            The `changes` to the settings, the nDCG@10 that is `current` and `held_out`, and whether the change `wins`.

        Raises:
            InvalidInput: There are too few labelled questions, or some pages are not embedded yet.
        """
        from twofold.evaluate.tuning import tune

        tuning = tune(self._store, self._models, self.settings, questions, progress)
        if keep and tuning.wins:
            self.configure(**tuning.changes)
        return tuning
