"""The kinds of source. A new kind is one module and one line in `KINDS`, and no kind imports another's records."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from twofold.errors import SourceError, TwofoldError
from twofold.ingest import sync_state
from twofold.ingest.options import Run, SourceOptions, is_url
from twofold.stores.filters import facets

if TYPE_CHECKING:
    from twofold.ingest.intake import Intake
    from twofold.stores.protocol import Records


class Kind(NamedTuple):
    """`stored`, `sync` and `again` name a `module:function` in this package, imported only when it is called."""

    takes: Callable[[str], bool]  # Whether a location, as the user typed it, is of this kind.
    stored: str  # (records) -> the location of each source that it has stored, by name.
    sync: str  # (intake, location, options, taken) -> its `Run`. `taken` is the same for all other kinds.
    again: str  # (indexer, name) -> the locations and the options that sync a stored source as it was last.
    can_watch: bool = False


# The last kind that takes a location gets it.
KINDS = [
    Kind(lambda _: True, "folder.records:stored_folders", "folder.sync:sync_folder", "folder.sync:again", True),
    Kind(is_url, "web.sites:stored_sites", "web.sync:sync_site", "web.sync:again"),
]


# For each record that holds sources, the `module:function` that lists the metadata which they were given in it.
METADATA_RECORDS = {"sources": "folder.records:given_metadata", "sites": "web.sites:given_metadata"}


def given_metadata_keys(records: Mapping[str, Any]) -> frozenset[str]:
    """The keys that any source was given with `--meta`. `records` has the value of each of `METADATA_RECORDS`."""
    keys: set[str] = set()
    for name, function in METADATA_RECORDS.items():
        if records[name]:
            for metadata in resolve_name(f"{__package__}.{function}")(records[name]):
                keys.update(facet.key for facet in facets(metadata))
    return frozenset(keys)


def kind_of(location: str) -> Kind:
    return next(kind for kind in reversed(KINDS) if kind.takes(location))


def stored_sources(records: "Records", but: Kind | None = None) -> dict[str, str]:
    """The location of each source by its name. Syncing that location under that name uses its stored options."""
    every = (resolve_name(f"{__package__}.{kind.stored}")(records) for kind in KINDS if kind != but)
    return {name: location for sources in every for name, location in sources.items()}


def source_errors(records: "Records") -> dict[str, str]:
    """Why each source that failed has done so, until it next succeeds."""
    errors = sync_state.sync_errors(records)
    return {name: errors[name] for name in stored_sources(records) if name in errors} if errors else {}


def sync_source(intake: "Intake", location: str | os.PathLike[str], options: SourceOptions) -> None:
    if run := _run(intake, os.fspath(location), options):
        sync_state.note_run(intake.indexer, run.name, run.error, run.locations)


def sync_known_sources(intake: "Intake") -> None:
    """A failure stops no other source, nor another of the files that make up one."""
    indexer = intake.indexer
    for name, stored in stored_sources(indexer).items():
        errors: list[str] = []
        read: list[str] = []
        with _noted_in(errors):
            locations, options = resolve_name(f"{__package__}.{kind_of(stored).again}")(indexer, name)
            for location in locations:
                with _noted_in(errors):
                    if not sync_state.is_chosen(indexer, location):
                        raise SourceError(f"{location} came with an import. Index it once here, and sync follows it.")
                    if run := _run(intake, location, options):
                        read += run.locations
                        errors += filter(None, [run.error])
        sync_state.note_run(indexer, name, errors[0] if errors else "", read)
        if errors:
            indexer.report.sync_errors[name] = errors[0]


def _run(intake: "Intake", location: str, options: SourceOptions) -> Run | None:
    kind = kind_of(location)
    sync: Callable[..., Run | None] = resolve_name(f"{__package__}.{kind.sync}")
    return sync(intake, location, options, stored_sources(intake.indexer, but=kind))


@contextmanager
def _noted_in(errors: list[str]) -> Iterator[None]:
    try:
        yield
    except (TwofoldError, OSError) as error:
        errors.append(str(error))
