"""The shapes of requests, and of the replies that are not the library's own."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, create_model

from twofold.search.options import Option, options_of
from twofold.search.request import LONGEST_QUERY, ContextRequest, Question, Request

_Model = TypeVar("_Model", bound=type[BaseModel])


class Arguments(BaseModel):
    # A mistyped `filter` or `groups` must not pass as no restriction.
    model_config = ConfigDict(extra="forbid")


def with_options(request_type: type, via: Literal["url", "body", "mcp"]) -> Callable[[_Model], _Model]:
    """Add a field to a model for each of the request's options that is offered there."""
    options = options_of(request_type)
    fields = {name: _field(one) for name, one in options.items() if via != "mcp" or "mcp" in one.also_in}
    if via != "mcp":
        fields = {"q": _field(options["query"], validation_alias=AliasChoices("q", "query"))} | fields
        del fields["query"]
    if via == "url":
        about = f"JSON. {options['filter'].help}"
        fields["filter"] = str | None, Field(None, max_length=LONGEST_QUERY, description=about)
    return lambda model: create_model(model.__name__, __base__=model, **fields)  # type: ignore[return-value]


def _field(option: Option, **more: Any) -> Any:
    limits = ("ge", "le") if int in (option.type, *get_args(option.type)) else ("min_length", "max_length")
    more |= zip(limits, (option.least, option.most_served or option.most), strict=True)
    return option.json_type or option.type, Field(option.default, description=option.help, **more)


@with_options(Request, "body")
class SearchBody(Arguments): ...


@with_options(Request, "url")
class SearchParameters(Arguments): ...


@with_options(ContextRequest, "body")
class ContextBody(Arguments): ...


@with_options(ContextRequest, "url")
class ContextParameters(Arguments): ...


class Waiting(Arguments):
    wait: bool = True


class Narrowing(Arguments):
    groups: Annotated[list[str] | None, _field(options_of(Question)["groups"])[1]] = None


class PageBody(Arguments):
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
