"""A restriction follows its content: text that left a restricted page gives its groups to the file that now has it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.sources.folder.files import File
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sources.folder.successors import Predecessors
from twofold.ingest.sources.folder.vanished import Trace
from twofold.stores.protocol import Store
from twofold.text.folding import composed

# The digest of each stored page, by the id of its file.
Stored = Mapping[str, Mapping[str, str]]


class Bequest(NamedTuple):
    """The groups that a place must keep to, and the id of the page that had them."""

    groups: tuple[str, ...]
    page: str


@dataclass
class Inheritance:
    # New rules, by file, row or folder.
    rules: dict[Path, Bequest] = field(default_factory=dict)
    # Files that no group may see, since their text was restricted to others than their place is.
    conflicts: dict[Path, Bequest] = field(default_factory=dict)
    # The keys of the traces that are no longer needed.
    followed: set[str] = field(default_factory=set)


class _Match(NamedTuple):
    """`path` is the file, followed by the page's name there if it is a row."""

    file: Path
    path: Path
    has_own_groups: bool
    trace: Trace
    is_whole: bool


def inherit(
    store: Store, source: Source, files: Sequence[Path], stored: Stored, traces: Sequence[Trace], is_told: bool
) -> Inheritance:
    """`is_told` says that the run was given groups, or `--public`, for its target. That outranks what it inherits."""
    changed: set[Path] = set()
    matches = list(_matches(store, source, files, stored, traces, changed))
    renamed = _renamed_folders(source, stored, matches, traces, changed)
    told = Path(composed(str(source.target))) if is_told else None
    needs: dict[tuple[Path, Path], list[Bequest]] = defaultdict(list)
    for file, path, has_own_groups, trace, _ in matches:
        if is_told and file == source.target:
            continue
        folder = _moved_place(path, trace)
        if trace.rule.groups and (told is None or told not in (Path(trace.rule.place), folder in renamed and folder)):
            needs[file, folder if folder and folder in renamed else path].append(Bequest(trace.rule.groups, trace.page))
        # At its own path, a page without its groups has had them edited out.
        if trace.groups != trace.rule.groups and not has_own_groups and str(path) != trace.path:
            needs[file, path].append(Bequest(trace.groups, trace.page))
    inheritance, vacated = Inheritance(), {trace.path for trace in traces}
    for (file, place), bequests in needs.items():
        rule = source.rules.of_file(place)
        # A rule for just this file was about the text that has left it.
        limits = [rule.groups] if rule.groups and not (rule.place == str(place) and rule.place in vacated) else []
        limits += [earlier.groups for earlier in (inheritance.rules.get(place),) if earlier]
        groups = tuple(sorted(set(bequests[0].groups).intersection(*limits, *(one.groups for one in bequests))))
        if not groups:
            inheritance.conflicts[file] = bequests[0]
        elif groups != rule.groups:
            inheritance.rules[place] = bequests[0]._replace(groups=groups)
    settled = (match for match in matches if match.is_whole and match.file not in inheritance.conflicts)
    inheritance.followed = {match.trace.key for match in settled}
    return inheritance


def _matches(
    store: Store, source: Source, files: Sequence[Path], stored: Stored, traces: Sequence[Trace], changed: set[Path]
) -> Iterator[_Match]:
    """Also gathers the place of each new or `changed` page."""
    predecessors = Predecessors(store, traces)
    for path in files:
        known = stored.get(source.page_id(path), {})
        if known and all(known.values()) and source.is_untouched(path):
            continue
        with suppress(InvalidInput, OSError):  # Its text is stored nowhere, and the run reports why.
            file = File.read(source, path)
            for new in [] if file.is_stored(store, known) else file.pages().pages:
                if known.get(new.page.id) != new.digest:
                    place = Path(composed(str(source.path_of(new.page.id))))
                    changed.add(place)
                    has_own_groups = tuple(new.page.groups) != source.rules.of_file(place).groups
                    for trace, is_whole in predecessors.of(new.page, new.page.id not in known):
                        yield _Match(path, place, has_own_groups, trace, is_whole)


def _renamed_folders(
    source: Source, stored: Stored, matches: list[_Match], traces: Sequence[Trace], changed: set[Path]
) -> set[Path]:
    """New folders, or files of rows, that mostly hold the pages of a restricted one that is gone.

    Once one page has gone there with its text, the others count by their names, as they may have been rewritten.
    """
    in_use = {composed(str(place)) for file in stored for place in (file, *Path(file).parents)}
    olds: dict[Path, set[Path]] = defaultdict(set)
    for match in matches:
        if folder := _moved_place(match.path, match.trace):
            olds[folder].add(Path(match.trace.rule.place))
    vacated, within, kept = {Path(trace.path) for trace in traces}, Counter[Path](), Counter[Path]()
    for page in changed:
        for folder in filter(olds.__contains__, page.parents):
            within[folder] += 1
            kept[folder] += any(old / page.relative_to(folder) in vacated for old in olds[folder])
    return {
        folder
        for folder, count in kept.items()
        if folder.is_relative_to(composed(str(source.target)))
        and composed(source.page_id(folder)) not in in_use
        and 2 * count >= within[folder]
    }


def _moved_place(path: Path, trace: Trace) -> Path | None:
    """Where the trace's restricted folder now is, if the page went with it."""
    old, was = Path(trace.rule.place), Path(trace.path)
    below = was.relative_to(old).parts if trace.rule.groups and was.is_relative_to(old) else ()
    return path.parents[len(below) - 1] if below and path.parts[-len(below) :] == below and _is_gone(old) else None


def _is_gone(place: Path) -> bool:
    """A move may leave a link to the new place behind, or a folder with only hidden files."""
    try:
        with os.scandir(place) as entries:
            return place.is_symlink() or all(entry.name.startswith(".") for entry in entries)
    except OSError:
        return not os.path.lexists(place)
