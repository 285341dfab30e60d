"""The routes that give a written answer, in twofold's protocol and in OpenAI's."""

from typing import Any

from fastapi import Response

from twofold import Answer
from twofold.serve import chat_completions, public, schemas
from twofold.serve.access import Json
from twofold.serve.answering import AnswerReply, OwnFormat
from twofold.serve.chat_completions import ChatBody, ChatFormat
from twofold.serve.routes import Caller, keyed_router

router = keyed_router()
_STREAMED: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {}}},
    409: {"model": schemas.Problem, "description": "A retry of a request that has reached the model"},
}


@router.get("/{kb}/ask", response_model=schemas.Asking)
def may_ask(caller: Caller, kb: str) -> Json:
    """Whether a chat model is set, and this key may ask."""
    return {"available": caller.may_ask(kb)}


@router.post("/{kb}/ask", response_model=Answer, responses=_STREAMED)
def ask(caller: Caller, kb: str, body: schemas.AskBody) -> Response:
    """A written answer with its sources, or a no. A stream has `text` events, and last an `answer` event."""
    options = {name: getattr(body, name) for name in body.model_fields_set - {"stream"}}
    return AnswerReply(caller.ask(kb, options.pop("q"), **options), OwnFormat(), body.stream)


@router.post(
    "/{kb}/v1/chat/completions",
    response_model=chat_completions.Completion,
    responses=_STREAMED,
    openapi_extra={"x-public-body": public.LARGEST_CONVERSATION},
)
def complete_chat(caller: Caller, kb: str, body: ChatBody) -> Response:
    """The same, in OpenAI's protocol. The sources follow the answer as links."""
    return AnswerReply(caller.ask(kb, **body.options()), ChatFormat(kb, body), bool(body.stream))


@router.get("/{kb}/v1/models", response_model=chat_completions.ModelList)
def list_models(caller: Caller, kb: str) -> Json:
    """The knowledge base, as the one model that a chat client can choose."""
    return {"object": "list", "data": [get_model(caller, kb, kb)]}


@router.get("/{kb}/v1/models/{model:path}", response_model=chat_completions.Model)
def get_model(caller: Caller, kb: str, model: str) -> Json:
    """The knowledge base, whatever the model is called, since a completion also accepts any name."""
    caller.check_asks()
    caller.may_ask(kb)  # Raises if there is no such knowledge base.
    return chat_completions.Model(id=kb).model_dump()
