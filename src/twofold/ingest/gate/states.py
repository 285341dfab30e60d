"""The state that a page's own fields and text give it."""

from collections.abc import Collection

from twofold.ingest.findings import SourcePage
from twofold.ingest.junk import junk_reason
from twofold.ingest.readers import publication
from twofold.ingest.readers.reading import NOINDEX
from twofold.records import LISTED, Page, PageState, Standing
from twofold.text.plain import plain

_STRICTEST_LAST = (PageState.LISTED, PageState.UNLISTED, PageState.UNPUBLISHED, PageState.WITHHELD)
# A longer page is no error notice, even if most of it is markup.
_LONGEST_NOTICE = 3000


def strictest(*standings: Standing) -> Standing:
    """The strictest standing. The first wins a tie."""
    return max(standings, key=lambda standing: _STRICTEST_LAST.index(standing.state))


def own_standing(found: SourcePage, ignore_noindex: bool) -> Standing:
    """The stricter of what the source says and what the page says."""
    standings = [found.standing, publication.standing_of(found.fields)]
    if ignore_noindex:
        standings = [standing for standing in standings if standing.reason != NOINDEX]
    standing = strictest(LISTED, *standings)
    return _notice(found.page) if standing == LISTED else standing


def is_worth_storing(found: SourcePage, kept_pages: Collection[str]) -> bool:
    """A page that calls itself private stays in its source, and so does a draft until `keep_pages` names it."""
    if publication.private_reason(found.fields):
        return False
    return not publication.draft_reason(found.fields) or found.page.id in kept_pages


def _notice(page: Page) -> Standing:
    if len(page.text) > _LONGEST_NOTICE:
        return LISTED
    text = plain(page.text).strip()
    heading = text.partition("\n")[0] if page.text.lstrip().startswith("#") else ""
    reason = junk_reason(page.title or heading, text)
    return Standing(PageState.UNLISTED, reason) if reason else LISTED
