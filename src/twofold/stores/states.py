"""How every store keeps a page's state: in two text fields, named `junk` and `withheld`.

    state         junk          withheld
    listed        ""            ""
    unlisted      the reason    ""
    unpublished   the reason    UNPUBLISHED_MARK
    withheld      anything      the reason

Formats 1 and 2 have the same fields, so one query reads every format. They have no unpublished state, and a process
of those releases that still has the store open takes an unpublished page for a withheld one, which it never shows.
"""

from twofold.records import LISTED, PageState, Standing

UNPUBLISHED_MARK = "(unpublished)"
# Tests on `pages p`, for both SQL stores.
SQL_IS_UNPUBLISHED = f"(p.junk != '' AND p.withheld = '{UNPUBLISHED_MARK}')"
_SQL_IS_LISTED = "p.junk = '' AND p.withheld = ''"
_SQL_IS_LISTED_OR_UNLISTED = "p.withheld = ''"


def to_fields(standing: Standing) -> tuple[str, str]:
    """The values of `junk` and `withheld`. An empty reason would mean listed, so the state's name stands in for it."""
    reason = standing.reason or standing.state.value
    match standing.state:
        case PageState.LISTED:
            return "", ""
        case PageState.UNLISTED:
            return reason, ""
        case PageState.UNPUBLISHED:
            return reason, UNPUBLISHED_MARK
        case PageState.WITHHELD:
            return "", reason


def from_fields(junk: str, withheld: str) -> Standing:
    if junk and withheld == UNPUBLISHED_MARK:
        return Standing(PageState.UNPUBLISHED, junk)
    if withheld:
        return Standing(PageState.WITHHELD, withheld)
    return Standing(PageState.UNLISTED, junk) if junk else LISTED


def sql_state_test(hide_unlisted: bool, is_kept: str) -> str:
    """A test on `pages p` that its state lets a scope see it. `is_kept` is SQL that tests for `Scope.kept_pages`."""
    is_shown = _SQL_IS_LISTED if hide_unlisted else _SQL_IS_LISTED_OR_UNLISTED
    return f"({is_shown}) OR (({_SQL_IS_LISTED_OR_UNLISTED} OR {SQL_IS_UNPUBLISHED}) AND {is_kept})"
