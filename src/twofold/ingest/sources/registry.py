"""The kinds of source. A new kind is one module and one line in `KINDS`, and no kind imports another's records."""

import os
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.options import SourceOptions, is_url

if TYPE_CHECKING:
    from twofold.ingest.indexer import Indexer
    from twofold.stores.protocol import Records


class Kind(NamedTuple):
    """`stored` and `sync` name a `module:function` in this package, which is imported only when it is called."""

    takes: Callable[[str], bool]  # Whether a location, as the user typed it, is of this kind.
    stored: str  # (records) -> the location of each source that it has stored, by name.
    sync: str  # (indexer, location, options, taken), where `taken` is the same for all other kinds.
    can_watch: bool = False


# The last kind that takes a location gets it.
KINDS = [
    Kind(lambda location: True, "folder.records:stored_folders", "folder.sync:sync_folder", can_watch=True),
    Kind(is_url, "web.sites:stored_sites", "web.sync:sync_site"),
]


def kind_of(location: str) -> Kind:
    return next(kind for kind in reversed(KINDS) if kind.takes(location))


def stored_sources(records: "Records", but: Kind | None = None) -> dict[str, str]:
    """The location of each source by its name. Syncing that location under that name uses its stored options."""
    every = (resolve_name(f"{__package__}.{kind.stored}")(records) for kind in KINDS if kind != but)
    return {name: location for sources in every for name, location in sources.items()}


def sync_source(indexer: "Indexer", location: str | os.PathLike[str], options: SourceOptions) -> None:
    kind = kind_of(location := os.fspath(location))
    resolve_name(f"{__package__}.{kind.sync}")(indexer, location, options, stored_sources(indexer, but=kind))


def sync_sources(indexer: "Indexer", locations: Sequence[str | os.PathLike[str]], options: SourceOptions) -> None:
    if options.name is not None and len(locations) > 1:
        raise InvalidInput("A name is for one source. Index the sources one at a time.")
    indexer.follow_settings()
    for location in locations:
        sync_source(indexer, location, options)
