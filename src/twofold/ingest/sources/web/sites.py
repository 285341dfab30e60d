"""Remembers each site's name and start URL, and the options that stay with it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from twofold.errors import SourceError
from twofold.ingest.options import CrawlLimits, SourceOptions
from twofold.ingest.readers.reading import VERSION
from twofold.ingest.sources.web.urls import Area, normalise, readable
from twofold.ingest.upgrade import migrate_inherited
from twofold.stores.protocol import Records, update_record
from twofold.stores.schema import Codec, Field, Schema

_RECORD = "sites"
# No source's name has a slash. An entry under this prefix holds the groups that a removed site had for one root.
_REMOVED = "removed/"


@dataclass(frozen=True)
class Site:
    """`groups` also cover `other_roots`, where its pages were or went in a move."""

    name: str
    start: str
    groups: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    boilerplate: Sequence[str] = ()
    ignore_noindex: bool = False
    other_roots: Sequence[str] = ()
    # Only in format 2: the groups that pages inherited, by path. `migrate_inherited_groups` empties it.
    inherited: Mapping[str, Sequence[str]] = field(default_factory=dict)
    metadata: Mapping[str, Any] = field(default_factory=dict)
    version: int = 1  # The version of the readers under which `boilerplate` was learnt.
    # The limits of the last crawl, and whether it had a login. `sync` uses them.
    limits: CrawlLimits = field(default_factory=CrawlLimits)
    has_login: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)  # As `Headers.stored` gives them.

    @property
    def roots(self) -> list[str]:
        return [self.area.root, *self.other_roots]

    @cached_property
    def area(self) -> Area:
        return Area.around(self.start)

    def page_id(self, path: str) -> str:
        return f"{self.name}/{readable(path)}"

    def path_of(self, page_id: str) -> str:
        return (normalise(self.area.root + page_id.partition("/")[2]) or "").removeprefix(self.area.root)

    def overlaps(self, other: "Site") -> bool:
        return any(one.startswith(two) or two.startswith(one) for one in self.roots for two in other.roots)


_LIST = Codec(list, list)
_SITE = Schema(
    Site,
    "name",
    "start",
    *(Field(name, name, _LIST) for name in ("groups", "include", "exclude", "boilerplate")),
    "ignore_noindex",
    Field("also", "other_roots", _LIST),
    Field("pins", "inherited", Codec(lambda groups: {path: list(some) for path, some in groups.items()}, dict)),
    "version",
    "metadata",
    Field("limits", "limits", Schema(CrawlLimits, "max_pages", "max_depth", "rate").as_object),
    "has_login",
    "headers",
)


def all_sites(records: Records) -> list[Site]:
    return [site for site in sites_with_rules(records) if not site.name.startswith(_REMOVED)]


def sites_with_rules(records: Records) -> list[Site]:
    """What `groups_of` needs: the sites, and after them the groups that removed sites have left behind."""
    return sorted(_sites(records.record(_RECORD)).values(), key=lambda site: site.name.startswith(_REMOVED))


def stored_sites(records: Records) -> dict[str, str]:
    return {site.name: site.start for site in all_sites(records)}


def given_metadata(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """What was given with `--meta`, for each site."""
    return [site.get("metadata", {}) for site in record.values()]


def groups_of(url: str, site: Site, sites: Sequence[Site]) -> list[str]:
    """The nearest rule counts, whichever site it was given with. So crawling a parent opens nothing up."""
    every = (site, *(one for one in sites if one.name != site.name))
    rules = [(root, one) for one in every if one.groups for root in one.roots if Area(root).path_of(url) is not None]
    return list(max(rules, key=lambda rule: len(rule[0]))[1].groups) if rules else []


def name_of(records: Records, start: str, options: SourceOptions) -> str:
    """The name of the site that starts at `start`, whether it is registered or not."""
    area = Area.around(start)
    return options.name or next((site.name for site in all_sites(records) if site.area == area), area.default_name)


def claim(records: Records, start: str, options: SourceOptions, taken: Mapping[str, str], has_login: bool) -> Site:
    """Find or register the site that starts at `start`."""
    area, name = Area.around(start), name_of(records, start, options)
    rename = f"Give {start} another name with `twofold index --name`"
    if name in taken:
        raise SourceError(f"The source {name!r} is {taken[name]}. {rename}.")
    given = {"groups": options.groups, "include": options.include, "exclude": options.exclude}
    remembered = {**given, "ignore_noindex": options.ignore_noindex, "metadata": options.metadata}
    remembered["headers"] = None if options.headers is None else options.headers.stored()

    def register(sites: dict[str, Site]) -> dict[str, Site]:
        site = sites.setdefault(name, Site(name, start))
        if site.area != area:
            if not options.moved:
                advice = f"{rename}, or pass --moved if it is that source in a new place"
                raise SourceError(f"The source {name!r} is {site.start}. {advice}.")
            sites = {key: _after_move(one, site, area) for key, one in sites.items()}
        changes: dict[str, Any] = {key: value for key, value in remembered.items() if value is not None}
        if site.version != VERSION:
            changes |= {"version": VERSION, "boilerplate": ()}
        if options.groups is not None:
            sites.pop(f"{_REMOVED}{area.root}", None)
        if options.groups == ():  # --public
            for key, one in sites.items():
                sites[key] = replace(one, other_roots=sorted({*one.other_roots} - {area.root}))
            changes |= {"other_roots": ()}
        return sites | {name: replace(sites[name], start=start, limits=options.limits, has_login=has_login, **changes)}

    return update_sites(records, register)[name]


def _after_move(site: Site, moving: Site, to: Area) -> Site:
    """A rule covers its pages at both addresses, since other sites may hold them under either."""
    if not site.groups:
        return site
    old, also = moving.area.root, set(site.other_roots)
    if site.name == moving.name:
        return replace(site, other_roots=sorted({*also, old} - {to.root}))
    for root in site.roots:
        if root.startswith(old) and (root != old or not moving.groups):
            also.add(to.root + root.removeprefix(old))
        elif old.startswith(root) and not moving.groups:
            also.add(to.root)
    return replace(site, other_roots=sorted(also))


def migrate_inherited_groups(records: Records) -> None:
    """Give the gate the inherited groups of format 2, which also covered the same address in the other sites."""
    sites = all_sites(records)
    by_url = {site.area.url_of(path): list(groups) for site in sites for path, groups in site.inherited.items()}
    if by_url:
        paths = ((site, site.area.path_of(url), groups) for site in sites for url, groups in by_url.items())
        migrate_inherited(records, {site.page_id(path): groups for site, path, groups in paths if path is not None})
        update_sites(records, lambda stored: {name: replace(site, inherited={}) for name, site in stored.items()})


def forget(records: Records, name: str) -> None:
    """Other sites may hold the same pages, now or later, so its groups still hold for its addresses."""

    def change(sites: dict[str, Site]) -> dict[str, Site]:
        gone = sites.pop(name, None)
        if gone and gone.groups:
            sites |= {f"{_REMOVED}{root}": Site(f"{_REMOVED}{root}", root, gone.groups) for root in gone.roots}
        return sites

    update_sites(records, change)


def update_sites(records: Records, change: Callable[[dict[str, Site]], dict[str, Site]]) -> dict[str, Site]:
    def changed(record: Any) -> dict[str, Any]:
        return {name: _SITE.to_json(site) for name, site in change(_sites(record)).items()}

    return _sites(update_record(records, _RECORD, changed))


def _sites(record: Any) -> dict[str, Site]:
    return {name: _SITE.from_json(known) for name, known in (record or {}).items()}
