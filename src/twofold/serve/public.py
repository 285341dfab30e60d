"""What a public key may ask for. Anyone can send one, so none of it may cost much."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from twofold import Forbidden, InvalidInput
from twofold.search.options import options_of
from twofold.search.request import Request
from twofold.stores.filter_parsing import parse_filter

LONGEST_QUERY = 500
LARGEST_BODY = 20_000
# A chat client sends its whole conversation each time. This is about as much as it would send to a model of its own.
LARGEST_CONVERSATION = 500_000
MOST_TURNS = 20  # The most turns of history that may come with a question for the chat model.
_LONGEST_FILTER = 1000
_MOST_KEYS = 10
_ANY: tuple[Callable[[Any], bool], str] = (lambda value: True, "")
# An option that is not listed must keep its default, so a new one is closed until it is added here.
_ALLOWED: dict[str, tuple[Callable[[Any], bool], str]] = {
    "size": (lambda size: size <= 20, "over 20"),
    "page": (lambda page: page <= 10, "over 10"),
    "rerank": (lambda rerank: rerank != "full", "in full"),
    **dict.fromkeys(("facets", "keys"), (lambda keys: len(keys) <= _MOST_KEYS, f"with over {_MOST_KEYS} names")),
    "filter": (
        lambda wanted: len(parse_filter(wanted)) <= _MOST_KEYS and len(str(wanted)) <= _LONGEST_FILTER,
        f"of over {_MOST_KEYS} keys or {_LONGEST_FILTER:,} characters",
    ),
    "mode": _ANY,
    "history": _ANY,  # Only the starts of two earlier questions are searched for.
    "snippets": _ANY,
    "page_cap": _ANY,
    "log": _ANY,
}


def check_history(history: Sequence[Any] | None) -> None:
    if history and len(history) > MOST_TURNS:
        raise InvalidInput(f"history has {len(history)} turns. With a public key, send at most the last {MOST_TURNS}.")


def check(query: str, options: Mapping[str, Any]) -> None:
    if len(query) > LONGEST_QUERY:
        raise InvalidInput(f"The question is over {LONGEST_QUERY} characters. Shorten it.")
    for name, value in options.items():
        if name not in _ALLOWED:
            if name not in options_of(Request) or value != options_of(Request)[name].default:
                raise Forbidden(f"A public key cannot ask for {name}.")
        elif value and not _ALLOWED[name][0](value):
            raise Forbidden(f"A public key cannot ask for {name} {_ALLOWED[name][1]}.")
