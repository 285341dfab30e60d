"""Remembers each folder source's name and root, how it is read, and the groups that were given for its files."""

import copy
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from twofold.errors import SourceError
from twofold.ingest.options import SourceOptions
from twofold.ingest.sources.folder.exclusions import fingerprint
from twofold.ingest.sources.folder.listing import Listing
from twofold.ingest.sources.folder.source import COLUMNS, GroupRules, Source
from twofold.ingest.sources.registry import left_restrictions
from twofold.stores.protocol import Records, update_record
from twofold.text.folding import composed, storable

_RECORD = "sources"
# No source's name has a slash. An entry under this prefix holds the restrictions of a source that was removed.
_REMOVED = "removed/"


class Sources:
    """A working copy of the record. A rule's path is relative to its source's root, or absolute if outside it."""

    def __init__(self, records: Records, record: Any) -> None:
        self._records = records
        entries: dict[str, dict[str, Any]] = copy.deepcopy(record or {})
        self.known = {name: entry for name, entry in entries.items() if not name.startswith(_REMOVED)}
        self.removed = {name: entry for name, entry in entries.items() if name.startswith(_REMOVED)}

    @classmethod
    def of(cls, records: Records) -> "Sources":
        return cls(records, records.record(_RECORD))

    def source(self, name: str, target: Path | None = None) -> Source:
        known, root = self.known[name], self._root(name)
        subfolders = copy.deepcopy(known.get("subfolders", {}))
        # A subfolder that was indexed before its parent is a source of its own. What it excludes stays out.
        for other, inner in self.known.items():
            if inner.get("exclude") and root in self._root(other).parents:
                globs = subfolders.setdefault(self._root(other).relative_to(root).as_posix(), {})
                globs["exclude"] = [*globs.get("exclude", ()), *inner["exclude"]]
        return Source(
            name=name,
            root=root,
            target=target or root,
            rules=self._rules(name),
            include=known.get("include", ()),
            exclude=known.get("exclude", ()),
            subfolders=subfolders,
            base_url=known.get("base_url", ""),
            links=known.get("link_style", ""),
            metadata=known.get("metadata", {}),
            columns=COLUMNS.from_json(known.get("columns", {})),
            ignore_noindex=known.get("ignore_noindex", False),
            read_at=known.get("read_at", 0),
            public={self._absolute(other, key) for other, its in self.known.items() for key in its.get("public", ())},
            excluded=known.get("excluded", {}),
            held={
                self._absolute(other, key): old
                for other, its in (self.removed | self.known).items()
                for key, old in its.get("held", {}).items()
            },
        )

    def by_name(self) -> dict[str, Source]:
        return {name: self.source(name) for name in self.known}

    def overlapping(self, source: Source) -> Iterator[Source]:
        """The other sources that may hold some of the same files, each aimed at what the two share."""
        for name in self.known:
            outer, inner = sorted((self._root(name), source.target), key=lambda path: len(path.parts))
            if name != source.name and inner.is_relative_to(outer):
                yield self.source(name, inner)

    def find(self, target: Path, name: str | None) -> Source | None:
        """The source that a path belonged to, though it may be gone."""
        name = self._owner(target, name) or self._owner(target.parent, name)
        return self.source(name, target) if name else None

    def register(self, typed: Path, target: Path, options: SourceOptions, taken: Mapping[str, str]) -> str:
        """Find or add the source that `target` belongs to, and note its options other than groups."""
        self._follow_links(target)
        folder = target if target.is_dir() else target.parent
        name = options.name or self._owner(folder) or storable(composed(folder.name)) or "root"
        if name in taken:
            raise SourceError(f"The source {name!r} is {taken[name]}. Give {folder} another name with --name.")
        if name not in self.known:
            new = {"root": str(folder), "whole": False, "groups": {}}
            self.known[name] = new | left_restrictions(self._records, name)
        known = self.known[name]
        if not self._covers(name, folder):
            if not options.moved:
                raise SourceError(
                    f"The source {name!r} is {known['root']}. Give {folder} another name with "
                    "`twofold index --name`, or pass --moved if it is that source in a new place."
                )
            self._move(name, self._root(name), folder, moves_root=True)
        root = self._root(name)
        columns = options.columns and COLUMNS.to_json(options.columns)
        given = {"base_url": options.base_url, "columns": columns, "ignore_noindex": options.ignore_noindex}
        given["link_style"] = options.links
        known |= {key: value for key, value in given.items() if value is not None}
        if options.metadata is not None:
            known.setdefault("metadata", {})[composed(target.relative_to(root).as_posix())] = dict(options.metadata)
        patterns = {"include": options.include, "exclude": options.exclude}
        globs = {key: list(value) for key, value in patterns.items() if value is not None}
        if target == root:
            known |= globs | {"whole": True}
        elif globs and target == folder:
            known.setdefault("subfolders", {}).setdefault(target.relative_to(root).as_posix(), {}).update(globs)
        if typed != target and Path(os.path.realpath(typed)) == target:
            known.setdefault("links", {})[str(typed)] = str(target)
        return name

    def remove(self, name: str) -> None:
        """Other sources may hold the same files, now or later. So its groups, exclusions and held folders stay."""
        if name not in self.known:
            return
        root, gone = self._root(name), self.known.pop(name)
        exclusions = {root / folder: globs.get("exclude") for folder, globs in gone.get("subfolders", {}).items()}
        for folder, patterns in (exclusions | {root: gone.get("exclude")}).items():
            for other, outer in self.known.items():
                if patterns and self._root(other) in root.parents:
                    key = folder.relative_to(self._root(other)).as_posix()
                    globs = outer.setdefault("subfolders", {}).setdefault(key, {})
                    globs["exclude"] = [*globs.get("exclude", ()), *patterns]
        if gone["groups"] or gone.get("held"):
            kept = self.removed.setdefault(f"{_REMOVED}{root}", {"root": str(root), "groups": {}, "held": {}})
            kept["groups"] |= gone["groups"]
            kept["held"] |= gone.get("held", {})

    def set_audience(self, name: str, path: Path, groups: Sequence[str]) -> None:
        """Note --group, or with no groups --public."""
        self.set_rules(name, {path: groups})
        key = composed(path.relative_to(self._root(name)).as_posix())
        others = {*self.known[name].get("public", ())} - {key}
        self._set(name, "public", sorted(others if groups else {*others, key}))

    def note_exclusions(self, name: str, target: Path, listing: Listing, newly_held: Mapping[Path, str]) -> None:
        """Remember which folders and files below `target` are excluded now, and which are held."""
        known, root = self.known[name], self._root(name)
        inner = composed(str(target))

        def is_elsewhere(key: str) -> bool:
            return not Path(self._absolute(name, key)).is_relative_to(inner)

        excluded = {key: marks for key, marks in known.get("excluded", {}).items() if is_elsewhere(key)}
        excluded |= listing.excluded
        held = known.get("held", {})
        if held or newly_held:
            # A place is held no longer once it is gone or excluded, unless it could not be looked into.
            paths = [path for path in (*listing.files, *listing.unreadable) if path not in listing.unpublished]
            present = {composed(str(place)): place for path in paths for place in (path, *path.parents)}
            held = {key: old for key, old in held.items() if is_elsewhere(key) or self._absolute(name, key) in present}
            held |= {composed(place.relative_to(root).as_posix()): old for place, old in newly_held.items()}
            self._set(name, "held", held)
            for key in held:  # A file that is held may be renamed once more.
                if (place := present.get(self._absolute(name, key))) and (mark := fingerprint(place)):
                    excluded[key] = [mark]
        self._set(name, "excluded", excluded)

    def set_rules(self, name: str, rules: Mapping[Path, Sequence[str]]) -> None:
        """Each replaces the rule for its path, and those for a file's rows. No groups lifts them."""
        root, wanted = self._root(name), {Path(composed(str(path))): path.is_file() for path in rules}
        for other, known in (self.removed | self.known).items():
            # One folder under two names may well have two audiences.
            if other == name or other in self.removed or self._root(other) != root:
                paths = {key: Path(composed(str(self._root(other) / key))) for key in known["groups"]}
                for key, path in paths.items():
                    if path in wanted or any(map(wanted.get, path.parents)):
                        del known["groups"][key]
        for path, groups in rules.items():
            if groups:
                key = path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)
                self.known[name]["groups"][key] = list(groups)

    def _follow_links(self, target: Path) -> None:
        """A deploy may point a link at another folder. What was indexed through that link has then moved."""
        for name, known in self.known.items():
            for link, was in [*known.get("links", {}).items(), (known["root"], known["root"])]:
                old, new = Path(was), Path(os.path.realpath(link))
                if new != old and new.exists() and (new.is_relative_to(target) or target.is_relative_to(new)):
                    is_free = all(self._root(other) != new for other in self.known)
                    self._move(name, old, new, moves_root=is_free and old == self._root(name))
                    known.setdefault("links", {})[link] = str(new)

    def _move(self, name: str, old: Path, new: Path, moves_root: bool) -> None:
        """Rules hold at the new path, and still in the old one where that remains."""
        rules = self._rules(name)
        carried = [rules.nearest(old)._replace(path=composed(str(old))), *rules.within(old)]
        for other, known in self.known.items():
            root = self._root(other)
            if moves_root and root.is_relative_to(old) and (other == name or not root.exists()):
                known |= {"root": str(new / root.relative_to(old)), "read_at": 0}
        for ruled, groups in carried:
            below = Path(ruled).relative_to(composed(str(old)))
            for path in (new / below, *([old / below] if old.exists() and old.resolve() == old else [])):
                if groups and self._rules(name).nearest(path).groups != groups:
                    self.set_rules(name, {path: groups})

    def _rules(self, name: str) -> GroupRules:
        """Where two sources have a rule for one path, each follows its own."""
        known = (*self.removed.values(), *self.known.values(), self.known[name])
        return GroupRules(
            {str(Path(one["root"], key)): groups for one in known for key, groups in one["groups"].items() if groups}
        )

    def _set(self, name: str, key: str, value: Any) -> None:
        """An empty value is not stored."""
        if value:
            self.known[name][key] = value
        else:
            self.known[name].pop(key, None)

    def _absolute(self, name: str, relative: str) -> str:
        return composed(str(self._root(name) / relative))

    def _root(self, name: str) -> Path:
        return Path((self.known.get(name) or self.removed[name])["root"])

    def _covers(self, name: str, folder: Path) -> bool:
        """A source that was only ever given single files does not own the folders below it."""
        return folder == self._root(name) or (self.known[name]["whole"] and folder.is_relative_to(self._root(name)))

    def _owner(self, folder: Path, only: str | None = None) -> str | None:
        owners = [name for name in self.known if only in (None, name) and self._covers(name, folder)]
        return max(owners, key=lambda name: len(self.known[name]["root"]), default=None)


def stored_folders(records: Records) -> dict[str, str]:
    return {name: known["root"] for name, known in Sources.of(records).known.items()}


def given_metadata(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """What was given with `--meta`, for each path of each source."""
    return [metadata for source in record.values() for metadata in source.get("metadata", {}).values()]


def change_sources(records: Records, change: Callable[[Sources], object]) -> Sources:
    def changed(record: Any) -> dict[str, Any] | None:
        change(sources := Sources(records, record))
        removed = {name: entry for name, entry in sources.removed.items() if entry["groups"] or entry["held"]}
        return sources.known | removed or None

    return Sources(records, update_record(records, _RECORD, changed))
