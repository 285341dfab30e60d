"""OpenAI's chat protocol, so that a chat client can use a knowledge base as if it were a model."""

import json
import re
import secrets
import time
from difflib import get_close_matches
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from twofold import Answer, InvalidInput
from twofold.records import Citation
from twofold.search.request import LONGEST_QUERY
from twofold.serve import public
from twofold.serve.access import Json
from twofold.serve.dispatch import as_json
from twofold.serve.schemas import Filters, Narrowing

_ROUTES = re.compile(r"/api/kb/[^/]+/v1/")
_SOURCES = "\n\nSources:\n\n"
_BROKE_OFF = "\n\n---\n\nThe model failed before it was done. Please disregard the text above.\n\n"
_RESTRICTIONS = ("filter", "groups")
# twofold does not learn the model's counts, and some clients fail without these.
_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Part(BaseModel):
    """Only text is read."""

    text: str | None = None


class Turn(BaseModel):
    role: Annotated[str, Field(description="Only the turns of `user` and `assistant` are read.")]
    content: str | list[Part | str] | None = None

    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [self.content or ""]
        text = "\n".join(part if isinstance(part, str) else part.text or "" for part in parts)
        if self.role == "assistant":  # The list of sources is for the reader, and would only lengthen the prompt.
            text = text.rsplit(_SOURCES, 1)[0]
        return text.strip()


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatBody(Narrowing):
    """Other fields, such as `model`, `temperature` and `tools`, are accepted and have no effect."""

    model_config = ConfigDict(extra="allow")

    messages: Annotated[list[Turn], Field(min_length=1, examples=[[{"role": "user", "content": "How do I export?"}]])]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    filter: Filters = None

    def options(self) -> Json:
        """The arguments of `ask`. A client sends all of a conversation, so its oldest turns are dropped."""
        for name in self.model_extra or ():
            # A mistyped restriction must not pass as none.
            if meant := get_close_matches(name.lower(), _RESTRICTIONS, cutoff=0.8):
                raise InvalidInput(f"There is no field {name!r}. Did you mean {meant[0]}?")
        turns = [turn for turn in self.messages if turn.role in ("user", "assistant")]
        while turns and turns[-1].role != "user":
            turns.pop()
        if not turns or not (query := turns.pop().text()):
            raise InvalidInput("messages needs a turn of the user, and the last such turn needs some text.")
        if len(query) > LONGEST_QUERY:
            raise InvalidInput(f"The question is over {LONGEST_QUERY:,} characters. Shorten it.")
        history = [{"role": turn.role, "content": text} for turn in turns if (text := turn.text())]
        restrictions = {name: getattr(self, name) for name in _RESTRICTIONS if name in self.model_fields_set}
        return {"query": query, "history": history[-public.MOST_TURNS :], **restrictions}


class Completion(BaseModel):
    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[dict[str, Any]]
    usage: dict[str, int]
    twofold: Annotated[Answer, Field(description="The answer as `/ask` gives it.")]


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "twofold"


class ModelList(BaseModel):
    object: Literal["list"]
    data: list[Model]


class ChatFormat:
    """Writes one answer as a completion, or as its chunks."""

    def __init__(self, kb: str, body: ChatBody) -> None:
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": kb}
        self._includes_usage = bool(body.stream_options and body.stream_options.include_usage)
        self._sent = ""

    def whole(self, answer: Answer) -> object:
        message = {"role": "assistant", "content": answer.text + _sources(answer), "refusal": None}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
        return self._head | {"object": "chat.completion", "choices": [choice], "usage": _USAGE, "twofold": answer}

    def text(self, text: str) -> str:
        delta = {"content": text} if self._sent else {"role": "assistant", "content": text}
        self._sent += text
        return self._chunk([{"index": 0, "delta": delta, "finish_reason": None}])

    def end(self, answer: Answer) -> str:
        # The protocol cannot take back what was sent.
        rest = answer.text[len(self._sent) :] if answer.text.startswith(self._sent) else _BROKE_OFF + answer.text
        events = self.text(rest + _sources(answer))
        events += self._chunk([{"index": 0, "delta": {}, "finish_reason": "stop"}], twofold=answer)
        if self._includes_usage:
            events += self._chunk([], usage=_USAGE)
        return events + "data: [DONE]\n\n"

    def error(self, message: str) -> str:
        return f"data: {as_json(_error(message, 503))}\n\n"

    def _chunk(self, choices: list[Json], **more: object) -> str:
        chunk = self._head | {"object": "chat.completion.chunk", "choices": choices} | more
        return f"data: {as_json(chunk)}\n\n"


def _sources(answer: Answer) -> str:
    lines = [f"{citation.number}. {_link(citation)}" for citation in answer.citations]
    return _SOURCES + "\n".join(lines) if lines else ""


def _link(citation: Citation) -> str:
    """Markdown in which a title stays text. A chat client can open only a web address, so no other is a link."""
    names = dict.fromkeys(name for name in (citation.title or citation.page, citation.section) if name)
    label = re.sub(r"[\\`*_\[\]<>&~!|$]", r"\\\g<0>", " ".join(" › ".join(names).split()))
    if not citation.url.lower().startswith(("http://", "https://")):
        return label
    address = quote(citation.url, safe="%/:?#@!$&*+,;=~", errors="replace")
    return f"[{label}]({address})"


def _error(message: str, status: int) -> Json:
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


class OpenAiErrors:
    """Adds OpenAI's `error` to each refusal of these routes, whichever part of the server made it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _ROUTES.search(scope["path"]):
            return await self._app(scope, receive, send)
        refusal: Message = {}

        async def reshaping(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] >= 400:
                refusal.update(message)
                return
            if refusal:
                problem = json.loads(message["body"])
                message["body"] = as_json(problem | _error(problem["detail"], refusal["status"])).encode()
                MutableHeaders(scope=refusal)["content-length"] = str(len(message["body"]))
                await send(refusal)
            await send(message)

        return await self._app(scope, receive, reshaping)
