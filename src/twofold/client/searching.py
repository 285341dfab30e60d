"""The client's calls that search, suggest and answer, and the tokens that let a browser do so."""

import asyncio
from collections.abc import Sequence
from typing import Any

from twofold.client.answer_stream import answer_stream
from twofold.client.connection import Connection
from twofold.client.encoding import group_list, in_url, parser, request_body
from twofold.errors import InvalidInput
from twofold.records import (
    ALL,
    Answer,
    Context,
    Facets,
    Response,
)
from twofold.search.options import takes
from twofold.search.request import (
    AskRequest,
    ContextRequest,
    FacetsRequest,
    Groups,
    Request,
    SuggestRequest,
    facet_keys,
)
from twofold.streams import AnswerPieces


class Searching(Connection):
    @takes(Request, groups=ALL)
    def search(self, request: Request) -> Response:
        """Find the passages that best answer a query. See `KnowledgeBase.search`."""
        return self._ask("POST", f"{self._path}/search", parser(Response), request_body(request))

    async def asearch(self, query: str, size: int = 5, page: int = 1, **options: Any) -> Response:
        """Search without blocking the event loop. See `KnowledgeBase.asearch`."""
        return await asyncio.to_thread(self.search, query, size, page, **options)

    @takes(ContextRequest, groups=ALL)
    def context(self, request: ContextRequest) -> Context:
        """Collect numbered passages for a chat model's prompt. See `KnowledgeBase.context`."""
        return self._ask("POST", f"{self._path}/context", parser(Context), request_body(request))

    @takes(AskRequest, groups=ALL)
    def ask(self, request: AskRequest) -> Answer:
        """Answer a question in writing, with citations. See `KnowledgeBase.ask`."""
        # As a stream, which the server keeps alive, so that no timeout ends a slow answer.
        return self._answer_stream(request).answer()

    @takes(AskRequest, groups=ALL)
    def ask_stream(self, request: AskRequest) -> AnswerPieces:
        """Read an answer while it is being written. See `KnowledgeBase.ask_stream`.

        The server starts on the answer at once, before you read the stream.
        """
        return self._answer_stream(request)

    @takes(SuggestRequest, groups=ALL)
    def suggest(self, request: SuggestRequest) -> Response:
        """Suggest titles and headings, for search as you type. See `KnowledgeBase.suggest`."""
        return self._ask("GET", f"{self._path}/suggest?{in_url(request_body(request))}", parser(Response))

    @takes(FacetsRequest, groups=ALL)
    def facets(self, request: FacetsRequest) -> Facets:
        """Count the searchable pages by the values of their metadata. See `KnowledgeBase.facets`."""
        if request.keys is not None and not facet_keys(request.keys):
            return {}
        return self._ask(
            "GET", f"{self._path}/facets?{in_url(request_body(request))}", lambda reply: dict(reply["facets"])
        )

    def token(self, *, groups: Groups = None, origins: str | Sequence[str] = (), expires_in: int = 900) -> str:
        """Make a short-lived token for the browser of a signed-in customer.

        The token has the limits of a public key, and stops working if this client's key is revoked.

        Args:
            groups: The customer's groups, which must be among the key's. By default it sees only unrestricted pages.
            origins: The sites whose pages may send it, such as "https://app.example.com".
            expires_in: The seconds for which it is valid, from 1 to 86,400.

        Returns:
            The token, which the browser sends in place of a key.

        Raises:
            InvalidInput: `groups` is `twofold.ALL`.
        """
        names = group_list(groups)
        if names is None:
            raise InvalidInput("A token cannot have all groups. Name the customer's own.")
        sites = [origins] if isinstance(origins, str) else origins
        body = {"groups": names, "origins": sites, "expires_in": expires_in}
        return self._ask("POST", "/tokens", lambda reply: str(reply["token"]), body, root="/api")

    def _answer_stream(self, request: AskRequest) -> AnswerPieces:
        reply = self._send("POST", f"{self._path}/ask", request_body(request) | {"stream": True}, is_answer=True)
        return answer_stream(reply, self.url)
