"""A folder as one run sees it: its page ids, the files that it selects, and the groups that cover them."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from twofold.ingest.options import Columns
from twofold.ingest.readers import RECORD_SUFFIXES
from twofold.ingest.sources.folder.generators.finder import Finder
from twofold.ingest.sources.globs import selector
from twofold.stores.schema import Schema
from twofold.text.folding import composed, storable

COLUMNS = Schema(Columns, "id", "title", "body", "url")
_SECOND = 1_000_000_000
# A name that no pattern is written for. A pattern that excludes it in a folder is about that folder.
ANY_NAME = "any-file"
_PROBES = (ANY_NAME, f"{ANY_NAME}.md", f"{ANY_NAME}.html")


class Rule(NamedTuple):
    """The groups that were given for a file or folder, as by `--group`."""

    path: str = ""
    groups: tuple[str, ...] = ()


class GroupRules:
    """The nearest rule counts, whichever source it was given with. So indexing a parent opens nothing up."""

    def __init__(self, groups_by_path: Mapping[str, list[str]]) -> None:
        self._groups = {composed(path): tuple(groups) for path, groups in groups_by_path.items() if groups}

    def nearest(self, path: Path) -> Rule:
        keys = (composed(str(one)) for one in (path, *path.parents) if self._groups)
        return next((Rule(key, self._groups[key]) for key in keys if key in self._groups), Rule())

    def of_file(self, path: Path) -> Rule:
        """A link is as restricted as the file that it leads to."""
        linked = self.nearest(path.resolve()) if self._groups and path.is_symlink() else Rule()
        return linked if linked.groups else self.nearest(path)

    def all(self) -> list[Rule]:
        return [Rule(path, groups) for path, groups in sorted(self._groups.items())]

    def within(self, folder: Path) -> list[Rule]:
        """The rules for the folder itself, and for all below it."""
        top = composed(str(folder))
        return [rule for rule in self.all() if Path(rule.path).is_relative_to(top)]


@dataclass(frozen=True)
class Source:
    """`target` is what this run syncs: the root, or one file or folder below it."""

    name: str
    root: Path
    target: Path
    rules: GroupRules
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    # The `include` and `exclude` patterns that were given for a subfolder, by its relative path.
    subfolders: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    base_url: str = ""
    links: str = ""
    # The metadata that was given for the source, a folder in it or a file, by its relative path.
    metadata: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    columns: Columns = field(default_factory=Columns)
    ignore_noindex: bool = False
    # When the last run that went through every file started, in nanoseconds.
    read_at: int = 0
    # The absolute paths that were given with --public, in any source.
    public: Collection[str] = ()
    # The marks of each folder and single file that was excluded at the last sync, as `Exclusions.marks` gives them.
    excluded: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The folders and files that are withheld because they may be an excluded one under a new name, in any source. It
    # maps the absolute path of each to the relative path of that excluded one.
    held: Mapping[str, str] = field(default_factory=dict)
    # The names on disk in each folder that was looked into, by their composed form.
    _listed: dict[Path, dict[str, str]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def relative(self, path: Path) -> str:
        return "/".join(path.parts[len(self.root.parts) :])

    def page_id(self, path: Path) -> str:
        return storable(f"{self.name}/{composed(self.relative(path))}".removesuffix("/"))

    def path_of(self, page_id: str) -> Path:
        """An id has its accents composed, and the name on disk may not."""
        path = self.root
        for part in page_id.split("/")[1:]:
            is_as_given = part.isascii() or os.path.lexists(path / part)
            path /= part if is_as_given else self._names_in(path).get(composed(part), part)
        return path

    def file_of(self, page_id: str) -> str:
        """A row's id goes on after its file's. A folder may be named like such a file."""
        parts = [self.name, *composed(page_id).split("/")[1:]]
        for count in range(2, len(parts)):
            if parts[count - 1].lower().endswith(RECORD_SUFFIXES):
                file = "/".join(parts[:count])
                if not self.path_of(file).is_dir():
                    return file
        return "/".join(parts)

    def is_untouched(self, path: Path) -> bool:
        """Whether the file is surely the one that the last run read. Renaming a folder touches only that folder."""
        try:
            chain = (path, *path.parents[: len(path.parts) - len(self.root.parts)])
            times = (max(state.st_ctime_ns, state.st_mtime_ns) for state in map(os.stat, chain))
            # Some file systems round times down to one or two whole seconds.
            latest = max(time if time % _SECOND else time + 2 * _SECOND for time in times)
            return latest < self.read_at and not path.is_symlink()
        except OSError:
            return False

    def selects(self, path: Path) -> bool:
        relative = composed(self.relative(path))
        return all(test(relative) for test in self._selectors) and not self.generators.is_left_out(path, self.target)

    def excludes(self, path: Path) -> bool:
        """Whether an exclude pattern matches the file."""
        relative = composed(self.relative(path))
        return not all(is_kept(relative) for is_kept in self._exclusion_selectors)

    def patterns_excluding(self, folder: str) -> set[int]:
        """The positions of the exclude patterns that match a whole folder, which is given by its relative path."""
        probes = [f"{folder}/{name}" for name in _PROBES]
        return {
            position
            for position, is_kept in enumerate(self._exclude_tests)
            if any(is_kept(name) and not is_kept(probe) for name, probe in zip(_PROBES, probes, strict=True))
        }

    def audience_given_for(self, path: Path) -> tuple[str, ...] | None:
        """The groups that --group gave this very path, () after --public, and else None."""
        key, rule = composed(str(path)), self.rules.nearest(path)
        if rule.path == key:
            return rule.groups
        return () if key in self.public else None

    def is_public(self, path: Path) -> bool:
        """Whether --public was given for the file, or for a folder above it."""
        return bool(self.public) and any(composed(str(place)) in self.public for place in (path, *path.parents))

    def why_held(self, path: Path) -> str:
        """Why the file is withheld unread, or nothing. --public or --group for it or its new folder lets it in."""
        for place in (path, *path.parents) if self.held else ():
            if self.audience_given_for(place) is not None:
                break
            if old := self.held.get(composed(str(place))):
                what = "it is new, and may be the excluded file"
                if place != path:
                    what = f"its folder {place.name} is new, and may be the excluded folder"
                return f"{what} {old} under a new name. Exclude it too, or index it with --public or --group"
        return ""

    def metadata_of(self, path: Path) -> dict[str, Any]:
        """The nearest value counts."""
        file = PurePosixPath(composed(self.relative(path)))
        given = (self.metadata.get(str(one), {}) for one in (*reversed(file.parents), file) if self.metadata)
        return {key: value for values in given for key, value in values.items()}

    @cached_property
    def generators(self) -> Finder:
        return Finder(self.root, self.links)

    def _names_in(self, folder: Path) -> dict[str, str]:
        if folder not in self._listed:
            self._listed[folder] = {}
            with suppress(OSError):
                self._listed[folder] = {composed(one.name): one.name for one in folder.iterdir()}
        return self._listed[folder]

    @cached_property
    def _exclude_tests(self) -> list[Callable[[str], bool]]:
        """For each exclude pattern, a test of whether it keeps a relative path."""
        tests = [selector((), [pattern]) for pattern in self.exclude]
        for folder, globs in self.subfolders.items():
            tests += [
                _subfolder_selector(composed(folder), {"exclude": [pattern]}) for pattern in globs.get("exclude", ())
            ]
        return tests

    @cached_property
    def _exclusion_selectors(self) -> list[Callable[[str], bool]]:
        below = (
            _subfolder_selector(composed(folder), {"exclude": globs.get("exclude", ())})
            for folder, globs in self.subfolders.items()
        )
        return [selector((), self.exclude), *below]

    @cached_property
    def _selectors(self) -> list[Callable[[str], bool]]:
        below = (_subfolder_selector(composed(folder), globs) for folder, globs in self.subfolders.items())
        return [selector(self.include, self.exclude), *below]


def _subfolder_selector(folder: str, globs: Mapping[str, Sequence[str]]) -> Callable[[str], bool]:
    """Its patterns may be written from the subfolder or from the source's root."""
    is_included, is_kept = selector(globs.get("include"), ()), selector((), globs.get("exclude"))

    def selects(relative: str) -> bool:
        ways = relative, relative.removeprefix(f"{folder}/")
        return ways[0] == ways[1] or (any(map(is_included, ways)) and all(map(is_kept, ways)))

    return selects
