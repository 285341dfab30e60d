"""The one HTTP client for model servers: timeouts, bounded retries, a circuit breaker, and no secret in any message."""

import json
import os
import random
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from time import monotonic, sleep
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx

from twofold.errors import ModelError
from twofold.models.remote.address import Address, key_variable, noun
from twofold.models.remote.breaker import Breaker, Unavailable
from twofold.models.remote.hangup import Hangup
from twofold.retry_after import retry_after
from twofold.wording import counted

T = TypeVar("T")

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60.0
_LONGEST_RETRY_AFTER = 300.0
_CONNECT_SECONDS = 5.0
_LARGEST_REPLY = 64 * 2**20
_SHORTEST_SECRET = 16
_QUOTED_CHARACTERS = 200
# llama-server answers 500 to an input that is too long.
_BAD_INPUT_STATUSES = (400, 413, 422, 500)


class _Transient(Exception):
    """A failure worth a retry. `wait` is the server's Retry-After."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Client:
    """Safe to share between threads. Every failure is a ModelError, and Unavailable unless the input may be why."""

    def __init__(self, address: Address, timeout: float, retries: int) -> None:
        self._url, self._timeout, self._retries = address.url, timeout, retries
        self.server = f"The {noun(address.role)} at {address.url}"
        self._variable = key_variable(address.role)
        self._breaker = Breaker()
        self._is_local = urlsplit(address.url).hostname in ("127.0.0.1", "localhost", "::1")

    def load(self) -> None:
        """Reads the certificates, which is slow. It opens no connection."""
        _connections(os.getpid(), self._is_local, True)

    def ask(self, path: str, body: object, read: Callable[[Any], T], *, hangup: Hangup | None = None) -> T:
        """POST the body, or GET without one. `read` parses the reply's JSON, and may raise on a malformed one."""
        with self._through_breaker(self._timeout):
            content = self._retrying(path, body, hangup)
        return self.parsed(content, read, body)

    def lines(self, path: str, body: object, timeout: float, hangup: Hangup) -> Generator[bytes, None, None]:
        """POST the body once, and yield the reply's lines as they come. `timeout` is the longest wait for any bytes."""
        with self._through_breaker(timeout), self._request(path, body, timeout, False, hangup) as reply:
            self._breaker.succeeded()  # A stream may last long, and other callers need not wait for its end.
            unfinished, deadline = b"", monotonic() + timeout
            for piece in self._pieces(reply):
                *lines, unfinished = re.split(rb"\r\n?|\n", unfinished + piece)
                yield from lines
                if lines:
                    deadline = monotonic() + timeout
                elif monotonic() > deadline:
                    raise httpx.ReadTimeout("")
            hangup.check()
            yield unfinished

    def parsed(self, content: bytes, read: Callable[[Any], T], body: object) -> T:
        """What `read` makes of the JSON that the server sent in reply to `body`."""
        try:
            return read(json.loads(content))
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            reason = self._quoted(_without_inputs(f"{type(error).__name__}: {error}", body))
            raise ModelError(f"{self.server} gave a reply that cannot be used ({reason}).") from None

    def redacted_reply(self, text: str) -> str:
        """Local servers are often given a word such as "none" or "ollama" as their key, and a reply may use it."""
        return self._redacted(text) if len(self._key()) >= _SHORTEST_SECRET else text

    def _redacted(self, text: str) -> str:
        if key := self._key():
            for form in (key, quote(key, safe=""), json.dumps(key)[1:-1], key.replace("/", r"\/")):
                text = text.replace(form, "[key]")
        return text

    def _key(self) -> str:
        return os.environ.get(self._variable, "").strip()

    def _quoted(self, text: str) -> str:
        return " ".join(self._redacted(text).split())[:_QUOTED_CHARACTERS]

    @contextmanager
    def _through_breaker(self, seconds: float) -> Iterator[None]:
        self._breaker.admit(seconds)
        try:
            yield
        except _Transient as failure:
            self._breaker.failed(str(failure), min(failure.wait, _LONGEST_RETRY_AFTER))
            raise Unavailable(str(failure)) from None
        except Unavailable as error:
            self._breaker.failed(str(error))
            raise
        except ModelError:
            self._breaker.succeeded()  # The server is up, and bad inputs must not open the breaker.
            raise
        self._breaker.succeeded()

    def _retrying(self, path: str, body: object, hangup: Hangup | None) -> bytes:
        for attempt in range(self._retries):
            try:
                return self._attempt(path, body, attempt == 0, hangup)
            except _Transient as failure:
                if failure.wait > _LONGEST_WAIT:
                    raise
                wait = hangup.check if hangup else sleep
                wait(failure.wait or _FIRST_WAIT * 2**attempt * random.uniform(1, 1.5))
        return self._attempt(path, body, False, hangup)

    def _attempt(self, path: str, body: object, is_first: bool, hangup: Hangup | None) -> bytes:
        with self._request(path, body, self._timeout, is_first, hangup) as reply:
            return self._content(reply, self._timeout)

    @contextmanager
    def _request(
        self, path: str, body: object, timeout: float, is_first: bool, hangup: Hangup | None
    ) -> Iterator[httpx.Response]:
        """Gives a successful reply, still to be read. A timeout or a 500 is worth a retry only if `is_first`."""
        key, reply = self._key(), None
        if not re.fullmatch(r"[!-~]*", key):
            raise Unavailable(f"{self._variable} holds a character that no key has.")
        try:
            with (
                hangup.watching() if hangup else nullcontext() as extensions,
                _connections(os.getpid(), self._is_local, hangup is None).stream(
                    "GET" if body is None else "POST",
                    self._url + path,
                    content=None if body is None else json.dumps(body),
                    headers={"content-type": "application/json"} | ({"authorization": f"Bearer {key}"} if key else {}),
                    timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
                    extensions=extensions,
                ) as reply,
            ):
                if not reply.is_success:
                    raise self._refusal(reply, self._content(reply, timeout), body, is_first)
                yield reply
        except httpx.TimeoutException:
            # A hung server would cost every retry the whole timeout again.
            late = f"{self.server} did not answer within {timeout:g} s."
            raise (_Transient(late) if is_first else Unavailable(late)) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            failure = "cannot be reached" if reply is None else "broke off its reply"
            raise _Transient(f"{self.server} {failure} ({self._quoted(str(error))}).") from None

    def _refusal(self, reply: httpx.Response, content: bytes, body: object, is_first: bool) -> Exception:
        status = reply.status_code
        if status in (401, 403):  # These replies tend to quote a part of the key.
            return Unavailable(f"{self.server} answered {status}. Check the key in {self._variable}.")
        quotation = self._quoted(_without_inputs(content.decode(errors="replace"), body))
        cause = f"{self.server} answered {status}: {quotation}"
        if status in _BAD_INPUT_STATUSES and not (status == 500 and is_first):
            return ModelError(cause)
        if status in (408, 429) or status >= 500:
            return _Transient(cause, retry_after(reply.headers) or 0)
        return Unavailable(f"{cause} Check the URL and the model's name.")

    def _content(self, reply: httpx.Response, timeout: float) -> bytes:
        content, deadline = bytearray(), monotonic() + timeout
        for piece in self._pieces(reply):
            content += piece
            if monotonic() > deadline:  # httpx times each read alone, so a trickle would never end.
                raise httpx.ReadTimeout("")
        return bytes(content)

    def _pieces(self, reply: httpx.Response) -> Iterator[bytes]:
        size = 0
        for piece in reply.iter_bytes():
            size += len(piece)
            if size > _LARGEST_REPLY:
                raise ModelError(f"{self.server} sent more than {_LARGEST_REPLY >> 20} MiB.")
            yield piece


