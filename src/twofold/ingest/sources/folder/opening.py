"""What a local run and a push both do around reading a folder: its options, rules and renames, and its warnings."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from twofold.errors import SourceError
from twofold.ingest.findings import Consent
from twofold.ingest.options import PRUNE_ADVICE, SourceOptions
from twofold.ingest.readers import SUFFIXES
from twofold.ingest.sources.folder.findings import FolderReader, RunContext
from twofold.ingest.sources.folder.generators.links import cites_files
from twofold.ingest.sources.folder.listing import Listing, list_files
from twofold.ingest.sources.folder.records import Sources, change_sources
from twofold.ingest.sources.folder.renames import (
    FormerText,
    NewFolders,
    is_gone,
    renamed_exclusions,
    renamed_rules,
    vanished_exclusions,
)
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sources.registry import left_restrictions

_INCLUDES = (
    "includes that were not resolved: {:,}. Their text is missing from the pages. "
    "To search it, build the site and index the folder of HTML instead"
)
_UNKNOWN_GENERATOR = (
    "{} is the config of {}, whose addresses twofold does not know, so links may be wrong. "
    "Index the built site instead: its folder of HTML with --base-url, or its URL"
)
_NO_ADDRESS = "{} does not give the site's address, so its pages have no links. Add it there, or index with --base-url"
_INDEXED_TWICE = (
    "it contains the source {0!r}, so those files are indexed twice. "
    "To keep one copy, run `twofold sources remove` with either name"
)
_KEEPS_GROUPS = "it keeps the groups of the removed source of this name. `twofold status` lists them"
_FORMATS = f"twofold reads {', '.join(SUFFIXES)} files that are not hidden or excluded."


class Destination(NamedTuple):
    """The knowledge base that gets the folder's pages, here or on a server."""

    run: RunContext
    # The marks of each excluded folder or file that has vanished, by its id. The sources of a run share it.
    vanished_exclusions: dict[str, Sequence[str]]
    stored_digests: Callable[[Source], Mapping[str, str]]
    former_text: Callable[[], FormerText]
    # It is told the name of a source that is about to be synced as a whole.
    begin_attempt: Callable[[str], None]


class OpenFolder(NamedTuple):
    source: Source
    listing: Listing
    consent: Consent | None


def paths_of(location: str) -> tuple[Path, Path]:
    """The absolute path as it was typed, and with its links resolved."""
    typed = Path(location).expanduser().absolute()
    return typed, typed.resolve()


def open_folder(
    destination: Destination, location: str, options: SourceOptions, taken: Mapping[str, str]
) -> OpenFolder | Listing:
    """List the files, and note the source's options and rules. Without any file, it gives only the empty listing."""
    run, report = destination.run, destination.run.report
    before = Sources.of(run)
    stored_names = set(before.known)
    try:
        typed, target = paths_of(location)
        name = before.register(typed, target, options, taken) if target.exists() else ""
        if not name or name in stored_names:
            _begin_attempt(destination, before, target, name, options)
        listing = list_files(before.source(name, target)) if name else Listing()
    except OSError as error:
        raise SourceError(f"{Path(location)} cannot be read: {error.strerror}. Nothing was deleted.") from error
    if not listing.files:
        for folder, reason in listing.unreadable.items():
            raise SourceError(f"{folder}: {reason}. Nothing was deleted.")
        return listing

    if name not in stored_names:  # Only now, so that a folder without pages leaves nothing behind.
        destination.begin_attempt(name)
    earlier = before.source(name, target)
    moved_rules, held = _follow_renames(destination, before, earlier, listing, options)

    def register(sources: Sources) -> None:
        sources.register(typed, target, options, taken)
        sources.set_rules(name, moved_rules)
        sources.note_exclusions(name, target, listing, held)
        if options.groups is not None:
            sources.set_audience(name, target, options.groups)

    source = change_sources(run, register).source(name, target)
    if name not in stored_names:
        if options.groups is None and left_restrictions(run, name).get("groups"):
            run.warn(name, _KEEPS_GROUPS)
        _warn_of_contained_sources(run, before, source, listing)
    report.prefixes.append(source.page_id(target) + ("/" if target.is_dir() else ""))
    for suffix, count in sorted(listing.unread.items()):
        report.unread[suffix] = report.unread.get(suffix, 0) + count
    return OpenFolder(source, listing, _consent(earlier, options))


def no_pages_error(target: Path, listing: Listing, has_stored_pages: bool) -> SourceError:
    if not target.exists():
        return SourceError(f"{target} does not exist. {PRUNE_ADVICE if has_stored_pages else 'Check the path.'}")
    unread = ", ".join(f"{count:,} {suffix}" for suffix, count in sorted(listing.unread.items()))
    only = f", only {unread}" if unread else ""
    return SourceError(f"{target} has no pages{only}. {PRUNE_ADVICE if has_stored_pages else _FORMATS}")


