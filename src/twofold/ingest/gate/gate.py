"""The gate. Every page passes it, whatever its source, and gets a state, a reason and its groups.

A page gets the strictest of the states that these give it:

1. its source, which knows for example that a generator excludes the file
2. its own fields, such as `draft: true` or `noindex`
3. its text, if that is only an error notice
4. a key that looks like a typo for `groups` (`near_groups.py`)
5. restricted text that it would bring to new readers (`restricted_text.py`)

Restricted text that has *moved* to a page gives that page its groups. A *copy* is withheld. Which of the two it is
may be known only when the run ends, so the page is withheld first and `reconsider_copies` looks at it again.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from twofold.ingest.findings import SAY_WHO_MAY_SEE_IT, Consent, SourcePage, SourceRules
from twofold.ingest.gate.followed import Inherited, WithheldCopy, inherited_groups, withheld_copies
from twofold.ingest.gate.near_groups import NearGroups
from twofold.ingest.gate.restricted_text import Matches, Replacement, RestrictedText
from twofold.ingest.gate.seen_text import can_all_see
from twofold.ingest.gate.states import is_worth_storing, own_standing, strictest
from twofold.ingest.indexer import Indexer
from twofold.records import Page, PageState, Standing
from twofold.stores.protocol import StoredPage

_SAY_WHO_WHEN_ADDED = "Add it with groups, or as public, to say who may see it"


class Gate:
    """It serves one run. Call `before_writing` between judging pages and writing them."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._near_groups = NearGroups(indexer)
        self.inherited = inherited_groups(indexer)
        self._copies = withheld_copies(indexer)
        self._replacements: list[Replacement] = []

    @cached_property
    def restricted(self) -> RestrictedText:
        return RestrictedText(self._indexer, ignored=self._copies)

    def judge(self, found: SourcePage, rules: SourceRules, earlier: StoredPage | None) -> StoredPage | Standing:
        """The page as it is to be stored in place of `earlier`, or only its standing if it is not to be stored."""
        standing = own_standing(found, rules.ignore_noindex)
        if rules.name and not is_worth_storing(found, self._indexer.scope.kept_pages):
            return standing
        page_id, has_own_groups = found.page.id, bool(found.page.groups)
        if earlier and page_id not in self._copies:
            self._replacements.append(Replacement(earlier.page, found.page, page_id in self.inherited))
        if self.lifts_inherited(page_id, rules.consent):
            self.inherited.set(page_id, None)
        inherited = self.inherited.get(page_id)
        page = replace(
            found.page, groups=list(found.page.groups or (inherited.groups if inherited else found.place_groups))
        )
        standing = strictest(standing, self._near_groups.standing_of(page))
        judged = StoredPage(page, rules.name, found.digest, standing)
        # A program gives a page's groups with each call, as a user gives --group.
        if has_own_groups and (not rules.name or earlier is None or list(earlier.page.groups) != page.groups):
            return self._follow(judged, Matches([]), has_own_groups)
        return self._follow(judged, self._matches(page, found, rules.consent, earlier), has_own_groups)

    def lifts_inherited(self, page_id: str, consent: Consent | None) -> bool:
        inherited = self.inherited.get(page_id)
        return bool(consent and inherited and consent.covers(inherited.origin, inherited.groups, was_reported=True))

    def before_writing(self) -> None:
        """Save what the judged pages have changed. It goes first, so that a crash loses no restriction."""
        self.restricted.note_replacements(self._replacements)
        self._replacements = []
        self._near_groups.save()
        self.inherited.save()
        self._copies.save()

    def before_deleting(self, ids: Sequence[str]) -> None:
        """Give their restricted text its tombstones."""
        if not self.restricted.is_empty:
            pages = (stored.page for stored in self._indexer.stored_pages(ids) if stored.page.id not in self._copies)
            self.restricted.note_replacements(Replacement(page, None, page.id in self.inherited) for page in pages)

    def after_deleting(self, ids: Sequence[str]) -> None:
        for notes in (self.inherited, self._copies):
            for page_id in ids:
                notes.set(page_id, None)
            notes.save()

    def earlier_typos(self) -> dict[str, str]:
        """Why to withhold each stored page whose near key names a group that this run has brought into use."""
        return self._near_groups.earlier_typos()

    def reconsider_copies(self) -> Iterator[StoredPage]:
        """The withheld copies whose text has now left its origin, as they are to be stored."""
        if not self._copies or not self.restricted.has_new_tombstones:
            return
        restricted = RestrictedText(self._indexer, ignored=self._copies)
        for stored in self._indexer.stored_pages(list(self._copies)):
            copy = self._copies.get(stored.page.id)
            matches = restricted.matches(stored.page, None)
            if copy and matches.has_moved:
                judged = replace(stored, digest=copy.digest, standing=copy.standing)
                judged = self._follow(judged, matches, copy.has_own_groups)
                if judged != stored:
                    yield judged

    def note_withheld(self, ids: Iterable[str], reason: str) -> None:
        """These pages are withheld for a new reason, which `reconsider_copies` must not lift."""
        for page_id in ids:
            if copy := self._copies.get(page_id):
                self._copies.set(page_id, copy._replace(standing=Standing(PageState.WITHHELD, reason)))
        self._copies.save()

    def _matches(self, page: Page, found: SourcePage, consent: Consent | None, earlier: StoredPage | None) -> Matches:
        """The restricted text in the page that the user has not let its readers see."""
        is_copy = page.id in self._copies
        matches = self.restricted.matches(page, earlier.page if earlier and not is_copy else None)
        if found.replaces and earlier is None:
            redirected = self.restricted.origin_of(found.replaces)
            if redirected and not can_all_see(page.groups, redirected.groups):
                matches = Matches([redirected, *matches.origins], has_moved=True)
        origins = [
            origin
            for origin in matches.origins
            if not (consent and consent.covers(origin.page, origin.groups, is_copy))
        ]
        return matches._replace(origins=origins)

    def _follow(self, judged: StoredPage, matches: Matches, has_own_groups: bool) -> StoredPage:
        """Let the restriction follow its text. A withheld page has no digest, so that the next sync reads it again."""
        page, copy = judged.page, None
        if matches.origins:
            first = matches.origins[0]
            allowed = set(page.groups or first.groups).intersection(*(origin.groups for origin in matches.origins))
            had = f"it has the text of {first.page}"
            if matches.has_moved and allowed and not has_own_groups:
                groups = sorted(allowed)
                self.inherited.set(page.id, Inherited(tuple(groups), first.page))
                self._indexer.warn(
                    page.id, f"{had}, and stays for {', '.join(groups)}. To lift that, index it with --public"
                )
                judged = replace(judged, page=replace(page, groups=groups))
            else:
                copy = WithheldCopy(judged.digest, judged.standing, has_own_groups)
                advice = SAY_WHO_MAY_SEE_IT if judged.source else _SAY_WHO_WHEN_ADDED
                reason = f"{had}, which is only for {', '.join(first.groups)}. {advice}"
                judged = replace(judged, standing=Standing(PageState.WITHHELD, reason))
        self._copies.set(page.id, copy)
        return replace(judged, digest="") if judged.standing.state == PageState.WITHHELD else judged
