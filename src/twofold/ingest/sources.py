"""Remembers each source's name and place, how it is read, and the groups that cover its files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from twofold.errors import SourceError
from twofold.ingest.options import Columns, SourceOptions
from twofold.stores.protocol import Store, update_record
from twofold.text.folding import storable

_RECORD = "sources"
_REMEMBERED = ("include", "exclude", "base_url", "columns")


@dataclass(frozen=True)
class Source:
    """`target` is what this run mirrors: the root, or one file or folder below it."""

    name: str
    root: Path
    target: Path
    groups_by_path: dict[str, list[str]]
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    base_url: str = ""
    columns: Columns = field(default_factory=Columns)

    def relative(self, path: Path) -> str:
        return "/".join(path.parts[len(self.root.parts) :])

    def page_id(self, path: Path) -> str:
        return storable(f"{self.name}/{self.relative(path)}".removesuffix("/"))

    def path_of(self, page_id: str) -> Path:
        return self.root.joinpath(*page_id.split("/")[1:])

    def groups_of(self, path: Path) -> list[str]:
        """The nearest rule counts, whichever source it was given with. So indexing a parent opens nothing up."""
        rules = (self.groups_by_path.get(str(place)) for place in (path, *path.parents) if self.groups_by_path)
        return next(filter(None, rules), [])


def source_places(store: Store) -> dict[str, str]:
    return {name: known["root"] for name, known in _sources(store.record(_RECORD)).items()}


def claim(store: Store, target: Path, options: SourceOptions, keep: bool = True) -> Source:
    """Find the source that `target` belongs to, and register it if `keep`. Options stay until given again."""
    from twofold.ingest.crawl.sites import site_places

    name, groups = options.name, options.groups
    given = {key: value for key, value in asdict(options).items() if key in _REMEMBERED and value is not None}
    folder, is_whole = (target, True) if target.is_dir() else (target.parent, False)
    chosen, sites = "", site_places(store)

    def register(record: Any) -> dict[str, Any]:
        nonlocal chosen
        sources = _sources(record)
        chosen = name or _owner(sources, folder) or storable(folder.name) or "root"
        if chosen in sites:
            raise SourceError(f"The source {chosen!r} is {sites[chosen]}. Give {folder} another name with --name.")
        known = sources.get(chosen, {"root": str(folder), "whole": False, "groups": {}})
        if not _covers(known, folder):
            if not options.moved:
                raise SourceError(
                    f"The source {chosen!r} is {known['root']}. Give {folder} another name with "
                    "`twofold index --name`, or pass --moved if it is that source in a new place."
                )
            known = known | {"root": str(folder)}
        root = Path(known["root"])
        rules = known["groups"] | ({} if groups is None else {target.relative_to(root).as_posix(): list(groups)})
        return sources | {
            chosen: known
            | json.loads(json.dumps(given))
            | {"whole": known["whole"] or (is_whole and folder == root), "groups": rules}
        }

    sources = update_record(store, _RECORD, register) if keep else register(store.record(_RECORD))
    rules = {
        str(Path(known["root"], below)): groups
        for known in (*sources.values(), sources[chosen])
        for below, groups in known["groups"].items()
        if groups
    }
    return _source(chosen, sources[chosen], target, rules)


def _source(name: str, known: dict[str, Any], target: Path, rules: dict[str, list[str]]) -> Source:
    globs, columns = (known.get("include", ()), known.get("exclude", ())), Columns(**known.get("columns", {}))
    return Source(name, Path(known["root"]), target, rules, *globs, known.get("base_url", ""), columns)


def overlapping(store: Store, source: Source) -> Iterator[Source]:
    """The other sources that may hold some of the same files, each aimed at what the two share."""
    for name, known in _sources(store.record(_RECORD)).items():
        outer, inner = sorted((Path(known["root"]), source.target), key=lambda path: len(path.parts))
        if name != source.name and inner.is_relative_to(outer):
            yield _source(name, known, inner, source.groups_by_path)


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
