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
    """Each field from `stored` to `forget` names a `module:function` in this package, imported when it is called."""

    name: str
    takes: Callable[[str], bool]  # Whether a location, as the user typed it, is of this kind.
    stored: str  # (records) -> the location of each source that it has stored, by name.
    # `taken` is what `stored` gives for all other kinds.
    sync: str  # (intake, location, options, taken) -> its `Run`. It calls `indexer.attempts.begin` with the name.
    again: str  # (indexer, name) -> the locations and the options that sync a stored source as it was last.
    describe: str  # (store) -> the `Description` of each source that it has stored, by name.
    forget: str  # (indexer, name) drops its records of a source whose pages are deleted. It lifts no restriction.
    can_watch: bool = False
    # For a kind that the location alone does not show: (indexer, location, options, taken) -> whether it is this kind.
    recognises: str = ""


# The last kind that takes a location gets it.
KINDS = [
    Kind(
        name="pushed",
        takes=lambda _: False,
        stored="pushed.records:stored_pushed",
        # This machine never reads a pushed source. `ingest/receiver.py` syncs it with what a client sends.
        sync="",
        again="",
        describe="pushed.records:describe",
        forget="pushed.records:forget",
    ),
    Kind(
        name="folder",
        takes=lambda _: True,
        stored="folder.records:stored_folders",
        sync="folder.sync:sync_folder",
        again="folder.sync:again",
        describe="folder.inventory:describe",
        forget="folder.inventory:forget",
        can_watch=True,
    ),
    Kind(
        name="site",
        takes=is_url,
        stored="web.sites:stored_sites",
        sync="web.sync:sync_site",
        again="web.sync:again",
        describe="web.inventory:describe",
        forget="web.inventory:forget",
    ),
    Kind(
        name="api",
        takes=is_url,
        stored="api.records:stored_apis",
        sync="api.sync:sync_api",
        again="api.sync:again",
        describe="api.records:describe",
        forget="api.records:forget",
        recognises="api.sync:is_api",
    ),
]


# For each record that holds sources, the `module:function` that lists the metadata which they were given in it.
METADATA_RECORDS = {
    "sources": "folder.records:given_metadata",
    "sites": "web.sites:given_metadata",
    "apis": "api.records:given_metadata",
    "pushed": "pushed.records:given_metadata",
}


def given_metadata_keys(records: Mapping[str, Any]) -> frozenset[str]:
    """The keys that any source was given with `--meta`. `records` has the value of each of `METADATA_RECORDS`."""
    keys: set[str] = set()
    for name, function in METADATA_RECORDS.items():
        if records[name]:
            for metadata in function_of(function)(records[name]):
                keys.update(facet.key for facet in facets(metadata))
    return frozenset(keys)


def left_restrictions(records: "Records", name: str) -> dict[str, Any]:
    """What a removed folder of this name restricted and excluded, whether it was pushed or read here.

    It has the keys of a folder source's record. The record of pushed sources keeps it, as that holds no paths.
    """
    return dict(function_of("pushed.records:left_restrictions")(records, name))


def function_of(name: str) -> Any:
    """The function that a field of a `Kind` names."""
    return resolve_name(f"{__package__}.{name}")


def kind_of(location: str) -> Kind:
    """As far as the location alone shows it."""
    return next(kind for kind in reversed(KINDS) if kind.takes(location) and not kind.recognises)


def stored_sources(records: "Records", but: Kind | None = None) -> dict[str, str]:
    """The location of each source by its name. Syncing that location under that name uses its stored options."""
    every = (function_of(kind.stored)(records) for kind in KINDS if kind != but)
    return {name: location for sources in every for name, location in sources.items()}


def sync_source(intake: "Intake", location: str | os.PathLike[str], options: SourceOptions) -> None:
    attempts = intake.indexer.attempts
    try:
        run = _run(intake, _recognised(intake, os.fspath(location), options), os.fspath(location), options)
    except SourceError as error:
        attempts.location_ended(error)
        raise
    attempts.location_ended()
    if run and run.error:
        attempts.fail(run.name, run.error)


def sync_known_sources(intake: "Intake") -> None:
    """A failure stops no other source, nor another of the files that make up one."""
    indexer = intake.indexer
    kinds = {name: kind for kind in KINDS if kind.again for name in function_of(kind.stored)(indexer)}
    for name, kind in kinds.items():
        errors: list[str] = []
        indexer.attempts.begin(name)
        with _noted_in(errors):
            locations, options = function_of(kind.again)(indexer, name)
            for location in locations:
                with _noted_in(errors):
                    if not sync_state.is_chosen(indexer, location):
                        raise SourceError(f"{location} came with an import. Index it once here, and sync follows it.")
                    if run := _run(intake, kind, location, options):
                        errors += filter(None, [run.error])
        if errors:
            indexer.attempts.fail(name, errors[0])
            indexer.report.sync_errors[name] = errors[0]


def _recognised(intake: "Intake", location: str, options: SourceOptions) -> Kind:
    for kind in KINDS:
        if kind.recognises and kind.takes(location):
            taken = stored_sources(intake.indexer, but=kind)
            if function_of(kind.recognises)(intake.indexer, location, options, taken):
                return kind
    return kind_of(location)


def _run(intake: "Intake", kind: Kind, location: str, options: SourceOptions) -> Run | None:
    sync: Callable[..., Run | None] = function_of(kind.sync)
    run = sync(intake, location, options, stored_sources(intake.indexer, but=kind))
    if run:
        sync_state.note_chosen(intake.indexer, run.locations)
    return run


@contextmanager
def _noted_in(errors: list[str]) -> Iterator[None]:
    try:
        yield
    except (TwofoldError, OSError) as error:
        errors.append(str(error))
