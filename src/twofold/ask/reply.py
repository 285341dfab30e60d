"""Turns a model's reply into an answer. A reply that cites no passage that it was given is no answer."""

import re
from dataclasses import replace

from twofold.ask.addresses import KnownAddresses
from twofold.ask.citations import Numbering
from twofold.ask.inline import InlineCleaner
from twofold.ask.markdown import MarkdownCleaner
from twofold.ask.prompt import DECLINE
from twofold.records import Answer, Context
from twofold.settings import Settings

_LETTER = re.compile(r"[^\W\d_]")


class ReplyReader:
    """Takes a reply piece by piece, and gives back the text to show. That starts at the first valid citation."""

    def __init__(self, context: Context) -> None:
        self._context, self._numbering = context, Numbering(context.passages)
        self._cleaner = MarkdownCleaner(InlineCleaner(self._numbering, KnownAddresses(context.passages)))
        self._shown = self._held = ""

    def feed(self, piece: str) -> str:
        # A character at a time, so that the decision to start does not depend on where a piece ends.
        return "".join(self._release(self._cleaner.feed(character)) for character in piece)

    def finish(self) -> str:
        return self._release(self._cleaner.finish())

    def answer(self, settings: Settings) -> Answer:
        """Call it after `finish`."""
        if not self._shown:
            return no_answer(self._context, settings)
        return Answer(self._context.query, self._shown, True, self._numbering.cited, self._context.degraded, False)

    @property
    def lacks_citation(self) -> bool:
        """Whether the finished reply is kept back although the model did not say that it declines."""
        return not self._shown and DECLINE not in self._held

    def _release(self, text: str) -> str:
        """Spaces at the end are held back until more text follows."""
        self._held += text
        if not text or not (self._shown or self._is_an_answer()):
            return ""
        ready = self._held.rstrip()
        self._held = self._held[len(ready) :]
        if not self._shown:
            ready = ready.lstrip()
        self._shown += ready
        return ready

    def _is_an_answer(self) -> bool:
        return bool(self._numbering.cited and _LETTER.search(self._held)) and DECLINE not in self._held


def no_answer(context: Context, settings: Settings) -> Answer:
    return Answer(context.query, settings.no_answer_text, False, [], context.degraded, False)


def quotation(context: Context, settings: Settings) -> Answer:
    """The best passage as a block quote under a line that says what it is, or a no if the search has doubts."""
    if context.low_confidence or not context.passages:
        return no_answer(context, settings)
    best = replace(context.passages[0], number=1)
    # The page's own footnote numbers would read as citations, so the cleaner is given none that exist.
    cleaner = MarkdownCleaner(InlineCleaner(Numbering([]), KnownAddresses([best])))
    lines = (cleaner.feed(best.text) + cleaner.finish()).strip().split("\n")
    text = "\n".join(f"> {line}".rstrip() for line in lines)
    return Answer(context.query, f"{settings.quotation_text}\n\n{text}\n\n[1]", True, [best], context.degraded, True)
