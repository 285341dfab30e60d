"""Reads a remote model's name: KIND:MODEL@URL, with any options after a `#`."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from twofold.errors import InvalidInput

Role = Literal["embedder", "reranker", "writer", "chat"]

_LOOKS_REMOTE = re.compile(r"(openai|triton|cohere|tei):|.*://", re.IGNORECASE | re.DOTALL)
_NAME = re.compile(r"(\w+):((?:(?!://)\S)+?)@(https?://[^#\s]+)(?:#(.*))?", re.DOTALL)
_EMBEDDING = ("window", "query_prompt", "passage_prompt", "dimensions", "revision", "batch", "timeout", "query_timeout")
_OPTIONS: dict[Role, dict[str, Collection[str]]] = {
    "embedder": {"openai": _EMBEDDING, "triton": (*_EMBEDDING, "output")},
    "reranker": {"cohere": ("scores", "batch", "timeout"), "tei": ("batch", "timeout")},
    "writer": {"openai": ("excerpt", "max_tokens", "temperature", "timeout")},
    "chat": {"openai": ("excerpt", "max_tokens", "temperature", "timeout", "parallel")},
}
_WHOLE_NUMBERS = ("window", "dimensions", "batch", "excerpt", "max_tokens", "parallel")
_NUMBERS = dict.fromkeys(_WHOLE_NUMBERS, int) | dict.fromkeys(("timeout", "query_timeout"), float)


@dataclass(frozen=True)
class Address:
    name: str
    role: Role
    kind: str
    model: str
    url: str
    options: Mapping[str, str]

    def number(self, option: str, default: float) -> float:
        return float(self.options.get(option, default))


def is_remote(name: str) -> bool:
    return _LOOKS_REMOTE.match(name) is not None


def noun(role: Role) -> str:
    """What messages call a model in this role."""
    return "chat model" if role == "chat" else role


def key_variable(role: Role) -> str:
    return f"TWOFOLD_{role.upper()}_API_KEY"


def parse(name: str, role: Role) -> Address:
    """No message repeats the name, since a refused one may hold a secret."""
    match = _NAME.fullmatch(name)
    if not match or match[1] not in _OPTIONS[role]:
        forms = " or ".join(f"{kind}:MODEL@URL" for kind in _OPTIONS[role])
        raise InvalidInput(f"Name a remote {noun(role)} as {forms}, where URL starts with http:// or https://.")
    kind, model, url, fragment = match.groups("")
    if "@" in url or "?" in url:
        raise InvalidInput(
            f"The {noun(role)}'s URL is stored, so it takes no credentials and no query. "
            f"Put the key in {key_variable(role)}."
        )
    if not _has_host(url):
        raise InvalidInput(f"The {noun(role)}'s URL has no valid host and port.")
    options = dict(parse_qsl(fragment, keep_blank_values=True))
    _check_options(options, _OPTIONS[role][kind])
    return Address(name, role, kind, model, url.rstrip("/"), options)


def _has_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _check_options(options: Mapping[str, str], known: Collection[str]) -> None:
    for option, value in options.items():
        if option not in known:
            raise InvalidInput(f"After the #, this model takes only these options: {', '.join(known)}.")
        if option in _NUMBERS and not 0 < _number(value, _NUMBERS[option]) < math.inf:
            raise InvalidInput(f"The option {option} takes a {'whole ' * (_NUMBERS[option] is int)}number above 0.")
        if option == "temperature" and not 0 <= _number(value, float) < math.inf:
            raise InvalidInput("The option temperature takes a number of 0 or more.")
        if option == "scores" and value not in ("logits", "probabilities"):
            raise InvalidInput("The option scores takes logits or probabilities.")


def _number(value: str, kind: type) -> float:
    try:
        return float(kind(value))
    except (ValueError, OverflowError):
        return math.nan
