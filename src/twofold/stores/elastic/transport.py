"""HTTP to a cluster: round-robin over its hosts, failover from those that are down, and backoff for a busy one.

Any request may be sent twice, so each must be safe to repeat.
"""

import itertools
import json
import os
import random
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import httpx

from twofold.errors import StoreError
from twofold.stores.elastic.address import Address
from twofold.stores.errors import CLOSED

Json = dict[str, Any]
# How long a busy or regrouping cluster is waited for, and how long one answer may take.
READ_PATIENCE, WRITE_PATIENCE = 5.0, 60.0
_ANSWER_SECONDS = 120.0
_CONNECT_SECONDS = 2.0
_HOST_DOWN_SECONDS = 15.0
_LONGEST_PAUSE = 2.0
_FEWEST_ATTEMPTS = 3
_LONGEST_REASON = 300


class Refused(StoreError):
    """The cluster's own error, for a request or for one of its items."""

    def __init__(self, address: Address, status: int, error: Any) -> None:
        self.status, self.reason = status, reason_of(error)
        self.kind = error.get("type", "") if isinstance(error, dict) else ""
        advice = {
            401: " Check the user and password, or the API key, in the store's address.",
            403: " Check the user's permissions.",
            413: " Split the page, or raise the cluster's http.max_content_length.",
            429: " The cluster is overloaded or short of disk. Run this again later.",
        }
        super().__init__(f"{address} answered {status}: {self.reason}.{advice.get(status, '')}")

    @property
    def is_transient(self) -> bool:
        return self.status == 429 or self.status >= 500


class Late(StoreError, TimeoutError):
    """No answer in time."""


# All the knowledge bases of a process at one address share a client, and so its connections.
_clients: "WeakKeyDictionary[Transport, httpx.Client]" = WeakKeyDictionary()
_sharing = threading.Lock()


class Transport:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._join()
        self._turns = itertools.count(random.randrange(len(address.hosts)))
        self._down_until: dict[str, float] = {}

    def close(self) -> None:
        with _sharing:
            client = _clients.pop(self, None)
            if client and client not in _clients.values():
                client.close()

    def send(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        *,
        patience: float = READ_PATIENCE,
        seconds: float = _ANSWER_SECONDS,
        may_repeat_if_late: bool = True,
        on_doubt: Callable[[], None] = lambda: None,
    ) -> Json:
        """A body of bytes is JSON lines. `on_doubt` is called for each attempt that failed, but may yet be applied."""
        kind = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        content = line(body) if isinstance(body, dict) else body

        def request(host: str) -> httpx.Response:
            url = _parsed_url(f"{'https' if self.address.is_tls else 'http'}://{host}/{path}")
            timeout = httpx.Timeout(seconds, connect=_CONNECT_SECONDS)
            return self._client.request(method, url, content=content, headers={"content-type": kind}, timeout=timeout)

        for _ in attempts(patience):
            response = self._from_any_host(request, seconds, may_repeat_if_late, on_doubt)
            try:
                answer = response.json()
            except ValueError:
                answer = None
            if not isinstance(answer, dict):
                error: Any = "that is no answer of a search engine" if response.is_success else response.reason_phrase
            elif response.is_success:
                return answer
            else:
                error = answer.get("error", response.reason_phrase)
            refused = Refused(self.address, response.status_code, error)
            if not refused.is_transient:
                break
            if refused.status != 429:
                on_doubt()
        raise refused

    def _from_any_host(
        self, request: Callable[[str], httpx.Response], seconds: float, repeat_late: bool, on_doubt: Callable[[], None]
    ) -> httpx.Response:
        if self not in _clients:
            raise StoreError(CLOSED)
        if self._process != os.getpid():  # A forked process must not share its parent's sockets.
            self._join()
        hosts, failures = self._hosts(), {}
        for host in hosts:
            try:
                return request(host)
            except (httpx.RequestError, httpx.InvalidURL) as error:
                self._down_until[host] = time.monotonic() + _HOST_DOWN_SECONDS
                if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    on_doubt()
                if isinstance(error, httpx.ReadTimeout) and not repeat_late:
                    raise Late(f"{self.address} gave no answer in {seconds:g} s.") from None
                # A kept connection may have been closed while idle, which says nothing about its host.
                if host not in failures and isinstance(error, httpx.RemoteProtocolError | httpx.ReadError):
                    hosts.append(host)
                failures[host] = str(error).rstrip(".") or type(error).__name__
        causes = "; ".join(f"{host}: {cause}" for host, cause in failures.items())
        advice = (
            "Give the file of its certificate authority with ?ca=, and use a host name that the certificate has."
            if "CERTIFICATE_VERIFY_FAILED" in causes
            else "Check its port, that it is running, and whether its scheme needs +https."
        )
        raise StoreError(f"Cannot reach {self.address} ({causes}). {advice}")

    def _hosts(self) -> list[str]:
        hosts, now = self.address.hosts, time.monotonic()
        first = next(self._turns) % len(hosts)
        return sorted(hosts[first:] + hosts[:first], key=lambda host: self._down_until.get(host, 0) > now)

    def _join(self) -> None:
        with _sharing:
            key = (os.getpid(), self.address)
            shared = (client for other, client in _clients.items() if (other._process, other.address) == key)
            self._client: httpx.Client = next(shared, None) or self._connect()
            self._process: int = os.getpid()
            _clients[self] = self._client

    def _connect(self) -> httpx.Client:
        user, password = self.address.login or ("", "")
        api_key = {"authorization": f"ApiKey {password}"} if password and not user else {}
        return httpx.Client(
            auth=(user, password) if user else None,
            verify=_tls(self.address),
            headers={"accept": "application/json", "accept-encoding": "identity", **api_key},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=64),
            trust_env=False,
        )


@lru_cache(32)
def _parsed_url(url: str) -> httpx.URL:
    """Parsing a search's long `filter_path` takes as long as sending the request."""
    return httpx.URL(url)


def attempts(seconds: float) -> Iterator[None]:
    """Yield once for each attempt, with exponential backoff: at least three times, and then until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.02
    for made in itertools.count(1):
        yield
        if made >= _FEWEST_ATTEMPTS and time.monotonic() >= deadline:
            return
        time.sleep(pause * random.uniform(0.5, 1.5))
        pause = min(2 * pause, _LONGEST_PAUSE)


def line(value: Json) -> bytes:
    # Half a surrogate pair becomes its JSON escape.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def reason_of(error: Any) -> str:
    if isinstance(error, dict):
        cause = (error.get("root_cause") or [error.get("caused_by") or error])[0]
        error = cause.get("reason") or error.get("reason") or cause.get("type")
    return " ".join(str(error).split())[:_LONGEST_REASON].rstrip(".")


def _tls(address: Address) -> ssl.SSLContext:
    if not address.is_tls:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used, and spares reading the system's authorities.
    try:
        return ssl.create_default_context(cafile=address.ca and Path(address.ca).expanduser())
    except (OSError, ValueError) as error:
        raise StoreError(f"Cannot read the certificate authority {address.ca}: {error}. Give a PEM file.") from None
