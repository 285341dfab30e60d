"""What a PUT says about the page that it wrote."""

from twofold import IndexReport, Page
from twofold.ingest.pages import checked
from twofold.ingest.readers.markdown.added import added_page
from twofold.ingest.sources.pushed.rights import NO_DETAIL
from twofold.kb import PageEntry
from twofold.records import PageState

_REPLACES_SYNCED = "it replaces a synced page, and the next sync will replace it"


def put_reply(
    page: Page, before: PageEntry | None, after: PageEntry, report: IndexReport, *, is_hit: bool, has_all_groups: bool
) -> dict[str, str]:
    """`before` and `after` are what the store had for the page's id.

    A warning, or the reason for withholding a page, may name another page and its groups. So a key that lacks some
    groups is told only what follows from its own page.
    """
    state, reason = after.standing
    hidden = "" if is_hit else reason
    warning = report.warnings.get(after.id, "")
    if state == PageState.WITHHELD and not has_all_groups:
        hidden = f"it is not clear who may see it. {NO_DETAIL}"
    if warning and not has_all_groups:
        warning = _own_warnings(page, before) or f"it was stored with a warning. {NO_DETAIL}"
    # The report counts a withheld page as neither added nor updated.
    result = "added" if before is None else "unchanged" if report.unchanged else "updated"
    return {"id": page.id, "result": result, "state": state, "hidden": hidden, "warning": warning}


def _own_warnings(page: Page, before: PageEntry | None) -> str:
    warnings = added_page(checked(page)).warnings
    if before and before.source:
        warnings = [*warnings, _REPLACES_SYNCED]
    return ". ".join(warnings)
