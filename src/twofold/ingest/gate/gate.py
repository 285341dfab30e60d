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

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from twofold.ingest.findings import SAY_WHO_MAY_SEE_IT, Consent, SourcePage, SourceRules
from twofold.ingest.gate.followed import Inherited, WithheldCopy, inherited_groups, withheld_copies
from twofold.ingest.gate.near_groups import NearGroups
from twofold.ingest.gate.restricted_text import Matches, Replacement, RestrictedText
from twofold.ingest.gate.seen_text import can_all_see
from twofold.ingest.gate.states import is_worth_storing, own_standing, strictest
from twofold.ingest.indexer import Indexer
from twofold.ingest.shingles import Hashes, Shingles, decoded, encoded
from twofold.records import Page, PageState, Standing
from twofold.stores.values import StoredPage

_SAY_WHO_WHEN_ADDED = "Add it with groups, or as public, to say who may see it"


class Gate:
    """It serves one run. Call `before_writing` between judging pages and writing them, and `after_writing` last.

    A note that restricts a page is saved before the page is written, and one that no longer holds is dropped after
    that. So a crash between the two writes loses no restriction.
    """

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._near_groups = NearGroups(indexer)
        self.inherited = inherited_groups(indexer)
        self._copies = withheld_copies(indexer)
        self._replacements: list[Replacement] = []
        # The judged pages that are to lose their inherited groups, and those that are copies no longer.
        self._lifted: set[str] = set()
        self._released: set[str] = set()
        # The judged copies that differ from their stored version.
        self._changed_copies: set[str] = set()
        self._is_source_removed = False

    @cached_property
    def restricted(self) -> RestrictedText:
        return RestrictedText(self._indexer, self._copies)

    def judge(self, found: SourcePage, rules: SourceRules, earlier: StoredPage | None) -> StoredPage | Standing:
        """The page as it is to be stored in place of `earlier`, or only its standing if it is not to be stored."""
        standing = own_standing(found, rules.ignore_noindex)
        if rules.name and not is_worth_storing(found, self._indexer.scope.kept_pages):
            return standing
        page_id, has_own_groups = found.page.id, bool(found.page.groups)
        had_inherited = page_id in self.inherited
        if self.lifts_inherited(page_id, rules.consent):
            self._lifted.add(page_id)
        inherited = None if page_id in self._lifted else self.inherited.get(page_id)
        page = replace(
            found.page, groups=list(found.page.groups or (inherited.groups if inherited else found.place_groups))
        )
        standing = strictest(standing, self._near_groups.standing_of(page))
        judged = StoredPage(page, rules.name, found.digest, standing)
        # A program gives a page's groups with each call, as a user gives --group.
        if has_own_groups and (not rules.name or earlier is None or list(earlier.page.groups) != page.groups):
            matches = Matches([])
        else:
            matches = self._matches(page, found, rules.consent, earlier)
        judged = self._follow(judged, matches, has_own_groups, earlier)
        if earlier and not self._copy_note(earlier):
            # A copy is no origin. So all the restricted text of a page that becomes one needs a tombstone.
            is_copy = page_id in self._copies and page_id not in self._released
            self._replacements.append(Replacement(earlier.page, None if is_copy else found.page, had_inherited))
        return judged

    def is_withheld_as_before(self, earlier: StoredPage, judged: StoredPage) -> bool:
        """A withheld page is read in every sync, and need not be written in every sync."""
        page_id = judged.page.id
        if any(page_id in changed for changed in (self._lifted, self._released, self._changed_copies)):
            return False
        is_same = (earlier.page.text, list(earlier.page.groups)) == (judged.page.text, list(judged.page.groups))
        return is_same and earlier.standing == judged.standing and judged.standing.state == PageState.WITHHELD

    def lifts_inherited(self, page_id: str, consent: Consent | None) -> bool:
        inherited = self.inherited.get(page_id)
        return bool(consent and inherited and consent.covers(inherited.origin, inherited.groups, was_reported=True))

    def before_writing(self) -> None:
        """Save the restrictions that the judged pages have brought."""
        self.restricted.note_replacements(self._replacements)
        self._replacements = []
        self._near_groups.save()
        self.inherited.save()
        self._copies.save()

    def note_written(self, page_id: str) -> None:
        for ended, notes in ((self._lifted, self.inherited), (self._released, self._copies)):
            if page_id in ended:
                ended.remove(page_id)
                notes.set(page_id, None)
        self._changed_copies.discard(page_id)

    def after_writing(self) -> None:
        """Drop the notes that no longer hold for the written pages."""
        self.inherited.save()
        self._copies.save()

    def note_source_removed(self) -> None:
        """The pages that this run deletes keep their groups if they come back, even under the same ids.

        Otherwise a page that returns without its groups counts as opened on purpose.
        """
        self._is_source_removed = True

    def before_deleting(self, ids: Sequence[str]) -> None:
        """Give their restricted text its tombstones."""
        if not self.restricted.is_empty:
            pages = (stored.page for stored in self._indexer.stored_pages(ids) if not self._copy_note(stored))
            self.restricted.note_replacements(
                Replacement(page, None, self._is_source_removed or page.id in self.inherited) for page in pages
            )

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
        restricted = RestrictedText(self._indexer, self._copies)
        for stored in self._indexer.stored_pages(list(self._copies)):
            copy = self._copy_note(stored)
            if copy and (matches := restricted.matches(stored.page, self._own_phrases(stored))).has_moved:
                judged = replace(stored, digest=copy.digest, standing=copy.standing)
                judged = self._follow(judged, matches, copy.has_own_groups, stored)
                if judged != stored:
                    yield judged

    def note_withheld(self, ids: Iterable[str], reason: str) -> None:
        """These pages are withheld for a new reason, which `reconsider_copies` must not lift."""
        for page_id in ids:
            if copy := self._copies.get(page_id):
                self._copies.set(page_id, copy._replace(standing=Standing(PageState.WITHHELD, reason)))
        self._copies.save()

    def _copy_note(self, stored: StoredPage) -> WithheldCopy | None:
        """After a crash, a page that is no copy may have a note."""
        return self._copies.get(stored.page.id) if stored.standing.state == PageState.WITHHELD else None

    def _own_phrases(self, earlier: StoredPage | None) -> Callable[[], Hashes] | None:
        """The phrases of the page's last version that was not a copy, if it has had one. Few pages need them."""
        if earlier is None:
            return None
        if copy := self._copy_note(earlier):
            return partial(decoded, copy.own_phrases) if copy.own_phrases else None
        return lambda: Shingles(earlier.page).phrases

    def _matches(self, page: Page, found: SourcePage, consent: Consent | None, earlier: StoredPage | None) -> Matches:
        """The restricted text in the page that the user has not let its readers see."""
        is_copy = bool(earlier and self._copy_note(earlier))
        if earlier and not is_copy and earlier.page.text == page.text:
            return Matches([])
        matches = self.restricted.matches(page, self._own_phrases(earlier))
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

    def _follow(
        self, judged: StoredPage, matches: Matches, has_own_groups: bool, earlier: StoredPage | None
    ) -> StoredPage:
        """Let the restriction follow its text. A withheld page has no digest, so that the next sync reads it again."""
        page, copy = judged.page, None
        if matches.origins:
            first = matches.origins[0]
            allowed = set(page.groups or first.groups).intersection(*(origin.groups for origin in matches.origins))
            had = f"it has the text of {first.page}"
            if matches.has_moved and allowed and not has_own_groups:
                groups = sorted(allowed)
                self.inherited.set(page.id, Inherited(tuple(groups), first.page))
                self._lifted.discard(page.id)
                self._indexer.warn(
                    page.id, f"{had}, and stays for {', '.join(groups)}. To lift that, index it with --public"
                )
                judged = replace(judged, page=replace(page, groups=groups))
            else:
                own_phrases = self._own_phrases(earlier)
                own = encoded(own_phrases()) if own_phrases else ""
                copy = WithheldCopy(judged.digest, judged.standing, has_own_groups, own)
                advice = SAY_WHO_MAY_SEE_IT if judged.source else _SAY_WHO_WHEN_ADDED
                reason = f"{had}, which is only for {', '.join(first.groups)}. {advice}"
                judged = replace(judged, standing=Standing(PageState.WITHHELD, reason))
        if copy:
            self._released.discard(page.id)
            if copy != self._copies.get(page.id):
                self._changed_copies.add(page.id)
                self._copies.set(page.id, copy)
        elif page.id in self._copies:
            self._released.add(page.id)
        return replace(judged, digest="") if judged.standing.state == PageState.WITHHELD else judged