def in_order(items: Any, field: str, count: int) -> list[Any]:
    """Each item's `field`, ordered by its `index`: servers may answer in any order. Gemini leaves out a 0."""
    if len(items) != count:
        raise ValueError(f"{counted(len(items), 'result')} for {counted(count, 'input')}")
    by_index = {item.get("index", at): item[field] for at, item in enumerate(items)}
    if by_index.keys() != set(range(count)):
        raise ValueError("the results' indexes do not match the inputs")
    return [by_index[index] for index in range(count)]


@cache
def _connections(process: int, is_local: bool, is_pooled: bool) -> httpx.Client:
    """A forked process must not share sockets, and a proxy cannot reach this machine's loopback.

    Unless `is_pooled`, each request opens a connection of its own, and none waits for another.
    """
    if is_pooled:
        return httpx.Client(trust_env=not is_local)
    return httpx.Client(trust_env=not is_local, limits=httpx.Limits(max_connections=None, max_keepalive_connections=0))


def _without_inputs(reply: str, body: object, is_input: bool = False) -> str:
    """Some servers quote what they refuse. That may be someone's question, and errors reach logs."""
    if isinstance(body, dict):
        for name, value in body.items():
            reply = _without_inputs(reply, value, name in ("input", "query", "data", "documents", "texts", "content"))
    elif isinstance(body, list):
        for value in body:
            reply = _without_inputs(reply, value, is_input)
    elif is_input and isinstance(body, str) and body.strip():
        for form in (body, json.dumps(body)[1:-1], json.dumps(body, ensure_ascii=False)[1:-1]):
            if form in reply:
                reply = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", "[input]", reply)
    return reply
