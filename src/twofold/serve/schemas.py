"""The shapes of requests, and of the replies that are not the library's own."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from twofold.records import Mode, Rerank
from twofold.search.request import LARGEST_SIZE
from twofold.search.results.context import LEAST_TOKENS
from twofold.serve.limits import LONGEST_QUERY

_FILTER = 'Such as {"team": "x", "year": {"gte": 2024}}.'


class _Request(BaseModel):
    # A mistyped `filter` or `groups` must not pass as no restriction.
    model_config = ConfigDict(extra="forbid")


class NoParameters(_Request): ...


class Waiting(_Request):
    wait: bool = True


class Narrowing(_Request):
    groups: Annotated[list[str] | None, Field(max_length=1000, description="Some of the key's. Default: all.")] = None


class _Question(Narrowing):
    q: Annotated[str, Field(min_length=1, max_length=LONGEST_QUERY, validation_alias=AliasChoices("q", "query"))]
    mode: Mode = "hybrid"
    rerank: Rerank | None = None


class _Search(_Question):
    size: Annotated[int, Field(ge=1, le=LARGEST_SIZE)] = 5
    page: Annotated[int, Field(ge=1, le=1000)] = 1
    preset: Literal["article-1", "article-2"] | None = None
    snippets: Annotated[bool, Field(description="Add a highlighted `snippet` to each hit.")] = False
    explain: Annotated[bool, Field(description="Add each stage's `rankings`.")] = False
    log: Annotated[bool, Field(description="False keeps a half-typed question out of the question log.")] = True


class _Context(_Question):
    max_tokens: Annotated[int, Field(ge=LEAST_TOKENS, le=100_000)] = 2000


class _FilterInBody(_Request):
    filter: Annotated[dict[str, Any] | None, Field(max_length=50, description=_FILTER)] = None


class _FilterInUrl(_Request):
    filter: Annotated[str | None, Field(max_length=LONGEST_QUERY, description=f"JSON. {_FILTER}")] = None


class SearchBody(_Search, _FilterInBody): ...


class SearchParameters(_Search, _FilterInUrl): ...


class ContextBody(_Context, _FilterInBody): ...


class ContextParameters(_Context, _FilterInUrl): ...


class PageBody(_Request):
    text: Annotated[str, Field(description="Markdown.")]
    title: str = ""
    url: Annotated[str, Field(description="For citations. It is never fetched.")] = ""
    metadata: dict[str, Any] = {}
    groups: Annotated[list[str] | None, Field(description="Left out, a stored page keeps its groups.")] = None


class Written(BaseModel):
    id: str
    result: Literal["added", "updated", "unchanged"]
    hidden: Annotated[str, Field(description="Why the page looks like junk, if it does.")]


class KbList(BaseModel):
    kbs: list[str]


class Health(BaseModel):
    status: Literal["ok", "degraded", "down"]
    legs: dict[str, str]


class KbStatus(BaseModel):
    """Counts of what the key can see."""

    kb: str
    pages: int
    chunks: int
    embeddings: dict[str, int]
    legs: dict[str, str]


class Problem(BaseModel):
    detail: str
