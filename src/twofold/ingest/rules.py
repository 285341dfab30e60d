"""Lets a rule follow its page to a new name or a new version, and reports a hide rule that cannot."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from twofold.ingest.indexer import Indexer
from twofold.ingest.renames import Renames
from twofold.ingest.shingles import Hashes, Shingles
from twofold.records import Page, Rule
from twofold.stores.protocol import Records, Store


class RuleCalls(NamedTuple):
    """The rules belong to search, which ingest may not import."""

    # The ids of the pages that some rule covers, each with whether a rule hides it.
    pages: Callable[[Records], Mapping[str, bool]]
    # Takes a page's id, another id that its rules are to cover, and whether that one takes its place. It returns
    # whether a rule changed.
    extend: Callable[[Records, str, str, bool], bool]
    # Brings the rules up to date with their pages' versions, and returns each page that has newly come under a rule.
    follow_versions: Callable[[Store], Mapping[str, Rule]]
    # The ids of the pages that a rule hides from every search.
    always_hidden: Callable[[Store], Collection[str]]
    # Takes what the rules name, and gives a function from a page's URL to those of the names that stand for it.
    names_of_url: Callable[[Collection[str]], Callable[[str], list[str]]]


class RuleFollower:
    def __init__(self, indexer: Indexer, rules: RuleCalls, renames: Renames) -> None:
        self._indexer, self._rules, self._renames = indexer, rules, renames
        self._ruled = rules.pages(indexer)
        self._hidden = {page for page, is_hidden in self._ruled.items() if is_hidden}
        self._names_of_url = rules.names_of_url(self._ruled)
        # For each rule that was waiting for a page with some URL, the first page that has come with it.
        self._arrived: dict[str, str] = {}
        self._removed: dict[str, Hashes] = {}

    def note_new(self, page: Page) -> None:
        """Before the page is written, so that a rule which names it by its URL hides it from the start."""
        for url in self._names_of_url(page.url) if self._ruled else ():
            is_first = url not in self._arrived
            self._rules.extend(self._indexer, self._arrived.get(url, url), page.id, is_first)
            self._arrived.setdefault(url, page.id)

    def before_deleting(self, ids: Sequence[str]) -> None:
        """Their text is read now, as another source of this run may yet bring it."""
        if ruled := [page for page in ids if page in self._ruled]:
            self._removed |= {
                stored.page.id: Shingles(stored.page).phrases for stored in self._indexer.stored_pages(ruled)
            }

    def follow_renames(self) -> None:
        """At the end of a run."""
        for removed, phrases in sorted(self._removed.items()):
            renamed = self._renames.new_id(removed, phrases, excluded=self._hidden)
            if renamed and self._rules.extend(self._indexer, removed, renamed, True):
                self._indexer.warn(renamed, f"it has the text of {removed}, so that page's rules now apply to it")
            elif removed in self._hidden:
                warning = "it was removed, and a rule still hides it. If it has a new name, add the rule for that"
                self._indexer.warn(removed, warning)

    def follow_versions(self) -> None:
        """After the families have been updated."""

        def follow(store: Store) -> None:
            for page, rule in self._rules.follow_versions(store).items():
                self._indexer.warn(
                    page, f"it is another version of {rule.page}, so the {rule.action} rule {rule.id} now applies to it"
                )

        if self._ruled:
            self._indexer.change_store(follow)
