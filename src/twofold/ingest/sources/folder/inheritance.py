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
from twofold.ingest.sources.folder.tombstones import Predecessors, Tombstone, save_tombstones, stored_tombstones
from twofold.text.folding import composed

# The digest of each stored page, by the id of its file.
Stored = Mapping[str, Mapping[str, str]]


class Inherited(NamedTuple):
    """The groups that a path must keep to, and the id of the page that had them."""

    groups: tuple[str, ...]
    page: str


# What each file, row or folder would inherit, by the file that has the text and the path that would get the rule.
_Claims = dict[tuple[Path, Path], list[Inherited]]


class _Match(NamedTuple):
    """`path` is the file, followed by the page's name there if it is a row."""

    file: Path
    path: Path
    has_own_groups: bool
    tombstone: Tombstone
    is_whole: bool


def inherit_groups(
    indexer: Indexer, sources: Sources, source: Source, files: Sequence[Path], options: SourceOptions
) -> tuple[Sources, dict[Path, str]]:
    """Stores the rules that the files inherit. Returns the sources, and why each file in conflict is withheld."""
    if not (tombstones := list(stored_tombstones(indexer).values())):
        return sources, {}
    shared = {one.path_of(file) for one in sources.overlapping(source) for file in stored_versions(indexer, one)[1]}
    stored, changed, vacated = stored_versions(indexer, source)[1], set[Path](), {one.path for one in tombstones}
    matches = list(_matches(Predecessors(indexer, tombstones), source, sorted({*files, *shared}), stored, changed))
    renamed = _renamed_folders(source, stored, matches, vacated, changed)
    rules, conflicts = _resolve(source, _claims(source, matches, renamed, options.groups is not None), vacated)
    new = {path: inherited.groups for path, inherited in rules.items()}
    sources = change_sources(indexer, lambda changing: changing.set_rules(source.name, new))
    save_tombstones(indexer, (), {one.tombstone.key for one in matches if one.is_whole and one.file not in conflicts})
    for path, (groups, page) in rules.items():
        advice = "To lift that, index it with --public"
        indexer.warn(source.page_id(path), f"it has the text of {page}, and stays for {', '.join(groups)}. {advice}")
    return sources, conflicts


def _claims(source: Source, matches: list[_Match], renamed: set[Path], has_given_groups: bool) -> _Claims:
    """Groups that the run was given for its target, or --public, outrank those that the target would inherit."""
    given = Path(composed(str(source.target))) if has_given_groups else None
    claims: _Claims = defaultdict(list)
    for file, path, has_own_groups, old, _ in matches:
        if given and file == source.target:
            continue
        folder, rule = _moved_folder(path, old), old.rule
        if rule.groups and (given is None or given not in (Path(rule.path), folder in renamed and folder)):
            claims[file, folder if folder and folder in renamed else path].append(Inherited(rule.groups, old.page))
        # A page that lost its own groups but kept its path was made public on purpose.
        if old.groups != rule.groups and not has_own_groups and str(path) != old.path:
            claims[file, path].append(Inherited(old.groups, old.page))
    return claims


def _resolve(source: Source, claims: _Claims, vacated: set[str]) -> tuple[dict[Path, Inherited], dict[Path, str]]:
    """A path keeps only the groups that its rule and all its claims allow. With none left, its file is in conflict."""
    rules, conflicts = dict[Path, Inherited](), dict[Path, str]()
    for (file, path), (first, *others) in claims.items():
        rule = source.rules.of_file(path)
        # A rule for just this file was about the text that has left it.
        limits = [rule.groups] if rule.groups and not (rule.path == str(path) and rule.path in vacated) else []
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
    predecessors: Predecessors, source: Source, files: list[Path], stored: Stored, changed: set[Path]
) -> Iterator[_Match]:
    """The pages that have a tombstone's text. It also adds the path of each new or edited page to `changed`."""
    for path in files:
        known = stored.get(source.page_id(path), {})
        if known and all(known.values()) and source.is_untouched(path):
            continue
        with suppress(InvalidInput, OSError):  # Its text is stored nowhere, and the run reports why.
            file = File.read(source, path)
            for new in [] if file.is_stored(predecessors.indexer, known) else file.pages().pages:
                if known.get(new.page.id) != new.digest:
                    page_path = Path(composed(str(source.path_of(new.page.id))))
                    changed.add(page_path)
                    has_own_groups = tuple(new.page.groups) != source.rules.of_file(page_path).groups
                    for tombstone, is_whole in predecessors.of(new.page, new.page.id not in known):
                        yield _Match(path, page_path, has_own_groups, tombstone, is_whole)


def _renamed_folders(
    source: Source, stored: Stored, matches: list[_Match], vacated: set[str], changed: set[Path]
) -> set[Path]:
    """New folders, or files of rows, that mostly hold the pages of a restricted one that is gone.

    Once one page has gone there with its text, the others count by their names, as they may have been rewritten.
    """
    in_use = {composed(str(path)) for file in stored for path in (file, *Path(file).parents)}
    olds: dict[Path, set[Path]] = defaultdict(set)
    for match in matches:
        if folder := _moved_folder(match.path, match.tombstone):
            olds[folder].add(Path(match.tombstone.rule.path))
    vacated_paths, within, kept = set(map(Path, vacated)), Counter[Path](), Counter[Path]()
    for page in changed:
        for folder in filter(olds.__contains__, page.parents):
            within[folder] += 1
            kept[folder] += any(old / page.relative_to(folder) in vacated_paths for old in olds[folder])
    return {
        folder
        for folder, count in kept.items()
        if folder.is_relative_to(composed(str(source.target)))
        and composed(source.page_id(folder)) not in in_use
        and 2 * count >= within[folder]
    }


def _moved_folder(path: Path, tombstone: Tombstone) -> Path | None:
    """Where the tombstone's restricted folder now is, if the page went with it."""
    old, was = Path(tombstone.rule.path), Path(tombstone.path)
    below = was.relative_to(old).parts if tombstone.rule.groups and was.is_relative_to(old) else ()
    return path.parents[len(below) - 1] if below and path.parts[-len(below) :] == below and _is_gone(old) else None


def _is_gone(path: Path) -> bool:
    """A move may leave a link to the new folder behind, or a folder with only hidden files."""
    try:
        with os.scandir(path) as entries:
            return path.is_symlink() or all(entry.name.startswith(".") for entry in entries)
    except OSError:
        return not os.path.lexists(path)
