"""The order of a page's versions, and a stand-in for the families that formats 1 and 2 did not store."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from twofold.records import Page
from twofold.stores.lineage import key_of_text
from twofold.stores.values import Found, Member
from twofold.text.versions import DOCUSAURUS_VERSIONS, version_of, version_order, without_version


def recency(chunk: Found) -> tuple[Any, ...]:
    """A sort key that puts the newest of a family last. A page without a version is the current one."""
    return not chunk.version, version_order(chunk.version)


def newest_first(members: Iterable[Member], named: Collection[str] = ()) -> list[Member]:
    """The versions in `named` come before all others."""
    return sorted(members, key=lambda member: (member.chunk.version in named, recency(member.chunk)), reverse=True)


def with_families_from_ids(chunks: Sequence[Found]) -> list[Found]:
    """Until a knowledge base is migrated, the pages whose ids differ only by a version folder count as a family."""
    paths = {chunk.page: without_version(chunk.page) for chunk in chunks}
    # The version of the page without a version folder, for each path that has versions.
    unnumbered = {path: "next" if DOCUSAURUS_VERSIONS in page else "" for page, path in paths.items() if path != page}
    return [
        chunk._replace(family=key_of_text(path), version=version_of(Page(chunk.page, "")) or unnumbered[path])
        if (path := paths[chunk.page]) in unnumbered
        else chunk
        for chunk in chunks
    ]
