"""Describes the stored folder sources, and forgets one."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from twofold.ingest.indexer import Indexer
from twofold.ingest.options import Description
from twofold.ingest.push_format import FolderOptions
from twofold.ingest.sources.folder.records import Sources, change_sources
from twofold.ingest.sources.folder.source import Source
from twofold.ingest.sources.folder.sync import given_files
from twofold.stores.protocol import Records, Store, update_record
from twofold.text.folding import composed


def describe(store: Store) -> dict[str, Description]:
    sources = Sources.of(store)
    described = {}
    for name, source in sources.by_name().items():
        known = sources.known[name]
        locations = [source.root] if known["whole"] else given_files(store, store, source)
        described[name] = Description(list(map(str, locations)), _options(source, known), _parts(source, known))
    return described


def restrictions_of(records: Records, name: str) -> FolderOptions | None:
    """The restrictions of a folder source, in a form that holds on any machine. Some may be a parent source's."""
    sources = Sources.of(records)
    if name not in sources.known:
        return None
    source = sources.source(name)
    within = {
        Path(rule.path).relative_to(composed(str(source.root))): rule for rule in source.rules.within(source.root)
    }
    rules = within | {Path(): source.rules.nearest(source.root)}
    return FolderOptions(
        groups={path.as_posix(): list(rule.groups) for path, rule in rules.items() if rule.groups},
        exclude=list(source.exclude),
        subfolders={path: {"exclude": list(globs.get("exclude", ()))} for path, globs in source.subfolders.items()},
        held=sources.known[name].get("held", {}),
    )


def forget(indexer: Indexer, name: str) -> None:
    for record in indexer.record_names():
        if record.startswith(f"rows:{name}/"):
            update_record(indexer, record, lambda _: None)
    change_sources(indexer, lambda sources: sources.remove(name))


def _options(source: Source, known: dict[str, Any]) -> dict[str, Any]:
    """The groups are those that hold for the folder, even if they were given with another source."""
    groups = list(source.rules.nearest(source.root).groups)
    options = {
        "groups": groups,
        "include": list(source.include),
        "exclude": list(source.exclude),
        "base_url": source.base_url,
        "links": source.links,
        "metadata": dict(source.metadata.get(".", {})),
        "columns": {role: column for role, column in vars(source.columns).items() if column},
        "ignore_noindex": source.ignore_noindex,
    }
    public: dict[str, Any] = {"groups": []} if "." in known.get("public", ()) else {}
    return public | {option: value for option, value in options.items() if value}


def _parts(source: Source, known: dict[str, Any]) -> dict[str, dict[str, Any]]:
    parts: defaultdict[Path, dict[str, Any]] = defaultdict(dict)
    for path in known.get("public", ()):
        parts[source.root / path]["groups"] = []
    for rule in source.rules.within(source.root):
        parts[Path(rule.path)]["groups"] = list(rule.groups)
    for path, globs in known.get("subfolders", {}).items():
        parts[source.root / path] |= {option: list(patterns) for option, patterns in globs.items() if patterns}
    for path, metadata in source.metadata.items():
        if metadata:
            parts[source.root / path]["metadata"] = dict(metadata)
    return {str(path): options for path, options in sorted(parts.items()) if options and path != source.root}
