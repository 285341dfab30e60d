"""A folder that is restricted or excluded by its path stays so when it is renamed, and so does an excluded file.

The gate follows the text of single pages. Only a folder source knows of rules for paths, which also cover the files
that were rewritten during the rename, those that come later, and those that were never read.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from twofold.errors import InvalidInput
from twofold.ingest.sources.folder.exclusions import Exclusions, fingerprint, is_of_file, name_by_content
from twofold.ingest.sources.folder.files import File, holds_records
from twofold.ingest.sources.folder.listing import Listing, is_document
from twofold.ingest.sources.folder.source import Rule, Source
from twofold.records import Page
from twofold.text.folding import composed, storable


class FormerText(Protocol):
    """The restricted text that the knowledge base has, or has had."""

    def page_ids(self) -> set[str]: ...

    def origin_ids(self, page: Page) -> set[str]: ...


class NewFolders:
    """The folders of a run that hold no page of an earlier run. A new file of rows counts as a folder of its rows."""

    def __init__(self, source: Source, files: Sequence[Path], known_pages: Collection[str]) -> None:
        in_use = {composed(str(place)) for page in known_pages for place in (page, *Path(page).parents)}
        # Every new file, also in a folder that is not new.
        self.all_files = [file for file in files if source.page_id(file) not in in_use]
        # The files in each, outermost folder first.
        self.files: dict[Path, list[Path]] = {}
        for file in self.all_files:
            below_root = [parent for parent in reversed(file.parents) if parent.is_relative_to(source.root)]
            for folder in (*below_root, file) if holds_records(file) else below_root:
                if source.page_id(folder) not in in_use:
                    self.files.setdefault(folder, []).append(file)


def is_gone(path: Path) -> bool:
    """A move may leave a link to the new folder behind, or a folder with only hidden files."""
    try:
        with os.scandir(path) as entries:
            return path.is_symlink() or all(entry.name.startswith(".") for entry in entries)
    except OSError:
        return not os.path.lexists(path)


def renamed_rules(
    source: Source, by_name: Mapping[str, Source], new: NewFolders, restricted: FormerText
) -> Iterator[tuple[Path, Rule]]:
    """Each new folder that is a restricted one under a new name, with the rule of that one.

    At least half of its pages must have the names of the old folder's pages, and one of them its text too.
    """
    vanished = [rule for rule in source.rules.all() if is_gone(Path(rule.path))] if new.files else []
    if not vanished:
        return
    owners = ((page, by_name.get(page.partition("/")[0])) for page in restricted.page_ids())
    former_pages = {Path(composed(str(owner.path_of(page)))): page for page, owner in owners if owner}
    for folder, files in new.files.items():
        pages = {page: file for file in files for page in _page_paths(source, file)}
        for rule in vanished:
            old_names = {page: Path(rule.path, composed(str(page.relative_to(folder)))) for page in pages}
            kept = {page: former_pages[old] for page, old in old_names.items() if old in former_pages}
            if kept and 2 * len(kept) >= len(pages):
                pairs = {source.page_id(page): former for page, former in kept.items()}
                if _has_former_text(source, dict.fromkeys(pages[page] for page in kept), pairs, restricted):
                    yield folder, rule


def vanished_exclusions(source: Source) -> dict[str, Sequence[str]]:
    """The marks of each folder and file that was excluded or held at the last sync and is gone, by its relative path.

    One whose rule is gone too is left out, as the user has then decided about it.
    """
    exclusions, vanished = Exclusions(source), {}
    for old, marks in source.excluded.items():
        path = source.path_of(f"{source.name}/{old}")
        if is_gone(path) and (source.why_held(path) or exclusions.still_covers(path, marks)):
            vanished[old] = marks
    return vanished


def renamed_exclusions(
    source: Source, listing: Listing, new: NewFolders, in_any_source: Mapping[str, Sequence[str]]
) -> Iterator[tuple[Path, str]]:
    """Each new folder or file that may be an excluded one under a new name, with the relative path of that one.

    `in_any_source` has the marks of each vanished exclusion, by its id. A new file must have the old one's fingerprint,
    and a new folder one of the files that its marks name. Every new folder is suspect only if an exclude pattern of
    this source has lost its last folder.
    """
    vanished = vanished_exclusions(source)
    remaining = {*source.excluded, *listing.excluded} - set(vanished)
    suspects = {old: marks for old, marks in in_any_source.items() if not old.startswith(f"{source.name}/")} | vanished
    # A folder that is held may be renamed once more.
    held = {Path(path): old for path, old in source.held.items()}
    unmatched = [old for path, old in held.items() if is_gone(path) and source.why_held(path) and not is_document(path)]
    for old in vanished:
        patterns = set() if is_of_file(vanished[old]) else source.patterns_excluding(old)
        if patterns and not any(patterns & source.patterns_excluding(other) for other in remaining):
            unmatched.append(old)
    for folder, files in new.files.items():
        published = [file for file in files if file not in listing.unpublished]
        if published and folder.parent not in new.files and folder.is_dir():
            names = {name for file in published for name in (storable(file.name), name_by_content(file))}
            alike = (old for old, marks in suspects.items() if names.intersection(marks))
            yield from ((folder, old) for old in (*unmatched, *alike))
    by_fingerprint = {marks[0]: old for old, marks in suspects.items() if is_of_file(marks)}
    for file in new.all_files if by_fingerprint else ():
        if file not in listing.unpublished and (original := by_fingerprint.get(fingerprint(file))):
            yield file, original


def _page_paths(source: Source, file: Path) -> list[Path]:
    """A row's path is its file's, followed by its id there."""
    return [source.path_of(page.id) for page in _pages(source, file)] if holds_records(file) else [file]


def _has_former_text(
    source: Source, files: Collection[Path], former: Mapping[str, str], restricted: FormerText
) -> bool:
    return any(
        former[page.id] in restricted.origin_ids(replace(page, groups=[]))
        for file in files
        for page in _pages(source, file)
        if page.id in former
    )


def _pages(source: Source, file: Path) -> list[Page]:
    # The sync will report why a file cannot be read.
    with suppress(InvalidInput, OSError):
        return [found.page for found in File.read(source, file).pages().pages]
    return []
