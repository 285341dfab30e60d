"""Finds the new and changed pages that hold the text of a vanished restricted page."""

from collections.abc import Sequence

from twofold.ingest.indexer import Indexer
from twofold.ingest.sources.folder.vanished import SAME_PAGE, Trace, shingles_of
from twofold.ingest.sources.shingles import RELATED, Overlap, Shingles, SketchIndex
from twofold.records import Page
from twofold.stores.filters import Scope
from twofold.stores.protocol import PhraseQuery
from twofold.text.analysis import analyser_for

# Fewer runs than this in common may be a stock phrase.
_LEAST_SHARED = 4
_RUNS_CHECKED = 40


class Predecessors:
    def __init__(self, indexer: Indexer, traces: Sequence[Trace]) -> None:
        self._indexer = indexer
        self._index = SketchIndex((trace, trace.sketch) for trace in traces)

    def of(self, page: Page, is_new: bool) -> list[tuple[Trace, bool]]:
        """The traces whose text the page shares, each with whether the page has nearly all of that text."""
        text = shingles_of(page)
        near = self._index.candidates(text)
        alike = [(trace, overlap) for trace in near if _is_much(overlap := trace.sketch.overlap(text), 0)]
        best = max((overlap.likeness for _, overlap in alike), default=0)
        is_renamed, found = is_new and best >= SAME_PAGE, []
        for trace, overlap in alike:
            # Pages from one template all resemble each other. A renamed page descends only from the likest.
            if is_renamed and overlap.likeness >= RELATED:
                descends = overlap.likeness == best
            else:
                descends = _is_much(overlap, self._already_seen(page, trace, text, overlap))
            if descends:
                found.append((trace, len(overlap.shared) >= SAME_PAGE * overlap.old))
        return found

    def _already_seen(self, page: Page, trace: Trace, text: Shingles, overlap: Overlap) -> float:
        """About how many of the shared runs the page's readers can find anyway, as in a common footer."""
        scope = Scope(groups=tuple(group for group in page.groups if group not in trace.groups))
        if not (reader := self._indexer.reader(scope)):
            return 0
        phrases = map(analyser_for(reader.generation.language).phrase, text.phrases(overlap.shared[:_RUNS_CHECKED]))
        queries = [PhraseQuery(("text",), phrase) for phrase in phrases if phrase]
        seen = reader.matches(queries, 1) if queries else []
        return len(overlap.shared) * sum(map(bool, seen)) / max(len(seen), 1)


def _is_much(overlap: Overlap, already_seen: float) -> bool:
    shared, old, new = (count - already_seen for count in (len(overlap.shared), overlap.old, overlap.new))
    if shared >= _LEAST_SHARED:
        return shared >= RELATED * min(old, new)
    return shared >= max(RELATED * old, RELATED * new, 1) or shared >= max(old, 2)
