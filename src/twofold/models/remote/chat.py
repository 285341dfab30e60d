"""The one client for OpenAI-compatible chat servers. It gives a reply, whole or streamed, without the reasoning."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from time import monotonic
from typing import Any, NamedTuple

from twofold.errors import ModelError
from twofold.models.remote.address import Role, parse
from twofold.models.remote.breaker import Breaker, Unavailable
from twofold.models.remote.client import Client
from twofold.models.remote.hangup import Hangup, HungUp
from twofold.models.remote.reasoning import ReasoningWasShown, ReplyFilter
from twofold.streams import Stream

# Each has a `role` and a `content`, as OpenAI's protocol has them.
Messages = Sequence[Mapping[str, str]]

_PATH = "/chat/completions"
_PAUSE_SECONDS = 60


class NoReply(ModelError):
    """The server works, but the model said nothing or declined to reply."""


class Reply(NamedTuple):
    """`is_cut` says that the model ran out of tokens before it was done."""

    text: str
    is_cut: bool


class _Part(NamedTuple):
    """A whole reply or one event of a stream. `finish_reason` is empty until the model is done."""

    text: str = ""
    has_reasoning: bool = False
    is_refusal: bool = False
    finish_reason: str = ""


class ChatModel:
    """Safe to share between threads. Every failure is a `ModelError`, and `Unavailable` unless the input may be why."""

    def __init__(self, name: str, role: Role = "chat") -> None:
        self.name, self.address = name, parse(name, role)
        self._timeout = self.address.number("timeout", 120)
        self._client = Client(self.address, self._timeout, retries=3)
        self._health = Breaker()
        self._reasons_unmarked = False
        # Sent only if stated: reasoning models refuse both, and Mistral refuses the limit's other name.
        options, kinds = self.address.options, {"max_tokens": int, "temperature": float}
        self._sampling = {option: kind(options[option]) for option, kind in kinds.items() if option in options}

    def reply(self, messages: Messages, *, hangup: Hangup | None = None) -> Reply:
        part = self._client.ask(_PATH, self._body(messages), _whole_reply, hangup=hangup)
        text = "".join(self._without_reasoning([part], None))
        return Reply(text.strip(), part.finish_reason == "length")

    def reply_in_bulk(self, messages: Messages, harmless: Messages, hangup: Hangup | None = None) -> Reply:
        """`reply`, for a job of many requests. After a failure, the model is asked the `harmless` messages.

        A model that fails on those too would fail on every request, each at a price. It is then `Unavailable`, and is
        left alone for a minute.
        """
        self._health.admit(0)
        try:
            return self.reply(messages, hangup=hangup)
        except (Unavailable, HungUp):
            raise
        except ModelError:
            self._require_health(harmless, hangup)
            raise

    def stream(
        self, messages: Messages, *, is_reply: Callable[[str], bool], timeout: float | None = None
    ) -> Stream[str]:
        """The reply in pieces. The request is sent when the first piece is asked for, and is never sent again.

        The start of the text is held back until `is_reply` accepts it, as `ReplyFilter` explains. `timeout` is the
        longest that the model may stay silent, in seconds.
        """
        hangup = Hangup()
        parts = self._streamed_parts(self._body(messages) | {"stream": True}, timeout or self._timeout, hangup)

        def pieces() -> Generator[str, None, None]:
            with closing(parts):
                yield from self._without_reasoning(parts, is_reply)

        return Stream(pieces(), hangup.hang_up)

    def _body(self, messages: Messages) -> dict[str, Any]:
        return {"model": self.address.model, "messages": list(map(dict, messages)), **self._sampling}

    def _require_health(self, harmless: Messages, hangup: Hangup | None) -> None:
        try:
            self.reply(harmless, hangup=hangup)
        except HungUp:
            raise
        except ModelError as error:
            self._health.failed(str(error), _PAUSE_SECONDS)
            raise Unavailable(str(error)) from None

    def _streamed_parts(self, body: dict[str, Any], timeout: float, hangup: Hangup) -> Generator[_Part, None, None]:
        server = self._client.server
        deadline, other_lines = monotonic() + timeout, []
        with closing(self._client.lines(_PATH, body, timeout, hangup)) as lines:
            for line in lines:
                field, _, value = line.partition(b":")
                if field == b"data" and value.strip() == b"[DONE]":
                    return
                if field == b"data" and value.strip():
                    part = self._client.parsed(value, _event, body)
                    yield part
                    if part.finish_reason:
                        return
                    if part.text or part.has_reasoning:
                        deadline = monotonic() + timeout
                elif field not in (b"", b"data", b"event", b"id", b"retry"):
                    other_lines.append(line)
                if monotonic() > deadline:  # A gateway may keep the connection alive for a model that hangs.
                    raise Unavailable(f"{server} sent no text for {timeout:g} s.")
        if not (whole := b"".join(other_lines).lstrip()).startswith(b"{"):
            raise ModelError(f"{server} ended its stream before the reply was complete.")
        yield self._client.parsed(whole, _whole_reply, body)  # This server does not stream.

    def _without_reasoning(self, parts: Iterable[_Part], is_reply: Callable[[str], bool] | None) -> Iterator[str]:
        server, reply = self._client.server, ReplyFilter(is_reply, self._reasons_unmarked)
        is_empty, is_cut = True, False
        try:
            for part in parts:
                if part.is_refusal:
                    raise NoReply(f"{server} declined to reply.")
                if part.has_reasoning:
                    reply.note_separate_reasoning()
                is_cut = part.finish_reason == "length"
                if text := reply.feed(part.text):
                    is_empty = False
                    yield self._client.redacted_reply(text)
        except ReasoningWasShown:
            raise ModelError(
                f"{server} sent its reasoning as if it were the reply. Turn on the server's reasoning parser."
            ) from None
        finally:
            self._reasons_unmarked |= reply.found_unmarked
        if text := reply.finish(is_cut):
            yield self._client.redacted_reply(text)
        elif is_empty:
            raise NoReply(f"{server} answers with nothing. A model that thinks first needs more tokens.")


def _whole_reply(reply: Any) -> _Part:
    _raise_reported_error(reply)
    return _part(reply["choices"][0], "message")


def _event(event: Any) -> _Part:
    """An event without choices carries only the usage, or the verdict of a content filter."""
    _raise_reported_error(event)
    return _part(event["choices"][0], "delta") if event.get("choices") else _Part()


def _raise_reported_error(reply: Any) -> None:
    """A server that has already answered 200 reports a failure in the body."""
    if error := reply.get("error"):
        raise ValueError(error.get("message", error) if isinstance(error, dict) else error)


def _part(choice: Any, field: str) -> _Part:
    message, finish_reason = choice.get(field) or {}, choice.get("finish_reason") or ""
    if finish_reason == "error":
        raise ValueError("the model failed before it was done")
    content = message.get("content") or ""
    # Mistral's content is a list of parts, of which some are the thinking.
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    kinds = {block["type"] for block in blocks}
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    return _Part(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        has_reasoning=bool(reasoning or kinds & {"thinking", "reasoning"}),
        is_refusal=bool(message.get("refusal")) or "refusal" in kinds or finish_reason == "content_filter",
        finish_reason=finish_reason,
    )
