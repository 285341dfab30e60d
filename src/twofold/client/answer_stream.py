"""Reads the server-sent events of `POST /ask`."""

import json
import socket
from collections.abc import Generator
from contextlib import closing, suppress

import httpx

from twofold.client.encoding import parser
from twofold.errors import TwofoldError
from twofold.records import Answer
from twofold.streams import AnswerPieces


def answer_stream(reply: httpx.Response, url: str) -> AnswerPieces:
    def items() -> Generator[str | Answer, None, None]:
        with closing(reply):
            yield ""
            yield from _read(reply, url)

    def interrupt() -> None:
        connection = reply.extensions.get("network_stream")
        if connection and not reply.is_closed:
            with suppress(OSError):  # Unlike closing the socket, this wakes a thread that is reading.
                connection.get_extra_info("socket").shutdown(socket.SHUT_RDWR)

    started = items()
    next(started)  # From here on, closing the generator closes the reply, even if nothing was read.
    return AnswerPieces(started, interrupt)


def _read(reply: httpx.Response, url: str) -> Generator[str | Answer, None, None]:
    event, answer = "", None
    try:
        for line in reply.iter_lines():
            field, _, value = line.partition(": ")
            if field == "event":
                event = value
            elif field == "data" and event == "text":
                yield json.loads(value)["text"]
            elif field == "data" and event == "answer":
                answer = parser(Answer)(json.loads(value))
            elif field == "data" and event == "error":
                raise TwofoldError(json.loads(value)["detail"])
        if answer is None:
            raise ValueError("The stream has no answer.")
    except httpx.HTTPError as error:
        raise TwofoldError(f"The answer from {url} broke off ({type(error).__name__}).") from None
    except (ValueError, LookupError, TypeError):
        raise TwofoldError(f"The reply from {url} is no whole answer. Check the address.") from None
    yield answer
