"""Remembers each source's name and place, and the groups that cover its files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from twofold.errors import InvalidInput, SourceError
from twofold.stores.protocol import Store, update_record
from twofold.text.folding import storable

_RECORD = "sources"


@dataclass(frozen=True)
class Source:
    """`target` is what this run mirrors: the root, or one file or folder below it."""

    name: str
    root: Path
    target: Path
    groups_by_path: dict[str, list[str]]

    def page_id(self, path: Path) -> str:
        return storable(str(PurePosixPath(self.name, *path.relative_to(self.root).parts)))

    def path_of(self, page_id: str) -> Path:
        return self.root.joinpath(*page_id.split("/")[1:])

    def groups_of(self, path: Path) -> list[str]:
        """The nearest rule counts, whichever source it was given with. So indexing a parent opens nothing up."""
        rules = (self.groups_by_path.get(str(place)) for place in (path, *path.parents) if self.groups_by_path)
        return next(filter(None, rules), [])


def source_places(store: Store) -> dict[str, str]:
    return {name: known["root"] for name, known in _sources(store.record(_RECORD)).items()}


def claim(store: Store, target: Path, name: str | None, groups: Sequence[str] | None, moved: bool) -> Source:
    """Find or register the source that `target` belongs to. Groups stay until they are given again."""
    if name is not None and (not name.strip() or "/" in name or name in (".", "..")):
        raise InvalidInput(f"A source's name cannot be {name!r}. Use a word without slashes.")
    folder, is_whole = (target, True) if target.is_dir() else (target.parent, False)
    chosen = ""

    def register(record: Any) -> dict[str, Any]:
        nonlocal chosen
        sources = _sources(record)
        chosen = name or _owner(sources, folder) or storable(folder.name) or "root"
        known = sources.get(chosen, {"root": str(folder), "whole": False, "groups": {}})
        if not _covers(known, folder):
            if not moved:
                raise SourceError(
                    f"The source {chosen!r} is {known['root']}. Give {folder} another name with "
                    "`twofold index --name`, or pass --moved if it is that source in a new place."
                )
            known = known | {"root": str(folder)}
        root = Path(known["root"])
        rules = known["groups"] | ({} if groups is None else {target.relative_to(root).as_posix(): list(groups)})
        return sources | {chosen: known | {"whole": known["whole"] or (is_whole and folder == root), "groups": rules}}

    sources = update_record(store, _RECORD, register)
    rules = {
        str(Path(known["root"], below)): groups
        for known in (*sources.values(), sources[chosen])
        for below, groups in known["groups"].items()
        if groups
    }
    return Source(chosen, Path(sources[chosen]["root"]), target, rules)


def overlapping(store: Store, source: Source) -> Iterator[Source]:
    """The other sources that may hold some of the same files, each aimed at what the two share."""
    for name, place in source_places(store).items():
        outer, inner = sorted((Path(place), source.target), key=lambda path: len(path.parts))
        if name != source.name and inner.is_relative_to(outer):
            yield replace(source, name=name, root=Path(place), target=inner)


def find_source(store: Store, target: Path, name: str | None) -> Source | None:
    """The source that a path belonged to, though it may be gone."""
    sources = {key: known for key, known in _sources(store.record(_RECORD)).items() if name in (None, key)}
    name = _owner(sources, target) or _owner(sources, target.parent)
    return Source(name, Path(sources[name]["root"]), target, {}) if name else None


def forget(store: Store, name: str) -> None:
    update_record(store, _RECORD, lambda record: {key: kept for key, kept in _sources(record).items() if key != name})


def _sources(record: Any) -> dict[str, Any]:
    return record or {}


def _covers(known: dict[str, Any], folder: Path) -> bool:
    """A source that was only ever given single files does not own the folders below it."""
    root = Path(known["root"])
    return folder == root or (known["whole"] and folder.is_relative_to(root))


def _owner(sources: dict[str, Any], folder: Path) -> str | None:
    owners = [name for name, known in sources.items() if _covers(known, folder)]
    return max(owners, key=lambda name: len(sources[name]["root"]), default=None)
