"""An answer as it is written: pieces of text, and last the `Answer`."""

import logging
import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from twofold.ask.citations import has_citation
from twofold.ask.reply import ReplyReader
from twofold.errors import ModelError
from twofold.records import Answer, Context
from twofold.settings import Settings
from twofold.streams import AnswerPieces

if TYPE_CHECKING:
    from twofold.models.remote.chat import ChatModel, Messages

# How long the model may stay silent, unless its name has a `timeout`. The whole reply may take a few times as long.
_SILENCE_SECONDS = 30
_SILENCES_IN_A_REPLY = 4
# In characters. A model that writes more is repeating itself.
_LONGEST_REPLY = 12_000

_log = logging.getLogger("twofold")


class ModelCall(NamedTuple):
    """What to ask of which model. `context` has the passages that the messages hold."""

    model: "ChatModel"
    messages: "Messages"
    context: Context
    settings: Settings


class AnswerStream(AnswerPieces):
    """Made by `ask_stream`. `calls_model` says whether reading it calls the model, and `call` has what is then sent."""

    def __init__(
        self, call: ModelCall | None, without_model: Callable[[], Answer], on_answer: Callable[[Answer], None]
    ) -> None:
        self.calls_model = call is not None
        self.call, self._without_model, self._on_answer = call, without_model, on_answer
        self._has_shown_text = False
        if call:
            self._timeout = call.model.address.number("timeout", _SILENCE_SECONDS)
            self._reply = call.model.stream(call.messages, is_reply=has_citation, timeout=self._timeout)
        super().__init__(self._produce(), self._reply.close if call else lambda: None)

    def _produce(self) -> Generator[str | Answer, None, None]:
        try:
            answer = (yield from self._written(self.call)) if self.call else self._without_model()
        except ModelError as error:
            if self._is_closed:
                return
            _log.warning("The chat model failed, so the answer is made without it. %s", error)
            answer = self._without_model()
            answer = replace(answer, degraded=[*answer.degraded, "chat"])
        if self._is_closed:
            return
        self._on_answer(answer)
        if not self._has_shown_text:
            yield answer.text
        yield answer

    def _written(self, call: ModelCall) -> Generator[str, None, Answer]:
        reader = ReplyReader(call.context)
        for piece in self._within_limits():
            yield from self._shown(reader.feed(piece))
        yield from self._shown(reader.finish())
        if reader.lacks_citation and not self._is_closed:
            _log.warning("The chat model's reply cites no passage, so it is not shown.")
        return reader.answer(call.settings)

    def _shown(self, text: str) -> Iterator[str]:
        if text and not self._is_closed:
            self._has_shown_text = True
            yield text

    def _within_limits(self) -> Iterator[str]:
        """The reply's pieces. A timer ends the call, since a model that only reasons is busy but yields nothing."""
        seconds, length, is_late = self._timeout * _SILENCES_IN_A_REPLY, 0, threading.Event()
        reply = self._reply

        def give_up() -> None:
            is_late.set()
            reply.close()

        timer = threading.Timer(seconds, give_up)
        timer.daemon = True
        timer.start()
        try:
            for piece in reply:
                length += len(piece)
                if length > _LONGEST_REPLY:
                    raise ModelError(f"Its reply was longer than {_LONGEST_REPLY:,} characters.")
                yield piece
        finally:
            timer.cancel()
            reply.close()
        if is_late.is_set():
            raise ModelError(f"Its reply took longer than {seconds:g} s.")
