"""The calls that search, suggest and answer."""

from typing import TYPE_CHECKING, Any, NamedTuple

from twofold.kb.base import Base
from twofold.records import (
    Answer,
    Context,
    Facets,
    Response,
)
from twofold.search import catalogue, state
from twofold.search.options import takes
from twofold.search.request import AskRequest, ContextRequest, FacetsRequest, Request, SuggestRequest
from twofold.settings import Settings
from twofold.stores.questions import State, StoredState
from twofold.stores.settings_record import SETTINGS

if TYPE_CHECKING:
    from twofold.ask.stream import AnswerStream
    from twofold.search.pipeline import Outcome


class PublicPolicy(NamedTuple):
    """What decides how a server answers a public key. `source_keys` are the metadata keys given to whole sources."""

    settings: Settings
    source_keys: frozenset[str]


def _policy_records() -> tuple[str, ...]:
    """The records that a `PublicPolicy` is made from, apart from the settings."""
    from twofold.ingest.sources.registry import METADATA_RECORDS

    return tuple(METADATA_RECORDS)


class Searching(Base):
    @takes(Request)
    def search(self, request: Request) -> Response:
        """Find the passages that best answer a query.

        Returns:
            The hits, best first. Check `low_confidence` before you trust them. If a stage fails or times out, the
            others still answer, and `degraded` names it.

        Raises:
            InvalidInput: The query is empty, or an option is not valid.
            SearchFailed: Neither keyword search nor vector search could answer.
        """
        return self._search(request.checked()).response

    async def asearch(self, query: str, size: int = 5, page: int = 1, **options: Any) -> Response:
        """Run `search` in a thread, so that it does not block the event loop. It raises what `search` does.

        Args:
            query: The query, as in `search`.
            size: The number of hits, as in `search`.
            page: The page of hits, as in `search`.
            **options: The other arguments of `search`.

        Returns:
            The response of `search`.
        """
        import asyncio

        return await asyncio.to_thread(self.search, query, size, page, **options)

    @takes(ContextRequest)
    def context(self, request: ContextRequest) -> Context:
        """Collect numbered passages for a chat model's prompt. Tokens are counted as the embedder counts them.

        Returns:
            The `text` for the prompt, its `passages`, and `low_confidence`.

        Raises:
            SearchFailed: Neither keyword search nor vector search could answer.
        """
        from twofold.search import pipeline

        outcome = self._search(request.checked().search())
        return pipeline.context(outcome, self._models, request.max_tokens)

    @takes(AskRequest)
    def ask(self, request: AskRequest) -> Answer:
        """Answer a question in writing, with citations.

        The model in the `chat` setting writes the answer, and reads only passages that the groups may see. If there is
        no such model, or if it fails, the answer quotes the best passage.

        Returns:
            The answer. Its `answered` is false if the pages do not answer the question.

        Raises:
            SearchFailed: Neither keyword search nor vector search could answer.
        """
        return self._ask(request).answer()

    @takes(AskRequest)
    def ask_stream(self, request: AskRequest) -> "AnswerStream":
        """Answer as `ask` does, while the answer is being written.

        The search runs at once, and the chat model is called when you start to read the stream.

        Returns:
            An iterator of pieces of text, whose last item is the `Answer`. Closing it stops the model.

        Raises:
            SearchFailed: Neither keyword search nor vector search could answer.
        """
        return self._ask(request)

    @takes(SuggestRequest)
    def suggest(self, request: SuggestRequest) -> Response:
        """Suggest titles and headings, for search as you type. It loads no model, and is never logged.

        Returns:
            A response with one hit for each title or heading.
        """
        from twofold.search.suggestions.suggest import suggest

        return suggest(self._store, self.settings, request.checked())

    @takes(FacetsRequest)
    def facets(self, request: FacetsRequest) -> Facets:
        """Count the searchable pages by the values of their metadata.

        Returns:
            For each key, the number of pages with each value, commonest first: `{"team": {"billing": 12}}`.
        """
        return catalogue.count_facets(self._store, self.settings, request.checked())

    def public_policy(self, *, recent: bool = False) -> PublicPolicy:
        """Read what decides how a public key is answered. The server uses this.

        Args:
            recent: Accept what the last search saw, which may save the one round trip to the store.

        Returns:
            The settings, and the metadata keys that were given to whole sources.
        """
        question = State(state.SEARCH_RECORDS + _policy_records())
        seen = state.last_seen(self._store, question) if recent else None
        return self._policy_in(seen or state.read(self._store, question))

    def search_with_policy(self, query: str, **options: Any) -> tuple[Response, PublicPolicy]:
        """Search, and read the `public_policy` in the same round trip to the store. The server uses this.

        Args:
            query: The query, as in `search`.
            **options: The other arguments of `search`.

        Returns:
            The response, and the policy that was in force during the search.
        """
        outcome = self._search(Request(query, **options).checked(), _policy_records())
        return outcome.response, self._policy_in(outcome.state)

    def _search(self, request: Request, more_records: tuple[str, ...] = ()) -> "Outcome":
        from twofold.search import pipeline

        outcome = pipeline.search(self._store, self._models, self._settings.parse, request, more_records=more_records)
        self._logs.note(request, outcome.response, outcome.settings)
        return outcome

    def _ask(self, request: AskRequest) -> "AnswerStream":
        from twofold.ask.answering import start_answer
        from twofold.search import pipeline

        outcome = pipeline.search(self._store, self._models, self._settings.parse, request.checked().search())

        def note(answer: Answer, ms: float, by_model: bool) -> None:
            question = request.query if request.log else None
            is_degraded, cited = bool(answer.degraded), [citation.page for citation in answer.citations]
            self._logs.note_answer(question, answer.answered, is_degraded, ms, outcome.settings, by_model, cited)

        return start_answer(request, outcome, self._models, note)

    def _policy_in(self, seen: StoredState) -> PublicPolicy:
        from twofold.ingest.sources.registry import given_metadata_keys

        records = dict(zip(state.SEARCH_RECORDS + _policy_records(), seen.records, strict=True))
        return PublicPolicy(self._settings.parse(records[SETTINGS]), given_metadata_keys(records))
