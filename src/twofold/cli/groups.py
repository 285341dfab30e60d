"""Points out a mistyped --group, which would otherwise only make pages seem to be missing."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from twofold.cli.reports import list_reasons

_MOST_SUGGESTED = 10


def warn_of_unused_groups(location: str, kbs: Iterable[str], groups: Sequence[str] | None) -> None:
    """Whoever runs a command can open the whole store, so the names of the other groups are no secret to them."""
    if not groups:
        return
    from difflib import get_close_matches

    from twofold.stores import open_store
    from twofold.stores.filters import group_names

    used: set[str] = set()
    for kb in kbs:
        with closing(open_store(location, kb, create=False)) as store:
            used.update(group for page in store.restricted_pages().values() for group in page.groups)
    for group in group_names(groups):
        if group not in used:
            closest = ", ".join(get_close_matches(group, used, _MOST_SUGGESTED, cutoff=0))
            others = f" Groups that pages have: {closest}." if closest else ""
            list_reasons("Warning", {f"--group {group}": f"no page has this group.{others}"}, stderr=True)
