"""Separates a chat model's reply from the reasoning that some servers leave in the same text."""

import re
from collections.abc import Callable

_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think")
# Each mark that opens reasoning, with the mark that closes it.
_MARKS = {f"<{name}>": f"</{name}>" for name in _NAMES} | {
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_ALL_MARKS = (*_MARKS, *_MARKS.values())
# A mark after a backtick is code that the reply quotes.
_MARK = re.compile(f"(?<!`)(?:{'|'.join(map(re.escape, _ALL_MARKS))})")
_STARTS_OF_MARKS = {mark[:length] for mark in _ALL_MARKS for length in range(1, len(mark))}
_LONGEST_MARK = max(map(len, _ALL_MARKS))
_USUAL_START_OF_REASONING = re.compile(
    r"\s*(okay|ok,|alright|hmm|the user|we need|we are|i need|let me|let's|first, |thinking|嗯|好的|首先)",
    re.IGNORECASE,
)


class ReasoningWasShown(Exception):
    """A closing mark came after some of the text before it had been given out as the reply."""


class ReplyFilter:
    """Takes one reply's text piece by piece, and gives back what is not reasoning.

    Some chat templates put the opening mark in the prompt, so that the reasoning starts unmarked and only its end
    shows what it was. Text at the start is therefore held back until a closing mark discards it, the reply ends, or
    `is_reply` accepts it. `is_reply` is not asked if `expects_unmarked`, or if the text starts as reasoning does.
    """

    def __init__(self, is_reply: Callable[[str], bool] | None, expects_unmarked: bool) -> None:
        self.found_unmarked = False
        self._is_reply, self._expects_unmarked = is_reply, expects_unmarked
        self._has_reasoned = self._has_started = False
        self._awaited_mark = ""
        self._unread = ""  # It may be the start of a mark.
        self._last_read = ""
        self._held = ""

    def note_separate_reasoning(self) -> None:
        """The server gave reasoning in a field of its own, so the text is the reply."""
        self._has_reasoned = True

    def feed(self, piece: str) -> str:
        text, position = self._last_read + self._unread + piece, len(self._last_read)
        for mark in _MARK.finditer(text, position):
            self._take_text(text[position : mark.start()])
            self._take_mark(mark[0])
            position = mark.end()
        possible_starts = range(max(position, len(text) - _LONGEST_MARK), len(text))
        end = next((start for start in possible_starts if text[start:] in _STARTS_OF_MARKS), len(text))
        self._take_text(text[position:end])
        self._last_read, self._unread = text[:end][-1:], text[end:]
        if self._has_started or self._has_reasoned:
            return self._release()
        if self._held and self._is_reply and not self._may_be_reasoning() and self._is_reply(self._held):
            return self._release()
        return ""

    def finish(self, is_cut: bool) -> str:
        """What was still held. A text that ran out of tokens may be reasoning that never got its closing mark."""
        self._take_text(self._unread)
        if is_cut and not (self._has_started or self._has_reasoned) and self._may_be_reasoning():
            return ""
        return self._release()

    def _may_be_reasoning(self) -> bool:
        return self._expects_unmarked or _USUAL_START_OF_REASONING.match(self._held) is not None

    def _take_text(self, text: str) -> None:
        if not self._awaited_mark:
            self._held += text

    def _take_mark(self, mark: str) -> None:
        if self._awaited_mark:
            if mark == self._awaited_mark:
                self._awaited_mark, self._has_reasoned = "", True
        elif mark in _MARKS:
            self._awaited_mark = _MARKS[mark]
        elif not self._has_reasoned:
            self.found_unmarked = self._has_reasoned = True
            self._held = ""
            if self._has_started:
                raise ReasoningWasShown

    def _release(self) -> str:
        text, self._held = self._held if self._has_started else self._held.lstrip(), ""
        self._has_started |= bool(text)
        return text
