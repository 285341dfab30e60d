"""What every stage of a search is given."""

from dataclasses import dataclass

from twofold.models.registry import Models
from twofold.records import Rerank
from twofold.search.request import Request
from twofold.search.trace import Trace
from twofold.settings import Settings
from twofold.stores.protocol import IndexReader, Store
from twofold.text.analysis import Analyser, analyser_for


@dataclass(frozen=True)
class Search:
    """One attempt at a request. Stages change nothing here but the `trace`. Only calibration needs the `store`."""

    request: Request
    settings: Settings
    models: Models
    store: Store
    reader: IndexReader
    trace: Trace

    @property
    def analyser(self) -> Analyser:
        return analyser_for(self.reader.generation.language)

    @property
    def rerank(self) -> Rerank:
        return self.request.rerank or self.settings.rerank
