"""A search's options, each declared once for the library, the command, HTTP, the client and MCP.

`twofold --help` and the client import this module, so it must not import the engine when it loads.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal, Self

from twofold.errors import InvalidInput
from twofold.records import AllGroups, Mode, Rerank
from twofold.search.history import MOST_TURNS, History, user_turns
from twofold.search.options import Option, options_of
from twofold.settings import PRESETS

Groups = str | Sequence[str] | AllGroups | None
LONGEST_QUERY = 10_000
_CONTEXT_HITS = 20
# A page is often found by another section than the one that answers. Fewer hits leave room for more of each page.
_ANSWER_HITS = 12
_MOST_FACETS, _LONGEST_KEY = 20, 1000
_FILTER_HELP = (
    "Search only the pages whose metadata matches, "
    'such as {"team": "x", "year": {"gte": 2024}, "version": {"not": "1.2"}}.'
)
# Of a list of filters, all must hold.
_Filter = Annotated[
    Mapping[str, Any] | Sequence[Mapping[str, Any] | None] | None,
    Option(_FILTER_HELP, ["mcp"], most_served=50, json_type=dict[str, Any] | None),
]
_GROUPS_HELP = (
    "Search as a reader in these groups, which must be among the key's. Leave it out to use all of "
    "the key's groups. Null or an empty list means none."
)
_GROUPS_IN_PYTHON = (
    "The groups of the person who asks. Unrestricted pages are always visible, and None means only those. "
    "`twofold.ALL` means every page, or on a client every page that the key may see."
)
_Groups = Annotated[
    Groups, Option(_GROUPS_HELP, most_served=1000, python_help=_GROUPS_IN_PYTHON, json_type=list[str] | None)
]
_HISTORY_HELP = (
    "The conversation before the query, oldest first, as turns with a `role` (user, assistant or system) and `content`."
    ' It lets a follow-up such as "and on my phone?" find its page.'
)
_History = Annotated[
    History | None, Option(_HISTORY_HELP, ["mcp"], most_served=MOST_TURNS, json_type=list[dict[str, Any]] | None)
]


class _Checked:
    def checked(self) -> Self:
        """Raises InvalidInput. The client leaves this to the server."""
        from twofold.stores.filter_parsing import parse_filter

        for name, option in options_of(type(self)).items():  # type: ignore[arg-type]
            option.check(name, getattr(self, name))
        parse_filter(vars(self)["filter"])
        return self


@dataclass(frozen=True)
class Question(_Checked):
    """What `search` and `context` share. The command has a syntax of its own for the last three."""

    query: Annotated[str, Option("A question, keywords or an error code.", ["mcp"], least=1, most_served=LONGEST_QUERY)]
    _: KW_ONLY
    mode: Annotated[Mode, Option("Search by keyword, by meaning (vector), or by both (hybrid).", ["command"])] = (
        "hybrid"
    )
    rerank: Annotated[
        Rerank | None,
        Option(
            (
                "How to rerank the best results: not at all (off), with a fast model (light), or also with a "
                "slower cross-encoder (full). Default: the setting `rerank`."
            ),
            ["command"],
        ),
    ] = None
    filter: _Filter = None
    groups: _Groups = None
    history: _History = None

    def checked(self) -> Self:
        if not isinstance(self.query, str) or not self.query.strip():
            raise InvalidInput("The query is empty. Type a question, some words or an error code.")
        facet_keys(vars(self).get("facets"))
        user_turns(self.history)
        return super().checked()


@dataclass(frozen=True)
class Request(Question):
    size: Annotated[
        int, Option("How many results to return, up to 100.", ["command", "mcp"], 1, 100, short_flag="-n")
    ] = 5
    page: Annotated[
        int,
        Option(
            "Which page of results to return. In JSON, `has_more` says if another follows.",
            ["command", "mcp"],
            1,
            most_served=1000,
        ),
    ] = 1
    _: KW_ONLY
    preset: Annotated[
        str | None,
        Option(
            f"Rank with a fixed set of settings, for comparison: {' or '.join(PRESETS)}.",
            ["command"],
            metavar="NAME",
            json_type=Literal[*PRESETS] | None,
        ),
    ] = None
    facets: Annotated[
        Sequence[str],
        Option(
            "Count the matching pages by each value of this metadata key. You can give several.",
            ["command"],
            most_served=_MOST_FACETS,
            json_type=list[str],
            flag="--facet",
            metavar="KEY",
        ),
    ] = ()
    page_cap: Annotated[
        int | None,
        Option("Return at most this many passages from one page. 0 means no limit.", ["command"], most_served=1000),
    ] = None
    snippets: Annotated[bool, Option("Add a highlighted `snippet` to each hit.")] = False
    explain: Annotated[
        bool, Option("Add the `rankings` after each stage, and the `evidence` behind `low_confidence`.")
    ] = False
    log: Annotated[
        bool, Option("False keeps the query out of the stats and the question log. Use it while someone is typing.")
    ] = True
    channel: Annotated[
        Literal["box", "agents"],
        Option("Whether the stats count this as a person's search (box) or an agent's (agents)."),
    ] = "box"


@dataclass(frozen=True)
class ContextRequest(Question):
    max_tokens: Annotated[
        int,
        Option(
            "The most tokens that the passages may take up in the prompt.", ["command"], least=64, most_served=100_000
        ),
    ] = 2000

    def search(self) -> Request:
        """The search whose hits fill the context."""
        shared = {name: getattr(self, name) for name in options_of(Question)}
        return Request(**shared, size=_CONTEXT_HITS, channel="agents")


@dataclass(frozen=True)
class AskRequest(_Checked):
    query: Annotated[str, Option("The question.", least=1, most_served=LONGEST_QUERY)]
    _: KW_ONLY
    rerank: Annotated[Rerank | None, Option("How to rerank the search's results. Default: the setting `rerank`.")] = (
        None
    )
    filter: _Filter = None
    groups: _Groups = None
    history: _History = None
    log: Annotated[bool, Option("False keeps the question's text out of the logs.")] = True

    def search(self) -> Request:
        """The search whose hits the answer is written from."""
        return Request(**{name: getattr(self, name) for name in options_of(AskRequest)}, size=_ANSWER_HITS)

    def checked(self) -> Self:
        self.search().checked()
        return self


@dataclass(frozen=True)
class SuggestRequest(_Checked):
    query: Annotated[str, Option("What has been typed so far.", most_served=LONGEST_QUERY)]
    size: Annotated[int, Option("How many suggestions to return, up to 20.", ["command"], 1, 20, short_flag="-n")] = 8
    _: KW_ONLY
    filter: _Filter = None
    groups: _Groups = None

    def checked(self) -> Self:
        """An empty query is no mistake, as a search box starts so."""
        if not isinstance(self.query, str):
            raise InvalidInput(f"The query must be text, not {self.query!r}.")
        return super().checked()


@dataclass(frozen=True)
class FacetsRequest(_Checked):
    keys: Annotated[
        Sequence[str] | None,
        Option("The metadata keys to count. Default: all.", most_served=_MOST_FACETS, json_type=list[str] | None),
    ] = None
    _: KW_ONLY
    filter: _Filter = None
    groups: _Groups = None


def facet_keys(given: object) -> tuple[str, ...]:
    """`"version"` is `["version"]`."""
    keys = [given] if isinstance(given, str) else () if given is None else given
    if not isinstance(keys, list | tuple) or not all(isinstance(key, str) and key.strip() for key in keys):
        raise InvalidInput('Facets are a list of metadata keys, such as ["version"].')
    if len(keys) > _MOST_FACETS or any(len(key) > _LONGEST_KEY for key in keys):
        raise InvalidInput(f"Ask for at most {_MOST_FACETS} facets, each of at most {_LONGEST_KEY:,} characters.")
    return tuple(dict.fromkeys(keys))
