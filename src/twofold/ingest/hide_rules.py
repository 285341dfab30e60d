"""Lets a hide rule follow its page to a new name or a new version, and reports the rule where it cannot."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from twofold.ingest.findings import SourcePage
from twofold.ingest.indexer import Indexer
from twofold.ingest.shingles import HashIndex, Shingles
from twofold.stores.protocol import Records
from twofold.text.versions import without_version

# A new page with this share of a removed page's phrases is that page, renamed and perhaps edited.
_SAME_PAGE = 0.8
_MOST_CANDIDATES = 5


class HideRules(NamedTuple):
    """The rules belong to search, which ingest may not import."""

    # The ids of the pages that some rule hides.
    pages: Callable[[Records], Collection[str]]
    # Takes a hidden page's id, another id that its rules are to cover, and whether that one takes its place.
    extend: Callable[[Records, str, str, bool], None]


class _Successor(NamedTuple):
    similarity: float
    page: str
    is_version: bool


class HiddenPages:
    def __init__(self, indexer: Indexer, rules: HideRules) -> None:
        self._indexer, self._rules = indexer, rules
        self._hidden = set(rules.pages(indexer))
        self._removed: set[str] = set()
        # The new pages that may stand for each hidden one.
        self._successors: dict[str, list[_Successor]] = {}

    def note_new(self, found: SourcePage) -> None:
        page = found.page
        if not self._hidden or page.id in self._hidden:
            return
        text, (ids, index) = Shingles(page), self._index
        versions = self._by_path.get(without_version(page.id), [])
        for hidden in {*(ids[position] for position in index.best(text.phrases, _MOST_CANDIDATES)), *versions}:
            similarity = text.similarity(self._texts[hidden])
            if hidden in versions or similarity >= _SAME_PAGE:
                self._successors.setdefault(hidden, []).append(_Successor(similarity, page.id, hidden in versions))
        if found.replaces in self._hidden:
            self._successors.setdefault(found.replaces, []).append(_Successor(1.0, page.id, False))

    def before_deleting(self, ids: Sequence[str]) -> None:
        if removed := self._hidden.intersection(ids):
            # Their text is read now, as another source of this run may yet bring it.
            self._removed |= removed.intersection(self._texts)

    def follow(self) -> None:
        """At the end of a run."""
        for hidden in sorted({*self._removed, *self._successors}):
            successors = sorted(self._successors.get(hidden, ()), reverse=True)
            is_renamed = hidden in self._removed and bool(successors) and successors[0].similarity >= _SAME_PAGE
            renamed = successors.pop(0) if is_renamed else None
            for version in (successor for successor in successors if successor.is_version):
                if version.similarity == 1:
                    self._extend(hidden, version.page, takes_its_place=False)
                else:
                    warning = f"it is another version of {hidden}, which a rule hides. Its text differs, so it is a hit"
                    self._indexer.warn(version.page, f"{warning}. Hide it too with `twofold rules add --hide`")
            if renamed:
                self._extend(hidden, renamed.page, takes_its_place=True)
            elif hidden in self._removed:
                warning = "it was removed, and a rule still hides it. If it has a new name, add the rule for that"
                self._indexer.warn(hidden, warning)

    def _extend(self, hidden: str, page: str, takes_its_place: bool) -> None:
        self._rules.extend(self._indexer, hidden, page, takes_its_place)
        self._indexer.warn(page, f"it has the text of {hidden}, and the rule that hid that page now hides this one")

    @cached_property
    def _texts(self) -> dict[str, Shingles]:
        return {stored.page.id: Shingles(stored.page) for stored in self._indexer.stored_pages(sorted(self._hidden))}

    @cached_property
    def _index(self) -> tuple[list[str], HashIndex]:
        return list(self._texts), HashIndex([text.phrases for text in self._texts.values()])

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        """The hidden pages by the path that all their versions share."""
        by_path: dict[str, list[str]] = {}
        for page in self._texts:
            by_path.setdefault(without_version(page), []).append(page)
        return by_path
