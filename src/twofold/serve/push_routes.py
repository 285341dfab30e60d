"""The routes of a push. docs/repository.md explains their order, and `ingest/push_format.py` what they carry."""

import asyncio
import base64
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, wait
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field
from starlette.responses import Response, StreamingResponse

from twofold import InvalidInput, Page
from twofold.ingest.push_format import LONGEST_ERROR, Origins, Outcome, PushedFolder, SourceState
from twofold.records import Progress
from twofold.serve.access import Json
from twofold.serve.dispatch import Reply, as_json
from twofold.serve.privacy import public_message, status_code
from twofold.serve.routes import Caller, keyed_router
from twofold.serve.schemas import Arguments, Problem

router = keyed_router()

_SECONDS_BETWEEN_EVENTS = 0.5


class OfSource(Arguments):
    source: Annotated[str, Field(min_length=1, description="The source's name, with which its pages' ids start.")]


class OriginsBody(OfSource):
    page: Annotated[str, Field(description="The id of a page to compare.")] = ""
    text: str = ""


class FailureBody(OfSource):
    error: Annotated[str, Field(min_length=1, max_length=LONGEST_ERROR, description="Why the push has failed.")]


class OfUpload(OfSource):
    upload: Annotated[str, Field(pattern="^[0-9a-f]{64}$", description="The SHA-256 of the whole upload.")]
    dry_run: bool = False


class PartBody(OfUpload):
    offset: Annotated[int, Field(ge=0)] = 0
    data: Annotated[str, Field(description="In base64.")] = ""


class PushBody(OfUpload):
    embed: bool = True
    wait: bool = True
    wait_for_questions: bool = False


class PushedSources(BaseModel):
    sources: dict[str, PushedFolder]


class Received(BaseModel):
    received: Annotated[int, Field(description="How many bytes have arrived. The next part has this offset.")]


class Noted(BaseModel):
    noted: Annotated[bool, Field(description="False if the server has no such source.")]


class Applied(BaseModel):
    outcome: Outcome


@router.get("/{kb}/push", response_model=PushedSources)
def list_pushed_sources(caller: Caller, kb: str) -> Json:
    """The sources that this key may push again. This and the other steps of a push need a write key."""
    if caller.would_create(kb):
        return {"sources": {}}
    with caller.receiver(kb) as receiver:
        return {"sources": receiver.folders()}


@router.get("/{kb}/push/state")
def read_pushed_source(caller: Caller, kb: str, asked: Annotated[OfSource, Query()]) -> SourceState:
    """The digests of a source's pages, by which a client tells what has changed."""
    if caller.would_create(kb):
        return SourceState()
    with caller.receiver(kb) as receiver:
        return receiver.state(asked.source)


@router.post("/{kb}/push/origins")
def find_origins(caller: Caller, kb: str, body: OriginsBody) -> Origins:
    """Which of a source's restricted pages a text comes from, by which a client recognises a renamed folder."""
    with caller.receiver(kb) as receiver:
        return receiver.origins(body.source, Page(body.page, body.text) if body.page else None)


@router.post("/{kb}/push/parts", response_model=Received)
def add_part(caller: Caller, kb: str, body: PartBody) -> Json:
    """Keep the next part of an upload. No page changes yet."""
    with caller.receiver(kb, create=not body.dry_run) as receiver:
        try:
            data = base64.b64decode(body.data, validate=True)
        except ValueError:
            raise InvalidInput("data takes base64.") from None
        return {"received": receiver.add_part(body.source, body.upload, body.offset, data)}


@router.post("/{kb}/push/failure", response_model=Noted)
def note_failure(caller: Caller, kb: str, body: FailureBody) -> Json:
    """Note that a push has failed before it could be applied, so that the source's status shows it."""
    with caller.receiver(kb) as receiver:
        return {"noted": receiver.note_failure(body.source, body.error)}


@router.post(
    "/{kb}/push",
    response_model=Applied,
    responses={
        200: {"content": {"application/x-ndjson": {}}},
        409: {"model": Problem, "description": "The source has changed since its state was read, or a part is missing"},
    },
)
def apply_upload(caller: Caller, kb: str, body: PushBody) -> Response:
    """Pass an upload's pages through the gate, and delete those that are gone.

    A longer run answers with JSON lines, so that no proxy times out: its `progress`, and last its `outcome`, or a
    `detail` with a `status`. It goes on if the client hangs up.
    """

    def run(progress: Progress) -> Outcome:
        with caller.receiver(kb, leaves_embedding=not body.wait) as receiver:
            return receiver.apply(**dict(body), progress=progress)

    job = _Job(run)
    if wait([job.outcome], _SECONDS_BETWEEN_EVENTS).done:
        error = job.outcome.exception()
        # A 503 would ask the client to repeat the request, and the upload is used up.
        if error is None or status_code(error) != 503:
            return Reply({"outcome": job.outcome.result()})
    return StreamingResponse(job.events(), media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})


class _Job:
    """It has a thread of its own, so that a long push takes none from the searches."""

    def __init__(self, run: Callable[[Progress], Outcome]) -> None:
        self.outcome = Future[Outcome]()
        self._progress = ("Checking", 0, 1)
        threading.Thread(target=self._run, args=(run,), name="twofold-push", daemon=True).start()

    def _run(self, run: Callable[[Progress], Outcome]) -> None:
        try:
            self.outcome.set_result(run(self._note))
        except Exception as error:
            self.outcome.set_exception(error)

    def _note(self, stage: str, done: int, total: int) -> None:
        self._progress = (stage, done, total)

    async def events(self) -> AsyncIterator[str]:
        ended = asyncio.wrap_future(self.outcome)
        while not ended.done():
            yield as_json({"progress": self._progress}) + "\n"
            await asyncio.wait([ended], timeout=_SECONDS_BETWEEN_EVENTS)
        try:
            last: Json = {"outcome": ended.result()}
        except Exception as error:
            last = {"detail": public_message(error), "status": status_code(error)}
        yield as_json(last) + "\n"
