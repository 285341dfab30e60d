"""A restriction follows its content: text that left a restricted page gives its groups to the file that now has it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from twofold.errors import InvalidInput
from twofold.ingest.indexer import Indexer
from twofold.ingest.options import SourceOptions
from twofold.ingest.sources.folder.files import File, stored_versions
from twofold.ingest.sources.folder.records import Sources, change_sources
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sources.folder.successors import Predecessors
from twofold.ingest.sources.folder.vanished import Trace, save_traces, stored_traces
from twofold.text.folding import composed

# The digest of each stored page, by the id of its file.
Stored = Mapping[str, Mapping[str, str]]


class Bequest(NamedTuple):
    """The groups that a place must keep to, and the id of the page that had them."""

    groups: tuple[str, ...]
    page: str


# What each file, row or folder would inherit, by the file that has the text and the path that would get the rule.
_Claims = dict[tuple[Path, Path], list[Bequest]]


class _Match(NamedTuple):
    """`path` is the file, followed by the page's name there if it is a row."""

    file: Path
    path: Path
    has_own_groups: bool
    trace: Trace
    is_whole: bool


def inherit_groups(
    indexer: Indexer, sources: Sources, source: Source, files: Sequence[Path], options: SourceOptions
) -> tuple[Sources, dict[Path, str]]:
    """Stores the rules that the files inherit. Returns the sources, and why each file in conflict is withheld."""
    if not (traces := list(stored_traces(indexer).values())):
        return sources, {}
    shared = {one.path_of(file) for one in sources.overlapping(source) for file in stored_versions(indexer, one)[1]}
    stored, changed = stored_versions(indexer, source)[1], set[Path]()
    matches = list(_matches(indexer, source, sorted({*files, *shared}), stored, traces, changed))
    renamed = _renamed_folders(source, stored, matches, traces, changed)
    rules, conflicts = _resolve(source, _claims(source, matches, renamed, options.groups is not None), traces)
    new = {path: inherited.groups for path, inherited in rules.items()}
    sources = change_sources(indexer, lambda changing: changing.set_rules(source.name, new))
    save_traces(indexer, (), {one.trace.key for one in matches if one.is_whole and one.file not in conflicts})
    for path, (groups, page) in rules.items():
        advice = "To lift that, index it with --public"
        indexer.warn(source.page_id(path), f"it has the text of {page}, and stays for {', '.join(groups)}. {advice}")
    return sources, conflicts


def _claims(source: Source, matches: list[_Match], renamed: set[Path], has_given_groups: bool) -> _Claims:
    """Groups that the run was given for its target, or --public, outrank those that the target would inherit."""
    given = Path(composed(str(source.target))) if has_given_groups else None
    claims: _Claims = defaultdict(list)
    for file, path, has_own_groups, trace, _ in matches:
        if given and file == source.target:
            continue
        folder, rule = _moved_folder(path, trace), trace.rule
        if rule.groups and (given is None or given not in (Path(rule.place), folder in renamed and folder)):
            claims[file, folder if folder and folder in renamed else path].append(Bequest(rule.groups, trace.page))
        # At its own path, a page without its groups has had them edited out.
        if trace.groups != rule.groups and not has_own_groups and str(path) != trace.path:
            claims[file, path].append(Bequest(trace.groups, trace.page))
    return claims


def _resolve(source: Source, claims: _Claims, traces: Sequence[Trace]) -> tuple[dict[Path, Bequest], dict[Path, str]]:
    """A path keeps only the groups that its rule and all its claims allow. With none left, its file is in conflict."""
    rules, conflicts, vacated = dict[Path, Bequest](), dict[Path, str](), {trace.path for trace in traces}
    for (file, path), (first, *others) in claims.items():
        rule = source.rules.of_file(path)
        # A rule for just this file was about the text that has left it.
        limits = [rule.groups] if rule.groups and not (rule.place == str(path) and rule.place in vacated) else []
        limits += [rules[path].groups] if path in rules else []
        groups = tuple(sorted(set(first.groups).intersection(*limits, *(one.groups for one in others))))
        if not groups:
            conflicts[file] = (
                f"it has the text of {first.page}, which was for {', '.join(first.groups)}, but is here for other "
                "groups. Index this file with --group to say who may see it"
            )
        elif groups != rule.groups:
            rules[path] = first._replace(groups=groups)
    return rules, conflicts


def _matches(
    indexer: Indexer, source: Source, files: list[Path], stored: Stored, traces: Sequence[Trace], changed: set[Path]
) -> Iterator[_Match]:
    """Also gathers the place of each new or `changed` page."""
    predecessors = Predecessors(indexer, traces)
    for path in files:
        known = stored.get(source.page_id(path), {})
        if known and all(known.values()) and source.is_untouched(path):
            continue
        with suppress(InvalidInput, OSError):  # Its text is stored nowhere, and the run reports why.
            file = File.read(source, path)
            for new in [] if file.is_stored(indexer, known) else file.pages().pages:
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
        if folder := _moved_folder(match.path, match.trace):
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


def _moved_folder(path: Path, trace: Trace) -> Path | None:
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
