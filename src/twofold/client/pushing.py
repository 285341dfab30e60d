"""Pushes folders and files to a server: reads the source's state, uploads what differs, and has it applied."""

import base64
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Any, Protocol, TypeVar

import httpx

from twofold.client.encoding import in_url, parser
from twofold.errors import BodyTooLarge, Forbidden, InvalidInput, NotFound, PushConflict, TwofoldError
from twofold.ingest.options import SourceOptions, is_url
from twofold.ingest.push_format import LONGEST_ERROR, Origins, Outcome, PushedFolder, SourceState, upload_id
from twofold.ingest.sources.arguments import locations_of, source_options
from twofold.ingest.sources.folder.pushing import FolderPush
from twofold.ingest.sync_state import INTERRUPTED
from twofold.records import IndexReport, Page, Progress

_T = TypeVar("_T")
# In base64 this stays below nginx's default limit of 1 MB. It is halved for as long as a server refuses it.
_LARGEST_PART, _SMALLEST_PART = 720_000, 256
# Each conflict means that another push of the source has ended.
_ATTEMPTS = 10
# The start of a page is enough to recognise it by.
_CHARACTERS_COMPARED = 50_000
_ERRORS = {403: Forbidden, 404: NotFound, 409: PushConflict, 422: InvalidInput}


class Ask(Protocol):
    def __call__(
        self, method: str, path: str, read: Callable[[Any], _T], body: Mapping[str, Any] | None = None
    ) -> _T: ...


class Pusher:
    """`ask` makes a request below the knowledge base's path. `stream` posts there, and leaves the reply open."""

    def __init__(
        self, ask: Ask, stream: Callable[[str, Mapping[str, Any]], httpx.Response], progress: Progress | None
    ) -> None:
        self._ask, self._stream = ask, stream
        self._progress: Progress = progress or (lambda stage, done, total: None)
        self._part_size = _LARGEST_PART

    def push(self, sources: Sequence[Any], arguments: Mapping[str, Any], how: Mapping[str, bool]) -> IndexReport:
        """`how` has `dry_run`, `embed`, `wait` and `wait_for_questions`, and `arguments` the others of `index`."""
        locations, options = locations_of(sources), source_options(**arguments)
        if options.name is not None and len(locations) > 1:
            raise InvalidInput("A name is for one source. Index the sources one at a time.")
        if any(map(is_url, locations)):
            raise InvalidInput("Only folders and files can be pushed. Index a URL on the server, which then syncs it.")
        report = IndexReport()
        for location in locations:
            report.extend(self._push_until_current(location, options, how))
        return report

    def folders(self) -> dict[str, PushedFolder]:
        read = parser(PushedFolder)
        return self._ask("GET", "/push", lambda reply: {name: read(it) for name, it in reply["sources"].items()})

    def state(self, source: str) -> SourceState:
        return self._ask("GET", f"/push/state?{in_url({'source': source})}", parser(SourceState))

    def origins(self, source: str, page: Page | None) -> Origins:
        characters = min(_CHARACTERS_COMPARED, self._part_size)
        body = {"source": source} | ({"page": page.id, "text": page.text[:characters]} if page else {})
        try:
            return self._ask("POST", "/push/origins", parser(Origins), body)
        except BodyTooLarge:
            self._halve(characters)
            return self.origins(source, page)

    def _push_until_current(self, location: str, options: SourceOptions, how: Mapping[str, bool]) -> IndexReport:
        """If another push changes the source meanwhile, the files are compared with its new state."""
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._push(location, options, how)
            except PushConflict:
                continue
        return self._push(location, options, how)

    def _push(self, location: str, options: SourceOptions, how: Mapping[str, bool]) -> IndexReport:
        push = FolderPush(self, location, options, how["dry_run"], self._progress)
        with TemporaryFile() as file:
            try:
                push.write_upload(file)
                upload = {"source": push.name, "upload": upload_id(file), "dry_run": how["dry_run"]}
                self._upload(file, upload)
            except BaseException as error:
                if push.is_attempt and not how["dry_run"]:
                    self._report_failure(push.name, error)
                raise
        outcome = self._apply(upload | dict(how))
        push.report.extend(outcome.report)
        push.warn_of_remaining_groups(outcome.inherited)
        return push.report

    def _report_failure(self, source: str, error: BaseException) -> None:
        """The server notes the failures of an upload that it applies, and hears of earlier ones only in this way."""
        why = str(error) if isinstance(error, TwofoldError | OSError) else INTERRUPTED
        with suppress(TwofoldError):  # The user needs the first error, and the server may be what failed.
            self._ask("POST", "/push/failure", lambda _: None, {"source": source, "error": why[:LONGEST_ERROR]})

    def _upload(self, file: IO[bytes], upload: Mapping[str, Any]) -> None:
        """The server says how much it has, which after an interrupted push is more than was sent now."""
        size, received = file.seek(0, os.SEEK_END), 0
        while received < size:
            self._progress("Sending", received, size)
            file.seek(received)
            part = file.read(self._part_size)
            body = {**upload, "offset": received, "data": base64.b64encode(part).decode()}
            try:
                now_received = self._ask("POST", "/push/parts", lambda reply: int(reply["received"]), body)
            except BodyTooLarge:
                self._halve(len(part))
                continue
            if now_received <= received:
                raise PushConflict("The server has dropped the parts of this upload. Push again.")
            received = now_received
        self._progress("Sending", size, size)

    def _halve(self, refused: int) -> None:
        if refused <= _SMALLEST_PART:
            raise BodyTooLarge("The server, or a proxy before it, refuses even a small body. Raise its limit.")
        self._part_size = refused // 2

    def _apply(self, body: Mapping[str, Any]) -> Outcome:
        reply = self._stream("/push", body)
        try:
            for line in reply.iter_lines():
                event = json.loads(line)
                if "outcome" in event:
                    return parser(Outcome)(event["outcome"])
                if "detail" in event:
                    raise _ERRORS.get(event["status"], TwofoldError)(event["detail"])
                self._progress(*event["progress"])
        except (httpx.HTTPError, json.JSONDecodeError):
            pass
        finally:
            reply.close()
        raise TwofoldError("The server's reply broke off, and the push may be unfinished. Push again to resume it.")
