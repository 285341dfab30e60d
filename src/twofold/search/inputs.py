"""What every stage of a search is given."""

from typing import NamedTuple

from twofold.models.registry import Models
from twofold.records import Generation, Rerank
from twofold.search.answers import Answers
from twofold.search.request import Request
from twofold.search.rule_book import RuleBook
from twofold.search.trace import Trace
from twofold.settings import Settings
from twofold.stores.protocol import IndexReader, Store

_POOL_PER_HIT = 5


class Search(NamedTuple):
    """One attempt at a request. All that a stage knows of the index comes from `answers`, within its scope."""

    request: Request
    settings: Settings
    models: Models
    kb: str
    generation: Generation
    rules: RuleBook
    answers: Answers
    answers_without_rules: Answers  # These also see the pages that rules hide. Only `explain` asks them.
    trace: Trace
    store: Store
    reader: IndexReader

    @property
    def rerank(self) -> Rerank:
        return self.request.rerank or self.settings.rerank

    @property
    def pool(self) -> int:
        """How many chunks each leg fetches."""
        return min(self.settings.max_pool, max(self.settings.min_pool, _POOL_PER_HIT * self.request.size))