def warn_of_reading(run: RunContext, opened: OpenFolder, reader: FolderReader) -> None:
    """Warn of what reading the files showed, such as a generator's config that cannot be read."""
    source = opened.source
    faults = source.generators.faults()
    for config, fault in faults.items():
        run.warn(source.page_id(source.target), f"{config.name} cannot be read, so links may be wrong: {fault}")
    if not cites_files(source.base_url):
        for config_name, generator in source.generators.unknown_generators(opened.listing.files):
            run.warn(source.page_id(source.target), _UNKNOWN_GENERATOR.format(config_name, generator))
    for config_name in sorted(reader.configs_without_address - {config.name for config in faults}):
        run.warn(source.page_id(source.target), _NO_ADDRESS.format(config_name))
    if reader.includes:
        run.report.includes += reader.includes
        run.warn(source.page_id(source.target), _INCLUDES.format(reader.includes))


def warn_of_remaining_groups(run: RunContext, source: Source, inherited: Mapping[str, Sequence[str]]) -> None:
    """--public lifts only the rule for the very path that it is given. `inherited` has the groups that pages keep."""
    rules = {source.rules.nearest(source.target), *source.rules.within(source.target)}
    remaining: dict[Path, Sequence[str]] = {Path(rule.path): rule.groups for rule in rules if rule.groups}
    remaining |= {source.path_of(source.file_of(page)): groups for page, groups in inherited.items()}
    for path, groups in sorted(remaining.items()):
        if path.exists():
            warning = f"it is still for {', '.join(groups)}. To lift that, index {path} with --public"
            run.warn(source.page_id(path), warning)


def _warn_of_contained_sources(run: RunContext, sources: Sources, source: Source, listing: Listing) -> None:
    for other in sources.overlapping(source):
        is_inside = other.root.is_relative_to(source.target) and sources.known[other.name]["whole"]
        if is_inside and any(path.is_relative_to(other.root) for path in listing.files):
            run.warn(source.name, _INDEXED_TWICE.format(other.name))


def _begin_attempt(destination: Destination, sources: Sources, target: Path, name: str, options: SourceOptions) -> None:
    """A run for one part of a folder says nothing of the health of the rest. `name` is empty if `target` is gone."""
    source = sources.source(name, target) if name else sources.find(target, options.name)
    if source and (target == source.root or (name and not sources.known[name]["whole"])):
        destination.begin_attempt(source.name)


def _consent(source: Source, options: SourceOptions) -> Consent | None:
    """`source` has the rules from before this run."""
    if options.groups is None:
        return None
    if not source.target.is_dir():
        return Consent()
    earlier = source.audience_given_for(source.target)
    is_repeated = earlier is not None and set(earlier) == set(options.groups)
    # A job that restates the audience of a whole source in every run says nothing about any one page.
    if is_repeated and source.target == source.root:
        return None
    return Consent(f"{source.page_id(source.target)}/", earlier or (), is_repeated)


def _follow_renames(
    destination: Destination, sources: Sources, source: Source, listing: Listing, options: SourceOptions
) -> tuple[dict[Path, tuple[str, ...]], dict[Path, str]]:
    """The groups that renamed folders keep, and the folders and files to hold because an excluded one has vanished."""
    by_name = sources.by_name()
    for other in by_name.values():
        vanished = vanished_exclusions(other)
        destination.vanished_exclusions.update({f"{other.name}/{path}": marks for path, marks in vanished.items()})
    watched = (*(rule.path for rule in source.rules.all()), *source.held)
    if not destination.vanished_exclusions and not any(is_gone(Path(path)) for path in watched):
        return {}, {}
    # A folder whose pages are all withheld may be the first half of a move, made by copying.
    known_pages = [page for page, digest in destination.stored_digests(source).items() if digest]
    new = NewFolders(source, listing.files, known_pages)
    rules: dict[Path, tuple[str, ...]] = {}
    for folder, old in renamed_rules(source, by_name, new, destination.former_text()):
        if options.groups is not None and source.target in (folder, Path(old.path)):
            continue
        present = source.rules.nearest(folder).groups
        groups = tuple(group for group in old.groups if not present or group in present)
        if groups and groups != present:
            rules[folder] = groups
            warning = f"it has the pages of {old.path}, and stays for {', '.join(groups)}"
            destination.run.warn(source.page_id(folder), f"{warning}. To lift that, index it with --public")
    return rules, dict(renamed_exclusions(source, listing, new, destination.vanished_exclusions))
