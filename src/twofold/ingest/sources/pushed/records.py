"""Remembers each pushed source's options and rules. It has no location that this machine could read."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from twofold.ingest.indexer import Indexer
from twofold.ingest.options import Description
from twofold.ingest.push_format import FolderOptions, Manifest, PushedFolder
from twofold.stores.filters import group_names
from twofold.stores.protocol import Records, update_record
from twofold.text.folding import composed

RECORD = "pushed"
_LOCATION = "pushed from another machine"


def pushed_folders(records: Records) -> dict[str, PushedFolder]:
    return {
        name: PushedFolder(**stored | {"options": FolderOptions(**stored["options"])})
        for name, stored in (records.record(RECORD) or {}).items()
    }


def stored_pushed(records: Records) -> dict[str, str]:
    return {name: _LOCATION for name, folder in pushed_folders(records).items() if not folder.is_removed}


def describe(records: Records) -> dict[str, Description]:
    """A pushed source has no location. The path of a part starts with the source's name."""
    described = {}
    for name, folder in pushed_folders(records).items():
        if not folder.is_removed:
            by_path = _options_by_path(folder.options)
            options = by_path.pop(".")
            described[name] = Description([], options, {f"{name}/{path}": by_path[path] for path in sorted(by_path)})
    return described


def _options_by_path(stored: FolderOptions) -> dict[str, dict[str, Any]]:
    whole = {
        "include": stored.include,
        "exclude": stored.exclude,
        "base_url": stored.base_url,
        "links": stored.link_style,
        "columns": {role: column for role, column in stored.columns.items() if column},
        "ignore_noindex": stored.ignore_noindex,
    }
    given: list[tuple[str, Mapping[str, Any]]] = [(".", whole), *stored.subfolders.items()]
    given += [(path, {"metadata": metadata}) for path, metadata in stored.metadata.items()]
    given += [(path, {"groups": groups}) for path, groups in stored.groups.items()]
    by_path: dict[str, dict[str, Any]] = {".": {}} | {path: {"groups": []} for path in stored.public}
    for path, options in given:
        if chosen := {option: value for option, value in options.items() if value}:
            by_path.setdefault(path, {}).update(chosen)
    return by_path


def forget(indexer: Indexer, name: str) -> None:
    keep_restrictions(indexer, name, pushed_folders(indexer)[name])


def keep_restrictions(records: Records, name: str, folder: PushedFolder) -> None:
    """A removed source's files may come back under its name, so its groups, exclusions and held folders stay."""
    given = folder.options
    subfolders = {
        path: {"exclude": globs["exclude"]} for path, globs in given.subfolders.items() if globs.get("exclude")
    }
    kept = FolderOptions(groups=given.groups, exclude=given.exclude, subfolders=subfolders, held=given.held)
    restricts = kept != FolderOptions()
    save_folder(records, name, replace(folder, options=kept, records={}, is_removed=True) if restricts else None)


def left_restrictions(records: Records, name: str) -> dict[str, Any]:
    folder = pushed_folders(records).get(name)
    return (
        {key: value for key, value in asdict(folder.options).items() if value} if folder and folder.is_removed else {}
    )


def given_metadata(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """What was given with `--meta`, for each path of each source."""
    return [metadata for source in record.values() for metadata in source["options"]["metadata"].values()]


def save_folder(records: Records, name: str, folder: PushedFolder | None) -> None:
    """None forgets the source."""

    def change(stored: Any) -> dict[str, Any] | None:
        others = {other: value for other, value in (stored or {}).items() if other != name}
        return (others | {name: asdict(folder)} if folder else others) or None

    update_record(records, RECORD, change)


def with_stored_rules(stored: PushedFolder | None, manifest: Manifest) -> PushedFolder:
    """The manifest's folder. A stored rule that it omits or widens stays, unless the user replaced that rule."""
    folder = manifest.folder or stored or PushedFolder()
    rules = {composed(path): list(group_names(groups)) for path, groups in folder.options.groups.items() if groups}
    replaced = _relative(manifest.place) if manifest.sets_audience else None
    for path, groups in stored.options.groups.items() if stored else ():
        is_as_strict = path in rules and set(rules[path]) <= set(groups)
        if path != replaced and not is_as_strict:
            rules[path] = groups
    return replace(folder, options=replace(folder.options, groups=rules), is_removed=False)


def groups_of_place(folder: PushedFolder, page_id: str) -> list[str]:
    """The groups of the nearest rule above a page."""
    parts = _relative(page_id).split("/")
    nearest_first = ["/".join(parts[:count]) or "." for count in range(len(parts), -1, -1)]
    return next((folder.options.groups[path] for path in nearest_first if path in folder.options.groups), [])


def _relative(page_id: str) -> str:
    return composed(page_id).partition("/")[2] or "."
