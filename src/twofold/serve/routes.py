"""The HTTP API. No route reads a path or fetches a URL that a request names. `dispatch` fills in the parameters."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query, Security
from fastapi.security import APIKeyHeader, APIKeyQuery

from twofold import Context, InvalidInput, NotFound, Page, Response, Settings
from twofold.records import Rule, Stats
from twofold.serve import schemas
from twofold.serve.access import Access, Json
from twofold.serve.article import Article, article_of
from twofold.serve.dispatch import KeyedRoute

# These only declare the key in the OpenAPI document.
Caller = Annotated[Access, Security(APIKeyHeader(name="x-api-key"))]
_KEY_IN_URL = Security(APIKeyQuery(name="key", description="For a public key only."))

Narrowing = Annotated[schemas.Narrowing, Query()]
_PROBLEMS = {
    401: "No valid key",
    403: "The key may not do this",
    404: "No such knowledge base, page, rule or synonym, for this key",
    413: "The body is too large",
    422: "A bad argument",
    429: "The key, or the visitor, is over the rate or the day's answers",
    503: "The server is busy, or no leg can answer",
}


def keyed_router(prefix: str = "/api/kb") -> APIRouter:
    return APIRouter(
        prefix=prefix,
        route_class=KeyedRoute,
        dependencies=[_KEY_IN_URL],
        responses={code: {"model": schemas.Problem, "description": about} for code, about in _PROBLEMS.items()},
    )


router = keyed_router()


@router.get("/{kb}/search/embed")
@router.get("/{kb}/search")
def search(caller: Caller, kb: str, asked: Annotated[schemas.SearchParameters, Query()]) -> Response:
    """Check `low_confidence` before you trust the hits."""
    return caller.search(kb, **_options(asked))


@router.post("/{kb}/search")
def search_by_body(caller: Caller, kb: str, body: schemas.SearchBody) -> Response:
    return caller.search(kb, **_options(body))


@router.get("/{kb}/suggest")
def suggest(caller: Caller, kb: str, asked: Annotated[schemas.SuggestParameters, Query()]) -> Response:
    """Titles and headings, for search as you type."""
    return caller.suggest(kb, **_options(asked))


# It reads every page's metadata, so it counts as several requests of a visitor.
@router.get("/{kb}/facets", response_model=schemas.FacetCounts, openapi_extra={"x-public-cost": 10})
def facets(caller: Caller, kb: str, asked: Annotated[schemas.FacetsParameters, Query()]) -> Json:
    """For each metadata key, how many pages have each value."""
    return {"facets": caller.facets(kb, **_options(asked))}


@router.post("/{kb}/clicks", status_code=204)
def click(caller: Caller, kb: str, body: schemas.Click) -> None:
    """Count that a hit was opened, if the knowledge base keeps statistics."""
    caller.click(kb, **_options(body))


@router.post("/{kb}/feedback", status_code=204)
def feedback(caller: Caller, kb: str, body: schemas.Feedback) -> None:
    """Count whether an answer helped, if the knowledge base keeps statistics."""
    caller.feedback(kb, **_options(body))


@router.get("/{kb}/context")
def context(caller: Caller, kb: str, asked: Annotated[schemas.ContextParameters, Query()]) -> Context:
    """Numbered passages for a prompt."""
    return caller.context(kb, **_options(asked))


@router.post("/{kb}/context")
def context_by_body(caller: Caller, kb: str, body: schemas.ContextBody) -> Context:
    return caller.context(kb, **_options(body))


@router.get("", response_model=schemas.KbList)
def list_kbs(caller: Caller) -> Json:
    return {"kbs": caller.kbs()}


@router.get("/{kb}/status", response_model=schemas.KbStatus)
def status(caller: Caller, kb: str, asked: Narrowing) -> Json:
    return caller.status(kb, **_options(asked))


@router.get("/{kb}/pages/{page_id:path}", response_model=Page)
def read_page(caller: Caller, kb: str, page_id: str, asked: Narrowing) -> Json:
    return caller.page(kb, page_id, **_options(asked))


@router.get("/{kb}/article")
def read_article(caller: Caller, kb: str, asked: Annotated[schemas.ArticleParameters, Query()]) -> Article:
    """A page as HTML, by section, as the search page shows it."""
    options = _options(asked)
    page = caller.page(kb, options.pop("page"), **options)
    return article_of(page, caller.key.is_public, lambda ids: caller.readable_ids(kb, ids, **options))


@router.put("/{kb}/pages/{page_id:path}", response_model=schemas.Written)
def put_page(
    caller: Caller, kb: str, page_id: str, body: schemas.PageBody, asked: Annotated[schemas.Waiting, Query()]
) -> Json:
    """Add or replace a page. With `wait=false`, it answers once keyword search finds the page."""
    return caller.put(kb, Page(page_id, body.text, body.title, body.url, body.metadata), body.groups, asked.wait)


@router.delete("/{kb}/pages/{page_id:path}", status_code=204)
def delete_page(caller: Caller, kb: str, page_id: str) -> None:
    caller.delete(kb, page_id)


@router.get("/{kb}/questions", response_model=schemas.QuestionList)
def list_questions(caller: Caller, kb: str, asked: Annotated[schemas.QuestionsParameters, Query()]) -> Json:
    """The questions of the pages that the key may read."""
    options = _options(asked)
    by = options.pop("by", None)
    return {"questions": [question for question in caller.questions(kb, **options) if by in (None, question.by)]}


@router.post("/{kb}/questions", response_model=schemas.QuestionList)
def add_questions(caller: Caller, kb: str, body: schemas.QuestionsBody) -> Json:
    """Teach a page questions that it answers. They take effect at once."""
    return {"questions": caller.add_questions(kb, body.page, body.questions, body.by)}


@router.delete("/{kb}/questions", response_model=schemas.Deleted)
def delete_questions(caller: Caller, kb: str, asked: Annotated[schemas.QuestionsToDelete, Query()]) -> Json:
    return {"deleted": caller.delete_questions(kb, asked.page, asked.questions)}


@router.get("/{kb}/stats")
def stats(caller: Caller, kb: str, asked: Annotated[schemas.Period, Query()]) -> Stats:
    """What was asked and clicked. This and the rules need a write key with all groups."""
    with caller.managing(kb) as base:
        return base.stats(asked.days, limit=asked.limit)


@router.get("/{kb}/rules", response_model=schemas.RuleList)
def list_rules(caller: Caller, kb: str) -> Json:
    with caller.managing(kb) as base:
        return {"rules": base.rules()}


@router.post("/{kb}/rules")
def add_rule(caller: Caller, kb: str, body: schemas.RuleBody) -> Rule:
    with caller.managing(kb) as base:
        return base.add_rule(**dict(body))


@router.delete("/{kb}/rules/{rule_id}", status_code=204)
def delete_rule(caller: Caller, kb: str, rule_id: str) -> None:
    with caller.managing(kb) as base:
        is_deleted = base.delete_rule(rule_id)
    if not is_deleted:
        raise NotFound("There is no such rule.")


@router.get("/{kb}/synonyms", response_model=schemas.SynonymList)
def list_synonyms(caller: Caller, kb: str) -> Json:
    with caller.managing(kb) as base:
        return {"synonyms": base.synonyms()}


@router.post("/{kb}/synonyms", response_model=schemas.Synonym)
def add_synonym(caller: Caller, kb: str, body: schemas.Synonym) -> Json:
    """Add one entry, and keep the others. The reply has it as it is stored."""
    with caller.managing(kb) as base:
        return {"synonym": base.add_synonym(body.synonym)}


@router.delete("/{kb}/synonyms", status_code=204)
def delete_synonym(caller: Caller, kb: str, asked: Annotated[schemas.Synonym, Query()]) -> None:
    with caller.managing(kb) as base:
        is_deleted = base.delete_synonym(asked.synonym)
    if not is_deleted:
        raise NotFound("There is no such synonym.")


@router.get("/{kb}/counting", response_model=schemas.Counting)
def read_counting(caller: Caller, kb: str) -> Json:
    """For how many days questions and clicks are kept."""
    with caller.managing(kb) as base:
        return _counting(base.settings)


@router.put("/{kb}/counting", response_model=schemas.Counting)
def set_counting(caller: Caller, kb: str, body: schemas.Counting) -> Json:
    """Fewer days delete what is older at once, and 0 deletes it all."""
    with caller.managing(kb) as base:
        return _counting(base.configure(**body.model_dump(exclude_unset=True)))


def _counting(settings: Settings) -> Json:
    return {name: getattr(settings, name) for name in schemas.Counting.model_fields}


def _options(asked: schemas.Arguments) -> dict[str, Any]:
    """The options that the request gave, as the library takes them."""
    options = {"query" if name == "q" else name: getattr(asked, name) for name in asked.model_fields_set}
    if options.get("groups") == [""]:  # How a URL says "none of them".
        options["groups"] = []
    for name, example in {"filter": '{"team": "x"}', "history": '[{"role": "user", "content": "x"}]'}.items():
        if isinstance(options.get(name), str):
            try:
                options[name] = json.loads(options[name])
            except (ValueError, RecursionError):
                raise InvalidInput(f"{name} takes JSON, such as {example}.") from None
    return options
