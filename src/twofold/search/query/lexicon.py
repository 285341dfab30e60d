"""What a query rewrite may know: the knowledge base's settings and names, and the words of the pages in scope."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from twofold.records import Generation
from twofold.search.answers import Answers
from twofold.settings import Settings
from twofold.stores.questions import Completions, Frequencies, Legs, Matches, Occurs, Retrieved, SimilarForms
from twofold.stores.values import Found, KeywordQuery, Leg, Passage, PhraseQuery

ANYWHERE = ("text", "title", "section")
NOTHING_RETRIEVED = Retrieved(Leg(), Leg())


def anywhere(term: str) -> PhraseQuery:
    return PhraseQuery(ANYWHERE, (term,))


def as_form(form: str) -> PhraseQuery:
    return PhraseQuery(("forms",), (form,))


class Lexicon(NamedTuple):
    """Until the store has answered a question, it gives the usual answer. `Answers` explains how that works."""

    answers: Answers
    settings: Settings
    generation: Generation
    site_names: Collection[str] = ()
    stray_languages: Collection[str] = ()  # Those that only a few pages are written in.
    largest_family: int = 1  # As in `Search`.

    def occurring(self, phrases: Iterable[PhraseQuery], *, usually: bool) -> list[PhraseQuery]:
        """The phrases that some visible chunk contains. `usually` is whether such a phrase is expected to occur."""
        questions = [Occurs(phrase) for phrase in phrases]
        answers = self.answers.guess(questions, usually)
        return [question.phrase for question, occurs in zip(questions, answers, strict=True) if occurs]

    def occurs(self, phrase: PhraseQuery, *, usually: bool) -> bool:
        return self.answers.guess([Occurs(phrase)], usually)[0]

    def known_terms(self, terms: Iterable[str], *, usually: bool) -> set[str]:
        return {phrase.terms[0] for phrase in self.occurring(map(anywhere, terms), usually=usually)}

    def known_forms(self, forms: Iterable[str], *, usually: bool) -> set[str]:
        return {phrase.terms[0] for phrase in self.occurring(map(as_form, forms), usually=usually)}

    def frequencies(self, terms: Sequence[str]) -> tuple[int, list[int]]:
        """The number of chunks, and each term's document frequency."""
        return self.answers.frequencies(terms)

    def matches(self, phrase: PhraseQuery, pages: int, titles: int = 0) -> list[Found]:
        return self.answers.get(Matches(phrase, pages, titles), [])

    def similar_forms(self, word: str, edits: int) -> list[str]:
        return self.answers.get(SimilarForms(word, edits), []) or []

    def completions(self, start: str) -> list[str]:
        return self.answers.get(Completions(start), []) or []

    def best_passages(self, keyword: KeywordQuery, count: int) -> list[tuple[Found, Passage]]:
        """The best chunks by BM25, with their text."""
        question = Legs(keyword, None, count, self.settings.leg_timeout_seconds, with_passages=count)
        found = self.answers.get(question, NOTHING_RETRIEVED).bm25.found
        passages = self.answers.passages([chunk.key for chunk in found])
        return [(chunk, passages[chunk.key]) for chunk in found if chunk.key in passages]

    def prefetch_frequencies(self, terms: Iterable[str]) -> None:
        if self.answers.is_batching:
            self.answers.prefetch([Frequencies(tuple(terms))])

    def prefetch_similar_forms(self, word: str, edits: int, unless: PhraseQuery) -> None:
        """Ask before it is known whether the word is a typo. The store does the work only if `unless` is absent."""
        self.answers.prefetch(SimilarForms(word, count, unless) for count in range(1, edits + 1))

    def prefetch_completions(self, start: str, unless: PhraseQuery) -> None:
        self.answers.prefetch([Completions(start, unless)])
